// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/queue/nonic_format.h"

#include <endian.h>
#include <string.h>

#include "device/datapath/state/tag_list.h"

/* In bytes. The program wrote these WQEs a queue's depth ago, so the lines are at rest. */
#define RECEIVE_PREFETCH_DISTANCE 256
/* Far enough that the line has come by its turn, and past the one that a poller spins on. */
#define CQE_PREFETCH_DISTANCE 4

#define LONGEST_WQE (sizeof(struct nonic_send_wqe) + NONIC_MAX_INLINE + 16)

/* What the format and the engine lay out alike is copied whole. */
#define SAME(theirs, ours) ((uint64_t)(theirs) == (uint64_t)(ours))
#define SAME_PLACE(theirs, ours)                                                                \
	SAME(offsetof(struct nonic_send_wqe, theirs) - offsetof(struct nonic_send_wqe, remote), \
	     offsetof(struct send_wr, ours) - offsetof(struct send_wr, remote))
_Static_assert(SAME(NONIC_SEND_SIGNALED, WR_SIGNALED) && SAME(NONIC_SEND_FENCE, WR_FENCE) &&
		       SAME(NONIC_SEND_SOLICITED, WR_SOLICITED) &&
		       SAME(NONIC_SEND_IMMEDIATE, WR_IMMEDIATE) &&
		       SAME(NONIC_SEND_INVALIDATE, WR_INVALIDATES) &&
		       SAME(NONIC_SEND_CHECKSUM, WR_CHECKSUM) &&
		       SAME(NONIC_SEND_TYPE_1_BIND, WR_TYPE_1_BIND),
	       "send flags");
_Static_assert(SAME(NONIC_CQE_IMMEDIATE, WC_IMMEDIATE) &&
		       SAME(NONIC_CQE_INVALIDATED, WC_INVALIDATED) && SAME(NONIC_CQE_GRH, WC_GRH) &&
		       SAME(NONIC_CQE_CHECKSUM_OK, WC_CHECKSUM_OK) &&
		       SAME(NONIC_FRAME_FRAGMENT, FRAME_FRAGMENT) &&
		       SAME(NONIC_FRAME_VLAN, FRAME_VLAN),
	       "completion flags");
_Static_assert(SAME_PLACE(remote.compare, remote.compare) && SAME_PLACE(flush.level, flush.level) &&
		       SAME_PLACE(bind.access, bind.access) &&
		       SAME_PLACE(ethernet.frame, ethernet.frame) &&
		       SAME_PLACE(av.static_rate, av.static_rate) &&
		       SAME(offsetof(struct nonic_sge, key), offsetof(struct sge, key)),
	       "operands");
_Static_assert(SAME(NONIC_TAG_SLOTS, TAG_SLOTS) && SAME(NONIC_TAG_DELETE, TAG_DELETE) &&
		       SAME(NONIC_TAG_SYNC, TAG_SYNC) &&
		       SAME(NONIC_CQE_NO_TAG - NONIC_CQE_TAG_OP, WC_TM_NO_TAG - WC_TM_OP) &&
		       SAME(NONIC_MATCH_FOUND, WC_TM_MATCH) &&
		       SAME(NONIC_MATCH_DATA_VALID, WC_TM_DATA_VALID),
	       "tag matching");

static const uint8_t opcodes[] = {
	[NONIC_OP_SEND] = WR_SEND,
	[NONIC_OP_WRITE] = WR_WRITE,
	[NONIC_OP_READ] = WR_READ,
	[NONIC_OP_COMPARE_SWAP] = WR_COMPARE_SWAP,
	[NONIC_OP_FETCH_ADD] = WR_FETCH_ADD,
	[NONIC_OP_ATOMIC_WRITE] = WR_ATOMIC_WRITE,
	[NONIC_OP_FLUSH] = WR_FLUSH,
	[NONIC_OP_BIND] = WR_BIND,
	[NONIC_OP_INVALIDATE] = WR_INVALIDATE,
	[NONIC_OP_TSO] = WR_TSO,
};

bool nonic_sq_posted(const struct qp *qp, uint32_t *posted)
{
	return location_load32(&qp->sq.record, offsetof(struct nonic_queue_record, posted), posted);
}

