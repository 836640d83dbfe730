// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* In-order receive queues: those of QPs and WQs. */
#include "providers/nonic/receive.h"

/* Twice the depth, or a repost would dirty the cache line that the device is reading. */
uint32_t nonic_receive_entries(uint32_t depth)
{
	uint64_t entries = 2 * round_up_power_of_two(depth);

	return (uint32_t)MIN_OF(entries, NONIC_MAX_QUEUE_ENTRIES);
}

int nonic_receive_queue_init(struct nonic_queue *queue, struct ibv_pd *pd, uint32_t depth,
			     uint32_t sges, uint32_t depth_limit)
{
	queue->depth = nonic_grant_depth(depth, depth_limit);
	queue->max_sges = MAX_OF(sges, 1);
	return nonic_queue_init(queue, pd, nonic_receive_entries(queue->depth),
				MIN_OF(queue->max_sges, NONIC_MAX_SGES) * sizeof(struct nonic_sge),
				NONICDV_RESOURCE_RECEIVE_RING);
}

struct nonic_receive_ring nonic_receive_queue_describe(const struct nonic_queue *queue)
{
	if (!queue->record)
		return (struct nonic_receive_ring){};
	return (struct nonic_receive_ring){
		.address = (uintptr_t)queue->ring.address,
		.record = (uintptr_t)queue->record,
		.entries = queue->shadow.mask + 1,
		.sges = queue->stride / sizeof(struct nonic_sge),
		.tag = queue->tag,
	};
}

static NOINLINE int post_list(struct nonic_queue *queue, struct ibv_recv_wr *wr,
			      struct ibv_recv_wr **bad_wr, const char *name, uint32_t number)
{
	uint32_t head;
	int error = 0;

	queue_lock(&queue->lock);
	for (head = queue->shadow.head; wr; wr = wr->next, head++) {
		error = nonic_check_receive(queue, head, wr, name, number);
		if (unlikely(error)) {
			*bad_wr = wr;
			break;
		}
		nonic_write_receive(queue, head, wr, wr->num_sge);
	}
	nonic_finish_receives(queue, head);
	return error;
}

static ALWAYS_INLINE bool post_single(struct nonic_queue *queue, const struct ibv_recv_wr *wr)
{
	uint32_t head;

	if (unlikely(!nonic_try_single_receive(queue, wr)))
		return false;
	head = queue->shadow.head;
	nonic_write_receive(queue, head, wr, 1);
	nonic_finish_receives(queue, head + 1);
	return true;
}

int nonic_receive_queue_post(struct nonic_queue *queue, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr, const char *name, uint32_t number)
{
	return post_single(queue, wr) ? 0 : post_list(queue, wr, bad_wr, name, number);
}

static int nonic_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct nonic_queue *queue = &to_nonic_qp(qp)->receive;

	if (likely(post_single(queue, wr)))
		return 0;
	return post_list(queue, wr, bad_wr, "the receive queue of QP", qp->qp_num);
}

static const struct verbs_context_ops receive_ops = {
	.post_recv = nonic_post_recv,
};
REGISTRY_ADD(provider_ops, receive_ops);
