/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Direct verbs: a program drives the queues of a nonic device itself. See nonicdv(7). */
#ifndef INFINIBAND_NONICDV_H
#define INFINIBAND_NONICDV_H

#include <infiniband/nonic-queues.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* What a parent domain's allocator is asked for, as its resource_type. */
enum nonicdv_resource {
	NONICDV_RESOURCE_SEND_RING = 1,
	NONICDV_RESOURCE_RECEIVE_RING,
	NONICDV_RESOURCE_SRQ_INDICES,
	NONICDV_RESOURCE_CQ_RING,
};

/* How one queue tells the device to look at it. */
struct nonicdv_doorbell {
	void (*ring)(struct nonic_doorbell_page *page, uint32_t number);
	struct nonic_doorbell_page *page;
	uint32_t number;
};

struct nonicdv_queue {
	void *wqes;
	uint16_t *indices; /* SRQ only */
	struct nonic_queue_record *record;
	struct nonicdv_doorbell doorbell;
	uint32_t entries; /* a power of two */
	uint32_t stride;
	uint32_t depth; /* how many WQEs may be outstanding */
	uint32_t max_sges;
	uint32_t tag; /* comes back in nonic_cqe.queue */
	uint32_t reserved;
};

struct nonicdv_cq {
	struct nonic_cqe *cqes;
	struct nonic_cq_record *record;
	uint32_t entries; /* a power of two */
	uint32_t reserved;
};

bool nonicdv_is_supported(struct ibv_device *device);

/* Each returns 0 or an errno. @size is that of *@queue, which may grow in later releases. */
int nonicdv_get_send_queue(struct ibv_qp *qp, struct nonicdv_queue *queue, size_t size);
int nonicdv_get_receive_queue(struct ibv_qp *qp, struct nonicdv_queue *queue, size_t size);
int nonicdv_get_wq(struct ibv_wq *wq, struct nonicdv_queue *queue, size_t size);
int nonicdv_get_srq(struct ibv_srq *srq, struct nonicdv_queue *queue, size_t size);

/* Makes a CQ whose ring the program reads itself. Returns NULL and sets errno if it fails. */
struct ibv_cq *nonicdv_create_cq(struct ibv_context *context,
				 const struct ibv_cq_init_attr_ex *attr, struct nonicdv_cq *ring,
				 size_t size);

/* Call it on finding @cq's ring empty: it lends the thread to the device. */
void nonicdv_progress(struct ibv_cq *cq);

/* Of the current completion. *@fields, unless NULL, gets the enum ibv_rx_hash_fields hashed. */
uint32_t nonicdv_wc_read_rss_hash(struct ibv_cq_ex *cq, uint64_t *fields);

#pragma GCC visibility pop

static inline void nonicdv_ring(const struct nonicdv_doorbell *doorbell)
{
	doorbell->ring(doorbell->page, doorbell->number);
}

/* For an SRQ, @position is a slot. */
static inline void *nonicdv_wqe(const struct nonicdv_queue *queue, uint32_t position)
{
	return (char *)queue->wqes + (size_t)(position & (queue->entries - 1)) * queue->stride;
}

/* Hands the send WQEs before position @end to the device. */
static inline void nonicdv_post_sends(const struct nonicdv_queue *queue, uint32_t end)
{
	__atomic_store_n(&queue->record->posted, end, __ATOMIC_RELEASE);
	nonicdv_ring(&queue->doorbell);
}

/* Hands the receive WQEs, or an SRQ's indices, before position @end to the device. */
static inline void nonicdv_post_receives(const struct nonicdv_queue *queue, uint32_t end)
{
	__atomic_store_n(&queue->record->posted, end, __ATOMIC_RELEASE);
	if (__atomic_load_n(&queue->record->wants_ring, __ATOMIC_RELAXED))
		nonicdv_ring(&queue->doorbell);
}

/* Returns the CQE at @position, or NULL if the device has not written it yet. */
static inline const struct nonic_cqe *nonicdv_cqe(const struct nonicdv_cq *cq, uint32_t position)
{
	const struct nonic_cqe *cqe = &cq->cqes[position & (cq->entries - 1)];

	return __atomic_load_n(&cqe->stamp, __ATOMIC_ACQUIRE) == position + 1 ? cqe : NULL;
}

/* Hands the CQEs before position @end back to the device. */
static inline void nonicdv_consume(const struct nonicdv_cq *cq, uint32_t end)
{
	__atomic_store_n(&cq->record->consumed, end, __ATOMIC_RELEASE);
}

#ifdef __cplusplus
}
#endif

#endif
