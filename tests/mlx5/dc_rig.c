// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "tests/mlx5/dc_rig.h"

static __attribute__((constructor)) void choose_model(void)
{
	setenv("NONIC_TEST_WRAPPER", "nonic run --model mlx5 --", 0);
	setenv("MLX5_DEBUG_FILE", "/dev/null", 0);
}

struct ibv_srq *srq;
struct ibv_qp *dcts[TARGETS];
uint32_t peer_dcts[TARGETS];

struct ibv_qp *try_create_dc(enum mlx5dv_dc_type type, struct ibv_srq *receives)
{
	struct mlx5dv_qp_init_attr dc = { .comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC,
					  .dc_init_attr.dc_type = type };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_DRIVER,
		.send_cq = me.send_cq,
		.recv_cq = me.receive_cq,
		.srq = receives,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = me.pd,
	};

	if (type == MLX5DV_DCTYPE_DCT) {
		dc.dc_init_attr.dct_access_key = ACCESS_KEY;
	} else {
		attr.cap = (struct ibv_qp_cap){ .max_send_wr = DEPTH, .max_send_sge = 1 };
		attr.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
		attr.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM |
				      IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ |
				      IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
				      IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD |
				      IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP;
	}
	return mlx5dv_create_qp(me.context, &attr, &dc);
}

int try_move(struct ibv_qp *qp, enum ibv_qp_state state, int mask, const struct qp_options *options)
{
	struct ibv_qp_attr attr = {
		.qp_state = state,
		.port_num = 1,
		.qp_access_flags = options->access,
		.path_mtu = me.port.active_mtu,
		.ah_attr = { .is_global = 1, .grh.sgid_index = me.gid_index, .port_num = 1 },
		.min_rnr_timer = options->rnr_timer,
		.sq_psn = options->send_psn,
		.timeout = options->timeout,
		.retry_cnt = options->retry_count,
		.rnr_retry = options->rnr_retry,
		.max_rd_atomic = 16,
	};

	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask);
}

static struct ibv_qp *create_dct(const struct qp_options *options)
{
	struct ibv_qp *qp = made(try_create_dc(MLX5DV_DCTYPE_DCT, srq));

	expect_ok(try_move(qp, IBV_QPS_INIT, DCT_INIT, options));
	expect_ok(try_move(qp, IBV_QPS_RTR, DCT_RTR, options));
	return qp;
}

struct ibv_qp *restart_dci(struct ibv_qp *qp, const struct qp_options *options)
{
	move_qp(qp, IBV_QPS_RESET);
	expect_ok(try_move(qp, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT, options));
	expect_ok(try_move(qp, IBV_QPS_RTR, IBV_QP_PATH_MTU, options));
	expect_ok(try_move(qp, IBV_QPS_RTS,
			   IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
				   IBV_QP_MAX_QP_RD_ATOMIC,
			   options));
	return qp;
}

void set_up(void)
{
	struct ibv_ah_attr path = path_to_peer();
	uint32_t numbers[TARGETS];

	srq = create_srq(4 * DEPTH, 1);
	for (int i = 0; i < TARGETS; i++) {
		dcts[i] = create_dct(DC_OPTIONS());
		numbers[i] = dcts[i]->qp_num;
	}
	exchange(numbers, peer_dcts, sizeof(numbers));
	peer.qpn = peer_dcts[0];
	peer.ah = made(ibv_create_ah(me.pd, &path));
	me.qp = new_dci();
}

void add_request(const struct request *request, uint64_t key)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(request->qp);
	uint64_t remote = peer.address + request->remote;

	qp->wr_id = request->id;
	qp->wr_flags = IBV_SEND_SIGNALED | request->flags;
	if (request->opcode == IBV_WR_SEND)
		ibv_wr_send(qp);
	else if (request->opcode == IBV_WR_SEND_WITH_IMM)
		ibv_wr_send_imm(qp, request->immediate);
	else if (request->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qp, request->rkey, remote);
	else if (request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		ibv_wr_rdma_write_imm(qp, request->rkey, remote, request->immediate);
	else if (request->opcode == IBV_WR_RDMA_READ)
		ibv_wr_rdma_read(qp, request->rkey, remote);
	else if (request->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		ibv_wr_atomic_fetch_add(qp, request->rkey, remote, request->compare_add);
	else
		ibv_wr_atomic_cmp_swp(qp, request->rkey, remote, request->compare_add,
				      request->swap);
	mlx5dv_wr_set_dc_addr(mlx5dv_qp_ex_from_ibv_qp_ex(qp), request->ah, request->qpn, key);
	ibv_wr_set_sge(qp, request->mr->lkey, (uintptr_t)request->mr->addr + request->offset,
		       request->length);
}

void post_with_key(const struct request *request, uint64_t key)
{
	ibv_wr_start(ibv_qp_to_qp_ex(request->qp));
	add_request(request, key);
	expect_ok(ibv_wr_complete(ibv_qp_to_qp_ex(request->qp)));
}

void run_with_key(const struct request *request, uint64_t key)
{
	post_with_key(request, key);
	await_completion(me.send_cq, request->id, request->status);
}
