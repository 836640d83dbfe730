/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Deferred placement: a message for another process's private memory travels in
 * its CQE or in the CQ's staging ring, and that process's poll copies it. The
 * protocol is in nonic-queues.h. Whatever else is about to touch a program's
 * memory first settles it, by placing the messages that wait to go there.
 */
#ifndef NONIC_ENGINE_PLACEMENT_H
#define NONIC_ENGINE_PLACEMENT_H

#include "device/engine/transport.h"

enum deferral {
	DEFERRED,
	DEFERRAL_WAIT, /* the staging ring is full, but draining */
	DEFERRAL_REFUSED, /* copy it now */
	DEFERRAL_BAD_SOURCE,
	DEFERRAL_UNREACHABLE,
};

static ALWAYS_INLINE bool placement_suits(const struct cq *cq, const struct span_list *to)
{
	if (!cq->staging_size || !to->count)
		return false;
	for (uint32_t i = 0; i < to->count; i++)
		if (to->spans[i].pointer || !to->spans[i].ordinary ||
		    to->spans[i].process != cq->ring.process)
			return false;
	return true;
}

/*
 * These hold the CQ's lock. The first puts a whole short message into @cqe, and
 * is false if it does not fit. The second stages any part of one, and journals
 * the ring's new tail, which it also gives.
 */
bool placement_in_cqe(struct cq *cq, const struct span_list *to, const struct span *from,
		      uint32_t offset, struct nonic_cqe *cqe);
enum deferral placement_stage(struct cq *cq, const struct span_list *to, const struct span *from,
			      uint32_t offset, uint32_t *tail);

static inline void cqe_mark_staged(struct nonic_cqe *cqe, uint32_t tail)
{
	cqe->flags |= NONIC_CQE_STAGED;
	cqe->detail.staging_end = tail;
}

/* Tells the poller of staged pieces that have no CQE yet. */
void placement_announce(struct cq *cq);

/* Places all that waits in the CQ, whose lock is held. Gives DONE, BUSY or UNREACHABLE. */
enum verdict placement_drain(struct cq *cq);

/* Hold no CQ's lock. Gives DONE, BUSY or UNREACHABLE. */
enum verdict placement_settle(uint32_t process, uint64_t address, uint64_t length);

static inline enum verdict span_settle(const struct span *span)
{
	return placement_settle(span->process, span->address, span->length);
}

#endif
