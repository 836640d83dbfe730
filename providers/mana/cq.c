// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues: creation, and the doorbell. */
#include <inttypes.h>

#include "providers/mana/cqe.h"

#define OFFERED_WC_FLAGS (IBV_WC_STANDARD_FLAGS | IBV_WC_EX_WITH_CVLAN)

/* On Ethernet unsignalled sends take CQEs too, which a program does not count when it sizes a CQ. */
#define MIN_ETHERNET_ENTRIES 4096

/* The NIC needs a doorbell at least once in GDMA_OWNERS laps. */
#define LAPS_PER_DOORBELL (GDMA_OWNERS / 2)

static uint32_t choose_entries(const struct mana_context *context, enum mana_side side,
			       uint32_t wanted)
{
	uint64_t entries;

	if (side == MANA_RNIC)
		return round_up_power_of_two(
			MAX_OF(wanted, MANA_PAGE_SIZE / sizeof(struct gdma_cqe)));
	/* A program that supplies the ring may read it too, and wraps where it asked to. */
	if (context->allocators.alloc)
		return wanted;
	entries = round_up_power_of_two(MAX_OF(wanted, MIN_ETHERNET_ENTRIES));
	return MIN_OF(entries, (uint32_t)context->limits.max_cqe);
}

/* Makes a ring and the kernel's CQ, and overwrites those of @cq only if that succeeds. */
static int set_up_cq(struct mana_cq *cq, struct ibv_context *context, enum mana_side side,
		     struct ibv_comp_channel *channel)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = choose_entries(to_mana_context(context), side, cq->entries),
		.channel = channel,
		.comp_vector = cq->vector,
	};
	WITH_DRIVER_DATA(ibv_create_cq_ex, mana_ib_create_cq) cmd = {};
	WITH_DRIVER_DATA(ib_uverbs_ex_create_cq_resp, mana_ib_create_cq_resp)
	resp = { .driver.cqid = MANA_NO_ID };
	struct mana_ring before = cq->ring;
	int error;

	cq->ring = (struct mana_ring){};
	error = mana_ring_alloc(&cq->ring, context, GDMA_COMPLETION_QUEUE,
				attr.cqe * sizeof(struct gdma_cqe));
	cmd.driver.buf_addr = (uintptr_t)cq->ring.memory.address;
	cmd.driver.flags = side == MANA_RNIC ? MANA_CREATE_RNIC_CQ : 0;
	if (!error)
		error = ibv_cmd_create_cq_ex(context, &attr, NULL, &cq->base.verbs, &cmd.core,
					     sizeof(cmd), &resp.core, sizeof(resp), 0);
	if (error) {
		mana_ring_free(&cq->ring);
		cq->ring = before;
		return error;
	}
	cq->side = side;
	cq->owner = 1;
	/* The kernel leaves this at 0. */
	cq->base.verbs.cq.cqe = cq->entries = attr.cqe;
	if (side == MANA_RNIC)
		cq->ring.id = resp.driver.cqid;
	return 0;
}

/* As in rdma-core's provider, a program that supplies rings wants Ethernet, if there is any. */
static enum mana_side likely_side(const struct mana_context *context)
{
	if (context->limits.vendor_part_id == MANA_PART_RNIC)
		return MANA_RNIC;
	return context->allocators.alloc || !context->limits.max_qp_rd_atom ? MANA_ETHERNET :
									      MANA_RNIC;
}

static void free_cq(struct mana_cq *cq)
{
	mana_ring_free(&cq->ring);
	free(cq);
}

struct ibv_cq_ex *mana_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	uint32_t max_cqe = to_mana_context(context)->limits.max_cqe;
	struct mana_cq *cq;
	int error;

	if (attr->comp_mask & ~IBV_CQ_INIT_ATTR_MASK_FLAGS ||
	    flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED ||
	    attr->wc_flags & ~(uint64_t)OFFERED_WC_FLAGS)
		return fail_with(
			refuse(EOPNOTSUPP,
			       "MANA lacks some of comp_mask %#x, flags %#x, wc_flags %#" PRIx64,
			       attr->comp_mask, flags, attr->wc_flags));
	if (!attr->cqe || attr->cqe > max_cqe)
		return fail_with(
			refuse(EINVAL, "a CQ has 1 to %u entries, not %u", max_cqe, attr->cqe));
	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;
	cq->entries = attr->cqe;
	cq->vector = attr->comp_vector;
	error = set_up_cq(cq, context, likely_side(to_mana_context(context)), attr->channel);
	if (error) {
		free_cq(cq);
		return fail_with(error);
	}
	cq->lock.one_thread = flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
	mana_attach_poll_ops(cq, attr->wc_flags);
	return &cq->base.verbs.cq_ex;
}

