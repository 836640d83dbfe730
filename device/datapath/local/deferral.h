/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Deferred SENDs. Writing into another process's private memory takes a system call, so a sender
 * may instead leave a SEND in the staging ring of its peer's CQ, for the peer's next poll to place.
 *
 * Such a SEND is still in flight. It has taken no receive WQE and has no completion, and no other
 * kind of request of its QP runs until it has been placed. The peer acknowledges by PSN.
 *
 * The sender can recall what is in flight at any time: under the peer's responder lock it cancels
 * the ticket that its pieces carry, and sees how far the peer has come. The local path then sends
 * the rest, and decides any refusal. It does so if the peer has let them wait a few microseconds,
 * or if a CQ is armed. If nobody polls, the daemon does. So time affects only progress.
 *
 * A UD QP holds a ticket for one destination at a time, which is that of its last SEND, and each
 * destination gives its ticket to one sender at a time. The two then act as if connected.
 *
 * All of this needs the QP's requester lock, unless it says otherwise.
 */
#ifndef NONIC_DATAPATH_LOCAL_DEFERRAL_H
#define NONIC_DATAPATH_LOCAL_DEFERRAL_H

#include "device/datapath/transport/transport.h"

/* The daemon looks at such QPs on multiples of this, so that one wake-up serves them all. */
#define DEFERRAL_TICK_NS (UINT64_C(1) << 20)

/* @peer has just taken a receive WQE for @qp. Hold its responder lock too. */
void deferral_offer(struct qp *qp, struct qp *peer);

/* The same for UD, once @wr has been delivered. Hold no responder lock. */
void deferral_offer_datagrams(struct qp *qp, const struct send_wr *wr);

/* Stages from the oldest WQE, which has not been begun. False if nothing was staged. */
bool deferral_begin(struct qp *qp);

/* Completes what has been placed, and stages or recalls more. False once none is in flight. */
bool deferral_continue(struct qp *qp);

/* Sees that polls continue the QP. True if they will do so only if its page stays rung. */
bool deferral_needs_page(struct qp *qp);

/* Whether the peer has placed a SEND whose completion is awaited. Needs no lock. */
static inline bool deferral_has_news(const struct qp *qp)
{
	return atomic_load_explicit(&qp->deferral.awaited, memory_order_relaxed) &&
	       atomic_load_explicit(&qp->deferral_ack, memory_order_relaxed) !=
		       __atomic_load_n(&qp->deferral.seen_ack, __ATOMIC_RELAXED);
}

/*
 * A NIC completes a SEND before it receives the reply. True if a receive of @qp would now get ahead
 * of such a completion, which the daemon is then called to write. Needs no lock.
 */
bool deferral_holds_back_replies(struct qp *qp);

/* Whether a poll of its send CQ has something to do for the QP. Needs no lock. */
bool deferral_wants_poll(const struct qp *qp);

#endif
