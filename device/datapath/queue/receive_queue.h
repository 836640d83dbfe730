/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive queues: taking a WQE, filling its buffers and completing it, whatever the transport. */
#ifndef NONIC_DATAPATH_QUEUE_RECEIVE_QUEUE_H
#define NONIC_DATAPATH_QUEUE_RECEIVE_QUEUE_H

#include "device/datapath/queue/observer.h"
#include "device/datapath/queue/queue_ops.h"
#include "device/datapath/state/journal.h"
#include "device/datapath/state/verdict.h"

/* Hold the queue's lock, which for a QP's own is its responder lock. */

static inline uint64_t receive_room(const struct recv_wr *receive)
{
	uint64_t room = 0;

	for (uint32_t i = 0; i < receive->sge_count; i++)
		room += receive->sges[i].length;
	return room;
}

/* Reads the queue's next WQE without taking it. Gives DONE, RNR, DROPPED or UNREACHABLE. */
enum verdict receive_peek(struct recv_wr *receive);

/* Journals that @receive, the queue's next WQE, is taken. */
static ALWAYS_INLINE void receive_consume(const struct recv_wr *receive)
{
	journal_set(&receive->rq->head, receive->next);
	if (unlikely(receive->next_slot != receive->rq->head_slot))
		journal_set(&receive->rq->head_slot, receive->next_slot);
}

/*
 * Moves @receive on to the following WQE, with no lock and no change. A walk starts with `rq`, and
 * with `next` and `next_slot` at the queue's head. False at @posted, or at a fault.
 */
bool receive_walk(struct recv_wr *receive, uint32_t posted);

/* Reads receive->id, which was taken earlier. Gives DONE, DROPPED or UNREACHABLE. */
enum verdict receive_reread(struct recv_wr *receive);

/* Call it after committing a new head: raises the SRQ's limit event if that is due. */
void receive_taken(struct rq *rq);

/* Some or all of a message, on its way into a receive WQE. */
struct delivery {
	const struct span *from;
	uint32_t from_offset;
	uint32_t length;
	uint32_t offset; /* in the message */
	/* With the last part, the completion but for its tag, id and length; else NULL. */
	struct completion *wc;
	bool solicited;
	uint8_t room_in_cqe; /* a whole message of up to this many bytes goes there instead */
};

/*
 * Moves the bytes and commits the journal, with the CQE if there is one. Any
 * verdict but DONE discards the journal: BUSY, UNREACHABLE, BAD_SPANS, DROPPED
 * (the receiver is dead), INVALID_REQUEST (too long) or OPERATION_ERROR (a bad
 * SGE). The last two come with a refusal.
 */
enum verdict receive_deliver(struct recv_wr *receive, const struct delivery *delivery);

/*
 * Takes the queue's next WQE, fills its first SGE and completes it, for a whole message in a
 * buffer of the engine's. If anything is amiss it gives false, with the WQE and the journal as they
 * were, for receive_deliver() to judge. Some bytes may have landed by then.
 */
bool receive_plain(struct rq *rq, struct cq *cq, const uint8_t *bytes, uint32_t length,
		   struct completion *wc, bool solicited);

/* receive_deliver(), unless a fault is to fail the WQE. */
static inline enum verdict receive_deliver_observed(struct recv_wr *receive,
						    const struct delivery *delivery)
{
	enum wc_status status = WC_SUCCESS;

	if (unlikely(engine.observer) && delivery->wc)
		status = engine.observer->receiving(receive->rq, delivery->wc->qpn);
	if (likely(!status))
		return receive_deliver(receive, delivery);
	journal_discard();
	return status == WC_LOCAL_LENGTH_ERROR ? VERDICT_INVALID_REQUEST : VERDICT_OPERATION_ERROR;
}

/* The status that one of those two gives the receive WQE. */
static inline enum wc_status receive_status(enum verdict verdict)
{
	return verdict == VERDICT_INVALID_REQUEST ? WC_LOCAL_LENGTH_ERROR :
						    WC_LOCAL_PROTECTION_ERROR;
}

/* The verdict on a copy between a request's own spans and memory here. */
enum verdict copy_verdict(enum copy_result result, bool own_spans_are_source,
			  enum verdict on_fault);

/* Commits the journal with an error CQE for receive->id. False if the CQ cannot be had. */
bool receive_fail(struct recv_wr *receive, uint32_t qpn, enum wc_status status);

/* Tells the program whether to ring after it posts. A full barrier. */
void rq_want_ring(struct rq *rq, bool wanted);

/* Flushes what is posted to a queue in error. False if some is left. */
bool receive_flush(struct rq *rq, struct cq *cq, uint32_t qpn);

/* Puts an SRQ or a WQ, whose lock is held, into error. */
void rq_break(struct rq *rq);

#endif
