// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * hip09's WQEs, CQEs and doorbells. Arming has no record, and providers store a send queue's only
 * after they have rung. So the doorbell is always trapped, and what it says is kept in the queue.
 */
#include <endian.h>

#include "device/datapath/queue/ring_access.h"
#include "kernel-headers/hns-queues.h"

/* The words of format_state, which the trap stores with no lock. */
enum {
	RUNG, /* the position that the last doorbell gave */
	ARMING, /* the upper half of a CQ's last arming, with ARMED */
};

#define ARMED (1U << 31)

static uint32_t state_word(const uint32_t *state, int word)
{
	return __atomic_load_n(&state[word], __ATOMIC_ACQUIRE);
}

/*
 * Only a CQ position's slot and the parity of its lap count. A program can poll a CQE just before
 * the tail moves past it.
 */
static uint32_t cq_position(const struct cq *cq, uint32_t partial)
{
	uint32_t latest = __atomic_load_n(&cq->tail, __ATOMIC_RELAXED) + 1;

	return latest - ((latest - partial) & (2 * cq->ring.entries - 1));
}

static uint32_t token_of(uint32_t arming)
{
	return 1 + (arming >> HNS_ARM_SEQUENCE_SHIFT & HNS_ARM_SEQUENCE_MASK);
}

/* Asking for solicited events does not take back a request for all. */
static void note_arming(struct cq *cq, uint32_t arming)
{
	uint32_t last = state_word(cq->format_state, ARMING);

	if (last && token_of(last) == token_of(arming))
		arming &= last | ~HNS_ARM_SOLICITED;
	__atomic_store_n(&cq->format_state[ARMING], arming | ARMED, __ATOMIC_SEQ_CST);
}

static uint32_t doorbell_of(enum hns_doorbell_kind kind, uint32_t number)
{
	if (kind <= HNS_RING_RQ)
		return qp_number(qp_slot(number)) == number ? qp_index(qp_slot(number)) :
							      NO_DOORBELL;
	if (kind == HNS_RING_SRQ)
		return number - FIRST_SHARED_RQ < FABRIC_SHARED_RQS ? number : NO_DOORBELL;
	return kind <= HNS_ARM_CQ && number < FABRIC_CQS ? FIRST_CQ_DOORBELL + number : NO_DOORBELL;
}

/* As on hardware, a store that names no queue of the context does nothing. */
static uint32_t take_doorbell(uint32_t context, uint32_t offset, uint64_t stored)
{
	uint64_t value = le64toh(stored);
	enum hns_doorbell_kind kind = value >> HNS_DOORBELL_KIND_SHIFT & HNS_DOORBELL_KIND_MASK;
	uint32_t number = value & HNS_NUMBER_MASK, doorbell = doorbell_of(kind, number);
	uint32_t position = value >> HNS_DOORBELL_POSITION_SHIFT, *state;

	if (offset != HNS_DOORBELL_OFFSET || doorbell_context(doorbell) != context)
		return NO_DOORBELL;
	if (kind == HNS_ARM_CQ) {
		note_arming(&tables.cqs[number], position);
		return doorbell;
	}
	if (kind == HNS_RING_CQ) {
		state = tables.cqs[number].format_state;
		position = cq_position(&tables.cqs[number], position);
	} else {
		state = kind == HNS_RING_SQ ? tables.qps[doorbell].requester.format_state :
					      tables.rqs[doorbell].format_state;
	}
	/* Release: the WQEs were written before. */
	__atomic_store_n(&state[RUNG], position, __ATOMIC_RELEASE);
	return kind <= HNS_RING_RQ ? doorbell : NO_DOORBELL;
}

/* Leaves *@position alone if the queue has no record. */
static bool read_record(const struct ring *ring, uint32_t *position)
{
	if (!ring->record.address)
		return true;
	if (!location_load32(&ring->record, 0, position))
		return false;
	*position = le32toh(*position);
	return true;
}

static uint32_t not_behind(uint32_t head, uint32_t partial)
{
	return head + ((partial - head) & HNS_WQ_POSITION_MASK);
}

static bool sq_posted(const struct qp *qp, uint32_t *posted)
{
	uint32_t head = qp->requester.head;

	*posted = not_behind(head, state_word(qp->requester.format_state, RUNG));
	return true;
}

static bool rq_posted(const struct rq *rq, uint32_t *posted)
{
	uint32_t head = rq->head, position = state_word(rq->format_state, RUNG);

	if (!read_record(&rq->ring, &position))
		return false;
	*posted = not_behind(head, position);
	return true;
}

