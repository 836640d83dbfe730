// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/engine/express.h"

#include "device/engine/completion.h"
#include "device/engine/lane.h"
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
	uint8_t *bytes;
	uint32_t length;
	uint32_t packets;
	uint32_t next_psn;
	uint8_t opcode, flags;
};

static ALWAYS_INLINE struct nonic_sge read_sge(const struct nonic_sge *sge)
{
	return (struct nonic_sge){ read_once(sge->address), read_once(sge->length),
				   read_once(sge->key) };
}

/* Memory that this process reaches directly, with no deferred message on its way there. */
static ALWAYS_INLINE bool find_buffer(struct qp *qp, struct lane *lane, struct message *message)
{
	const struct nonic_send_wqe *wqe = message->wqe;
	uint32_t access = message->opcode == NONIC_OP_READ ? ACCESS_LOCAL_WRITE : 0;
	uint32_t count = read_once(wqe->count);
	struct nonic_sge sge;
	struct span span;

	if (message->flags & NONIC_SEND_INLINE) {
		message->bytes = (uint8_t *)wqe->data;
		message->length = count;
		return !access && count <= MIN_OF(qp->sq_stride, WORK_WQE_SIZE) - sizeof(*wqe);
	}
	sge = read_sge(wqe->data);
	if (unlikely(count != 1 || !region_recall(&lane->local, &sge, access, &qp->pd, &span) ||
		     !span.pointer))
		return false;
	message->bytes = span.pointer;
	message->length = sge.length;
	return !span_settle(&span);
}

static ALWAYS_INLINE bool read_message(struct qp *qp, struct lane *lane, struct message *message)
{
	uint32_t allowed = PLAIN_FLAGS;

	if (message->opcode == NONIC_OP_SEND)
		allowed |= NONIC_SEND_IMMEDIATE;
	message->flags = read_once(message->wqe->flags);
	if (unlikely(message->flags & ~allowed || !find_buffer(qp, lane, message) ||
		     message->length - 1 >= lane->longest[message->opcode]))
		return false;
	message->packets = packet_count(qp, message->length);
	message->next_psn = (qp->requester.psn + message->packets) & PSN_MASK;
	return true;
}

/* Starts to take a line from whoever spins on it. A prefetch needs no check: it cannot fault. */
static ALWAYS_INLINE void prefetch_target(const struct lane *lane, const struct message *message)
{
	const struct cq *cq = lane->receive_cq;

	if (message->opcode == NONIC_OP_SEND && lane->receive_cqes)
		prefetch_for_write(lane->receive_cqes + cqe_offset(cq, read_once(cq->tail)));
	else if (message->opcode == NONIC_OP_WRITE && lane->remote.start.pointer)
		prefetch_for_write((void *)((uintptr_t)lane->remote.start.pointer +
					    read_once(message->wqe->remote.address) -
					    lane->remote.iova));
}

