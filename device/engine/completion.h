/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Writing CQEs, and the events that they raise. */
#ifndef NONIC_ENGINE_COMPLETION_H
#define NONIC_ENGINE_COMPLETION_H

#include "device/engine/journal.h"
#include "device/engine/lock.h"
#include "device/engine/transport.h"
#include "util/copy.h"

/* Far enough that the line has come by its turn, and past the one that a poller spins on. */
#define CQE_PREFETCH_DISTANCE 4

static inline bool cq_is_full(const struct cq *cq)
{
	return cq->tail - cq->consumed >= cq->capacity;
}

/* Atomic, since a sender reads it before it has the lock, to prefetch. */
static inline void cq_set_tail(struct cq *cq, uint32_t tail)
{
	__atomic_store_n(&cq->tail, tail, __ATOMIC_RELAXED);
}

static inline uint64_t cqe_offset(const struct cq *cq, uint32_t position)
{
	return (uint64_t)(position & (cq->entries - 1)) * sizeof(struct nonic_cqe);
}

static ALWAYS_INLINE void cqe_describe_send(struct nonic_cqe *cqe, const struct qp *qp,
					    uint32_t position, uint32_t length,
					    enum nonic_status status)
{
	cqe->queue = qp->sq_tag;
	cqe->qpn = qp_number(qp);
	cqe->length = length;
	cqe->immediate = 0;
	cqe->wqe = (uint16_t)position;
	cqe->kind = NONIC_CQE_SEND;
	cqe->flags = 0;
	cqe->address = 0;
	cqe->detail = (struct nonic_cqe_detail){ .status = (uint8_t)status };
}

/*
 * Locks the CQ for one completion. Gives DONE, BUSY or UNREACHABLE. A full CQ
 * overruns here, and then swallows its completions.
 */
enum verdict cq_take(struct cq *cq);

/* Commits the journal together with @cqe, sends an event if one is due, and unlocks. */
void cq_complete(struct cq *cq, struct nonic_cqe *cqe, bool solicited);

/* Makes the CQE at @position visible, and moves the tail past it. Doing so twice is harmless. */
void cq_stamp(struct cq *cq, uint32_t position);

/* The rest is called with the lock held. */

/* Sends an event if the CQ is armed for such a completion, and moderation allows. */
void cq_signal(struct cq *cq, bool solicited);

/* Sends an event, and so answers every arming so far. */
void cq_fire(struct cq *cq);

void cq_break(struct cq *cq);

/* For a CQ that seems full: reads how far its poller has come, and says if that makes room. */
bool cq_has_drained(struct cq *cq);

/* Like cq_take(), for a CQE that is written in place. NULL, and no lock, if that will not do. */
static ALWAYS_INLINE struct nonic_cqe *cq_claim(struct cq *cq)
{
	uint8_t *ring;

	if (unlikely(cq->timestamps || !lock_take(&cq->lock, LOCK_CQ)))
		return NULL;
	ring = location_pointer(&cq->ring);
	if (likely(ring && !cq->broken && (!cq_is_full(cq) || cq_has_drained(cq)))) {
		prefetch_for_write(ring + cqe_offset(cq, cq->tail + CQE_PREFETCH_DISTANCE));
		return (struct nonic_cqe *)(ring + cqe_offset(cq, cq->tail));
	}
	lock_release(&cq->lock);
	return NULL;
}

/* Like cq_complete(), for such a CQE. */
static ALWAYS_INLINE void cq_publish(struct cq *cq, struct nonic_cqe *cqe,
				     const struct change *changes, uint32_t count, bool solicited)
{
	uint32_t position = cq->tail;
	struct journal *journal;

	caller.thread->journal.stamp_position = position;
	journal = journal_begin(changes, count, cq_index(cq));
	__atomic_store_n(&cqe->stamp, position + 1, __ATOMIC_RELEASE);
	cq_set_tail(cq, position + 1);
	journal_end(journal, changes, count);
	if (cq->channel)
		cq_signal(cq, solicited);
	lock_release(&cq->lock);
}

#endif