static struct sge to_sge(const struct hns_sge *sge)
{
	return (struct sge){ le64toh(sge->address), le32toh(sge->length), le32toh(sge->key) };
}

static uint32_t sge_count(const union hns_send_wqe *wqe)
{
	return le32toh(wqe->header.target) >> HNS_WQE_SGE_COUNT_SHIFT;
}

static const char *read_extended(const struct qp *qp, const union hns_send_wqe *wqe, void *to,
				 uint32_t length)
{
	uint64_t start = (uint64_t)qp->sq.entries * qp->sq.stride;
	uint32_t first = le32toh(wqe->header.extended) & HNS_NUMBER_MASK;
	struct ring extended = { .memory = qp->sq.memory,
				 .entries = 1U << qp->sq.extended_order,
				 .stride = sizeof(struct hns_sge) };

	if (!qp->sq.extended_order || first >= extended.entries)
		return "its data lies outside the QP's extended ring";
	extended.memory.address += start;
	extended.memory.offset += start;
	return ring_read(&extended, (uint64_t)first * extended.stride, to, length) ?
		       NULL :
		       "the extended ring cannot be read";
}

static const char *take_sges(const struct qp *qp, const union hns_send_wqe *wqe, struct send_wr *wr)
{
	uint32_t in_wqe = qp->type == QP_UD ? 0 : HNS_SGES_IN_WQE, count = sge_count(wqe), sum = 0;
	struct hns_sge sges[MAX_SGES];
	const char *fault = NULL;

	if (count > (wr->opcode >= WR_COMPARE_SWAP ? 1 : MAX_SGES))
		return "it has too many SGEs";
	memcpy(sges, wqe->rc.sges, sizeof(wqe->rc.sges));
	if (count > in_wqe)
		fault = read_extended(qp, wqe, &sges[in_wqe], (count - in_wqe) * sizeof(*sges));
	if (fault)
		return fault;
	for (uint32_t i = 0; i < count; i++) {
		wr->sges[wr->sge_count++] = to_sge(&sges[i]);
		if (!wr->sges[i].length)
			return "it counts an SGE of no bytes";
		sum += wr->sges[i].length;
	}
	return sum == le32toh(wqe->header.length) ? NULL : "its SGEs do not add up to its length";
}

static const char *take_inline(const struct qp *qp, union hns_send_wqe *wqe, struct send_wr *wr)
{
	bool extended = le32toh(wqe->header.extended) & HNS_WQE_INLINE_IS_EXTENDED;
	uint32_t length = le32toh(wqe->header.length), room = sizeof(wqe->rc.bytes);

	if (extended) {
		room = MIN_OF(sge_count(wqe) * sizeof(struct hns_sge), MAX_INLINE);
	} else if (qp->type == QP_UD) {
		room = HNS_UD_INLINE_SIZE;
		length &= HNS_UD_INLINE_LENGTH_MASK;
	}
	if (length > room)
		return "it claims more inline bytes than it holds";
	if (qp->type != QP_UD && length > 1U << qp->settings.mtu_shift)
		return "its inline data exceeds the path MTU";
	wr_add_inline(wr, 0, length);
	if (extended)
		return read_extended(qp, wqe, wr->inline_bytes, length);
	for (uint32_t i = 0; i < length; i++)
		wr->inline_bytes[i] =
			qp->type == QP_UD ? *hns_ud_inline_byte(wqe, i) : wqe->rc.bytes[i];
	return NULL;
}

static void take_address(const struct hns_ud_wqe *wqe, struct send_wr *wr)
{
	const struct hns_address *address = &wqe->address;

	wr->destination = le32toh(wqe->qpn);
	wr->key = le32toh(wqe->qkey);
	wr->av = (struct address_vector){
		.flow_label = le32toh(address->flow) & HNS_FLOW_LABEL_MASK,
		.sgid_index = address->sgid_index,
		.hop_limit = address->hop_limit,
		.traffic_class = (uint8_t)(address->traffic_class << HNS_DSCP_SHIFT),
		.sl = le32toh(address->flow) >> HNS_ADDRESS_SL_SHIFT & HNS_MAX_SL,
		.is_global = true,
	};
	memcpy(wr->av.dgid, address->dgid, sizeof(wr->av.dgid));
}

