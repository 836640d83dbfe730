/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Send queues: fetching a WQE, checking it, and finding its memory. Hold the requester lock. */
#ifndef NONIC_DATAPATH_QUEUE_SEND_QUEUE_H
#define NONIC_DATAPATH_QUEUE_SEND_QUEUE_H

#include "device/datapath/queue/queue_ops.h"
#include "device/datapath/state/verdict.h"

/* A Q_Key with this bit stands for the QP's own. */
#define QKEY_OF_QP 0x80000000U

/* The packets that @length bytes take. */
static inline uint32_t packet_count(const struct qp *qp, uint32_t length)
{
	return length ? ((length - 1) >> qp->settings.mtu_shift) + 1 : 1;
}

/* Fetches and checks the WQE at @position. False if none has been posted there. */
bool sq_fetch(struct qp *qp, uint32_t position, struct send_wr *wr);

/*
 * Only translates it, which needs no lock and changes nothing. A walk passes the same *@posted to
 * each call, and starts it at its first position.
 */
bool sq_peek(const struct qp *qp, uint32_t position, uint32_t *posted, struct send_wr *wr);

/*
 * Fills wr->local, or sets wr->status. With wr->refuses_answer, wr->local drops what it is
 * given. Gives DONE, BUSY or UNREACHABLE. Resolve again after the lock has been released.
 */
enum verdict wr_resolve(struct qp *qp, struct send_wr *wr);

/* Runs a request that wr_is_local(), perhaps setting its status. Gives DONE or BUSY. */
enum verdict wr_run_local(struct qp *qp, struct send_wr *wr);

/* The fabric port that a request of @qp leaves by. QP 1 serves all, and names it in each WQE. */
static inline uint32_t wr_port(const struct qp *qp, const struct send_wr *wr)
{
	return qp_number(qp) == GSI_QPN ? wr->av.port : qp->settings.port;
}

#endif
