// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * EFA's WQEs, CQEs and doorbells. The doorbells of send queues and CQs are trapped, and what they
 * say is kept in the queue. That of a receive queue is plain memory, and serves as its record.
 */
#include "device/models/efa/format.h"

#include <endian.h>
#include <netinet/ip.h>

#include "device/datapath/state/ah.h"

/* The word of format_state that the trap stores with no lock: a count of WQEs, or an arming. */
#define RUNG 0

/* A cookie has the request's id, and above that its opcode and any status that the format chose. */
#define COOKIE_OPCODE_SHIFT 16
#define COOKIE_STATUS_SHIFT 24

static uint32_t last_rung(const uint32_t *state)
{
	return __atomic_load_n(&state[RUNG], __ATOMIC_ACQUIRE);
}

/* A poll rings too, and that does not take back an arming. */
static uint32_t take_doorbell(uint32_t context, uint32_t offset, uint64_t stored)
{
	uint32_t doorbell = offset / EFA_DOORBELL_SIZE, value = le32toh((uint32_t)stored), *state;

	if (doorbell_context(doorbell) != context)
		return NO_DOORBELL;
	if (doorbell < FIRST_SHARED_RQ)
		state = tables.qps[doorbell].requester.format_state;
	else if (doorbell >= FIRST_CQ_DOORBELL && value & EFA_CQ_ARM)
		state = tables.cqs[doorbell - FIRST_CQ_DOORBELL].format_state;
	else
		return NO_DOORBELL;
	/* The WQEs were written before, and an arming must show before the program polls again. */
	__atomic_store_n(&state[RUNG], value, __ATOMIC_SEQ_CST);
	return doorbell;
}

static uint32_t not_behind(uint32_t head, uint32_t count)
{
	return head + ((count - head) & EFA_DOORBELL_COUNT_MASK);
}

static bool sq_posted(const struct qp *qp, uint32_t *posted)
{
	uint32_t head = qp->requester.head;

	*posted = not_behind(head, last_rung(qp->requester.format_state));
	return true;
}

static bool rq_posted(const struct rq *rq, uint32_t *posted)
{
	uint32_t head = rq->head, count;

	if (!location_load32(&rq->ring.record, 0, &count))
		return false;
	*posted = not_behind(head, le32toh(count));
	return true;
}

static const char *fail_as(struct send_wr *wr, enum efa_status status, const char *fault)
{
	wr->cookie |= (uint32_t)status << COOKIE_STATUS_SHIFT;
	return fault;
}

static const char *fail_length(struct send_wr *wr, const char *fault)
{
	wr->status = WC_LOCAL_LENGTH_ERROR;
	return fault;
}

static void add_sge(struct send_wr *wr, const struct efa_range *range)
{
	wr->sges[wr->sge_count++] = (struct sge){ le64toh(range->address), le32toh(range->length),
						  le32toh(range->key) & EFA_LKEY_MASK };
}

static const char *read_message(const struct efa_send_wqe *wqe, struct send_wr *wr)
{
	uint32_t count = le16toh(wqe->count);
	uint64_t length = 0;

	wr->opcode = WR_SEND;
	if (le16toh(wqe->control) & EFA_WQE_INLINE) {
		if (count > EFA_INLINE_SIZE)
			return fail_length(wr, "it counts more inline bytes than it holds");
		memcpy(wr->inline_bytes, wqe->inline_bytes, EFA_INLINE_SIZE);
		wr_add_inline(wr, 0, count);
		return NULL;
	}
	if (count > EFA_SEND_SGES)
		return "it counts more SGEs than it holds";
	for (uint32_t i = 0; i < count; i++) {
		add_sge(wr, &wqe->sges[i]);
		length += wr->sges[i].length;
	}
	return length > EFA_MAX_SEND ? fail_length(wr, "its SEND exceeds the port's max_msg_sz") :
				       NULL;
}

static const char *read_rdma(const struct efa_send_wqe *wqe, enum wr_opcode opcode,
			     struct send_wr *wr)
{
	uint32_t count = le16toh(wqe->count), length = le32toh(wqe->rdma.remote.length);

	wr->opcode = opcode;
	wr->key = le32toh(wqe->rdma.remote.key);
	wr->remote.address = le64toh(wqe->rdma.remote.address);
	if (le16toh(wqe->control) & EFA_WQE_INLINE)
		return fail_as(wr, EFA_UNSUPPORTED_OPERATION, "only a SEND can be inline");
	if (opcode == WR_READ && wr->flags & WR_IMMEDIATE)
		return fail_as(wr, EFA_UNSUPPORTED_OPERATION, "a READ has no immediate data");
	if (count > 1)
		return "it counts more SGEs than it holds";
	if (count)
		add_sge(wr, &wqe->rdma.local);
	if (length != (count ? wr->sges[0].length : 0))
		return fail_length(wr, "its local and remote ranges differ in length");
	return length > EFA_MAX_RDMA ? fail_length(wr, "its range exceeds max_rdma_size") : NULL;
}

