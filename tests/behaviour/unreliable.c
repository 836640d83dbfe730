// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* UC: what arrives, and what is dropped without the sender's knowing. */
/* test: quick asan */
#include "tests/behaviour/fixture/fixture.h"

PAIR(send_and_write_arrive)
{
	connect_pair(.type = IBV_QPT_UC);
	if (target_turn()) {
		post_receive(.id = 1, .length = 20000);
		post_receive(.id = 2);
	}
	if (initiator_turn()) {
		fill(me.buffer, 20000, 1);
		run(.length = 20000);
		run(WRITE, .remote = 20000, .length = 20000);
		run(.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .immediate = 7, .remote = 40000,
		    .length = 9);
	}
	if (target_turn()) {
		expect_received(1, 20000);
		expect_equal(expect_received(2, 9).imm_data, 7);
		expect_pattern(me.buffer, 20000, 1);
		expect_pattern(me.buffer + 20000, 20000, 1);
		expect_pattern(me.buffer + 40000, 9, 1);
	}
}

PAIR(send_with_no_receive_is_lost_and_the_next_arrives, .local = true)
{
	connect_pair(.type = IBV_QPT_UC);
	if (initiator_turn())
		run(.length = 10000);
	if (target_turn())
		post_receive(.length = 10000);
	if (initiator_turn())
		run(.length = 2);
	if (target_turn())
		expect_received(0, 2);
}

PAIR(refused_write_is_dropped)
{
	connect_pair(.type = IBV_QPT_UC);
	if (target_turn())
		post_receive();
	if (initiator_turn()) {
		fill(me.buffer, 8, 1);
		run(WRITE, .length = 8, .rkey = peer.rkey ^ 1);
		run(.length = 0);
	}
	if (target_turn()) {
		expect_received(0, 0);
		expect_blank(me.buffer, 8);
	}
}

PAIR(any_psn_starts_a_message)
{
	connect_pair(.type = IBV_QPT_UC, .send_psn = 1000, .receive_psn = 0);
	post_receive(.length = 8);
	meet();
	run(.offset = 8, .length = 8);
	expect_received(0, 8);
}

PAIR(absent_peer_is_no_error)
{
	connect_pair(.type = IBV_QPT_UC);
	kill_target();
	run(.length = 8);
	run(WRITE, .length = 8);
}
