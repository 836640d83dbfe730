// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/local/pieces.h"

#include <string.h>

#include "device/datapath/memory/keys.h"
#include "device/datapath/memory/short_copy.h"
#include "device/datapath/queue/nonic_format.h"
#include "device/datapath/state/lock.h"

/* From here on, writing to memory costs less than taking each line back from a far CPU's cache. */
#define LONG_PIECE 4096

static ALWAYS_INLINE uint32_t psns_of(const struct qp *qp, uint32_t length)
{
	return length <= SMALLEST_MTU || qp->type == QP_UD ? 1 : packet_count(qp, length);
}

/* The rate, which comes last in @av, makes no difference to the receiver. */
static ALWAYS_INLINE bool is_on_path(const struct deferral *deferral, uint32_t qpn, uint32_t qkey,
				     const void *av)
{
	return qpn == deferral->peer && qkey == deferral->path.qkey &&
	       !memcmp(av, &deferral->path.av, offsetof(struct address_vector, static_rate));
}

static NOINLINE void count_receives(struct deferral *deferral)
{
	struct qp *peer = qp_slot(deferral->peer);

	if (!lock_take(&peer->responder.lock, LOCK_RESPONDER))
		return;
	if (peer->responder.ticket == deferral->ticket)
		nonic_rq_posted(&tables.rqs[peer->rq], &deferral->receives_posted);
	lock_release(&peer->responder.lock);
}

/* Whether the peer has posted the receive WQE that the next message will take, if that matters. */
static ALWAYS_INLINE bool has_credit(struct deferral *deferral)
{
	if (likely(!deferral->needs_credit))
		return true;
	if (unlikely(deferral->receive == deferral->receives_posted))
		count_receives(deferral);
	return deferral->receive != deferral->receives_posted;
}

static ALWAYS_INLINE void commit_piece(struct qp *qp, struct staging_ring *ring,
				       struct staged_piece *piece, uint32_t length)
{
	struct deferral *deferral = &qp->deferral;

	piece->qpn = deferral->peer;
	piece->ticket = deferral->ticket;
	piece->psn = deferral->psn;
	deferral->staged_end = staging_commit(ring, piece, length);
	deferral->psn = (deferral->psn + psns_of(qp, length)) & PSN_MASK;
}

static ALWAYS_INLINE bool goes_past_cache(const struct staging_ring *ring, uint32_t length)
{
	return length >= LONG_PIECE && staging_poller_is_far(ring);
}

static enum staging_result stage_piece(struct qp *qp, const struct send_wr *wr)
{
	struct staging_ring *ring = staging_ring_of(qp->deferral.cq);
	uint32_t offset = qp->deferral.offset;
	uint32_t length = MIN_OF(wr->length - offset, STAGED_PIECE_SIZE);
	struct staged_piece *piece;
	enum staging_result result = staging_reserve(ring, length, &piece);
	struct span to;

	if (result)
		return result;
	to = span_of_buffer(piece_payload(piece, length), length);
	to.past_cache = goes_past_cache(ring, length);
	if (memory_copy(&to, 0, wr->local.spans, offset, length))
		return staging_abandon(ring);
	piece->immediate = wr->immediate;
	piece->flags = offset ? 0 : REQUEST_FIRST;
	if (offset + length == wr->length)
		piece->flags |= REQUEST_LAST | (wr->flags & FLAGS_OF_LAST);
	commit_piece(qp, ring, piece, length);
	qp->deferral.offset += length;
	return STAGED;
}

/* The WQE at `next`, which has these enum wr_flags, is staged whole. */
static ALWAYS_INLINE void pass_wqe(struct qp *qp, uint8_t flags)
{
	struct deferral *deferral = &qp->deferral;

	deferral->next++;
	deferral->receive++;
	if (flags & WR_SIGNALED || qp->signals_all)
		deferral->signalled_end = deferral->next;
}

