// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/local/placement.h"

#include "device/datapath/queue/completion_queue.h"

/* What one poll places, counting each piece as at least PIECE_COST bytes. */
#define PLACING_BUDGET (int)STAGED_PIECE_SIZE
#define PIECE_COST 2048

static ALWAYS_INLINE struct span payload_of(const struct staged_piece *piece)
{
	return span_of_buffer(piece_payload(piece, piece->length), piece->length);
}

static ALWAYS_INLINE struct ib_request request_of(const struct staged_piece *piece,
						  const struct span *payload)
{
	return (struct ib_request){
		.opcode = WR_SEND,
		.flags = (uint8_t)piece->flags,
		.dest_qpn = piece->qpn,
		.psn = piece->psn,
		.length = piece->length,
		.immediate = piece->immediate,
		.spans = payload,
	};
}

static ALWAYS_INLINE struct ib_request
datagram_of(const struct qp *qp, const struct staged_piece *piece, const struct span *payload)
{
	const struct datagram_path *path = &qp->responder.holders_path;
	struct ib_request request = request_of(piece, payload);

	request.key = path->qkey;
	request.route = datagram_route(qp->responder.ticket_holder, path->port, &path->av);
	return request;
}

static NOINLINE FLATTEN enum verdict receive_any_datagram(struct qp *qp,
							  const struct staged_piece *piece)
{
	const struct span payload = payload_of(piece);
	const struct ib_request request = datagram_of(qp, piece, &payload);

	return datagram_receive(qp, &request);
}

/* A datagram that is dropped has been dealt with too, and is not to come again. */
static NOINLINE FLATTEN enum verdict place_datagram(struct qp *qp, const struct staged_piece *piece)
{
	const struct span payload = payload_of(piece);
	const struct ib_request request = datagram_of(qp, piece, &payload);
	uint32_t next_psn = (request.psn + 1) & PSN_MASK;
	enum verdict verdict;
	struct qp *sender;

	journal_set(&qp->connection.psn, next_psn);
	verdict = datagram_try_short(qp, &request);
	if (unlikely(verdict == VERDICT_BUSY))
		verdict = receive_any_datagram(qp, piece);
	if (likely(!verdict))
		return VERDICT_DONE;
	journal_discard();
	if (verdict != VERDICT_DROPPED)
		return verdict;
	qp->connection.psn = next_psn;
	sender = qp_slot(qp->responder.ticket_holder);
	if (qp_number(sender) == qp->responder.ticket_holder)
		requester_note_loss(sender, WR_SEND, piece->qpn);
	return VERDICT_DONE;
}

static NOINLINE FLATTEN enum verdict place_any(struct qp *qp, const struct staged_piece *piece)
{
	const struct span payload = payload_of(piece);
	const struct ib_request request = request_of(piece, &payload);

	return responder_try_send(qp, &request);
}

static NOINLINE FLATTEN bool place_plain(struct qp *qp, const struct staged_piece *piece)
{
	const unsigned int whole = REQUEST_FIRST | REQUEST_LAST;
	uint32_t length = piece->length;

	return (piece->flags & whole) == whole &&
	       responder_try_plain_send(qp, piece_payload(piece, length), length,
					(uint8_t)piece->flags, piece->immediate);
}

static ALWAYS_INLINE enum verdict place_piece(struct qp *qp, const struct staged_piece *piece)
{
	if (unlikely(piece->ticket != qp->responder.ticket || piece->psn != qp->connection.psn ||
		     !qp_can_receive(qp)))
		return VERDICT_DROPPED;
	if (unlikely(qp->type == QP_UD))
		return place_datagram(qp, piece);
	return likely(place_plain(qp, piece)) ? VERDICT_DONE : place_any(qp, piece);
}

