/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Puts a fabric into a known state for status.py, and leaves it so until the file "done" exists. */
/* build: tests/behaviour/fixture/[a-z]*.c ibverbs rdmacm */
#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <sys/mman.h>

#include "tests/behaviour/fixture/fixture.h"

static FILE *facts;

static void note(const char *name, uint64_t value)
{
	facts = facts ?: made(fopen("facts.new", "w"));
	fprintf(facts, "%s %llu\n", name, (unsigned long long)value);
}

static void publish_facts(void)
{
	note("pid", getpid());
	expect_ok(fclose(facts));
	expect_ok(rename("facts.new", "facts"));
}

static void listen_on_loopback(void)
{
	struct sockaddr_in address = { AF_INET, htons(7471), { htonl(INADDR_LOOPBACK) } };
	struct rdma_cm_id *id;

	expect_ok(rdma_create_id(made(rdma_create_event_channel()), &id, NULL, RDMA_PS_TCP));
	expect_ok(rdma_bind_addr(id, (struct sockaddr *)&address));
	expect_ok(rdma_listen(id, 1));
}

static struct ibv_mr *register_shared_page(void)
{
	int fd = memfd_create("scene", 0);
	void *page;

	expect_ok(ftruncate(fd, 4096));
	page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return made(ibv_reg_mr(me.pd, page, 4096, IBV_ACCESS_REMOTE_READ));
}

SOLO(still, .once = true)
{
	struct ibv_cq *cq = create_cq(50, NULL, 3);
	struct ibv_srq *srq = create_srq(16, 1);

	/* Three messages of 1,000 bytes whose receive completions nobody polls. */
	note("healthy", connect_pair(.receive_cq = cq)->qp_num);
	for (int i = 0; i < 5; i++)
		post_receive(.length = 1000);
	for (int i = 0; i < 3; i++)
		run(.length = 1000, .offset = 4096);

	/* Two that wait for a receive. */
	note("waiting", connect_pair(.srq = srq, .rnr_timer = 0)->qp_num);
	post(.length = 1);
	post(.length = 1);

	note("failed", connect_pair()->qp_num);
	run(WRITE, .length = 64, .remote = BUFFER_SIZE - 8, .status = IBV_WC_REM_ACCESS_ERR);

	srq = create_srq(32, 1);
	for (int i = 0; i < 7; i++)
		post_receive(.srq = srq, .length = 8);
	note("private_key", me.mr->lkey);
	note("private_address", (uintptr_t)me.buffer);
	note("mapped_key", register_shared_page()->lkey);
	for (int i = 0; i < 200; i++)
		made(ibv_reg_mr(me.pd, me.buffer, 10, 0));
	listen_on_loopback();
	publish_facts();
	while (access("done", F_OK))
		usleep(10000);
}

SOLO(reading, .once = true)
{
	note("reader", connect_pair()->qp_num);
	run(READ, .length = 5000, .remote = 8192);
	publish_facts();
	while (access("done", F_OK))
		usleep(10000);
}

SOLO(busy, .once = true)
{
	note("idle", connect_pair()->qp_num);
	note("busy", connect_pair()->qp_num);
	publish_facts();
	while (access("done", F_OK)) {
		run(WRITE, .length = 4096, .remote = 8192);
		usleep(1000);
	}
}
