// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A peer that is not ready, not there or dead. */
/* test: quick asan */
#include "tests/behaviour/fixture/fixture.h"

PAIR(rnr_without_retries)
{
	connect_pair(.rnr_retry = 0);
	if (initiator_turn()) {
		run(.length = 8, .status = IBV_WC_RNR_RETRY_EXC_ERR);
		expect_state(me.qp, IBV_QPS_ERR);
	}
	if (target_turn())
		expect_equal(state_of(me.qp), IBV_QPS_RTS);
}

PAIR(rnr_retries_wait_for_the_targets_timer)
{
	/* Code 18 is 5.12 ms. */
	connect_pair(.rnr_retry = 3, .rnr_timer = me.is_target ? 18 : 1);
	if (initiator_turn()) {
		uint64_t start = now_ns();

		run(.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .status = IBV_WC_RNR_RETRY_EXC_ERR);
		expect(now_ns() - start >= 3 * 5120 * NS_PER_US);
	}
}

PAIR(rnr_retry_7_waits_for_ever_and_holds_back_what_follows)
{
	connect_pair();
	if (initiator_turn()) {
		fill(me.buffer, 8, 1);
		post(.id = 1, .length = 8);
		post(WRITE, .id = 2, .remote = 8, .length = 8);
		settle();
		expect_empty(me.send_cq);
	}
	if (target_turn()) {
		expect_blank(me.buffer, 16);
		post_receive(.length = 8);
		expect_received(0, 8);
	}
	if (initiator_turn()) {
		expect_sent(1);
		expect_sent(2);
	}
}

static void expect_retries_exceeded(void)
{
	post(.id = 1, .length = 8);
	post(.id = 2, .length = 8);
	expect_completion(me.send_cq, 1, IBV_WC_RETRY_EXC_ERR);
	expect_completion(me.send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_state(me.qp, IBV_QPS_ERR);
}

PAIR(peer_not_ready)
{
	connect_pair(IMPATIENT, .state = me.is_target ? IBV_QPS_INIT : IBV_QPS_RTS);
	if (target_turn())
		post_receive(.length = 8);
	if (initiator_turn())
		expect_retries_exceeded();
	expect_empty(me.receive_cq);
}

PAIR(peer_becomes_ready_in_time)
{
	connect_pair(.timeout = 16, .state = me.is_target ? IBV_QPS_INIT : IBV_QPS_RTS);
	if (initiator_turn())
		post(.length = 8);
	if (target_turn()) {
		post_receive(.length = 8);
		bring_up(me.qp, peer.qpn, QP_OPTIONS());
		expect_received(0, 8);
	} else {
		expect_sent(0);
	}
}

PAIR(peer_in_error)
{
	connect_pair(IMPATIENT);
	if (target_turn())
		move_qp(me.qp, IBV_QPS_ERR);
	if (initiator_turn())
		expect_retries_exceeded();
}

PAIR(peer_destroyed)
{
	connect_pair(IMPATIENT);
	if (target_turn())
		expect_ok(ibv_destroy_qp(me.qp));
	if (initiator_turn())
		expect_retries_exceeded();
}

PAIR(peer_killed)
{
	connect_pair(IMPATIENT);
	if (me.is_target)
		post_receive(.length = 8);
	kill_target();
	/* A host takes a moment to clear up after a process, and its NIC answers until then. */
	for (uint64_t deadline = now_ns() + PATIENCE_NS; now_ns() < deadline;) {
		struct ibv_wc wc;

		post(WRITE, .length = 8);
		wc = next_completion(me.send_cq);
		if (wc.status != IBV_WC_SUCCESS) {
			expect_equal(wc.status, IBV_WC_RETRY_EXC_ERR);
			return;
		}
	}
	fail("writes to a dead process still succeed");
}

PAIR(peer_killed_while_a_send_waits_for_a_receive)
{
	connect_pair(.timeout = 14, .retry_count = 1);
	if (initiator_turn())
		post(.length = 8);
	kill_target();
	expect_completion(me.send_cq, 0, IBV_WC_RETRY_EXC_ERR);
}

PAIR(retries_take_as_long_as_the_attributes_say)
{
	connect_pair(.timeout = 11, .retry_count = 2,
		     .state = me.is_target ? IBV_QPS_INIT : IBV_QPS_RTS);
	if (initiator_turn()) {
		uint64_t start = now_ns();

		expect_retries_exceeded();
		expect(now_ns() - start >= 3 * (4096ULL << 11));
	}
}

PAIR(psn_ahead_of_the_peers)
{
	connect_pair(IMPATIENT, .send_psn = 1000, .receive_psn = 0);
	if (target_turn())
		post_receive(.length = 8);
	if (initiator_turn())
		expect_retries_exceeded();
	expect_empty(me.receive_cq);
}

PAIR(peer_of_another_transport)
{
	connect_pair(IMPATIENT, .type = me.is_target ? IBV_QPT_UC : IBV_QPT_RC);
	if (target_turn())
		post_receive(.length = 8);
	if (initiator_turn())
		expect_retries_exceeded();
	expect_empty(me.receive_cq);
}