/* A raw packet's inline header comes before its SGEs, padded to the size of one. */
static NOINLINE const char *take_other_data(const struct qp *qp, const struct nonic_send_wqe *wqe,
					    uint32_t count, bool is_inline, struct send_wr *wr)
{
	uint32_t header = qp->type == QP_RAW_PACKET && !is_inline ? wr->ethernet.header_length : 0;
	uint32_t bytes = is_inline ? count : header, sges = is_inline ? 0 : count;
	uint32_t first = (uint32_t)align_up(header, sizeof(wqe->data[0])) / sizeof(wqe->data[0]);
	size_t size = is_inline ? bytes : (first + sges) * sizeof(wqe->data[0]);

	/* The engine has another use for that bit. */
	wr->flags &= ~NONIC_SEND_INLINE;
	wr->sge_count = 0;
	if (wr->opcode == WR_BIND) {
		wr->bind.key = wr->immediate;
		wr->bind.new_key = wr->key;
	}
	if (wr->opcode > WR_FETCH_ADD && wr->opcode != WR_TSO)
		return NULL;
	if (bytes > MAX_INLINE || sges > MAX_SGES ||
	    sizeof(*wqe) + size > MIN_OF(qp->sq.stride, LONGEST_WQE))
		return "it claims more SGEs or inline bytes than it can hold";
	if (is_inline || header) {
		memcpy(wr->inline_bytes, wqe->data, bytes);
		wr_add_inline(wr, 0, bytes);
	}
	for (uint32_t i = 0; i < sges; i++)
		memcpy(&wr->sges[wr->sge_count++], &wqe->data[first + i], sizeof(struct sge));
	return NULL;
}

/* The program can still change @wqe, so each field is read once. Every stride has room for an SGE. */
static ALWAYS_INLINE const char *
translate_send(const struct qp *qp, const struct nonic_send_wqe *wqe, struct send_wr *wr)
{
	uint8_t opcode = __atomic_load_n(&wqe->opcode, __ATOMIC_RELAXED);
	uint8_t flags = __atomic_load_n(&wqe->flags, __ATOMIC_RELAXED);
	uint16_t count = __atomic_load_n(&wqe->count, __ATOMIC_RELAXED);

	wr->next = wr->position + 1;
	wr->opcode = likely(opcode < ARRAY_SIZE(opcodes)) ? opcodes[opcode] : WR_UNKNOWN;
	wr->flags = flags;
	wr->immediate = wqe->immediate;
	wr->destination = wqe->destination;
	wr->key = wqe->key;
	memcpy(&wr->remote, &wqe->remote, sizeof(wqe->av));
	memcpy(wr->sges, wqe->data, sizeof(struct sge));
	wr->sge_count = 1;
	atomic_signal_fence(memory_order_seq_cst);
	if (likely(count == 1 && !(flags & NONIC_SEND_INLINE) && wr->opcode <= WR_FETCH_ADD &&
		   qp->type != QP_RAW_PACKET))
		return NULL;
	return take_other_data(qp, wqe, count, flags & NONIC_SEND_INLINE, wr);
}

static NOINLINE const char *fetch_send_by_address(const struct qp *qp, struct send_wr *wr)
{
	alignas(struct nonic_send_wqe) uint8_t copy[LONGEST_WQE];

	if (!location_read(&qp->sq.memory, nonic_offset_of(&qp->sq, wr->position), copy,
			   MIN_OF(qp->sq.stride, sizeof(copy))))
		return "the ring cannot be read";
	return translate_send(qp, (const void *)copy, wr);
}

const char *nonic_fetch_send(const struct qp *qp, uint32_t posted, struct send_wr *wr)
{
	const uint8_t *memory = location_pointer(&qp->sq.memory);

	if (unlikely(posted - qp->requester.head > qp->sq.entries))
		return "the doorbell record counts more WQEs than fit";
	if (unlikely(!memory))
		return fetch_send_by_address(qp, wr);
	return translate_send(qp, nonic_entry_at(&qp->sq, memory, wr->position), wr);
}

bool nonic_rq_posted(const struct rq *rq, uint32_t *posted)
{
	return location_load32(&rq->ring.record, offsetof(struct nonic_queue_record, posted),
			       posted);
}

