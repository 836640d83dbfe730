// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* GDMA: doorbells, and the framing of WQEs and CQEs. */
#include "device/models/mana/format.h"

#include "device/datapath/state/journal.h"

#define ARM_BIT (uint32_t)(GDMA_DOORBELL_ARM >> GDMA_DOORBELL_POSITION_SHIFT)

/*
 * How many CQEs lie between a doorbell's @word and @position, or a negative number if the doorbell
 * is ahead. The program counts from the second lap of the owner bits.
 */
static int32_t lag_of(uint32_t entries, uint32_t word, uint32_t position)
{
	uint32_t cycle = entries * GDMA_OWNERS;
	uint32_t lag = (position + entries + cycle - (word & ~ARM_BIT) % cycle) % cycle;

	return (int32_t)(lag <= cycle / 2 ? lag : lag - cycle);
}

static uint32_t ring_cq(uint32_t context, uint32_t id, uint32_t word)
{
	struct cq *cq = &tables.cqs[id % FABRIC_CQS];
	uint32_t entries = __atomic_load_n(&cq->ring.entries, __ATOMIC_RELAXED);
	uint32_t *state = cq->format_state, tail, passed;

	/* A stray doorbell may name a CQ that is only half made, or half destroyed. */
	if (id >= FABRIC_CQS || cq->context != context || !entries)
		return NO_DOORBELL;
	/* The NIC drops a doorbell that counts a CQE which it has not written. */
	if (lag_of(entries, word, __atomic_load_n(&state[MANA_CQ_BEGUN], __ATOMIC_RELAXED)) < 0)
		return NO_DOORBELL;
	tail = __atomic_load_n(&cq->tail, __ATOMIC_RELAXED);
	passed = tail -
		 __atomic_exchange_n(&state[MANA_CQ_TAIL_AT_DOORBELL], tail, __ATOMIC_RELAXED);
	/* After a whole cycle of the owner bits, the NIC cannot place an arming, and loses it. */
	if (passed >= GDMA_OWNERS * entries)
		word &= ~ARM_BIT;
	if (__atomic_exchange_n(&state[MANA_CQ_DOORBELL], word, __ATOMIC_RELEASE) != word &&
	    word & ARM_BIT)
		__atomic_fetch_add(&state[MANA_CQ_ARMINGS], 1, __ATOMIC_SEQ_CST);
	return cq_doorbell(cq);
}

static uint32_t ring_wq(uint32_t context, uint32_t id, uint32_t posted)
{
	uint32_t index = FIRST_SHARED_RQ + (id >> MANA_ID_ROLE_BITS);

	if (index >= FIRST_CQ_DOORBELL || tables.rqs[index].context != context)
		return NO_DOORBELL;
	__atomic_store_n(&tables.rqs[index].format_state[MANA_POSTED], posted, __ATOMIC_RELEASE);
	return index;
}

static uint32_t ring_qp(uint32_t context, uint32_t offset, uint32_t id, uint32_t word)
{
	uint32_t role = id & MANA_ID_ROLE_MASK;
	struct qp *qp = qp_slot(id - role);
	uint32_t *state = qp->requester.format_state, *target;

	if (qp->context != context || qp_number(qp) != id - role)
		return NO_DOORBELL;
	if (offset == GDMA_SEND_QUEUE * GDMA_DOORBELL_STRIDE && !role) {
		target = &state[MANA_POSTED];
	} else if (offset == GDMA_RECEIVE_QUEUE * GDMA_DOORBELL_STRIDE && !role && qp->rq) {
		target = &tables.rqs[qp->rq].format_state[MANA_POSTED];
	} else if (offset == GDMA_RECEIVE_QUEUE * GDMA_DOORBELL_STRIDE && role == MANA_ID_READS) {
		target = &state[MANA_READS_POSTED];
	} else if (offset == MANA_PROGRESS_DOORBELL && role == MANA_ID_READS) {
		target = &state[MANA_PSN_ARMED];
		word = ((__atomic_load_n(target, __ATOMIC_RELAXED) | PSN_MASK) + 1) |
		       (word & PSN_MASK);
	} else {
		return NO_DOORBELL;
	}
	/* Release: the WQEs were written before. */
	__atomic_store_n(target, word, __ATOMIC_RELEASE);
	return qp_index(qp);
}