/* Without the responder lock it may be a former holder's, which will do for a prefetch. */
static _Atomic uint64_t *ack_of(const struct qp *qp)
{
	uint32_t holder = __atomic_load_n(&qp->responder.ticket_holder, __ATOMIC_RELAXED);

	return &qp_slot(holder)->deferral_ack;
}

/* Release: the bytes have landed before. */
static void acknowledge(const struct qp *qp)
{
	_Atomic uint64_t *word = ack_of(qp);
	uint64_t ack = (uint64_t)qp->responder.ticket << 32 | qp->connection.psn, old;

	if (likely(qp->type != QP_UD)) {
		atomic_store_explicit(word, ack, memory_order_release);
		return;
	}
	/* While this thread was stopped, the sender may have gone on to another ticket. */
	old = *word;
	while (old >> 32 == qp->responder.ticket && !atomic_compare_exchange_weak(word, &old, ack))
		;
}

/* One poll's way through a ring. */
struct placing {
	const struct cq *cq;
	const struct staging_ring *ring;
	uint8_t *memory;
	uint64_t head;
	int budget;
};

/* NULL if there is none, or the poll has done enough. */
static ALWAYS_INLINE const struct staged_piece *next_piece(const struct placing *placing)
{
	const struct staged_piece *piece = piece_at(placing->ring, placing->memory, placing->head);

	return placing->budget > 0 && is_stamped(piece, placing->head) ? piece : NULL;
}

/* A run is @piece, and those that follow it for the same QP. With no ACK, they are sent again. */
static void drop_run(struct placing *placing, const struct staged_piece *piece)
{
	for (uint32_t qpn = piece->qpn; piece && piece->qpn == qpn; piece = next_piece(placing))
		placing->head += piece_size(piece->length);
}

/* Hold the QP's responder lock. */
static ALWAYS_INLINE void place_run(struct placing *placing, struct qp *qp,
				    const struct staged_piece *piece)
{
	uint32_t qpn = piece->qpn;
	bool has_placed = false;

	do {
		enum verdict verdict = place_piece(qp, piece);

		/* The program may post more receives once it has seen these completions. */
		if (unlikely(verdict == VERDICT_RNR) && placing->budget != PLACING_BUDGET) {
			placing->budget = 0;
			break;
		}
		placing->head += piece_size(piece->length);
		if (unlikely(verdict))
			continue;
		has_placed = true;
		placing->budget -= (int)MAX_OF(piece->length, PIECE_COST);
		/* A poll must not overrun a CQ that the program is keeping up with. */
		if (unlikely(cq_is_full(placing->cq)))
			placing->budget = 0;
	} while ((piece = next_piece(placing)) && piece->qpn == qpn);
	if (has_placed)
		acknowledge(qp);
}

NOINLINE FLATTEN bool staging_place(struct cq *cq)
{
	struct staging_ring *ring = staging_ring_of(cq_index(cq));
	struct placing placing = { cq, ring, location_pointer(&ring->memory),
				   .budget = PLACING_BUDGET };
	const struct staged_piece *piece;
	uint64_t first;

	if (unlikely(!placing.memory || !lock_take(&ring->placer_lock, LOCK_STAGING_PLACER)))
		return false;
	first = placing.head = atomic_load_explicit(&ring->head, memory_order_relaxed);
	while ((piece = next_piece(&placing))) {
		struct qp *qp = qp_slot(piece->qpn);

		/* The sender spins on that line, so it is slow to come. */
		prefetch_for_write(ack_of(qp));
		if (unlikely(!lock_take(&qp->responder.lock, LOCK_RESPONDER))) {
			drop_run(&placing, piece);
			continue;
		}
		if (likely(port_is_active(&tables.ports[qp->settings.port])))
			place_run(&placing, qp, piece);
		else
			drop_run(&placing, piece);
		lock_release(&qp->responder.lock);
	}
	atomic_store_explicit(&ring->head, placing.head, memory_order_release);
	lock_release(&ring->placer_lock);
	return placing.head != first;
}