static void take_remote(const struct hns_rc_wqe *wqe, struct send_wr *wr)
{
	wr->destination = le32toh(wqe->header.target) & HNS_NUMBER_MASK;
	wr->key = le32toh(wqe->rkey);
	wr->remote.address = le64toh(wqe->address);
	wr->remote.operand = le64toh(wqe->atomic.operand);
	wr->remote.compare = le64toh(wqe->atomic.compare);
}

static const struct {
	uint8_t opcode, flags;
} operations[HNS_SEND_OPCODES] = {
	[HNS_SEND] = { WR_SEND },
	[HNS_SEND_INVALIDATE] = { WR_SEND, WR_INVALIDATES },
	[HNS_SEND_IMMEDIATE] = { WR_SEND, WR_IMMEDIATE },
	[HNS_WRITE] = { WR_WRITE },
	[HNS_WRITE_IMMEDIATE] = { WR_WRITE, WR_IMMEDIATE },
	[HNS_READ] = { WR_READ },
	[HNS_COMPARE_SWAP] = { WR_COMPARE_SWAP },
	[HNS_FETCH_ADD] = { WR_FETCH_ADD },
};

static const char *translate_send(const struct qp *qp, union hns_send_wqe *wqe, struct send_wr *wr)
{
	uint32_t control = le32toh(wqe->header.control), opcode = control & HNS_OPCODE_MASK;
	uint32_t immediate = le32toh(wqe->header.immediate);

	if (opcode >= HNS_SEND_OPCODES)
		return "its opcode is unknown";
	wr->cookie = opcode;
	wr->opcode = operations[opcode].opcode;
	wr->flags = operations[opcode].flags | (control & HNS_WQE_SIGNALED ? WR_SIGNALED : 0) |
		    (control & HNS_WQE_SOLICITED ? WR_SOLICITED : 0) |
		    (control & (HNS_WQE_FENCE | HNS_WQE_STRONG_ORDER) ? WR_FENCE : 0);
	wr->immediate = wr->flags & WR_IMMEDIATE ? htobe32(immediate) : immediate;
	wr->sge_count = 0;
	if (qp->type == QP_UD)
		take_address(&wqe->ud, wr);
	else
		take_remote(&wqe->rc, wr);
	/* An atomic's operands are always in its WQE, and the flag says nothing more. */
	return control & HNS_WQE_INLINE && wr->opcode < WR_COMPARE_SWAP ? take_inline(qp, wqe, wr) :
									  take_sges(qp, wqe, wr);
}

static const char *fetch_send(const struct qp *qp, uint32_t posted, struct send_wr *wr)
{
	uint32_t entries = qp->sq.entries, slot = ring_slot(&qp->sq, wr->position);
	union hns_send_wqe wqe;

	if (posted - qp->requester.head > entries)
		return "the doorbell counts more WQEs than fit";
	if (!ring_read(&qp->sq, slot * sizeof(wqe), &wqe, sizeof(wqe)))
		return "the ring cannot be read";
	wr->next = wr->position + 1;
	/* Before rdma-core 52, ibv_wr_*() gives the last slot the owner bit of the next lap. */
	if ((le32toh(wqe.header.control) & HNS_OWNER) != hns_owner_at(wr->position, entries) &&
	    slot != entries - 1)
		return "its owner bit is that of another lap";
	return translate_send(qp, &wqe, wr);
}

static const char *peek_srq(uint32_t position, struct recv_wr *wr)
{
	const struct ring *ring = &wr->rq->ring;
	uint32_t slot;

	if (!location_load32(&ring->indices, ring_slot(ring, position) * sizeof(slot), &slot))
		return "index ring cannot be read";
	wr->id = le32toh(slot);
	return wr->id < ring->entries ? NULL : "index ring names a slot that it does not have";
}

static const char *fetch_receive(uint32_t posted, struct recv_wr *wr)
{
	const struct ring *ring = &wr->rq->ring;
	struct hns_sge sges[MAX_SGES];

	if (posted - wr->rq->head > ring->entries)
		return "doorbell counts more WQEs than fit";
	if (!ring_read(ring, (uint64_t)wr->id * ring->stride, sges, ring->stride))
		return "ring cannot be read";
	wr->sge_count = 0;
	for (uint32_t i = 0; i < ring->stride / sizeof(*sges) && sges[i].length; i++)
		wr->sges[wr->sge_count++] = to_sge(&sges[i]);
	return NULL;
}

/* Before rdma-core 62, cleaning a CQ rings its doorbell and leaves its record behind. */
static bool cq_consumed(const struct cq *cq, uint32_t *consumed)
{
	uint32_t rung = state_word(cq->format_state, RUNG), recorded = rung;

	if (!read_record(&cq->ring, &recorded))
		return false;
	recorded = cq_position(cq, recorded);
	*consumed = cq->tail - rung < cq->tail - recorded ? rung : recorded;
	return true;
}