static ALWAYS_INLINE bool run_rdma(struct lane *lane, const struct message *message)
{
	const struct nonic_sge range = { read_once(message->wqe->remote.address), message->length,
					 read_once(message->wqe->key) };
	bool writes = message->opcode == NONIC_OP_WRITE;
	struct span found;

	if (unlikely(!region_recall(&lane->remote, &range,
				    writes ? ACCESS_REMOTE_WRITE : ACCESS_REMOTE_READ,
				    &lane->peer->pd, &found) ||
		     span_settle(&found)))
		return false;
	if (writes && found.pointer) {
		copy_last_byte_last(found.pointer, message->bytes, message->length);
	} else {
		const struct span remote = found;
		const struct span local = span_of_buffer(message->bytes, message->length);

		if (writes ? memory_copy(&remote, 0, &local, 0, local.length, COPY_LAST_BYTE_LAST) :
			     memory_copy(&local, 0, &remote, 0, local.length, 0))
			return false;
	}
	lane->peer->responder.psn = message->next_psn;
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
static ALWAYS_INLINE bool fits_in_cqe(const struct message *message)
{
	return message->length <= NONIC_CQE_PAYLOAD_SIZE;
}

/* Leaves it to the receiver's poll to place a message that fits the WQE's first @buffer. */
static ALWAYS_INLINE bool send_deferred(struct lane *lane, const struct message *message,
					struct nonic_sge buffer, uint32_t wqe)
{
	struct rq *rq = lane->rq;
	struct cq *cq = lane->receive_cq;
	struct change changes[] = {
		{ &lane->peer->responder.psn, message->next_psn },
		{ &rq->head, rq->head + 1 },
		{ &cq->staging_tail, 0 },
	};
	bool solicited = message->flags & NONIC_SEND_SOLICITED;
	struct nonic_cqe *cqe;
	struct span to;

	if (message->length > buffer.length)
		return false;
	buffer.length = message->length;
	if (!region_recall(&lane->receive, &buffer, ACCESS_LOCAL_WRITE, &rq->pd, &to) ||
	    !placement_suits(cq, &to))
		return false;
	cqe = cq_claim(cq);
	if (unlikely(!cqe))
		return false;
	if (!fits_in_cqe(message) &&
	    unlikely(!placement_stage_whole(cq, &to, message->bytes, &changes[2].value))) {
		lock_release(&cq->lock);
		return false;
	}
	placement_note(cq, &to);
	describe_send(lane->peer, message, cqe);
	cqe->queue = rq->tag;
	cqe->wqe = (uint16_t)wqe;
	cqe->length = message->length;
	if (fits_in_cqe(message)) {
		cqe->flags |= NONIC_CQE_PAYLOAD;
		cqe->address = to.address;
		copy_short(cqe->payload, message->bytes, message->length);
		cq_publish(cq, cqe, changes, ARRAY_SIZE(changes) - 1, solicited);
	} else {
		cqe->address = 0;
		cqe->detail = (struct nonic_cqe_detail){ 0 };
		cqe_mark_staged(cqe, changes[2].value);
		cq_publish(cq, cqe, changes, ARRAY_SIZE(changes), solicited);
	}
	return true;
}

static ALWAYS_INLINE bool send_to_buffers(struct qp *peer, const struct message *message,
					  struct receive *receive)
{
	const struct span from = span_of_buffer(message->bytes, message->length);
	struct nonic_cqe cqe = { 0 };
	const struct delivery delivery = {
		.from = &from,
		.length = message->length,
		.cqe = &cqe,
		.solicited = message->flags & NONIC_SEND_SOLICITED,
	};

	describe_send(peer, message, &cqe);
	journal_set(&peer->responder.psn, message->next_psn);
	journal_set(&receive->rq->head, receive->next);
	return !receive_deliver(receive, &delivery);
}

/* By value, so that the common path keeps its message in registers. */
static NOINLINE FLATTEN bool send_to_any_queue(struct lane *lane, struct message message)
{
	struct rq *rq = lane->rq;
	bool shared = rq->kind == RQ_SHARED, sent;
	struct receive receive;

	if (shared && (rq->state != RQ_READY || !lock_take(&rq->lock, LOCK_RQ)))
		return false;
	receive.rq = rq;
	receive.cq = lane->receive_cq;
	sent = lane_is_current(lane) && !receive_peek(&receive) &&
	       (send_deferred(lane, &message, receive.sges[0], receive.wqe) ||
		send_to_buffers(lane->peer, &message, &receive));
	if (shared) {
		if (sent)
			receive_taken(rq);
		lock_release(&rq->lock);
	}
	return sent;
}

static ALWAYS_INLINE bool run_send(struct lane *lane, const struct message *message)
{
	const struct rq *rq = lane->rq;

	if (likely(lane->receive_ring && rq->head != rq->posted)) {
		const struct nonic_sge *wqe =
			&lane->receive_ring[(size_t)(rq->head & (rq->entries - 1)) * rq->sges];

		receive_prefetch(wqe);
		if (likely(send_deferred(lane, message, read_sge(wqe), rq->head)))
			return true;
	}
	return send_to_any_queue(lane, *message);
}

static ALWAYS_INLINE bool execute(const struct qp *qp, struct lane *lane,
				  const struct message *message)
{
	struct responder *responder = &lane->peer->responder;
	bool done;

	if (unlikely(!lock_take(&responder->lock, LOCK_RESPONDER)))
		return false;
	done = likely(lane_is_current(lane) && responder->vouched_qpn == qp_number(qp) &&
		      responder->psn == qp->requester.psn && qp_can_receive(lane->peer) &&
		      port_is_active(lane->peer_port)) &&
	       (message->opcode == NONIC_OP_SEND ? run_send(lane, message) :
						   run_rdma(lane, message));
	if (likely(done)) {
		responder->msn++;
		traffic_add_request(&responder->received, &responder->read_out, message->opcode,
				    message->packets, message->length);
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
	traffic_add_request(&requester->sent, &requester->read_in, message->opcode,
			    message->packets, message->length);
	return true;
}

/* These return the message's length, or 0 if it is left to the transport. */
static ALWAYS_INLINE uint32_t run_message(struct qp *qp, struct lane *lane,
					  const struct nonic_send_wqe *wqe, uint8_t opcode)
{
	struct message message = { .wqe = wqe, .opcode = opcode };

	prefetch_target(lane, &message);
	if (unlikely(!read_message(qp, lane, &message) || !execute(qp, lane, &message) ||
		     !retire(qp, &message)))
		return 0;
	return message.length;
}

/* Each opcode gets code of its own, with nothing of the others in it. */
static NOINLINE FLATTEN uint32_t run_oldest(struct qp *qp, struct lane *lane)
{
	size_t slot = qp->requester.head & (qp->sq_entries - 1);
	const struct nonic_send_wqe *wqe = (const void *)(lane->send_ring + slot * qp->sq_stride);
	uint8_t opcode = read_once(wqe->opcode);

	if (likely(opcode == NONIC_OP_SEND))
		return run_message(qp, lane, wqe, NONIC_OP_SEND);
	if (opcode == NONIC_OP_WRITE)
		return run_message(qp, lane, wqe, NONIC_OP_WRITE);
	return opcode == NONIC_OP_READ ? run_message(qp, lane, wqe, NONIC_OP_READ) : 0;
}

static NOINLINE bool run_list(struct qp *qp, struct lane *lane, uint32_t left)
{
	if (left > qp->sq_entries)
		return false;
	for (int budget = RING_BUDGET; left && budget > 0; left--) {
		uint32_t length = run_oldest(qp, lane);

		if (unlikely(!length))
			return false;
		budget -= (int)length + REQUEST_COST;
	}
	return !left;
}

bool express_run(struct qp *qp)
{
	struct lane *lane;
	uint32_t left;

	if (unlikely(!qp->requester.vouched || qp_state(qp) != QP_RTS || requester_wants_link(qp)))
		return false;
	lane = lane_of(qp);
	if (unlikely(!lane || !port_is_active(lane->port)))
		return false;
	left = __atomic_load_n(&lane->send_record->posted, __ATOMIC_ACQUIRE) - qp->requester.head;
	return likely(left == 1) ? run_oldest(qp, lane) : run_list(qp, lane, left);
}