struct ibv_cq *mana_create_cq(struct ibv_context *context, int depth,
			      struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = depth,
					    .channel = channel,
					    .comp_vector = vector };

	return ibv_cq_ex_to_cq(mana_create_cq_ex(context, &attr));
}

/* Called with the doorbell lock. */
static void ring_doorbell(struct mana_cq *cq, uint64_t position, uint64_t arm)
{
	cq->next_doorbell = position + 1;
	mana_ring_doorbell(&cq->ring,
			   (position + cq->entries) % ((uint64_t)GDMA_OWNERS * cq->entries) |
				   arm >> GDMA_DOORBELL_POSITION_SHIFT);
}

/* Until the NIC writes it, a CQE has the owner bits of the lap before. This needs no lock. */
static bool is_written(const struct mana_cq *cq, uint64_t position)
{
	return owner_at(cq, position % cq->entries) != position / cq->entries % GDMA_OWNERS;
}

/*
 * Called with the doorbell lock. The NIC wants each position to lie beyond the last, so arming
 * again with no poll in between runs ahead of the poller. But it drops a doorbell that runs ahead
 * of its own CQEs. While it has written none since the last arming, that one still stands.
 */
static void arm_if_possible(struct mana_cq *cq)
{
	uint64_t polled = read_once(&cq->polled), next = cq->next_doorbell;

	if (cq->wants_arming && cq->ring.id != MANA_NO_ID &&
	    (polled >= next || is_written(cq, next - 1)))
		ring_doorbell(cq, MAX_OF(polled, next), GDMA_DOORBELL_ARM);
}

int mana_req_notify_cq(struct ibv_cq *ibv_cq, int solicited_only)
{
	struct mana_cq *cq = to_mana_cq(ibv_cq);

	if (solicited_only)
		return refuse(EOPNOTSUPP, "a MANA CQ cannot be armed for solicited events only");
	queue_lock(&cq->doorbell_lock);
	cq->wants_arming = true;
	arm_if_possible(cq);
	queue_unlock(&cq->doorbell_lock);
	return 0;
}

/* Such a doorbell disarms the CQ, but any arming has had its event laps ago. */
void mana_cq_wrap(struct mana_cq *cq)
{
	cq->slot = 0;
	cq->owner = (cq->owner + 1) % GDMA_OWNERS;
	queue_lock(&cq->doorbell_lock);
	if (cq->polled >= cq->next_doorbell + (uint64_t)(LAPS_PER_DOORBELL - 1) * cq->entries)
		ring_doorbell(cq, cq->polled - 1, 0);
	queue_unlock(&cq->doorbell_lock);
}

/* No queue has used the CQ, so it has had no CQE or event, and only an arming carries over. */
static int change_side(struct mana_cq *cq, enum mana_side side)
{
	struct ibv_cq *ibv_cq = &cq->base.verbs.cq;
	struct ibv_cq old_cq = { .context = ibv_cq->context, .handle = ibv_cq->handle };
	struct mana_ring old_ring = cq->ring;
	int error;

	queue_lock(&cq->doorbell_lock);
	error = set_up_cq(cq, ibv_cq->context, side, ibv_cq->channel);
	if (!error) {
		if (!ibv_cmd_destroy_cq(&old_cq))
			mana_ring_free(&old_ring);
		cq->next_doorbell = 0;
		arm_if_possible(cq);
	}
	queue_unlock(&cq->doorbell_lock);
	return error;
}

/* The kernel wants to know a CQ's side when it is made, and verbs tell that only later. */
int mana_cq_claim(struct ibv_cq *ibv_cq, enum mana_side side)
{
	struct mana_cq *cq = to_mana_cq(ibv_cq);
	int error = 0;

	if (observe(&cq->claimed) && cq->side == side)
		return 0;
	queue_lock(&cq->lock);
	if (cq->side != side)
		error = cq->claimed ?
				refuse(EINVAL, "a MANA CQ cannot serve both RC and Ethernet") :
				change_side(cq, side);
	if (!error)
		publish(&cq->claimed, true);
	queue_unlock(&cq->lock);
	return error;
}

void mana_cq_start(struct mana_cq *cq, struct mana_queue *queue, uint32_t id)
{
	queue_lock(&cq->lock);
	cq->queue = queue;
	queue_lock(&cq->doorbell_lock);
	cq->ring.id = id;
	arm_if_possible(cq);
	queue_unlock(&cq->doorbell_lock);
	queue_unlock(&cq->lock);
}

void mana_cq_stop(struct mana_cq *cq, const struct mana_queue *queue)
{
	queue_lock(&cq->lock);
	if (cq->queue == queue)
		cq->queue = NULL;
	queue_unlock(&cq->lock);
}

int mana_destroy_cq(struct ibv_cq *cq)
{
	int error = destroy_result(ibv_cmd_destroy_cq(cq));

	if (!error)
		free_cq(to_mana_cq(cq));
	return error;
}
