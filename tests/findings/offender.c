// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Mistakes at known lines, for reports.sh, which finds each line by the word in its comment. */
/* build: test-fixture ibverbs */
#include <signal.h>
#include <sys/mman.h>

#include "tests/behaviour/fixture/fixture.h"

#define LENGTH 1000
#define INBOX 4096

static ALWAYS_INLINE void post_inlined(uint64_t id)
{
	post(.id = id, .length = LENGTH); /* inlined */
}

/* No receive is posted until the damage is done, so the send cannot win the race. */
static NOINLINE void change_a_buffer(uint32_t round)
{
	post_inlined(round); /* post */
	fill(me.buffer, LENGTH, round + 1);
	post_receive(.offset = INBOX, .length = LENGTH);
	expect_sent(round);
	expect_received(0, LENGTH);
}

SOLO(changes_a_buffer)
{
	connect_pair();
	for (uint32_t round = 0; round < repetitions(1); round++)
		change_a_buffer(round); /* caller */
}

/* The mistake is the last post of a stream, after which the process ends at once. */
SOLO(never_signals, .once = true)
{
	struct ibv_qp_cap cap;

	connect_pair(.granted = &cap); /* creation */
	for (uint32_t i = 0; i < cap.max_send_wr; i++)
		post(.length = 8, .unsignalled = true); /* unsignalled */
}

SOLO(sends_a_stale_datagram, .once = true)
{
	struct ibv_mr *mr = register_memory(LENGTH, 0);

	connect_pair(.type = IBV_QPT_UD, .sges = 1, .inline_size = 0);
	expect_ok(munmap(mr->addr, LENGTH)); /* unmapping */
	post(.mr = mr, .length = 8); /* datagram */
	next_completion(me.send_cq);
}

/* Two calls post in turn, and only one names the MR. */
SOLO(deregisters_under_a_send, .once = true)
{
	struct ibv_mr *mr = register_memory(LENGTH, 0); /* registration */

	connect_pair();
	post(.id = 1, .length = 8);
	post(.id = 2, .mr = mr, .length = LENGTH); /* guilty send */
	post(.id = 3, .length = 8);
	expect_ok(ibv_dereg_mr(mr)); /* deregistration */
}

SOLO(deregisters_under_a_receive, .once = true)
{
	struct ibv_mr *mr = register_memory(LENGTH, IBV_ACCESS_LOCAL_WRITE);

	connect_pair();
	post_receive(.length = 8);
	post_receive(.mr = mr, .length = LENGTH); /* guilty receive */
	post_receive(.length = 8);
	expect_ok(ibv_dereg_mr(mr));
}

SOLO(deregisters_under_a_shared_receive, .once = true)
{
	connect_pair(.srq = create_srq(4, 1));
	post_receive(.srq = me.qp->srq, .length = LENGTH); /* shared receive */
	expect_ok(ibv_dereg_mr(me.mr));
}

static void move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
	struct ibv_wq_attr attr = { .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state };

	expect_ok(ibv_modify_wq(wq, &attr));
}

/* The guilty receive has the position of one from before the reset, and the stack of the last. */
SOLO(deregisters_after_a_wq_reset, .once = true)
{
	struct ibv_wq_init_attr init = {
		.max_wr = 4, .max_sge = 1, .pd = me.pd, .cq = me.receive_cq
	};
	struct ibv_wq *wq = made(ibv_create_wq(me.context, &init));
	struct ibv_sge sge = sge_at(0, LENGTH);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	move_wq(wq, IBV_WQS_RDY);
	expect_ok(ibv_post_wq_recv(wq, &wr, &bad));
	for (volatile int round = 0; round < 2; round++) {
		expect_ok(ibv_post_wq_recv(wq, &wr, &bad)); /* after the reset */
		if (round)
			continue;
		move_wq(wq, IBV_WQS_RESET);
		move_wq(wq, IBV_WQS_RDY);
	}
	expect_ok(ibv_dereg_mr(me.mr));
}

/* The daemon is stopped for one post, so that post must neither wait for it nor go unchecked. */
SOLO(changes_a_buffer_in_a_stream, .once = true)
{
	pid_t daemon = (pid_t)strtol(getenv("NONIC_TEST_DAEMON") ?: "", NULL, 10);
	static const volatile bool is_guilty[8] = { [6] = true };

	expect(daemon > 0);
	connect_pair();
	for (volatile size_t i = 0; i < ARRAY_SIZE(is_guilty); i++) {
		if (is_guilty[i])
			expect_ok(kill(daemon, SIGSTOP));
		post(WRITE, .id = i, .offset = 8 * i, .length = 8, .remote = INBOX); /* stream */
		me.buffer[8 * i] += is_guilty[i];
		expect_ok(kill(daemon, SIGCONT));
	}
	for (size_t i = 0; i < ARRAY_SIZE(is_guilty); i++)
		expect_sent(i);
}

/* The name is that of rdma::Pool::grow(int). */
struct ibv_pd *grow_pool(void) __asm__("_ZN4rdma4Pool4growEi");

NOINLINE struct ibv_pd *grow_pool(void)
{
	return made(ibv_alloc_pd(me.context)); /* leak */
}

/* The finding comes when the process has gone. */
SOLO(leaks, .once = true)
{
	me.context = open_device();
	for (uint32_t round = 0; round < repetitions(1); round++)
		expect(grow_pool());
}
