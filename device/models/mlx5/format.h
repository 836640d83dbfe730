/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the two halves of the mlx5 queue format share with each other and with the driver. */
#ifndef NONIC_MODELS_MLX5_FORMAT_H
#define NONIC_MODELS_MLX5_FORMAT_H

#include <endian.h>

#include "device/datapath/queue/ring_access.h"
#include "kernel-headers/mlx5-queues.h"

#define MLX5_MAX_RECEIVE_WQE_SHIFT 9

/*
 * A zeroed record would read as armed, so the driver puts this in its place. No
 * program's arming sets the top bits.
 */
#define MLX5_NEVER_ARMED UINT32_MAX

/* The tag of an SRQ whose CQEs bear the user index of the QP instead. */
#define MLX5_TAG_OF_QP UINT32_MAX

static inline bool mlx5_record_word(const struct ring *ring, size_t offset, uint32_t *word)
{
	if (!location_load32(&ring->record, offset, word))
		return false;
	*word = be32toh(*word);
	return true;
}

/* format_cqe.c: the ops for CQs. */
bool mlx5_cq_consumed(const struct cq *cq, uint32_t *consumed);
struct cqe_stamp mlx5_write_cqe(struct cq *cq, const struct completion *wc);
struct cqe_stamp mlx5_place_cqe(const struct cq *cq, struct mlx5_cqe *cqe,
				enum mlx5_cqe_opcode opcode);
void mlx5_note_arming(struct cq *cq, uint32_t word);
bool mlx5_read_arming(const struct cq *cq, struct arming *arming);

#endif
