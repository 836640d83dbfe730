/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Between a QP's WQEs and the pieces that stand for them while they are deferred (deferral.h).
 * Hold the requester lock.
 */
#ifndef NONIC_DATAPATH_LOCAL_PIECES_H
#define NONIC_DATAPATH_LOCAL_PIECES_H

#include "device/datapath/local/staging.h"

/* Whether a WQE is posted at requester.head, and is a SEND. */
bool pieces_oldest_is_send(struct qp *qp);

/* Stages what is posted from deferral.next on, up to the first WQE that it cannot. */
enum staging_result pieces_stage(struct qp *qp);

/* Completes every WQE that ends before @psn. False if that has to wait. */
bool pieces_complete(struct qp *qp, uint32_t psn);

#endif
