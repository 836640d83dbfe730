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

static ALWAYS_INLINE bool placement_suits(const struct cq *cq, const struct span *to)
{
	return cq->staging_size && !to->pointer && to->ordinary && to->process == cq->ring.process;
}

/* The next five hold the CQ's lock. */
void placement_grow_range(struct cq *cq, uint64_t start, uint64_t end);

/* Before the commit, so that whoever learns of the message also sees its range. */
static ALWAYS_INLINE void placement_note(struct cq *cq, const struct span *to)
{
	uint64_t end = to->address + to->length;

	if (unlikely(to->address <
			     atomic_load_explicit(&cq->deferred_start, memory_order_relaxed) ||
		     end > atomic_load_explicit(&cq->deferred_end, memory_order_relaxed)))
		placement_grow_range(cq, to->address, end);
}

/* Stages any part of a message, and journals the ring's new tail, which it also gives. */
enum deferral placement_stage(struct cq *cq, const struct span_list *to, const struct span *from,
			      uint32_t offset, uint32_t *tail);

/* The same if one record will do and is known to fit. Noting and journalling are the caller's. */
bool placement_stage_whole(struct cq *cq, const struct span *to, const void *bytes, uint32_t *tail);

static inline void cqe_mark_staged(struct nonic_cqe *cqe, uint32_t tail)
{
	cqe->flags |= NONIC_CQE_STAGED;
	cqe->detail.staging_end = tail;
}

/* Tells the poller of staged pieces that have no CQE yet. */
void placement_announce(struct cq *cq);

/* These place what waits in a CQ, or for a range. Hold no CQ's lock. DONE, BUSY or UNREACHABLE. */
enum verdict placement_settle_cq(struct cq *cq);
enum verdict placement_settle(uint32_t process, uint64_t address, uint64_t length);

static inline enum verdict span_settle(const struct span *span)
{
	return placement_settle(span->process, span->address, span->length);
}

#endif