/* As on hardware, a store that names no doorbell or no queue does nothing. */
static uint32_t take_doorbell(uint32_t context, uint32_t offset, uint64_t value)
{
	uint32_t id = value & GDMA_DOORBELL_ID_MASK, word = value >> GDMA_DOORBELL_POSITION_SHIFT;

	if (offset == GDMA_COMPLETION_QUEUE * GDMA_DOORBELL_STRIDE)
		return ring_cq(context, id, word);
	if (offset == GDMA_RECEIVE_QUEUE * GDMA_DOORBELL_STRIDE &&
	    (id & MANA_ID_ROLE_MASK) == MANA_ID_WQ)
		return ring_wq(context, id, word);
	return ring_qp(context, offset, id, word);
}

static bool sq_posted(const struct qp *qp, uint32_t *posted)
{
	*posted = __atomic_load_n(&qp->requester.format_state[MANA_POSTED], __ATOMIC_ACQUIRE);
	return true;
}

static bool rq_posted(const struct rq *rq, uint32_t *posted)
{
	*posted = __atomic_load_n(&rq->format_state[MANA_POSTED], __ATOMIC_ACQUIRE);
	return true;
}

/* Every post rings. */
static void want_ring(const struct rq *rq, bool wanted)
{
}

const char *gdma_fetch(const struct ring *ring, uint32_t position, uint32_t posted,
		       uint32_t max_sges, struct gdma_wqe *wqe, uint32_t *next)
{
	uint32_t oob_size, size;

	/* Nothing says where a malformed WQE ends, so it takes all that is posted. */
	*next = posted;
	if (posted - position > ring->entries * ring->stride)
		return "the doorbell counts more bytes than the ring has";
	ring_prefetch_wqes(ring, position, posted - position);
	if (!ring_read(ring, position, wqe, GDMA_WQE_UNIT))
		return "the ring cannot be read";
	oob_size = gdma_oob_size(wqe);
	if (oob_size != GDMA_SHORT_OOB_SIZE && oob_size < GDMA_LONG_OOB_SIZE)
		return "its OOB has neither 8 nor 24 bytes";
	if (!wqe->header.sge_count)
		return "it has no SGE, where an empty request has one of no bytes";
	size = gdma_wqe_size(oob_size, wqe->header.sge_count);
	if (wqe->header.sge_count > max_sges || size > MIN_OF(posted - position, sizeof(*wqe)))
		return "it has too many SGEs, or more than were posted";
	if (size > GDMA_WQE_UNIT && !ring_read(ring, position + GDMA_WQE_UNIT,
					       (char *)wqe + GDMA_WQE_UNIT, size - GDMA_WQE_UNIT))
		return "the ring cannot be read";
	*next = position + size;
	return NULL;
}

uint32_t gdma_translate_sges(const struct gdma_wqe *wqe, uint32_t count, struct sge *sges)
{
	const struct gdma_sge *sge = (const void *)((const char *)&wqe->oob + gdma_oob_size(wqe));
	uint32_t used = 0;

	for (; count--; sge++)
		if (sge->length)
			sges[used++] = (struct sge){ sge->address, sge->length, sge->key };
	return used;
}

static const char *fetch_send(const struct qp *qp, uint32_t posted, struct send_wr *wr)
{
	if (qp->type == QP_UD)
		return mana_fetch_datagram(qp, posted, wr);
	return qp->type == QP_RC ? mana_fetch_request(qp, posted, wr) :
				   mana_fetch_frame(qp, posted, wr);
}

