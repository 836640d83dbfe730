// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What programs do with libmlx5 beyond the verbs: their own WQEs, and the device's clock. */
/* test: quick asan -- --brief */
/* build: tests/behaviour/fixture/?*.c mlx5 ibverbs */
#include <infiniband/mlx5dv.h>
#include <sys/mman.h>

#include "tests/behaviour/fixture/fixture.h"

static __attribute__((constructor)) void choose_model(void)
{
	setenv("NONIC_TEST_WRAPPER", "nonic run --model mlx5 --", 0);
	setenv("MLX5_DEBUG_FILE", "/dev/null", 0);
}

struct write_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_raddr_seg remote;
	struct mlx5_wqe_data_seg data;
};

static struct write_wqe write_of(uint32_t length)
{
	struct write_wqe wqe = { .remote = { htobe64(peer.address + 1000), htobe32(peer.rkey) } };

	mlx5dv_set_ctrl_seg(&wqe.control, 0, MLX5_OPCODE_RDMA_WRITE, 0, me.qp->qp_num,
			    MLX5_WQE_CTRL_CQ_UPDATE, sizeof(wqe) / sizeof(wqe.data), 0, 0);
	mlx5dv_set_data_seg(&wqe.data, length, me.mr->lkey, (uintptr_t)me.buffer);
	return wqe;
}

/*
 * Posts @wqe as the first of a new QP, as UCX would, and gives its completion's status.
 * It rings on @page, or if that is NULL on the QP's own.
 */
static enum ibv_wc_status ring_at(void *page, struct write_wqe wqe)
{
	struct mlx5dv_qp qp = { 0 };
	struct mlx5dv_obj objects = { .qp = { me.qp, &qp } };
	uint64_t doorbell;

	expect_ok(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP));
	memcpy(qp.sq.buf, &wqe, sizeof(wqe));
	memcpy(&doorbell, &wqe, sizeof(doorbell));
	__atomic_store_n(&qp.dbrec[MLX5_SND_DBR], htobe32(1), __ATOMIC_RELEASE);
	__atomic_store_n((uint64_t *)(page ? (char *)page + (uintptr_t)qp.bf.reg % getpagesize() :
					     qp.bf.reg),
			 doorbell, __ATOMIC_RELEASE);
	return next_completion(me.send_cq).status;
}

static enum ibv_wc_status ring_for(struct write_wqe wqe)
{
	return ring_at(NULL, wqe);
}

SOLO(a_wqe_of_the_programs_own_runs)
{
	connect_pair();
	fill(me.buffer, 100, 1);
	expect_equal(ring_for(write_of(100)), IBV_WC_SUCCESS);
	expect_pattern(me.buffer + 1000, 100, 1);
}

/* So it is under UCX, whose own munmap() takes the place of the preload's. */
SOLO(a_uar_takes_the_place_of_one_that_went_unseen, .once = true)
{
	struct mlx5dv_qp qp = { .comp_mask = MLX5DV_QP_MASK_UAR_MMAP_OFFSET };
	struct mlx5dv_obj objects = { .qp = { connect_pair(), &qp } };
	void *page;

	expect_ok(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP));
	page = mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED, open_device()->cmd_fd,
		    qp.uar_mmap_offset);
	expect(page != MAP_FAILED);
	expect(mmap(page, getpagesize(), PROT_WRITE, MAP_SHARED | MAP_FIXED, me.context->cmd_fd,
		    qp.uar_mmap_offset) == page);
	expect_equal(ring_at(page, write_of(8)), IBV_WC_SUCCESS);
}

SOLO(a_nop_completes_and_sends_nothing)
{
	struct write_wqe wqe;

	connect_pair();
	fill(me.buffer, 100, 1);
	wqe = write_of(100);
	wqe.control.opmod_idx_opcode = htobe32(MLX5_OPCODE_NOP);
	expect_equal(ring_for(wqe), IBV_WC_SUCCESS);
	expect_blank(me.buffer + 1000, 100);
}