static enum hns_status status_of(enum wc_status status)
{
	static const uint8_t errors[WC_GENERAL_ERROR + 1] = {
		[WC_LOCAL_LENGTH_ERROR] = HNS_LOCAL_LENGTH_ERROR,
		[WC_LOCAL_OPERATION_ERROR] = HNS_LOCAL_OPERATION_ERROR,
		[WC_LOCAL_PROTECTION_ERROR] = HNS_LOCAL_PROTECTION_ERROR,
		[WC_FLUSHED] = HNS_FLUSHED,
		[WC_BIND_ERROR] = HNS_BIND_ERROR,
		[WC_BAD_RESPONSE] = HNS_BAD_RESPONSE,
		[WC_LOCAL_ACCESS_ERROR] = HNS_LOCAL_ACCESS_ERROR,
		[WC_REMOTE_INVALID_REQUEST] = HNS_REMOTE_INVALID_REQUEST,
		[WC_REMOTE_ACCESS_ERROR] = HNS_REMOTE_ACCESS_ERROR,
		[WC_REMOTE_OPERATION_ERROR] = HNS_REMOTE_OPERATION_ERROR,
		[WC_RETRY_EXCEEDED] = HNS_RETRY_EXCEEDED,
		[WC_RNR_RETRY_EXCEEDED] = HNS_RNR_RETRY_EXCEEDED,
		[WC_REMOTE_ABORTED] = HNS_REMOTE_ABORTED,
	};

	return status ? errors[status] ?: HNS_GENERAL_ERROR : HNS_SUCCESS;
}

static enum hns_receive_opcode describe_receive(const struct completion *wc, struct hns_cqe *cqe)
{
	cqe->srqn = htole32(wc->tag);
	if (wc->flags & WC_GRH) {
		cqe->source = htole32(wc->source_qpn | HNS_CQE_HAS_GRH);
		cqe->network =
			htole16(wc->sl == SL_ROCE_V2_IPV4 ? HNS_ROCE_V2_IPV4 : HNS_ROCE_V2_IPV6);
	}
	if (wc->flags & WC_INVALIDATED) {
		cqe->immediate = htole32(wc->immediate);
		return HNS_RECEIVED_INVALIDATE;
	}
	if (!(wc->flags & WC_IMMEDIATE))
		return HNS_RECEIVED;
	cqe->immediate = htole32(be32toh(wc->immediate));
	return wc->opcode == WR_WRITE ? HNS_RECEIVED_WRITE : HNS_RECEIVED_IMMEDIATE;
}

static struct cqe_stamp write_cqe(struct cq *cq, const struct completion *wc)
{
	const size_t body = offsetof(struct hns_cqe, immediate);
	struct hns_cqe cqe = { .qpn = htole32(wc->qpn), .length = htole32(wc->length) };
	uint32_t offset = ring_slot(&cq->ring, cq->tail) * cq->ring.stride;
	uint32_t control = wc->id << HNS_CQE_WQE_SHIFT | hns_owner_at(cq->tail, cq->ring.entries) |
			   status_of(wc->status) << HNS_CQE_STATUS_SHIFT;

	control |=
		wc->flags & WC_RECEIVE ? HNS_CQE_RECEIVE | describe_receive(wc, &cqe) : wc->cookie;
	ring_write_cqe(&cq->ring, offset + body, (char *)&cqe + body, sizeof(cqe) - body);
	return (struct cqe_stamp){ offset, htole32(control) };
}

static bool read_arming(const struct cq *cq, struct arming *arming)
{
	uint32_t word = state_word(cq->format_state, ARMING);

	*arming = (struct arming){ word ? token_of(word) : cq->fired, word & HNS_ARM_SOLICITED,
				   (cq->tail - word) & (2 * cq->ring.entries - 1) };
	return arming->token != cq->fired;
}

static const struct queue_ops hns_ops = {
	.format = FORMAT_HNS,
	.take_doorbell = take_doorbell,
	.sq_posted = sq_posted,
	.fetch_send = fetch_send,
	.rq_posted = rq_posted,
	.peek_srq = peek_srq,
	.fetch_receive = fetch_receive,
	.cq_consumed = cq_consumed,
	.write_cqe = write_cqe,
	.read_arming = read_arming,
};
REGISTRY_ADD(queue_ops, hns_ops);
