// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A connection that has been in use obeys every change, whatever a device remembers of it. */
#include "fixture/fixture.h"

#define WARM_UP 4

static void warm_up(struct ibv_mr *mr)
{
	for (int i = 0; i < WARM_UP; i++) {
		if (target_turn())
			post_receive(.mr = mr, .length = 8);
		if (initiator_turn()) {
			run(.mr = mr, .length = 8);
			run(WRITE, .mr = mr, .length = 8);
			run(READ, .mr = mr, .length = 8);
		}
		if (target_turn())
			expect_received(0, 8);
	}
}

static struct ibv_mr *connect_warm(void)
{
	struct ibv_mr *mr = register_memory(4096, FULL_ACCESS);

	connect_pair();
	share_region(mr);
	warm_up(mr);
	if (initiator_turn())
		fill(mr->addr, 4096, 1);
	return mr;
}

static void allow_only(unsigned int access)
{
	expect_ok(ibv_modify_qp(me.qp, &(struct ibv_qp_attr){ .qp_access_flags = access },
				IBV_QP_ACCESS_FLAGS));
}

PAIR(write_to_a_deregistered_region_is_refused)
{
	struct ibv_mr *mr = connect_warm();
	void *memory = mr->addr;

	if (target_turn())
		expect_ok(ibv_dereg_mr(mr));
	if (initiator_turn())
		run(WRITE, .mr = mr, .length = 8, .status = IBV_WC_REM_ACCESS_ERR);
	if (target_turn())
		expect_blank(memory, 4096);
}

PAIR(send_from_a_deregistered_region_fails)
{
	struct ibv_mr *mr = connect_warm(), old = *mr;

	if (target_turn())
		post_receive(.length = 8);
	if (initiator_turn()) {
		expect_ok(ibv_dereg_mr(mr));
		run(.mr = &old, .length = 8, .status = IBV_WC_LOC_PROT_ERR);
	}
}

PAIR(receive_into_a_deregistered_region_fails)
{
	struct ibv_mr *mr = connect_warm();
	void *memory = mr->addr;

	if (target_turn()) {
		post_receive(.mr = mr, .length = 8);
		expect_ok(ibv_dereg_mr(mr));
	}
	if (initiator_turn())
		run(.mr = mr, .length = 8, .status = IBV_WC_REM_OP_ERR);
	if (target_turn()) {
		expect_completion(me.receive_cq, 0, IBV_WC_LOC_PROT_ERR);
		expect_blank(memory, 4096);
	}
}

PAIR(write_past_the_end_is_refused)
{
	struct ibv_mr *mr = connect_warm();

	if (initiator_turn())
		run(WRITE, .mr = mr, .length = 8, .remote = 4089, .status = IBV_WC_REM_ACCESS_ERR);
	if (target_turn())
		expect_blank(mr->addr, 4096);
}

PAIR(region_that_was_read_cannot_be_written)
{
	struct ibv_mr *mr = connect_warm();
	struct ibv_mr *readable = register_memory(4096, IBV_ACCESS_REMOTE_READ);

	share_region(readable);
	if (initiator_turn()) {
		run(READ, .length = 8);
		run(READ, .length = 8);
		run(WRITE, .mr = mr, .length = 8, .status = IBV_WC_REM_ACCESS_ERR);
	}
	if (target_turn())
		expect_blank(readable->addr, 4096);
}

PAIR(region_that_was_sent_from_cannot_be_read_into)
{
	struct ibv_mr *constant = register_memory(4096, 0);

	connect_warm();
	if (initiator_turn()) {
		run(WRITE, .mr = constant, .length = 8);
		run(READ, .mr = constant, .length = 8, .status = IBV_WC_LOC_PROT_ERR);
	}
}

PAIR(qp_can_lose_the_right_to_be_written)
{
	struct ibv_mr *mr = connect_warm();

	if (target_turn())
		allow_only(IBV_ACCESS_REMOTE_READ);
	if (initiator_turn()) {
		run(READ, .length = 8);
		run(READ, .length = 8);
		run(WRITE, .mr = mr, .length = 8, .status = IBV_WC_REM_INV_REQ_ERR);
	}
	if (target_turn())
		expect_blank(mr->addr, 4096);
}

PAIR(qp_can_lose_the_right_to_be_read)
{
	connect_warm();
	if (target_turn())
		allow_only(IBV_ACCESS_REMOTE_WRITE);
	if (initiator_turn()) {
		run(WRITE, .length = 8);
		run(WRITE, .length = 8);
		run(READ, .length = 8, .status = IBV_WC_REM_INV_REQ_ERR);
	}
}

PAIR(qp_can_be_connected_to_another_peer)
{
	struct ibv_mr *mr = connect_warm();

	meet();
	if (me.is_target)
		me.qp = new_qp();
	else
		move_qp(me.qp, IBV_QPS_RESET);
	connect_qp(me.qp, QP_OPTIONS());
	share_region(mr);
	warm_up(mr);
	if (target_turn())
		expect_pattern(mr->addr, 8, 1);
}
