/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How the engine reaches the queues of every kind of NIC. A format only translates, and decides no
 * rule of the transport. Its file is linked into both the daemon and the engine library, so it runs
 * in any process: it reaches rings by ring_access.h, and keeps its state in the
 * queue's format_state.
 *
 * The ops that read a queue change nothing, so that a WQE can be fetched again for a resend, and
 * the daemon can look with no lock. Those that give a string give NULL, or say what is wrong.
 */
#ifndef NONIC_DATAPATH_QUEUE_QUEUE_OPS_H
#define NONIC_DATAPATH_QUEUE_QUEUE_OPS_H

#include "device/datapath/queue/wr.h"
#include "device/datapath/state/cq.h"
#include "device/datapath/state/qp.h"
#include "device/datapath/state/rq.h"
#include "util/registry.h"

/* A request for a completion event. */
struct arming {
	uint64_t token; /* it has been answered once cq->fired is this */
	bool solicited_only;
	uint32_t
		unread; /* the CQEs that its program had yet to poll, if those raise the event too */
};

#define NO_DOORBELL UINT32_MAX

struct queue_ops {
	enum queue_format format;
	/* Only an arming's unread CQEs answer it, and they do even if they have had an event. */
	bool arms_by_position;
	bool has_records; /* every post and arming shows in memory, so its doorbells can be polled */

	/*
	 * For a store to a doorbell page of @context, with no lock. Notes what the store says, if the
	 * queue is that context's, and gives the queue's doorbell number or NO_DOORBELL.
	 */
	uint32_t (*take_doorbell)(uint32_t context, uint32_t offset, uint64_t value);

	/* The position after the newest WQE. False if the record cannot be read. */
	bool (*sq_posted)(const struct qp *qp, uint32_t *posted);
	/*
	 * Translates the WQE at wr->position, which lies before @posted. A faulty WQE completes in
	 * error, or if wr->next is left at its position, the queue is lost and the QP has a fatal error.
	 * The error is LOCAL_OPERATION_ERROR unless wr->status is set.
	 */
	const char *(*fetch_send)(const struct qp *qp, uint32_t posted, struct send_wr *wr);
	/* Whether a WQE starts at @position, for looking back. NULL if each takes one entry. */
	bool (*starts_send)(const struct qp *qp, uint32_t position);
	/*
	 * For a ring that reports_progress: whether the program waits to hear that the requests before
	 * requester.psn are complete, unsignalled ones included. If so, write_cqe() gets a WC_PROGRESS
	 * with *@cookie, and journals that the program has heard.
	 */
	bool (*wants_progress)(const struct qp *qp, uint32_t *cookie);

	bool (*rq_posted)(const struct rq *rq, uint32_t *posted);
	/* Sets wr->id to the slot of an SRQ's WQE at @position. NULL for SRQs that link their slots. */
	const char *(*peek_srq)(uint32_t position, struct recv_wr *wr);
	/* Translates the WQE wr->id. wr->next comes as its position + 1. Any fault is fatal. */
	const char *(*fetch_receive)(uint32_t posted, struct recv_wr *wr);
	/* False if no operation can be read at @position. NULL if the NIC matches no tags. */
	bool (*fetch_tag_op)(const struct ring *ops, uint32_t position, struct tag_op *op);
	/* Asks the program to ring after it posts a receive. NULL if it cannot be asked. */
	void (*want_ring)(const struct rq *rq, bool wanted);

	/* The position after the last CQE polled. NULL if the NIC cannot know, nor see an overrun. */
	bool (*cq_consumed)(const struct cq *cq, uint32_t *consumed);
	/*
	 * Writes the CQE at cq->tail, but for the word that gives it to the program. The engine
	 * stores that with the journal, to which the format may add its own state.
	 */
	struct cqe_stamp (*write_cqe)(struct cq *cq, const struct completion *wc);
	/* Before a CQE at cq->tail overwrites one that may be being polled. NULL if that needs nothing. */
	void (*withdraw_cqe)(struct cq *cq);
	/* Whether a failed WQE gets no CQE, as its provider flushes it. NULL if each gets one. */
	bool (*omits_error)(const struct cq *cq, const struct completion *wc);
	/* Fills in the latest arming, and says if it has yet to be answered. */
	bool (*read_arming)(const struct cq *cq, struct arming *arming);
	/* How many completion events the program has read. NULL if it does not say. */
	uint32_t (*events_read)(const struct cq *cq);
};

/* Each format adds itself, and queue_formats_link() makes the table of them by index. */
REGISTRY(queue_ops, const struct queue_ops);
extern const struct queue_ops *queue_formats[QUEUE_FORMATS] __attribute__((visibility("hidden")));
void queue_formats_link(void);

static inline const struct queue_ops *ops_of(const struct ring *ring)
{
	return queue_formats[ring->format];
}

/* The entry that @position lies in. */
static inline uint32_t ring_slot(const struct ring *ring, uint32_t position)
{
	return position >> ring->position_shift & (ring->entries - 1);
}

/* The context that a queue belongs to, or 0. */
uint32_t doorbell_context(uint32_t doorbell);

#endif
