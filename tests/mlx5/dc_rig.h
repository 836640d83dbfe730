/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the behaviour fixture lacks for DC: its two kinds of QP, and requests that name a target. */
#ifndef NONIC_TESTS_MLX5_DC_RIG_H
#define NONIC_TESTS_MLX5_DC_RIG_H

#include <infiniband/mlx5dv.h>

#include "tests/behaviour/fixture/fixture.h"

#define ACCESS_KEY 0x1122334455667788ULL
#define TARGETS 4
#define DEPTH 64

#define DCT_INIT (IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)
#define DCT_RTR (IBV_QP_PATH_MTU | IBV_QP_AV | IBV_QP_MIN_RNR_TIMER)

extern struct ibv_srq *srq;
extern struct ibv_qp *dcts[TARGETS];
extern uint32_t peer_dcts[TARGETS];

struct ibv_qp *try_create_dc(enum mlx5dv_dc_type type, struct ibv_srq *receives);
int try_move(struct ibv_qp *qp, enum ibv_qp_state state, int mask,
	     const struct qp_options *options);
struct ibv_qp *restart_dci(struct ibv_qp *qp, const struct qp_options *options);
/* Each side gets a DCI, and DCTs that share an SRQ. */
void set_up(void);

/* Between ibv_wr_start() and ibv_wr_complete(). */
void add_request(const struct request *request, uint64_t key);
void post_with_key(const struct request *request, uint64_t key);
void run_with_key(const struct request *request, uint64_t key);

/* Under dc.sh's loss, each lost tail costs a timeout. */
#define DC_OPTIONS(...) QP_OPTIONS(.timeout = 14, __VA_ARGS__)
#define new_dci(...) \
	restart_dci(made(try_create_dc(MLX5DV_DCTYPE_DCI, NULL)), DC_OPTIONS(__VA_ARGS__))
#define post_dc(...) AT(post_with_key(REQUEST(__VA_ARGS__), ACCESS_KEY))
#define run_dc(...) AT(run_with_key(REQUEST(__VA_ARGS__), ACCESS_KEY))

#endif