static const char *read_destination(const struct qp *qp, const struct efa_send_wqe *wqe,
				    struct send_wr *wr)
{
	const struct ah *ah = ah_find(qp->pd, le16toh(wqe->ah));
	struct address_vector av = { .hop_limit = IPDEFTTL, .is_global = 1, .port = 1 };

	if (!ah)
		return fail_as(wr, EFA_INVALID_AH, "its AH is destroyed, or belongs to another PD");
	memcpy(av.dgid, ah->gid, sizeof(av.dgid));
	if (qp->type == QP_UD) {
		wr->av = av;
		wr->destination = le16toh(wqe->dest_qpn);
		wr->key = le32toh(wqe->qkey);
	} else {
		wr->target.av = av;
		wr->target.qpn = le16toh(wqe->dest_qpn);
		wr->target.key = le32toh(wqe->qkey);
	}
	return NULL;
}

/* The phase is not checked, as the engine may reorder the ring, and libefa keeps it over a reset. */
static const char *translate_send(const struct qp *qp, const struct efa_send_wqe *wqe,
				  struct send_wr *wr)
{
	const uint32_t whole = EFA_WQE_HEADER | EFA_WQE_FIRST | EFA_WQE_LAST;
	uint32_t control = le16toh(wqe->control), opcode = control & EFA_WQE_OPCODE_MASK;
	const char *fault;

	wr->cookie = le16toh(wqe->request_id);
	wr->flags = WR_SIGNALED | (control & EFA_WQE_IMMEDIATE ? WR_IMMEDIATE : 0);
	wr->immediate = htobe32(le32toh(wqe->immediate));
	wr->sge_count = 0;
	if ((control & (whole | EFA_WQE_EXTENDED)) != whole)
		return "it is not marked as a whole request of one descriptor";
	if (!(control & EFA_WQE_SIGNALED))
		return fail_as(wr, EFA_UNSUPPORTED_OPERATION, "it is not signalled");
	if (opcode > (qp->type == QP_UD ? EFA_SEND : EFA_WRITE))
		return fail_as(wr, EFA_UNSUPPORTED_OPERATION, "the QP has no such opcode");
	wr->cookie |= opcode << COOKIE_OPCODE_SHIFT;
	fault = opcode == EFA_SEND ? read_message(wqe, wr) :
				     read_rdma(wqe, opcode == EFA_READ ? WR_READ : WR_WRITE, wr);
	return fault ?: read_destination(qp, wqe, wr);
}

static bool read_entry(const struct ring *ring, uint32_t position, void *to, uint32_t size)
{
	return location_read(&ring->memory, (uint64_t)ring_slot(ring, position) * size, to, size);
}

static const char *fetch_send(const struct qp *qp, uint32_t posted, struct send_wr *wr)
{
	struct efa_send_wqe wqe;

	if (posted - qp->requester.head > qp->sq.entries)
		return "its doorbell counts more WQEs than fit";
	if (!read_entry(&qp->sq, wr->position, &wqe, sizeof(wqe)))
		return "its ring cannot be read";
	wr->next = wr->position + 1;
	return translate_send(qp, &wqe, wr);
}

static const char *fetch_receive(uint32_t posted, struct recv_wr *wr)
{
	const struct ring *ring = &wr->rq->ring;
	struct efa_receive_descriptor descriptor;
	uint32_t key = 0;

	if (posted - wr->rq->head > ring->entries)
		return "doorbell counts more descriptors than fit";
	for (wr->sge_count = 0, wr->next = wr->id; !(key & EFA_RECEIVE_LAST); wr->next++) {
		if (wr->next == posted || wr->sge_count == EFA_RECEIVE_SGES)
			return "WQE has no last descriptor";
		if (!read_entry(ring, wr->next, &descriptor, sizeof(descriptor)))
			return "ring cannot be read";
		key = le32toh(descriptor.key);
		if (!(key & EFA_RECEIVE_FIRST) != (wr->next != wr->id))
			return "WQE does not have exactly one first descriptor";
		wr->sges[wr->sge_count++] =
			(struct sge){ le64toh(descriptor.address), le16toh(descriptor.length),
				      key & EFA_LKEY_MASK };
	}
	return NULL;
}

