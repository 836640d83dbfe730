/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The program's side of deferred placement. kernel-headers/nonic-queues.h has the protocol. */
#ifndef NONIC_PROVIDER_PLACEMENT_H
#define NONIC_PROVIDER_PLACEMENT_H

#include "providers/common/process.h"
#include "providers/nonic/nonic.h"
#include "util/copy.h"

#define CQE_DEFERRED (NONIC_CQE_PAYLOAD | NONIC_CQE_STAGED)

static ALWAYS_INLINE struct nonic_cqe *cqe_at(const struct nonic_cq *cq, uint32_t position)
{
	return (struct nonic_cqe *)cq->ring.address + (position & cq->mask);
}

static ALWAYS_INLINE bool cqe_is_stamped(const struct nonic_cqe *cqe, uint32_t position)
{
	return observe(&cqe->stamp) == position + 1;
}

/* Called with the CQ's lock. The entries before @position go back to the device. */
static ALWAYS_INLINE void cq_advance(struct nonic_cq *cq, uint32_t position)
{
	write_once(&cq->next, cqe_at(cq, position));
	write_once(&cq->consumed, position);
	publish(&cq->record->consumed, position);
}

/* A forked child has other pages at the receive buffers' addresses. */
static ALWAYS_INLINE bool cq_is_ours(const struct nonic_cq *cq)
{
	return cq->fork_depth == fork_depth;
}

static ALWAYS_INLINE bool place_trylock(struct nonic_cq *cq)
{
	uint32_t unheld = 0;

	return __atomic_compare_exchange_n(&cq->record->place_lock, &unheld,
					   NONIC_PLACE_LOCK_PROGRAM, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

static ALWAYS_INLINE void place_unlock(struct nonic_cq *cq)
{
	publish(&cq->record->place_lock, 0);
}

/* Called with the place lock. Copies the staging records that lie before @end. */
void nonic_place_staged(struct nonic_cq *cq, uint32_t end);

/* Called with the place lock, for a CQE with one of CQE_DEFERRED. */
static ALWAYS_INLINE void place_cqe(struct nonic_cq *cq, const struct nonic_cqe *cqe)
{
	uint8_t flags = read_once(&cqe->flags);

	if (unlikely(flags & NONIC_CQE_PLACED))
		return;
	if (flags & NONIC_CQE_PAYLOAD)
		copy_short((void *)(uintptr_t)cqe->address, cqe->payload, cqe->length);
	else
		nonic_place_staged(cq, cqe->detail.staging_end);
}

/* Called with the CQ's lock, when it is empty. Copies the pieces of a message still under way. */
void nonic_place_pieces(struct nonic_cq *cq);

/* Called with the CQ's lock, for a CQE that the poller cannot place now. False: try again later. */
COLD bool nonic_await_placed(struct nonic_cq *cq, uint32_t position);

#endif
