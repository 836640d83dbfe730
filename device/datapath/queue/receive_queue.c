/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/datapath/queue/receive_queue.h"

#include "device/datapath/memory/keys.h"
#include "device/datapath/memory/short_copy.h"
#include "device/datapath/queue/completion_queue.h"
#include "device/datapath/queue/nonic_format.h"
#include "device/datapath/state/lock.h"
#include "device/datapath/state/reasons.h"
#include "device/datapath/state/wakeup.h"

void rq_break(struct rq *rq)
{
	if (atomic_exchange(&rq->state, RQ_ERROR) != RQ_ERROR)
		rq_raise(rq, rq->kind == RQ_SHARED ? EVENT_SRQ_ERROR : EVENT_WQ_FATAL);
}

/* The program has made nonsense of the queue, or unmapped it. */
static COLD enum verdict rq_corrupt(struct rq *rq, const char *fault)
{
	if (caller.unreachable)
		return VERDICT_UNREACHABLE;
	refusal_set("the receive queue's %s", fault);
	rq->posted = rq->head;
	if (rq->kind != RQ_OF_QP) {
		rq_break(rq);
	} else if (qp_state(&tables.qps[rq_index(rq)]) != QP_ERROR) {
		struct qp *qp = &tables.qps[rq_index(rq)];

		qp_note(qp, "%s", refusal());
		qp_tell(qp, WC_FATAL_ERROR);
		qp_enter_error_with(qp, EVENT_QP_FATAL);
	}
	return VERDICT_DROPPED;
}

static enum verdict reread_posted(struct rq *rq)
{
	if (unlikely(!QUEUE_CALL(&rq->ring, rq_posted, rq, &rq->posted)))
		return rq_corrupt(rq, "doorbell record cannot be read");
	return rq->posted == rq->head ? VERDICT_RNR : VERDICT_DONE;
}

enum verdict receive_reread(struct recv_wr *receive)
{
	struct rq *rq = receive->rq;
	const char *fault = QUEUE_CALL(&rq->ring, fetch_receive, rq->posted, receive);

	return fault ? rq_corrupt(rq, fault) : VERDICT_DONE;
}

static ALWAYS_INLINE const char *fetch_next(struct recv_wr *receive, uint32_t posted)
{
	const struct rq *rq = receive->rq;
	const char *fault = NULL;

	receive->id = receive->next++;
	if (rq->kind == RQ_SHARED && ops_of(&rq->ring)->peek_srq)
		fault = ops_of(&rq->ring)->peek_srq(receive->id, receive);
	else if (rq->kind == RQ_SHARED)
		receive->id = receive->next_slot;
	return fault ?: QUEUE_CALL(&rq->ring, fetch_receive, posted, receive);
}

enum verdict receive_peek(struct recv_wr *receive)
{
	struct rq *rq = receive->rq;
	const char *fault;

	if (unlikely(rq->head == rq->posted)) {
		enum verdict verdict = reread_posted(rq);

		if (verdict)
			return verdict;
	}
	receive->next = rq->head;
	receive->next_slot = rq->head_slot;
	fault = fetch_next(receive, rq->posted);
	return unlikely(fault) ? rq_corrupt(rq, fault) : VERDICT_DONE;
}

bool receive_walk(struct recv_wr *receive, uint32_t posted)
{
	return receive->next != posted && !fetch_next(receive, posted);
}

void receive_taken(struct rq *rq)
{
	if (likely(rq->posted - rq->head >= rq->limit))
		return;
	reread_posted(rq);
	if (rq->posted - rq->head < rq->limit) {
		/* In this order a death cannot lose the event, and the daemon is not called early. */
		atomic_fetch_or(&rq->events, 1U << EVENT_SRQ_LIMIT_REACHED);
		rq->limit = 0;
		daemon_schedule(rq_index(rq), AT_ONCE);
	}
}

static COLD enum verdict refuse_length(const struct recv_wr *receive, uint64_t length)
{
	refusal_set("a message of %llu bytes or more does not fit a receive WQE of %llu",
		    (unsigned long long)length, (unsigned long long)receive_room(receive));
	return VERDICT_INVALID_REQUEST;
}

/* As on a NIC, only the bytes that are written are checked. */
static ALWAYS_INLINE enum verdict resolve_buffers(const struct recv_wr *receive, uint32_t offset,
						  uint32_t length, struct span_list *to)
{
	const struct sge *sge = receive->sges, *end = sge + receive->sge_count;
	uint32_t skip = offset, left = length, count = 0;

	keys_announce(KEYS_OF_RESPONDER, sge, receive->sge_count);
	for (; left; sge++) {
		struct key_use use = { .pd = receive->rq->pd, .access = ACCESS_LOCAL_WRITE };
		enum verdict verdict;

		if (unlikely(sge == end))
			return refuse_length(receive, (uint64_t)offset + length);
		if (skip >= sge->length) {
			skip -= sge->length;
			continue;
		}
		use.key = sge->key;
		use.address = sge->address + skip;
		use.length = MIN_OF(sge->length - skip, left);
		verdict = mr_resolve(&use, &to->spans[count++]);
		if (unlikely(verdict == VERDICT_ACCESS_ERROR)) {
			key_explain(use, "a receive WQE");
			return VERDICT_OPERATION_ERROR;
		}
		if (unlikely(verdict))
			return verdict;
		left -= use.length;
		skip = 0;
	}
	to->count = count;
	return VERDICT_DONE;
}

