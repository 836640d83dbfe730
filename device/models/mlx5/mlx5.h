/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A ConnectX-5 in Verbs mode, for libmlx5, UCX and DPDK's net_mlx5. */
#ifndef NONIC_MODELS_MLX5_H
#define NONIC_MODELS_MLX5_H

#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include "device/models/mlx5/format.h"
#include "device/uverbs/context.h"
#include "device/uverbs/ethernet.h"

#define MLX5_MAX_SGES 30
#define MLX5_USER_INDEX_MASK 0xffffffU
/* Half of what the 16 bits of a doorbell record can count. */
#define MLX5_MAX_ENTRIES 32768U
#define MLX5_MINI_CQE_FORMATS                                        \
	(MLX5_IB_CQE_RES_FORMAT_HASH | MLX5_IB_CQE_RES_FORMAT_CSUM | \
	 MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX)

extern const struct uverbs_driver mlx5_driver;

/* Finds the memory of a ring whose sizes are set, and its doorbell record. */
int mlx5_locate_ring(struct uverbs_command *command, struct ring *ring, uint64_t address,
		     uint64_t record_address);

/* cq.c */
int mlx5_describe_cq(struct uverbs_command *command, struct uverbs_cq *cq,
		     struct cq_description *description);
void mlx5_answer_cq(struct uverbs_command *command, struct uverbs_cq *cq);
int mlx5_resize_cq(struct uverbs_command *command, struct uverbs_cq *cq, uint32_t cqe,
		   struct cq_description *description);
int mlx5_move_cqes(struct cq *cq, const struct ring *ring, uint32_t unpolled);

/* qp.c */
int mlx5_describe_qp(struct uverbs_command *command, struct uverbs_qp *qp,
		     struct qp_description *description);
void mlx5_answer_qp(struct uverbs_command *command, struct uverbs_qp *qp);
int mlx5_describe_wq(struct uverbs_command *command, struct uverbs_wq *wq,
		     struct rq_description *description);
void mlx5_answer_wq(struct uverbs_command *command, struct uverbs_wq *wq);
int mlx5_modify_wq(struct uverbs_command *command, struct uverbs_wq *wq);
int mlx5_describe_srq(struct uverbs_command *command, struct uverbs_srq *srq,
		      struct rq_description *description);
void mlx5_answer_srq(struct uverbs_command *command, struct uverbs_srq *srq);

/* dc.c */
int mlx5_driver_qp_type(struct uverbs_command *command, enum qp_type *type);
int mlx5_describe_dct(struct uverbs_command *command, struct uverbs_qp *qp,
		      const struct mlx5_ib_create_qp *cmd, struct qp_description *description);
void mlx5_answer_modify_qp(struct uverbs_command *command, const struct uverbs_qp *qp);

/* pages.c */
int mlx5_map(struct uverbs_context *context, struct request *request, struct file_mapping *mapping);
int mlx5_answer_dm(struct uverbs_command *command, const struct uverbs_dm *dm);

/* ring_pages.c */
int mlx5_map_ring_pages(struct uverbs_context *context, struct request *request,
			struct file_mapping *mapping);
/* @command has made or resized a queue, which alone now keeps the pages of its rings. */
void mlx5_hand_over_ring_pages(const struct uverbs_command *command);
void mlx5_free_ring_pages(struct uverbs_context *context);

/* flow.c */
int mlx5_describe_flow(struct uverbs_command *command, struct uverbs_flow_plan *plan);

#endif