/* Stages what is left of the SEND at `next`. */
static NOINLINE FLATTEN enum staging_result stage_any(struct qp *qp)
{
	struct deferral *deferral = &qp->deferral;
	struct send_wr wr;

	if (!sq_fetch(qp, deferral->next, &wr) || wr.opcode != WR_SEND ||
	    wr.flags & WR_INVALIDATES || wr_resolve(qp, &wr) || wr.status ||
	    (qp->type == QP_UD && !is_on_path(deferral, wr.destination, wr.key, &wr.av)))
		return STAGING_REFUSED;
	if (!has_credit(deferral))
		return STAGING_FULL;
	do {
		enum staging_result result = stage_piece(qp, &wr);

		if (result)
			return result;
	} while (deferral->offset != wr.length);

	deferral->offset = 0;
	pass_wqe(qp, wr.flags);
	return STAGED;
}

/* The payload of a SEND, if it fits one piece and lies in one buffer that is mapped. Else NULL. */
static ALWAYS_INLINE const uint8_t *find_plain_payload(const struct qp *qp,
						       const struct nonic_send_wqe *wqe,
						       uint8_t flags, uint32_t *length)
{
	uint16_t count = __atomic_load_n(&wqe->count, __ATOMIC_RELAXED);
	struct sge sge;

	if (flags & NONIC_SEND_INLINE) {
		*length = count;
		return sizeof(*wqe) + count <= qp->sq.stride ? (const uint8_t *)wqe->data : NULL;
	}
	memcpy(&sge, wqe->data, sizeof(sge));
	/* What follows must use the copy, which the program cannot change. */
	atomic_signal_fence(memory_order_seq_cst);
	if (unlikely(count != 1 || sge.length > STAGED_PIECE_SIZE))
		return NULL;
	*length = sge.length;
	keys_announce(KEYS_OF_REQUESTER, &sge, 1);
	return mr_pointer(&(struct key_use){ sge.key, qp->pd, 0, sge.address, sge.length });
}

/* Whether it goes where the last one went, and fits any port's MTU. */
static ALWAYS_INLINE bool is_plain_datagram(const struct qp *qp, const struct nonic_send_wqe *wqe,
					    uint32_t length)
{
	return length <= SMALLEST_MTU && !(wqe->key & QKEY_OF_QP) &&
	       is_on_path(&qp->deferral, wqe->destination, wqe->key, &wqe->av);
}

static ALWAYS_INLINE enum staging_result stage_payload(struct qp *qp,
						       const struct nonic_send_wqe *wqe,
						       uint8_t flags, const uint8_t *payload,
						       uint32_t length)
{
	struct staging_ring *ring = staging_ring_of(qp->deferral.cq);
	struct staged_piece *piece;
	enum staging_result result;

	if (unlikely(!has_credit(&qp->deferral)))
		return STAGING_FULL;
	result = staging_reserve(ring, length, &piece);
	if (unlikely(result))
		return result;
	if (unlikely(!memory_copy_mapped(piece_payload(piece, length), payload, length,
					 goes_past_cache(ring, length))))
		return staging_abandon(ring);
	piece->immediate = wqe->immediate;
	piece->flags = REQUEST_FIRST | REQUEST_LAST | (flags & FLAGS_OF_LAST);
	commit_piece(qp, ring, piece, length);
	pass_wqe(qp, flags);
	return STAGED;
}

/* Apart, so that a short payload does not save registers for a call that it never makes. */
static NOINLINE FLATTEN enum staging_result
stage_long_payload(struct qp *qp, const struct nonic_send_wqe *wqe, uint8_t flags,
		   const uint8_t *payload, uint32_t length)
{
	return stage_payload(qp, wqe, flags, payload, length);
}

/*
 * Most SENDs would take longer to translate than to stage, so they are read where they lie. This
 * decides nothing: a WQE that any rule might apply to is left to stage_any().
 */
