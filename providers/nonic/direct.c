// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The functions of infiniband/nonicdv.h. */
#include <string.h>

#include "providers/nonic/nonic.h"

bool nonicdv_is_supported(struct ibv_device *device)
{
	return nonic_owns_device(device);
}

static int check_call(const struct ibv_context *context, size_t size, size_t least)
{
	if (!nonic_owns_device(context->device))
		return refuse(EOPNOTSUPP, "nonicdv: %s is not a nonic device",
			      context->device->name);
	if (size < least)
		return refuse(EINVAL, "nonicdv: a struct of %zu bytes, where %zu are needed", size,
			      least);
	return 0;
}

/* @find is called only once the object is known to be this provider's. */
static int describe(const struct ibv_context *context, void *object,
		    struct nonic_queue *(*find)(void *object), struct nonicdv_queue *out,
		    size_t size)
{
	int error = check_call(context, size, sizeof(*out));
	const struct nonic_queue *queue;

	if (error)
		return error;
	queue = find(object);
	if (!queue->record)
		return refuse(EINVAL, "nonicdv: the QP has no such queue");

	memset(out, 0, size);
	out->wqes = queue->ring.address;
	out->record = queue->record;
	out->doorbell = queue->doorbell;
	out->entries = queue->shadow.mask + 1;
	out->stride = queue->stride;
	out->depth = queue->depth;
	out->max_sges = queue->max_sges;
	out->tag = queue->tag;
	if (queue->is_srq)
		out->indices = container_of(queue, struct nonic_srq, queue)->indices.address;
	return 0;
}

static struct nonic_queue *find_send_queue(void *qp)
{
	return &to_nonic_qp(qp)->send;
}

static struct nonic_queue *find_receive_queue(void *qp)
{
	return &to_nonic_qp(qp)->receive;
}

static struct nonic_queue *find_wq(void *wq)
{
	return nonic_wq_queue(wq);
}

static struct nonic_queue *find_srq(void *srq)
{
	return &to_nonic_srq(srq)->queue;
}

int nonicdv_get_send_queue(struct ibv_qp *qp, struct nonicdv_queue *queue, size_t size)
{
	return describe(qp->context, qp, find_send_queue, queue, size);
}

int nonicdv_get_receive_queue(struct ibv_qp *qp, struct nonicdv_queue *queue, size_t size)
{
	return describe(qp->context, qp, find_receive_queue, queue, size);
}

int nonicdv_get_wq(struct ibv_wq *wq, struct nonicdv_queue *queue, size_t size)
{
	return describe(wq->context, wq, find_wq, queue, size);
}

int nonicdv_get_srq(struct ibv_srq *srq, struct nonicdv_queue *queue, size_t size)
{
	return describe(srq->context, srq, find_srq, queue, size);
}

struct ibv_cq *nonicdv_create_cq(struct ibv_context *context,
				 const struct ibv_cq_init_attr_ex *attr, struct nonicdv_cq *ring,
				 size_t size)
{
	int error = check_call(context, size, sizeof(*ring));
	struct nonic_cq *cq;

	if (error)
		return verbs_fail(error);
	cq = nonic_new_cq(context, attr, true);
	if (!cq)
		return NULL;
	verbs_finish_cq(&cq->verbs.cq, attr->channel, attr->cq_context);

	memset(ring, 0, size);
	ring->cqes = cq->ring.address;
	ring->record = cq->record;
	ring->entries = cq->mask + 1;
	return &cq->verbs.cq;
}

void nonicdv_progress(struct ibv_cq *cq)
{
	nonic_use_idle_poll(to_nonic_cq(cq));
}

uint32_t nonicdv_wc_read_rss_hash(struct ibv_cq_ex *cq, uint64_t *fields)
{
	if (fields)
		*fields = current_wc(cq)->hash_fields;
	return current_wc(cq)->rss_hash;
}