static const char *peek_srq(uint32_t position, struct recv_wr *wr)
{
	const struct ring *ring = &wr->rq->ring;
	const uint16_t *indices = (void *)location_pointer(&ring->indices);
	uint32_t at = position & (ring->entries - 1);
	uint16_t slot;

	if (likely(indices))
		slot = __atomic_load_n(&indices[at], __ATOMIC_RELAXED);
	else if (!location_read(&ring->indices, at * sizeof(slot), &slot, sizeof(slot)))
		return "index ring cannot be read";
	wr->id = slot;
	return likely(slot < ring->entries) ? NULL :
					      "index ring names a slot that it does not have";
}

const char *nonic_fetch_receive(uint32_t posted, struct recv_wr *wr)
{
	const struct ring *ring = &wr->rq->ring;
	const uint8_t *memory = location_pointer(&ring->memory);
	uint32_t most = ring->stride / sizeof(struct sge), count = 0;

	if (unlikely(posted - wr->rq->head > ring->entries))
		return "doorbell record counts more WQEs than fit";
	if (likely(memory)) {
		const struct sge *sges = nonic_entry_at(ring, memory, wr->id);

		do
			wr->sges[count] = sges[count];
		while (wr->sges[count].length && ++count < most);
		/* What follows must use the copy, which the program cannot change. */
		atomic_signal_fence(memory_order_seq_cst);
		__builtin_prefetch((const char *)sges + RECEIVE_PREFETCH_DISTANCE);
	} else {
		if (!location_read(&ring->memory, nonic_offset_of(ring, wr->id), wr->sges,
				   ring->stride))
			return "ring cannot be read";
		while (count < most && wr->sges[count].length)
			count++;
	}
	wr->sge_count = count;
	return NULL;
}

bool nonic_peek_receive(struct rq *rq, uint32_t *id, struct sge *sge)
{
	const struct ring *ring = &rq->ring;
	const uint8_t *memory = location_if_mapped(&ring->memory);
	const struct sge *wqe;

	if (unlikely(rq->posted == rq->head))
		nonic_rq_posted(rq, &rq->posted);
	if (unlikely(!memory || rq->posted - rq->head - 1 >= ring->entries))
		return false;
	*id = rq->head;
	if (rq->kind == RQ_SHARED) {
		const uint16_t *indices = (void *)location_if_mapped(&ring->indices);

		if (unlikely(!indices))
			return false;
		*id = __atomic_load_n(&indices[*id & (ring->entries - 1)], __ATOMIC_RELAXED);
		if (unlikely(*id >= ring->entries))
			return false;
	}
	wqe = nonic_entry_at(ring, memory, *id);
	*sge = *wqe;
	atomic_signal_fence(memory_order_seq_cst);
	__builtin_prefetch((const char *)wqe + RECEIVE_PREFETCH_DISTANCE);
	return true;
}

static bool fetch_tag_op(const struct ring *ops, uint32_t position, struct tag_op *op)
{
	struct nonic_tag_op given;
	uint32_t posted;

	if (!location_load32(&ops->record, offsetof(struct nonic_queue_record, posted), &posted) ||
	    posted == position || posted - position > ops->entries ||
	    !location_read(&ops->memory, nonic_offset_of(ops, position), &given, sizeof(given)))
		return false;
	*op = (struct tag_op){
		.opcode = given.opcode,
		.signalled = given.flags & NONIC_TAG_SIGNALED,
		.has_count = given.flags & NONIC_TAG_HAS_COUNT,
		.slot = NONIC_TAG_SLOT(given.handle),
		.handle = given.handle,
		.unexpected_count = given.unexpected_count,
		.tag = given.tag,
		.mask = given.mask,
		.sge = { given.buffer.address, given.buffer.length, given.buffer.key },
	};
	return true;
}

static void want_ring(const struct rq *rq, bool wanted)
{
	location_store32(&rq->ring.record, offsetof(struct nonic_queue_record, wants_ring), wanted);
}

static bool cq_consumed(const struct cq *cq, uint32_t *consumed)
{
	return location_load32(&cq->ring.record, offsetof(struct nonic_cq_record, consumed),
			       consumed);
}