static enum efa_status status_of(const struct completion *wc)
{
	switch (wc->status) {
	case WC_SUCCESS:
		return EFA_SUCCESS;
	case WC_FLUSHED:
		return EFA_FLUSHED;
	case WC_LOCAL_OPERATION_ERROR:
		return wc->cookie >> COOKIE_STATUS_SHIFT ?: EFA_INTERNAL_ERROR;
	case WC_LOCAL_PROTECTION_ERROR:
	case WC_LOCAL_ACCESS_ERROR:
		return EFA_INVALID_LKEY;
	case WC_LOCAL_LENGTH_ERROR:
		return EFA_BAD_LENGTH;
	case WC_REMOTE_ACCESS_ERROR:
		return EFA_REMOTE_BAD_ADDRESS;
	case WC_REMOTE_ABORTED:
		return EFA_REMOTE_ABORT;
	case WC_BAD_DESTINATION:
		return EFA_REMOTE_BAD_QPN;
	case WC_RNR_RETRY_EXCEEDED:
		return EFA_REMOTE_RNR;
	case WC_REMOTE_INVALID_REQUEST:
		return EFA_REMOTE_BAD_LENGTH;
	case WC_REMOTE_OPERATION_ERROR:
	case WC_BAD_RESPONSE:
		return EFA_REMOTE_BAD_STATUS;
	case WC_RETRY_EXCEEDED:
	case WC_RESPONSE_TIMEOUT:
		return EFA_UNRESPONSIVE;
	case WC_UNKNOWN_PEER:
		return EFA_REMOTE_UNKNOWN_PEER;
	default:
		return EFA_INTERNAL_ERROR;
	}
}

/* Receives complete in the ring's order, so the program has yet to reuse this one's descriptors. */
static void describe_receive(const struct completion *wc, struct efa_cqe *cqe)
{
	const struct qp *qp = qp_slot(wc->qpn);
	uint32_t ah = wc->sgid ? ah_number_of(qp->pd, wc->sgid) : NO_AH;
	struct efa_receive_descriptor first = { 0 };

	read_entry(&tables.rqs[qp->rq].ring, wc->id, &first, sizeof(first));
	cqe->request_id = first.request_id;
	cqe->flags = EFA_CQE_OF_RECEIVE | (wc->flags & WC_IMMEDIATE ? EFA_CQE_IMMEDIATE : 0);
	cqe->length = htole16((uint16_t)wc->length);
	cqe->ah = htole16((uint16_t)ah);
	cqe->source_qpn = htole16((uint16_t)wc->source_qpn);
	cqe->immediate = htole32(be32toh(wc->immediate));
	if (wc->opcode == WR_WRITE) {
		cqe->flags |= EFA_WRITE << EFA_CQE_OPCODE_SHIFT;
		cqe->length_high = htole16((uint16_t)(wc->length >> 16));
	} else if (wc->sgid && ah == NO_AH) {
		memcpy(cqe->sgid, wc->sgid, sizeof(cqe->sgid));
	}
}

static struct cqe_stamp write_cqe(struct cq *cq, const struct completion *wc)
{
	const size_t body = offsetof(struct efa_cqe, qpn);
	struct efa_cqe cqe = { .status = status_of(wc), .qpn = htole16((uint16_t)wc->qpn) };
	struct cqe_stamp stamp = { ring_slot(&cq->ring, cq->tail) * cq->ring.stride };

	if (wc->flags & WC_RECEIVE) {
		describe_receive(wc, &cqe);
	} else {
		cqe.request_id = htole16((uint16_t)wc->cookie);
		cqe.flags = EFA_CQE_OF_SEND | (uint8_t)(wc->cookie >> COOKIE_OPCODE_SHIFT)
						      << EFA_CQE_OPCODE_SHIFT;
	}
	if (!(cq->tail & cq->ring.entries))
		cqe.flags |= EFA_CQE_PHASE;
	ring_write_cqe(&cq->ring, stamp.offset + body, (char *)&cqe + body, cq->ring.stride - body);
	memcpy(&stamp.value, &cqe, sizeof(stamp.value));
	return stamp;
}

static bool read_arming(const struct cq *cq, struct arming *arming)
{
	uint32_t word = last_rung(cq->format_state);
	uint32_t token = 1 + (word >> EFA_CQ_SEQUENCE_SHIFT & EFA_CQ_SEQUENCE_MASK);

	*arming = (struct arming){ .token = word ? token : cq->fired,
				   .unread = (cq->tail - word) & EFA_DOORBELL_COUNT_MASK };
	return arming->token != cq->fired;
}

static const struct queue_ops efa_ops = {
	.format = FORMAT_EFA,
	.take_doorbell = take_doorbell,
	.sq_posted = sq_posted,
	.fetch_send = fetch_send,
	.rq_posted = rq_posted,
	.fetch_receive = fetch_receive,
	.write_cqe = write_cqe,
	.read_arming = read_arming,
};
REGISTRY_ADD(queue_ops, efa_ops);
