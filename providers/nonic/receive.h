/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receive WQE builder, for QPs, WQs and SRQs. */
#ifndef NONIC_PROVIDER_RECEIVE_H
#define NONIC_PROVIDER_RECEIVE_H

#include "providers/nonic/nonic.h"
#include "util/copy.h"

/* Far enough that a line which the device last read is ours again when its turn comes. */
#define RECEIVE_PREFETCH_SLOTS 16

static ALWAYS_INLINE struct nonic_sge *nonic_receive_wqe(const struct nonic_queue *queue,
							 uint32_t slot)
{
	return (void *)((char *)queue->ring.address +
			(size_t)(slot & queue->shadow.mask) * queue->stride);
}

static ALWAYS_INLINE int nonic_write_receive(struct nonic_queue *queue, uint32_t slot,
					     const struct ibv_recv_wr *wr, const char *name,
					     uint32_t number)
{
	struct nonic_sge *sge = nonic_receive_wqe(queue, slot);
	const struct ibv_sge *list = wr->sg_list;
	uint32_t count = wr->num_sge, used = 0;

	if (unlikely(count > queue->max_sges))
		return refuse(EINVAL, "receive for %s %u: %d SGEs, but it was made for %u", name,
			      number, wr->num_sge, queue->max_sges);
	for (uint32_t i = 0; i < count; i++)
		if (likely(list[i].length))
			sge[used++] =
				(struct nonic_sge){ list[i].addr, list[i].length, list[i].lkey };
	if (used < queue->max_sges)
		sge[used].length = 0;

	shadow_entry(&queue->shadow, slot)->wr_id = wr->wr_id;
	prefetch_for_write(nonic_receive_wqe(queue, slot + RECEIVE_PREFETCH_SLOTS));
	return 0;
}

/* Publishes what was written up to @head, and unlocks the queue. */
static ALWAYS_INLINE void nonic_finish_receives(struct nonic_queue *queue, uint32_t head)
{
	struct nonic_queue_record *record = queue->record;

	if (unlikely(head == queue->shadow.head)) {
		queue_unlock(&queue->lock);
		return;
	}
	queue->shadow.head = head;
	publish(&record->posted, head);
	queue_unlock(&queue->lock);
	if (unlikely(read_once(&record->wants_ring)))
		nonicdv_ring(&queue->doorbell);
}

#endif