SOLO(a_malformed_wqe_fails_only_its_qp)
{
	static const struct {
		uint8_t opcode, segments;
		uint32_t length;
		enum ibv_wc_status status;
	} faults[] = {
		{ 0x77, 3, 8, IBV_WC_LOC_QP_OP_ERR },
		{ MLX5_OPCODE_RDMA_WRITE, 0, 8, IBV_WC_LOC_QP_OP_ERR },
		{ MLX5_OPCODE_RDMA_WRITE, 1, 8, IBV_WC_LOC_QP_OP_ERR },
		{ MLX5_OPCODE_RDMA_WRITE, 63, 8, IBV_WC_LOC_QP_OP_ERR },
		{ MLX5_OPCODE_RDMA_WRITE, 3, MLX5_INLINE_SEG | 100, IBV_WC_LOC_QP_OP_ERR },
		{ MLX5_OPCODE_RDMA_READ, 3, MLX5_INLINE_SEG | 8, IBV_WC_LOC_QP_OP_ERR },
		{ MLX5_OPCODE_UMR, 3, 8, IBV_WC_LOC_QP_OP_ERR },
		{ MLX5_OPCODE_RDMA_WRITE, 3, 0, IBV_WC_LOC_PROT_ERR }, /* which means 2 GiB */
	};
	struct ibv_qp *bystander = connect_pair();

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		struct write_wqe wqe;

		connect_pair();
		wqe = write_of(faults[i].length);
		wqe.control.opmod_idx_opcode = htobe32(faults[i].opcode);
		wqe.control.qpn_ds = htobe32(me.qp->qp_num << 8 | faults[i].segments);
		expect_equal(ring_for(wqe), faults[i].status);
		expect_state(me.qp, IBV_QPS_ERR);
	}
	run(WRITE, .qp = bystander, .length = 8);
}

PAIR(a_send_of_up_to_32_bytes_waits_in_its_cqe)
{
	struct ibv_sge sges[] = { sge_at(0, 1), sge_at(1, 100) };

	connect_pair();
	for (uint32_t length = 1; length <= 33; length++) {
		if (target_turn()) {
			memset(me.buffer, 0, 101);
			post_receive(SGES(sges));
		}
		if (initiator_turn()) {
			fill(me.buffer, length, length);
			run(.opcode = IBV_WR_SEND_WITH_IMM, .length = length, .immediate = length);
		}
		if (target_turn()) {
			if (length <= 32)
				expect_blank(me.buffer, length);
			else
				expect_pattern(me.buffer, length, length);
			expect_equal(expect_received(0, length).imm_data, length);
			expect_pattern(me.buffer, length, length);
			expect_blank(me.buffer + length, 101 - length);
		}
	}
}

static uint64_t read_clock(void)
{
	struct ibv_values_ex values = { IBV_VALUES_MASK_RAW_CLOCK };

	expect_ok(ibv_query_rt_values_ex(me.context, &values));
	return timespec_ns(values.raw_clock);
}

static uint64_t time_of_day(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return timespec_ns(now);
}

SOLO(a_timestamp_lies_between_two_readings_of_the_clock, .once = true)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 4,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP |
			    IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_cq_ex *cq = made(ibv_create_cq_ex(me.context, &attr));
	uint64_t before = read_clock(), day = time_of_day();

	connect_pair(.send_cq = ibv_cq_ex_to_cq(cq));
	post(WRITE);
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){ 0 }))
		;
	expect(before < ibv_wc_read_completion_ts(cq) &&
	       ibv_wc_read_completion_ts(cq) < read_clock());
	expect(day - NS_PER_MS < ibv_wc_read_completion_wallclock_ns(cq) &&
	       ibv_wc_read_completion_wallclock_ns(cq) < time_of_day() + NS_PER_MS);
	ibv_end_poll(cq);
}
