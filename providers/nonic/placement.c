// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Draining the staging ring, and taking completions out of the middle of a CQ. */
#include <sched.h>

#include "providers/nonic/placement.h"

#define TRIES_PER_CHECK 1024

void nonic_place_staged(struct nonic_cq *cq, uint32_t end)
{
	uint32_t head = read_once(&cq->record->staging_head);

	while ((int32_t)(end - head) > 0) {
		const char *at = (char *)cq->staging.address + (head & cq->staging_mask);
		const struct nonic_staging_record *piece = (const void *)at;
		uint32_t length = piece->length;

		if (length)
			memcpy((void *)(uintptr_t)piece->address,
			       at + nonic_staging_payload_offset(length), length);
		head += piece->size;
		/* Piece by piece, so that the sender refills the ring while it drains. */
		publish(&cq->record->staging_head, head);
	}
}

void nonic_place_pieces(struct nonic_cq *cq)
{
	uint32_t staged = observe(&cq->record->staged);

	/* An earlier message must not be placed ahead of the CQEs before it. */
	if (cqe_is_stamped(cq->next, cq->consumed) || !cq_is_ours(cq) || !place_trylock(cq))
		return;
	nonic_place_staged(cq, staged);
	place_unlock(cq);
}

static bool is_from(const struct nonic_cqe *cqe, const struct nonic_queue *queue, uint32_t qpn)
{
	return cqe->queue == queue->tag && (qpn == NONIC_ANY_QP || cqe->qpn == qpn);
}

/* Returns the position after the newest CQE to drop, or `consumed` if there is none. */
static uint32_t find_end(const struct nonic_cq *cq, const struct nonic_queue *queue, uint32_t qpn)
{
	uint32_t end = cq->consumed;

	for (uint32_t at = end; cqe_is_stamped(cqe_at(cq, at), at); at++)
		if (is_from(cqe_at(cq, at), queue, qpn))
			end = at + 1;
	return end;
}

/* Called with the place lock. Fails if there is something that only the device can place. */
static bool place_before(struct nonic_cq *cq, uint32_t end)
{
	for (uint32_t at = cq->consumed; at != end; at++) {
		struct nonic_cqe *cqe = cqe_at(cq, at);

		if (!(cqe->flags & CQE_DEFERRED) || cqe->flags & NONIC_CQE_PLACED)
			continue;
		if (!cq_is_ours(cq))
			return false;
		place_cqe(cq, cqe);
		cqe->flags |= NONIC_CQE_PLACED;
	}
	return true;
}

static bool device_is_gone(struct nonic_cq *cq)
{
	struct ibv_port_attr attr;

	return basic_query_port(cq->verbs.cq.context, 1, &attr) == EIO;
}

/* Returns with the place lock, or when no device is left to release it or to place anything. */
static void lock_and_place_before(struct nonic_cq *cq, uint32_t end)
{
	for (unsigned int tries = 1; tries % TRIES_PER_CHECK || !device_is_gone(cq); tries++) {
		if (place_trylock(cq)) {
			if (place_before(cq, end))
				return;
			place_unlock(cq);
			nonicdv_ring(&cq->doorbell);
		}
		sched_yield();
	}
}

bool nonic_await_placed(struct nonic_cq *cq, uint32_t position)
{
	if (observe(&cqe_at(cq, position)->flags) & NONIC_CQE_PLACED)
		return true;
	/* This CQE's event has been sent. A program that found the CQ empty would sleep for good. */
	if (cq->verbs.cq.channel) {
		lock_and_place_before(cq, position + 1);
		place_unlock(cq);
		return true;
	}
	if (!cq_is_ours(cq))
		nonicdv_ring(&cq->doorbell);
	return false;
}

/* Moves the CQEs that stay towards @end, and returns the position of the oldest. */
static uint32_t close_gaps(struct nonic_cq *cq, uint32_t end, struct nonic_queue *queue,
			   uint32_t qpn)
{
	uint32_t kept = end;

	for (uint32_t at = end; at-- != cq->consumed;) {
		struct nonic_cqe cqe = *cqe_at(cq, at);

		if (!is_from(&cqe, queue, qpn)) {
			cqe.stamp = kept--;
			*cqe_at(cq, kept) = cqe;
		} else if (queue->is_srq) {
			nonic_srq_free_slot(queue, cqe.wqe);
		}
	}
	return kept;
}

void nonic_cq_drop(struct ibv_cq *ibv_cq, struct nonic_queue *queue, uint32_t qpn)
{
	struct nonic_cq *cq = to_nonic_cq(ibv_cq);
	uint32_t end;

	if (cq->direct)
		return;
	queue_lock(&cq->lock);
	end = find_end(cq, queue, qpn);
	if (end != cq->consumed) {
		lock_and_place_before(cq, end);
		cq_advance(cq, close_gaps(cq, end, queue, qpn));
		place_unlock(cq);
	}
	queue_unlock(&cq->lock);
}
