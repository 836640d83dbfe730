// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/engine/express.h"

#include "device/engine/completion.h"
#include "device/engine/keys.h"
#include "device/engine/local.h"
#include "device/engine/lock.h"
#include "device/engine/placement.h"
#include "device/engine/responder.h"

#define PLAIN_FLAGS \
	(NONIC_SEND_SIGNALED | NONIC_SEND_FENCE | NONIC_SEND_SOLICITED | NONIC_SEND_INLINE)

/* Each field of a WQE is read once, so that the program cannot change what was checked. */
#define read_once(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

struct message {
	const struct nonic_send_wqe *wqe;
	const uint8_t *bytes;
	uint32_t length;
	uint32_t packets;
	uint32_t next_psn;
	uint8_t opcode, flags;
};

/* Memory that this process can read directly, with no deferred message on its way there. */
static ALWAYS_INLINE bool find_source(const struct qp *qp, struct message *message)
{
	const struct nonic_send_wqe *wqe = message->wqe;
	uint32_t count = read_once(wqe->count);
	struct key_use use = { .pd = qp->pd };
	struct span span;

	if (message->flags & NONIC_SEND_INLINE) {
		message->bytes = (const uint8_t *)wqe->data;
		message->length = count;
		return count <= MIN_OF(qp->sq_stride, WORK_WQE_SIZE) - sizeof(*wqe);
	}
	use.key = read_once(wqe->data[0].key);
	use.address = read_once(wqe->data[0].address);
	use.length = read_once(wqe->data[0].length);
	if (unlikely(count != 1 || !region_resolve(&use, &span) || !span.pointer))
		return false;
	message->bytes = span.pointer;
	message->length = use.length;
	return !span_settle(&span);
}

/* Starts to take the line from whoever spins on it. A prefetch needs no check: it cannot fault. */
static ALWAYS_INLINE void prefetch_target(const struct nonic_send_wqe *wqe)
{
	const struct key *region = key_slot(read_once(wqe->key));

	location_prefetch(&region->memory,
			  read_once(wqe->remote.address) - read_once(region->iova));
}

static ALWAYS_INLINE bool read_message(const struct qp *qp, const uint8_t *ring,
				       struct message *message)
{
	const struct requester *requester = &qp->requester;
	uint32_t slot = requester->head & (qp->sq_entries - 1), piece, allowed;

	message->wqe = (const void *)(ring + (size_t)slot * qp->sq_stride);
	message->opcode = read_once(message->wqe->opcode);
	message->flags = read_once(message->wqe->flags);
	if (message->opcode == NONIC_OP_WRITE)
		prefetch_target(message->wqe);
	piece = local_piece_size(message->opcode);
	allowed = PLAIN_FLAGS | (message->opcode == NONIC_OP_SEND ? NONIC_SEND_IMMEDIATE : 0);
	if (unlikely(message->opcode > NONIC_OP_WRITE || message->flags & ~allowed ||
		     !find_source(qp, message) ||
		     message->length - 1 >= MIN_OF(piece, fabric->max_message_size)))
		return false;
	message->packets = packet_count(qp, message->length);
	message->next_psn = (requester->psn + message->packets) & PSN_MASK;
	return true;
}

static ALWAYS_INLINE bool run_write(struct qp *peer, const struct message *message)
{
	const struct key_use use = {
		.key = read_once(message->wqe->key),
		.pd = peer->pd,
		.access = ACCESS_REMOTE_WRITE,
		.address = read_once(message->wqe->remote.address),
		.length = message->length,
	};
	struct span to;

	if (unlikely(!(peer->settings.access & ACCESS_REMOTE_WRITE) || !region_resolve(&use, &to) ||
		     span_settle(&to)))
		return false;
	if (to.pointer) {
		copy_last_byte_last(to.pointer, message->bytes, message->length);
	} else {
		const struct span remote = to,
				  from = span_of_buffer(message->bytes, message->length);

		if (memory_copy(&remote, 0, &from, 0, message->length, COPY_LAST_BYTE_LAST))
			return false;
	}
	peer->responder.psn = message->next_psn;
	return true;
}

static ALWAYS_INLINE void describe_send(const struct qp *peer, const struct message *message,
					struct nonic_cqe *cqe)
{
	bool has_immediate = message->flags & NONIC_SEND_IMMEDIATE;

	cqe->qpn = qp_number(peer);
	cqe->kind = NONIC_CQE_RECEIVE;
	cqe->flags = has_immediate ? NONIC_CQE_IMMEDIATE : 0;
	cqe->immediate = has_immediate ? read_once(message->wqe->immediate) : 0;
}