static ALWAYS_INLINE void translate_completion(const struct completion *wc, struct nonic_cqe *cqe)
{
	cqe->queue = wc->tag;
	cqe->qpn = wc->qpn;
	cqe->length = wc->length;
	cqe->immediate = wc->immediate;
	cqe->wqe = (uint16_t)wc->id;
	cqe->kind = !(wc->flags & WC_RECEIVE) ? NONIC_CQE_SEND :
		    wc->opcode == WR_WRITE    ? NONIC_CQE_RECEIVE_WRITE :
						NONIC_CQE_RECEIVE;
	cqe->flags = wc->flags & ~(WC_RECEIVE | WC_FRAME);
	cqe->flow_tag = wc->flow_tag;
	cqe->frame = wc->frame.flags;
	cqe->detail = (struct nonic_cqe_detail){
		.status = wc->status,
		.sl = wc->sl,
		.hash_fields = wc->frame.hash_fields,
		.slid = wc->slid,
		.cvlan = wc->frame.cvlan,
		.source_qpn = wc->source_qpn,
		.rss_hash = wc->frame.rss_hash,
		.timestamp = wc->timestamp,
	};
	if (likely(!wc->tm_kind))
		return;
	cqe->kind = NONIC_CQE_TAG_OP + (wc->tm_kind - WC_TM_OP);
	cqe->detail.match = wc->tm_flags;
	if (wc->tm_flags & WC_TM_MATCH) {
		cqe->tag = be64toh(wc->matched->tag);
		cqe->detail.app_context = be32toh(wc->matched->app_context);
	}
}

struct cqe_stamp nonic_write_cqe(struct cq *cq, const struct completion *wc)
{
	const size_t body = offsetof(struct nonic_cqe, queue);
	uint8_t *memory = location_pointer(&cq->ring.memory);
	uint32_t position = cq->tail;
	uint64_t offset = nonic_offset_of(&cq->ring, position);

	if (likely(memory)) {
		prefetch_for_write(memory +
				   nonic_offset_of(&cq->ring, position + CQE_PREFETCH_DISTANCE));
		translate_completion(wc, (void *)(memory + offset));
	} else {
		struct nonic_cqe cqe;

		translate_completion(wc, &cqe);
		location_write(&cq->ring.memory, offset + body, (char *)&cqe + body,
			       sizeof(cqe) - body);
	}
	return (struct cqe_stamp){ (uint32_t)offset, position + 1 };
}

/* No CQE in that slot ever has this stamp. */
static void withdraw_cqe(struct cq *cq)
{
	location_store32(&cq->ring.memory, nonic_offset_of(&cq->ring, cq->tail), cq->tail);
	atomic_thread_fence(memory_order_release);
}

/* Its low half counts the armings for any completion, and its high half those for solicited ones. */
static bool read_arming(const struct cq *cq, struct arming *arming)
{
	const struct nonic_cq_record *record = (void *)location_pointer(&cq->ring.record);
	uint64_t armed = cq->fired;

	if (likely(record))
		armed = __atomic_load_n(&record->armed, __ATOMIC_RELAXED);
	else
		location_read(&cq->ring.record, offsetof(struct nonic_cq_record, armed), &armed,
			      sizeof(armed));
	*arming = (struct arming){ armed, (uint32_t)armed == (uint32_t)cq->fired };
	return armed != cq->fired;
}

static uint32_t events_read(const struct cq *cq)
{
	uint32_t count = 0;

	location_load32(&cq->ring.record, offsetof(struct nonic_cq_record, events_read), &count);
	return count;
}

/* Its doorbells are calls, or bits of a page that is polled, and never trapped. */
static const struct queue_ops nonic_ops = {
	.format = FORMAT_NONIC,
	.sq_posted = nonic_sq_posted,
	.fetch_send = nonic_fetch_send,
	.rq_posted = nonic_rq_posted,
	.peek_srq = peek_srq,
	.fetch_receive = nonic_fetch_receive,
	.fetch_tag_op = fetch_tag_op,
	.want_ring = want_ring,
	.cq_consumed = cq_consumed,
	.write_cqe = nonic_write_cqe,
	.withdraw_cqe = withdraw_cqe,
	.read_arming = read_arming,
	.events_read = events_read,
};
REGISTRY_ADD(queue_ops, nonic_ops);