static NOINLINE FLATTEN enum staging_result stage_send(struct qp *qp,
						       const struct nonic_send_wqe *wqe)
{
	uint8_t flags = __atomic_load_n(&wqe->flags, __ATOMIC_RELAXED);
	uint32_t length;
	const uint8_t *payload = find_plain_payload(qp, wqe, flags, &length);

	if (unlikely(!payload || length > fabric->max_message_size || flags & WR_INVALIDATES ||
		     qp->deferral.offset ||
		     (qp->type == QP_UD && !is_plain_datagram(qp, wqe, length))))
		return stage_any(qp);
	return likely(length <= SHORT_COPY) ? stage_payload(qp, wqe, flags, payload, length) :
					      stage_long_payload(qp, wqe, flags, payload, length);
}

/* Reads requester.posted anew, and gives the ring. NULL if either is for the local path to judge. */
static ALWAYS_INLINE const uint8_t *read_queue(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	const uint8_t *ring = location_pointer(&qp->sq.memory);

	if (unlikely(!ring || !nonic_sq_posted(qp, &requester->posted) ||
		     requester->posted - requester->head > qp->sq.entries))
		return NULL;
	return ring;
}

bool pieces_oldest_is_send(struct qp *qp)
{
	const uint8_t *ring = read_queue(qp);
	const struct nonic_send_wqe *wqe;

	if (!ring || qp->requester.posted == qp->requester.head)
		return false;
	wqe = nonic_entry_at(&qp->sq, ring, qp->requester.head);
	return wqe->opcode == NONIC_OP_SEND;
}

enum staging_result pieces_stage(struct qp *qp)
{
	const uint8_t *ring = read_queue(qp);
	uint32_t posted = qp->requester.posted;
	enum staging_result result = STAGED;

	if (unlikely(!ring || posted - qp->deferral.next > qp->sq.entries))
		return STAGING_REFUSED;
	while (!result && qp->deferral.next != posted) {
		const struct nonic_send_wqe *wqe = nonic_entry_at(&qp->sq, ring, qp->deferral.next);

		result = likely(wqe->opcode == NONIC_OP_SEND) ? stage_send(qp, wqe) :
								STAGING_REFUSED;
	}
	return result;
}

/* @wqe has been checked before. Scribbling on it since can only spoil its own QP's PSNs. */
static ALWAYS_INLINE uint32_t length_of(const struct qp *qp, const struct nonic_send_wqe *wqe)
{
	uint32_t count = wqe->count, length = 0;

	if (wqe->flags & NONIC_SEND_INLINE)
		return count;
	if (likely(count == 1))
		return wqe->data[0].length;
	count = MIN_OF(count, (qp->sq.stride - sizeof(*wqe)) / sizeof(wqe->data[0]));
	for (uint32_t i = 0; i < count; i++)
		length += wqe->data[i].length;
	return length;
}

/* Takes the oldest WQEs that end within @psns, up to the first that is signalled. Gives their bytes. */
static ALWAYS_INLINE uint64_t find_run(const struct qp *qp, const uint8_t *ring, uint32_t psns,
				       struct wr_run *run)
{
	uint64_t bytes = 0;

	*run = (struct wr_run){ .next = qp->requester.head };
	while (run->packets < psns && !run->signalled) {
		const struct nonic_send_wqe *wqe = nonic_entry_at(&qp->sq, ring, run->next);
		uint32_t length = length_of(qp, wqe), packets = psns_of(qp, length);

		if (unlikely(packets > psns - run->packets))
			break;
		run->last = run->next++;
		run->length = length;
		run->packets += packets;
		run->signalled = wqe->flags & NONIC_SEND_SIGNALED || qp->signals_all;
		bytes += length;
	}
	return bytes;
}

NOINLINE FLATTEN bool pieces_complete(struct qp *qp, uint32_t psn)
{
	struct requester *requester = &qp->requester;
	const uint8_t *ring = location_pointer(&qp->sq.memory);

	while (ring && requester->psn != psn) {
		struct wr_run run;
		uint64_t bytes = find_run(qp, ring, (psn - requester->psn) & PSN_MASK, &run);
		uint32_t messages = run.next - requester->head;

		if (!messages)
			break;
		if (!requester_complete_run(qp, &run))
			return false;
		requester->sent.messages += messages;
		requester->sent.packets += run.packets;
		requester->sent.bytes += bytes;
	}
	return ring;
}
