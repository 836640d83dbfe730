/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Writing CQEs, and the events that they raise. */
#ifndef NONIC_DATAPATH_QUEUE_COMPLETION_QUEUE_H
#define NONIC_DATAPATH_QUEUE_COMPLETION_QUEUE_H

#include "device/datapath/queue/queue_ops.h"
#include "device/datapath/state/journal.h"
#include "device/datapath/state/lock.h"
#include "device/datapath/state/verdict.h"

static inline bool cq_is_full(const struct cq *cq)
{
	return cq->tail - cq->consumed >= cq->capacity;
}

/*
 * Locks the CQ for one completion. Gives DONE, BUSY or UNREACHABLE. A full CQ
 * overruns here, and then swallows its completions, unless it ignores overruns.
 */
enum verdict cq_take(struct cq *cq);

/* Commits the journal together with @wc, sends an event if one is due, and unlocks. */
void cq_complete(struct cq *cq, struct completion *wc, bool solicited);

/* The same for a CQ that is known to have nonic's format, which lets @wc stay in registers. */
void cq_complete_nonic(struct cq *cq, struct completion *wc, bool solicited);

/* Takes the CQ and completes, or else discards the journal and gives cq_take()'s verdict. */
enum verdict cq_report(struct cq *cq, struct completion *wc, bool solicited);

/* Gives the program the CQE that @journal holds, and moves the tail. Doing so twice is harmless. */
void cq_stamp(struct cq *cq, const struct journal *journal);

/* Sends an event if the CQ has been armed behind its tail. False if its lock is taken. */
bool cq_serve_arming(struct cq *cq);

/* The rest is called with the lock held. */

/* Sends an event if the CQ is armed for such a completion, and moderation allows. */
void cq_signal(struct cq *cq, bool solicited);

/* Sends an event, and so answers every arming so far. */
void cq_fire(struct cq *cq);

void cq_break(struct cq *cq);

/* For a CQ that seems full: reads how far its poller has come, and says if that makes room. */
bool cq_has_drained(struct cq *cq);

/* Whether a program may be asleep until the CQ's next completion. Only a hint. */
static inline bool cq_is_armed(const struct cq *cq)
{
	return atomic_load_explicit(&cq->armings, memory_order_relaxed) !=
	       atomic_load_explicit(&cq->armings_answered, memory_order_relaxed);
}

/* The program has just armed the CQ. A full barrier. */
void cq_note_arming(struct cq *cq);

#endif