/* A short message travels in its CQE, so that a single cache line crosses to the receiver. */
static ALWAYS_INLINE bool send_in_cqe(struct qp *peer, const struct message *message,
				      const struct receive *receive)
{
	struct rq *rq = receive->rq;
	struct cq *cq = receive->cq;
	const struct key_use use = { receive->sges[0].key, rq->pd, ACCESS_LOCAL_WRITE,
				     receive->sges[0].address, message->length };
	const struct change changes[] = {
		{ &peer->responder.psn, message->next_psn },
		{ &rq->head, receive->next },
	};
	struct nonic_cqe *cqe;
	struct span to;

	if (message->length > MIN_OF(receive->sges[0].length, NONIC_CQE_PAYLOAD_SIZE) ||
	    !region_resolve(&use, &to) || !placement_suits(cq, &to))
		return false;
	cqe = cq_claim(cq);
	if (unlikely(!cqe))
		return false;
	placement_note(cq, &to);
	describe_send(peer, message, cqe);
	cqe->queue = rq->tag;
	cqe->wqe = (uint16_t)receive->wqe;
	cqe->length = message->length;
	cqe->flags |= NONIC_CQE_PAYLOAD;
	cqe->address = to.address;
	copy_short(cqe->payload, message->bytes, message->length);
	cq_publish(cq, cqe, changes, ARRAY_SIZE(changes), message->flags & NONIC_SEND_SOLICITED);
	return true;
}

static NOINLINE bool send_to_buffers(struct qp *peer, struct message message,
				     struct receive *receive)
{
	const struct span from = span_of_buffer(message.bytes, message.length);
	struct nonic_cqe cqe = { 0 };
	const struct delivery delivery = {
		.from = &from,
		.length = message.length,
		.cqe = &cqe,
		.solicited = message.flags & NONIC_SEND_SOLICITED,
	};

	describe_send(peer, &message, &cqe);
	journal_set(&peer->responder.psn, message.next_psn);
	journal_set(&receive->rq->head, receive->next);
	return !receive_deliver(receive, &delivery);
}

static ALWAYS_INLINE bool run_send(struct qp *peer, const struct message *message)
{
	bool shared = peer->rq >= FIRST_SHARED_RQ, sent;
	struct rq *rq = &fabric->rqs[peer->rq];
	struct receive receive;

	if (unlikely(!peer->rq ||
		     (shared && (rq->state != RQ_READY || !lock_take(&rq->lock, LOCK_RQ)))))
		return false;
	receive.rq = rq;
	receive.cq = &fabric->cqs[peer->receive_cq];
	cq_prefetch_tail(receive.cq);
	sent = !receive_peek(&receive) &&
	       (send_in_cqe(peer, message, &receive) || send_to_buffers(peer, *message, &receive));
	if (shared) {
		if (sent)
			receive_taken(rq);
		lock_release(&rq->lock);
	}
	return sent;
}

static ALWAYS_INLINE bool run_message(struct qp *qp, const struct message *message)
{
	struct qp *peer = qp_slot(qp->settings.dest_qpn);
	struct responder *responder = &peer->responder;
	bool done;

	if (unlikely(!lock_take(&responder->lock, LOCK_RESPONDER)))
		return false;
	done = likely(responder->vouched_qpn == qp_number(qp) &&
		      responder->psn == qp->requester.psn && qp_can_receive(peer) &&
		      fabric->ports[peer->settings.port].active) &&
	       (message->opcode == NONIC_OP_SEND ? run_send(peer, message) :
						   run_write(peer, message));
	if (likely(done)) {
		responder->msn++;
		traffic_add(&responder->received, true, message->packets, message->length);
	}
	lock_release(&responder->lock);
	return done;
}

static ALWAYS_INLINE bool retire(struct qp *qp, const struct message *message)
{
	struct requester *requester = &qp->requester;
	const struct change changes[] = {
		{ &requester->head, requester->head + 1 },
		{ &requester->psn, message->next_psn },
	};

	if (message->flags & NONIC_SEND_SIGNALED || qp->signals_all) {
		struct cq *cq = &fabric->cqs[qp->send_cq];
		struct nonic_cqe *cqe = cq_claim(cq);

		if (unlikely(!cqe)) {
			requester->outcome = NONIC_SUCCESS + 1;
			return false;
		}
		cqe_describe_send(cqe, qp, requester->head, message->length, NONIC_SUCCESS);
		cq_publish(cq, cqe, changes, ARRAY_SIZE(changes), false);
	} else {
		journal_end(journal_begin(changes, ARRAY_SIZE(changes), 0), changes,
			    ARRAY_SIZE(changes));
	}
	traffic_add(&requester->sent, true, message->packets, message->length);
	return true;
}

NOINLINE FLATTEN bool express_run(struct qp *qp)
{
	const struct nonic_queue_record *record;
	struct requester *requester = &qp->requester;
	int budget = RING_BUDGET;
	const uint8_t *ring;
	uint32_t left;

	if (unlikely(!requester->vouched || qp_state(qp) != QP_RTS || requester_wants_link(qp) ||
		     !fabric->ports[qp->settings.port].active))
		return false;
	record = (void *)location_pointer(&qp->sq_record);
	ring = location_pointer(&qp->sq_ring);
	if (unlikely(!record || !ring))
		return false;
	left = __atomic_load_n(&record->posted, __ATOMIC_ACQUIRE) - requester->head;
	if (unlikely(left > qp->sq_entries))
		return false;

	for (; left && budget > 0; left--) {
		struct message message;

		if (unlikely(!read_message(qp, ring, &message) || !run_message(qp, &message) ||
			     !retire(qp, &message)))
			return false;
		budget -= (int)message.length + REQUEST_COST;
	}
	return !left;
}