static const char *fetch_receive(uint32_t posted, struct recv_wr *wr)
{
	struct gdma_wqe wqe;

	if (!gdma_fetch(&wr->rq->ring, wr->id, posted, MANA_MAX_RECEIVE_SGES, &wqe, &wr->next)) {
		wr->sge_count = gdma_translate_sges(&wqe, wqe.header.sge_count, wr->sges);
		return NULL;
	}
	/* No MR has key 0, so whatever takes it completes in error. */
	wr->sges[0] = (struct sge){ .length = UINT32_MAX };
	wr->sge_count = 1;
	return caller.unreachable ? "ring cannot be read" : NULL;
}

/* Gives the count of armings, and the doorbell of the last or a later one. */
static uint32_t read_armings(const struct cq *cq, uint32_t *doorbell)
{
	uint32_t armings = __atomic_load_n(&cq->format_state[MANA_CQ_ARMINGS], __ATOMIC_ACQUIRE);

	*doorbell = __atomic_load_n(&cq->format_state[MANA_CQ_DOORBELL], __ATOMIC_RELAXED);
	return armings;
}

/*
 * The program may poll this CQE and arm again before the engine has raised its event. To the NIC,
 * which does both in one step, that is an arming for the next CQE, and this one answers the former.
 */
static void advance_cq(struct cq *cq)
{
	uint32_t *state = cq->format_state, doorbell, armings = read_armings(cq, &doorbell);
	uint32_t next = (state[MANA_CQ_POSITION] + 1) % (cq->ring.entries * GDMA_OWNERS);

	/* The stamp's release orders this. */
	__atomic_store_n(&state[MANA_CQ_BEGUN], next, __ATOMIC_RELAXED);
	journal_set(&state[MANA_CQ_POSITION], next);
	journal_set(&state[MANA_CQ_ARMING_DUE], doorbell & ARM_BIT ? armings : (uint32_t)cq->fired);
}

/* Like the hardware, it cannot know of an overrun. The reader finds the wrong owner bits. */
static struct cqe_stamp write_cqe(struct cq *cq, const struct completion *wc)
{
	const size_t last_word = offsetof(struct gdma_cqe, queue);
	uint32_t position = cq->format_state[MANA_CQ_POSITION], entries = cq->ring.entries;
	uint32_t offset = position % entries * sizeof(struct gdma_cqe);
	union {
		struct gdma_cqe frame;
		struct mana_rc_cqe rc;
		struct mana_ud_cqe ud;
	} cqe = { 0 };

	if (!mana_is_rnic(&cq->ring))
		mana_describe_frame(wc, &cqe.frame);
	else if (qp_slot(wc->qpn)->type == QP_UD)
		mana_describe_datagram(wc, &cqe.ud);
	else
		mana_describe_rc(wc, &cqe.rc);
	ring_write_cqe(&cq->ring, offset, &cqe, last_word);
	advance_cq(cq);
	return (struct cqe_stamp){ offset + last_word,
				   cqe.frame.queue | (position / entries + 1)
							     << GDMA_CQE_OWNER_SHIFT };
}

static bool read_arming(const struct cq *cq, struct arming *arming)
{
	uint32_t doorbell, armings = read_armings(cq, &doorbell);
	uint32_t due = cq->format_state[MANA_CQ_ARMING_DUE];
	int32_t unread = lag_of(cq->ring.entries, doorbell, cq->format_state[MANA_CQ_POSITION]);

	if ((int32_t)(due - (uint32_t)cq->fired) > 0) {
		*arming = (struct arming){ .token = due, .unread = 1 };
		return true;
	}
	*arming = (struct arming){ .token = armings, .unread = MAX_OF(unread, 0) };
	return doorbell & ARM_BIT && armings != cq->fired;
}

static const struct queue_ops mana_ops = {
	.format = FORMAT_MANA,
	.arms_by_position = true,
	.take_doorbell = take_doorbell,
	.sq_posted = sq_posted,
	.fetch_send = fetch_send,
	.wants_progress = mana_wants_progress,
	.rq_posted = rq_posted,
	.fetch_receive = fetch_receive,
	.want_ring = want_ring,
	.write_cqe = write_cqe,
	.omits_error = mana_omits_error,
	.read_arming = read_arming,
};
REGISTRY_ADD(queue_ops, mana_ops);
