/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The local path: the poster does the work of both NICs, a message at a time. */
#ifndef NONIC_ENGINE_LOCAL_H
#define NONIC_ENGINE_LOCAL_H

#include "device/engine/transport.h"

/* A SEND's pieces are short enough for the receiver to copy one while the next is staged. */
#define SEND_PIECE (64U << 10)
#define RDMA_PIECE (256U << 10)

/* What one ring may move, counting each request as at least REQUEST_COST bytes. */
#define RING_BUDGET (2 << 20)
#define REQUEST_COST 2048

static inline uint32_t local_piece_size(enum nonic_send_opcode opcode)
{
	return opcode == NONIC_OP_SEND ? SEND_PIECE : RDMA_PIECE;
}

/* Runs the WQEs of a QP in RTS or SQD, up to a bound. Returns what link_run() would. */
uint64_t local_run(struct qp *qp);

/* Whether the oldest WQE has been begun, so that it must be finished on this path. */
static inline bool local_has_begun(const struct requester *requester)
{
	return requester->offset || requester->outcome || requester->wait;
}

#endif