enum verdict copy_verdict(enum copy_result result, bool own_spans_are_source, enum verdict on_fault)
{
	bool of_source = result == COPY_BAD_SOURCE || result == COPY_SOURCE_GONE;

	if (likely(result == COPY_DONE))
		return VERDICT_DONE;
	if (result == COPY_BUSY)
		return VERDICT_BUSY;
	if (result == COPY_UNREACHABLE)
		return VERDICT_UNREACHABLE;
	if (of_source == own_spans_are_source)
		return VERDICT_BAD_SPANS;
	if (result == COPY_SOURCE_GONE || result == COPY_TARGET_GONE) {
		refusal_set("the process that registered the memory is gone");
		return VERDICT_DROPPED;
	}
	refusal_set("the registered memory is unmapped, protected or truncated");
	return on_fault;
}

static bool fits_in_cqe(const struct delivery *delivery)
{
	return delivery->wc && !delivery->offset && delivery->length &&
	       delivery->length <= delivery->room_in_cqe;
}

static ALWAYS_INLINE enum verdict deliver(struct recv_wr *receive, const struct delivery *delivery)
{
	struct completion *wc = delivery->wc;
	uint8_t payload[MAX_PAYLOAD_IN_CQE];
	struct span_list to;
	enum verdict verdict = resolve_buffers(receive, delivery->offset, delivery->length, &to);

	/* The CQ comes first, so that bytes which have landed are never sent again. */
	if (likely(!verdict && wc))
		verdict = cq_take(receive->cq);
	if (unlikely(verdict))
		return verdict;

	if (unlikely(delivery->room_in_cqe) && fits_in_cqe(delivery)) {
		to.spans[0] = span_of_buffer(payload, delivery->length);
		wc->flags |= WC_PAYLOAD;
		wc->payload = payload;
	}
	verdict = copy_verdict(
		memory_copy(to.spans, 0, delivery->from, delivery->from_offset, delivery->length),
		true, VERDICT_OPERATION_ERROR);
	if (unlikely(!wc)) {
		if (!verdict)
			journal_commit();
	} else if (unlikely(verdict)) {
		lock_release(&receive->cq->lock);
	} else {
		wc->tag = receive->rq->ring.tag;
		wc->id = receive->id;
		wc->length = delivery->offset + delivery->length;
		cq_complete(receive->cq, wc, delivery->solicited);
	}
	return verdict;
}

FLATTEN enum verdict receive_deliver(struct recv_wr *receive, const struct delivery *delivery)
{
	enum verdict verdict = deliver(receive, delivery);

	if (unlikely(verdict))
		journal_discard();
	return verdict;
}

bool receive_plain(struct rq *rq, struct cq *cq, const uint8_t *bytes, uint32_t length,
		   struct completion *wc, bool solicited)
{
	struct sge sge;
	uint32_t id;
	uint8_t *to;

	if (unlikely(rq->ring.format != FORMAT_NONIC || cq->ring.format != FORMAT_NONIC ||
		     engine.observer || !nonic_peek_receive(rq, &id, &sge) || !sge.length ||
		     length > sge.length))
		return false;
	keys_announce(KEYS_OF_RESPONDER, &sge, 1);
	to = mr_pointer(
		&(struct key_use){ sge.key, rq->pd, ACCESS_LOCAL_WRITE, sge.address, length });
	if (unlikely(!to || cq_take(cq)))
		return false;
	if (unlikely(!memory_copy_mapped(to, bytes, length, false))) {
		lock_release(&cq->lock);
		return false;
	}
	wc->tag = rq->ring.tag;
	wc->id = id;
	wc->length = length;
	journal_set(&rq->head, rq->head + 1);
	cq_complete_nonic(cq, wc, solicited);
	receive_taken(rq);
	return true;
}

bool receive_fail(struct recv_wr *receive, uint32_t qpn, enum wc_status status)
{
	struct completion wc = {
		.flags = WC_RECEIVE,
		.status = (uint8_t)status,
		.qpn = qpn,
		.tag = receive->rq->ring.tag,
		.id = receive->id,
	};

	return !cq_report(receive->cq, &wc, true);
}

void rq_want_ring(struct rq *rq, bool wanted)
{
	if (ops_of(&rq->ring)->want_ring)
		ops_of(&rq->ring)->want_ring(rq, wanted);
	atomic_thread_fence(memory_order_seq_cst);
}

bool receive_flush(struct rq *rq, struct cq *cq, uint32_t qpn)
{
	struct recv_wr receive = { .rq = rq, .cq = cq };

	rq_want_ring(rq, true);
	for (uint32_t i = 0; i < MAX_QUEUE_ENTRIES; i++) {
		enum verdict verdict = receive_peek(&receive);

		if (verdict)
			return verdict != VERDICT_UNREACHABLE;
		receive_consume(&receive);
		if (!receive_fail(&receive, qpn, WC_FLUSHED))
			return false;
	}
	return false;
}
