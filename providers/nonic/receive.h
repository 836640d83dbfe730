/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The receive WQE builder, for QPs, WQs and SRQs. */
#ifndef NONIC_PROVIDER_RECEIVE_H
#define NONIC_PROVIDER_RECEIVE_H

#include "providers/nonic/nonic.h"
#include "util/copy.h"

/* In bytes. A line that the device last read is then ours again when its turn comes. */
#define RECEIVE_PREFETCH_DISTANCE 256

static ALWAYS_INLINE int nonic_check_receive(const struct nonic_queue *queue, uint32_t position,
					     const struct ibv_recv_wr *wr, const char *name,
					     uint32_t number)
{
	if (unlikely(!shadow_has_room(&queue->shadow, position)))
		return nonic_queue_refuse(queue, name, number);
	if (likely((uint32_t)wr->num_sge <= queue->max_sges))
		return 0;
	return refuse(EINVAL, "post to %s %u: %d SGEs, but it was made for %u", name, number,
		      wr->num_sge, queue->max_sges);
}

/* One request of one SGE is most of what is posted. True leaves the queue locked, with room. */
static ALWAYS_INLINE bool nonic_try_single_receive(struct nonic_queue *queue,
						   const struct ibv_recv_wr *wr)
{
	return wr && !wr->next && wr->num_sge == 1 && nonic_queue_try_begin(queue);
}

/* @count is that of the request's SGEs, and a constant where the caller knows it. */
static ALWAYS_INLINE void nonic_write_receive(struct nonic_queue *queue, uint32_t position,
					      const struct ibv_recv_wr *wr, uint32_t count)
{
	size_t slot = position & queue->shadow.mask;
	struct nonic_sge *wqe = (void *)((char *)queue->ring.address + slot * queue->stride);
	uint32_t max_sges = queue->max_sges, used = 0;
	const struct ibv_sge *list = wr->sg_list;

	queue->shadow.entries[slot].wr_id = wr->wr_id;
	/* A lone empty SGE ends the WQE by itself. */
	for (uint32_t i = 0; i < count; i++)
		if (count == 1 || likely(list[i].length))
			nonic_copy_sge(&wqe[used++], &list[i]);
	if (used < max_sges)
		wqe[used].length = 0;
	prefetch_for_write((char *)wqe + RECEIVE_PREFETCH_DISTANCE);
}

/* Publishes what was written up to @head, and unlocks the queue. */
static ALWAYS_INLINE void nonic_finish_receives(struct nonic_queue *queue, uint32_t head)
{
	const struct nonic_queue_record *record = queue->record;

	if (nonic_queue_publish(queue, head) && unlikely(read_once(&record->wants_ring)))
		nonicdv_ring(&queue->doorbell);
}

#endif
