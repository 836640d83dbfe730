// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A program that overwrites its own rings and records harms nobody else. */
/* test: quick asan -- --brief */
/* build: provider-nonic */
#include <infiniband/nonicdv.h>
#include <stdio.h>
#include <sys/wait.h>

#include "tests/behaviour/fixture/fixture.h"

#define GRANTED 4096

static uint64_t random_state;

static void scribble(void *memory, size_t size)
{
	for (uint32_t count = random_below(&random_state, 4); count--;)
		((uint8_t *)memory)[random_below(&random_state, size)] =
			random_below(&random_state, 256) >> random_below(&random_state, 8);
}

/* Writes sound WQEs, spoils them and whatever else is in reach, and rings. It never polls. */
static void vandalise(void)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = 64 };
	struct nonicdv_queue sends, receives;
	struct nonicdv_cq completions;
	struct ibv_cq *cq =
		made(nonicdv_create_cq(me.context, &attr, &completions, sizeof(completions)));

	connect_pair(.send_cq = cq, .receive_cq = cq, .send_depth = 8, .receive_depth = 8,
		     .sges = 1);
	peer.rkey = exchange_number(0);
	for (int i = 0; i < 8; i++)
		post_receive(.length = 1000);
	expect_ok(nonicdv_get_send_queue(me.qp, &sends, sizeof(sends)));
	expect_ok(nonicdv_get_receive_queue(me.qp, &receives, sizeof(receives)));
	fill(me.buffer, BUFFER_SIZE, 1);
	for (uint32_t position = 0; position < 8; position++) {
		struct nonic_send_wqe *wqe = nonicdv_wqe(&sends, position);

		*wqe = (struct nonic_send_wqe){ position % NONIC_OP_BIND, NONIC_SEND_SIGNALED, 1,
						.key = peer.rkey, .remote.address = peer.address };
		wqe->data[0] = (struct nonic_sge){ (uintptr_t)me.buffer, 8, me.mr->lkey };
		sends.record->posted = position + 1;
		scribble(wqe, sends.stride);
		scribble(nonicdv_wqe(&receives, position), receives.stride);
		scribble(completions.cqes, 256);
		if (!random_below(&random_state, 8)) {
			scribble(sends.record, sizeof(*sends.record));
			scribble(receives.record, sizeof(*receives.record));
			scribble(completions.record, 16);
			scribble(sends.doorbell.page, sizeof(*sends.doorbell.page));
		}
		nonicdv_ring(&sends.doorbell);
	}
	meet();
	meet();
}

/* Whatever the vandal has done, requests to it complete. How is its own business. */
static void talk_to_a_vandal(const struct ibv_mr *granted)
{
	int status;

	fork_target(vandalise);
	connect_pair(.timeout = 4, .retry_count = 0, .rnr_retry = 0);
	exchange_number(granted->rkey);
	for (int i = 0; i < 8; i++)
		post_receive(.length = GRANTED);
	meet();
	for (uint32_t i = 0; i < 8; i++) {
		post(.id = i, .length = 10 << i);
		expect_equal(next_completion(me.send_cq).wr_id, i);
	}
	meet();
	wait(&status);
	expect_ok(status);
	expect_ok(ibv_destroy_qp(me.qp));
	leave_target();
}

SOLO(only_the_vandal_suffers)
{
	struct ibv_qp *healthy = connect_pair();
	uint64_t rounds = repetitions(60);
	struct ibv_mr *granted;

	/* The buffer's usual key would let a lucky guess past the granted part. */
	expect_ok(ibv_dereg_mr(me.mr));
	me.mr = made(ibv_reg_mr(me.pd, me.buffer, BUFFER_SIZE, IBV_ACCESS_LOCAL_WRITE));
	granted = made(ibv_reg_mr(me.pd, me.buffer, GRANTED, FULL_ACCESS));
	for (uint64_t round = 0; round < rounds; round++) {
		random_state = test_seed() << 32 | round;
		snprintf(failure_note, sizeof(failure_note), "in round %d", (int)round);
		talk_to_a_vandal(granted);
		expect_blank(me.buffer + GRANTED, BUFFER_SIZE - GRANTED);
		fill(me.buffer, 100, round);
		post_receive(.qp = healthy, .id = 100, .offset = 100, .length = 100);
		run(.qp = healthy, .length = 100);
		expect_received(100, 100);
		expect_pattern(me.buffer + 100, 100, round);
	}
}
