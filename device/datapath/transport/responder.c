/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The responder of a connected QP: who may send it what, in which order, and how it fails. */
#include "device/datapath/transport/responder.h"

#include <string.h>

#include "device/datapath/memory/keys.h"
#include "device/datapath/state/lock.h"
#include "device/datapath/state/wakeup.h"

static void journal_hold(struct connection *connection, const struct recv_wr *receive)
{
	receive_consume(receive);
	journal_set(&connection->held_rq, rq_index(receive->rq));
	connection->held_serial = receive->rq->serial;
	connection->held_id = receive->id;
}

enum verdict responder_find_wqe(const struct response *response, bool completes,
				struct recv_wr *receive)
{
	struct connection *connection = response->connection;
	enum verdict verdict;

	receive->rq = response->rq;
	receive->cq = receive_cq(response->qp, response->rq);
	if (unlikely(connection->held_rq)) {
		receive->id = connection->held_id;
		verdict = receive_reread(receive);
		if (!verdict && completes)
			journal_set(&connection->held_rq, 0);
		return verdict;
	}
	verdict = receive_peek(receive);
	if (unlikely(verdict))
		return verdict;
	if (completes)
		receive_consume(receive);
	else
		journal_hold(connection, receive);
	return VERDICT_DONE;
}

void responder_fail_wqe(struct connection *connection, const struct recv_wr *receive,
			enum wc_status status)
{
	journal_discard();
	if (!connection->held_rq)
		journal_hold(connection, receive);
	journal_set(&connection->held_status, status);
	journal_commit();
}

bool responder_release_wqe(struct qp *qp, struct connection *connection)
{
	struct recv_wr receive = { .rq = &tables.rqs[connection->held_rq] };
	bool shared = connection->held_rq >= FIRST_SHARED_RQ, released = true;

	if (!connection->held_rq)
		return true;
	if (shared && !lock_take(&receive.rq->lock, LOCK_RQ))
		return false;
	journal_set(&connection->held_rq, 0);
	journal_set(&connection->held_status, 0);
	/* An XRC target does not keep its SRQs from being destroyed. */
	if (receive.rq->serial == connection->held_serial) {
		receive.cq = receive_cq(qp, receive.rq);
		receive.id = connection->held_id;
		released = (connection->held_match ? match_fail : receive_fail)(
			&receive, qp_number(qp), connection->held_status ?: WC_FLUSHED);
	} else {
		journal_commit();
	}
	if (shared)
		lock_release(&receive.rq->lock);
	return released;
}

bool responder_flush(struct qp *qp)
{
	if (!responder_release_wqe(qp, &qp->connection) ||
	    (qp_is_dynamic(qp) && !dynamic_flush(qp)))
		return false;
	if (qp->rq >= FIRST_SHARED_RQ && !qp->responder.last_wqe_reported) {
		qp_raise(qp, EVENT_LAST_WQE_REACHED);
		qp->responder.last_wqe_reported = true;
	}
	if (!qp->rq || qp->rq >= FIRST_SHARED_RQ)
		return true;
	return receive_flush(&tables.rqs[qp->rq], &tables.cqs[qp->receive_cq], qp_number(qp));
}

static void enter_error(struct qp *qp, enum verdict verdict)
{
	uint32_t status = qp->connection.held_status;

	journal_discard();
	port_count(qp->settings.port, COUNT_RESPONDER_ERROR);
	qp_tell(qp, status ?: verdict_status(verdict));
	if (status)
		qp_enter_error(qp);
	else
		qp_enter_error_with(qp, verdict == VERDICT_ACCESS_ERROR ? EVENT_QP_ACCESS_ERROR :
					verdict == VERDICT_INVALID_REQUEST ?
									  EVENT_QP_REQUEST_ERROR :
									  EVENT_QP_FATAL);
	responder_flush(qp);
}

void responder_fail(struct qp *qp, enum verdict verdict)
{
	qp_note(qp, "%s", refusal());
	enter_error(qp, verdict);
}

enum verdict responder_refuse(struct qp *qp, enum verdict verdict)
{
	enter_error(qp, verdict);
	return verdict;
}

static ALWAYS_INLINE bool addresses_match(const struct qp *qp, const struct route *route)
{
	const struct port *port = &tables.ports[qp->settings.port];

	if (unlikely(port->infiniband))
		return route->slid == qp->settings.av.dlid &&
		       (!route->av || route->av->dlid == port->lid);
	return !memcmp(route->sgid, qp->settings.av.dgid, sizeof(qp->sgid)) &&
	       !memcmp(route->dgid, qp->sgid, sizeof(qp->sgid));
}

static bool types_match(const struct qp *qp, const struct ib_request *request)
{
	return qp->type == (request->type == QP_XRC_INITIATOR ? QP_XRC_TARGET : request->type);
}

/* Answers would go to the QP that this one is connected to, so the sender would get none. */
static bool answers_reach(const struct qp *qp, const struct route *route)
{
	return route->source_qpn == qp->settings.dest_qpn || !route->source_qpn ||
	       qp->type == QP_UC;
}

static ALWAYS_INLINE bool is_addressed_to(const struct qp *qp, const struct ib_request *request)
{
	return qp_number(qp) == request->dest_qpn && qp_can_receive(qp) &&
	       types_match(qp, request) && answers_reach(qp, &request->route) &&
	       addresses_match(qp, &request->route) && !qp_is_cut(qp) &&
	       tables.ports[qp->settings.port].active;
}

static COLD enum verdict drop_misdirected(const struct qp *qp, const struct ib_request *request)
{
	uint32_t qpn = request->dest_qpn;

	port_count(qp->settings.port, COUNT_RECEIVE_DISCARD);
	if (!qpn || qp_number(qp) != qpn)
		return refuse_with(VERDICT_DROPPED, "there is no QP %u", qpn);
	if (!qp_can_receive(qp))
		return refuse_with(VERDICT_DROPPED, "QP %u is in %s", qpn,
				   qp_state_name(qp_state(qp)));
	if (!types_match(qp, request))
		return refuse_with(VERDICT_DROPPED, "QP %u is of another transport", qpn);
	if (!tables.ports[qp->settings.port].active)
		return refuse_with(VERDICT_DROPPED, "the port of QP %u is down", qpn);
	if (qp_is_cut(qp))
		return refuse_with(VERDICT_DROPPED, "a partition cuts off the node of QP %u", qpn);
	if (!answers_reach(qp, &request->route))
		return refuse_with(VERDICT_DROPPED, "QP %u is connected to QP %u instead", qpn,
				   qp->settings.dest_qpn);
	return refuse_with(VERDICT_DROPPED,
			   "the path of QP %u has another source or destination %s", qpn,
			   tables.ports[qp->settings.port].infiniband ? "LID" : "GID");
}

/* Gives DONE if the request is to be executed, as a READ or an atomic is even when repeated. */
static NOINLINE enum verdict check_other_psn(struct response *response)
{
	const struct ib_request *request = response->request;
	struct qp *qp = response->qp;

	if (qp->type == QP_UC && request->flags & REQUEST_FIRST)
		return VERDICT_DONE;
	if (qp->type == QP_UC || psn_distance(request->psn, response->connection->psn) > 0) {
		port_count(qp->settings.port, COUNT_OUT_OF_SEQUENCE);
		return VERDICT_OUT_OF_SEQUENCE;
	}
	port_count(qp->settings.port, COUNT_DUPLICATE_REQUEST);
	response->duplicate = true;
	return request->opcode == WR_READ || request->opcode == WR_COMPARE_SWAP ||
			       request->opcode == WR_FETCH_ADD ?
		       VERDICT_DONE :
		       VERDICT_DUPLICATE;
}

static NOINLINE enum verdict check_shape(const struct response *response)
{
	const struct ib_request *request = response->request;
	const struct qp *qp = response->qp;
	uint32_t mtu = 1U << qp->settings.mtu_shift, begun = response->connection->operation;
	uint32_t packet = request->mtu ? MIN_OF(request->mtu, request->length) : request->length;
	bool first = request->flags & REQUEST_FIRST, last = request->flags & REQUEST_LAST;

	if (first ? begun && qp->type != QP_UC : begun != request->opcode + 1U)
		return refuse_with(VERDICT_INVALID_REQUEST, "a packet of a %s is out of place",
				   opcode_name(request->opcode));
	if (request->opcode > WR_WRITE)
		return VERDICT_DONE;
	if (packet > mtu || (packet != mtu && (!last || request->length > packet)) ||
	    (!last && request->length % mtu) || (!first && !request->length))
		return refuse_with(VERDICT_INVALID_REQUEST,
				   "a packet of %u bytes does not suit the path MTU of QP %u, %u",
				   packet, qp_number(qp), mtu);
	if (!first && request->length > MAX_MESSAGE_SIZE - response->connection->offset)
		return refuse_with(VERDICT_INVALID_REQUEST, "a message is longer than 2 GiB");
	return VERDICT_DONE;
}

static NOINLINE enum verdict lock_xrc_srq(struct response *response, uint32_t number)
{
	const struct connection *connection = response->connection;
	struct rq *rq;

	if (number < FIRST_SHARED_RQ || number >= FIRST_CQ_DOORBELL)
		return refuse_with(VERDICT_INVALID_REQUEST, "there is no SRQ %u", number);
	rq = &tables.rqs[number];
	if (!lock_take(&rq->lock, LOCK_RQ))
		return VERDICT_BUSY;
	response->rq = rq;
	response->pd = rq->pd;
	if (rq->kind != RQ_SHARED || rq->xrcd != response->qp->xrcd)
		return refuse_with(VERDICT_INVALID_REQUEST, "the XRC domain has no SRQ %u", number);
	if (connection->held_rq &&
	    (connection->held_rq != number || connection->held_serial != rq->serial))
		return refuse_with(VERDICT_INVALID_REQUEST, "the SRQ changed within a message");
	if (rq->state == RQ_ERROR)
		return refuse_with(VERDICT_OPERATION_ERROR, "SRQ %u is in error", number);
	return VERDICT_DONE;
}

static ALWAYS_INLINE enum verdict lock_rq_of_qp(struct response *response)
{
	const struct qp *qp = response->qp;
	struct rq *rq = &tables.rqs[qp->rq];

	if (unlikely(!qp->rq))
		return VERDICT_RNR;
	if (qp->rq >= FIRST_SHARED_RQ) {
		if (unlikely(rq->state == RQ_ERROR))
			return refuse_with(VERDICT_DROPPED, "the SRQ of QP %u is in error",
					   qp_number(qp));
		if (unlikely(!lock_take(&rq->lock, LOCK_RQ)))
			return VERDICT_BUSY;
	}
	response->rq = rq;
	return VERDICT_DONE;
}

/* Sets response->rq if the request takes a receive WQE, or finds its PD through one. */
static ALWAYS_INLINE enum verdict lock_rq(struct response *response)
{
	const struct ib_request *request = response->request;

	if (unlikely(response->qp->type == QP_XRC_TARGET))
		return lock_xrc_srq(response, request->srq);
	if (request->opcode != WR_SEND && !(request->flags & REQUEST_IMMEDIATE))
		return VERDICT_DONE;
	return lock_rq_of_qp(response);
}

static ALWAYS_INLINE void unlock_rq(const struct response *response)
{
	if (response->rq && response->rq >= &tables.rqs[FIRST_SHARED_RQ])
		lock_release(&response->rq->lock);
}

static ALWAYS_INLINE enum verdict fill_wqe(const struct response *response, struct recv_wr *receive,
					   struct completion *wc, uint32_t header)
{
	const struct ib_request *request = response->request;
	struct qp *qp = response->qp;
	bool first = request->flags & REQUEST_FIRST;
	const struct delivery delivery = {
		.from = request->spans,
		.from_offset = request->offset + (first ? header : 0),
		.length = request->length - (first ? header : 0),
		.offset = first ? 0 : response->connection->offset - header,
		.wc = request->flags & REQUEST_LAST ? wc : NULL,
		.solicited = request->flags & REQUEST_SOLICITED,
		.room_in_cqe = qp->room_in_cqe,
	};
	struct key *window = NULL;
	enum verdict verdict;

	if (request->flags & REQUEST_IMMEDIATE) {
		wc->flags |= WC_IMMEDIATE;
		wc->immediate = request->immediate;
	} else if (unlikely(request->flags & REQUEST_INVALIDATE)) {
		verdict = mw_take_to_invalidate(qp, response->pd, request->immediate, &window);
		if (verdict)
			return verdict;
		journal_set(&window->mr_key, 0);
		wc->flags |= WC_INVALIDATED;
		wc->immediate = request->immediate;
	}
	response_advance(response);
	verdict = receive_deliver_observed(receive, &delivery);
	remote_key_release(window);
	if (likely(!verdict))
		receive_taken(receive->rq);
	return verdict;
}

NOINLINE enum verdict responder_fill_wqe(const struct response *response, struct recv_wr *receive,
					 struct completion *wc, uint32_t header)
{
	return fill_wqe(response, receive, wc, header);
}

static ALWAYS_INLINE enum verdict take_send(const struct response *response,
					    struct recv_wr *receive)
{
	const struct ib_request *request = response->request;
	struct completion wc = { .qpn = request->dest_qpn, .flags = WC_RECEIVE };

	return responder_find_wqe(response, request->flags & REQUEST_LAST, receive) ?:
		       fill_wqe(response, receive, &wc, 0);
}

static ALWAYS_INLINE enum verdict respond_to_send(const struct response *response)
{
	struct recv_wr receive;
	enum verdict verdict = take_send(response, &receive);

	if (unlikely(verdict == VERDICT_INVALID_REQUEST || verdict == VERDICT_OPERATION_ERROR))
		responder_fail_wqe(response->connection, &receive, receive_status(verdict));
	return verdict;
}

static ALWAYS_INLINE enum verdict execute(const struct response *response, uint64_t *original,
					  bool dynamic)
{
	const struct ib_request *request = response->request;

	if (request->opcode == WR_SEND && dynamic)
		return respond_to_dynamic_send(response);
	if (request->opcode == WR_SEND)
		return unlikely(response->rq->tag_list) ? respond_with_tags(response) :
							  respond_to_send(response);
	if (request->opcode == WR_WRITE)
		return respond_to_write(response);
	if (response->qp->type == QP_UC)
		return refuse_with(VERDICT_INVALID_REQUEST, "UC has no %s",
				   opcode_name(request->opcode));
	if (request->opcode == WR_READ)
		return respond_to_read(response);
	if (request->opcode == WR_FLUSH)
		return respond_to_flush(response);
	return respond_to_atomic(response, original);
}

/* Applies the transport's rules to a request that was not executed. */
static COLD enum verdict turn_away(struct qp *qp, struct connection *connection,
				   enum verdict verdict)
{
	struct dynamic_connection *dynamic = dynamic_of(qp, connection);
	bool fatal = verdict >= VERDICT_INVALID_REQUEST;

	journal_discard();
	if (verdict == VERDICT_RNR)
		port_count(qp->settings.port, COUNT_OUT_OF_BUFFER);
	if (dynamic)
		return fatal ? dynamic_refuse(qp, dynamic, verdict) : verdict;
	if (qp->type != QP_UC || verdict < VERDICT_OUT_OF_SEQUENCE) {
		if (fatal)
			responder_fail(qp, verdict);
		return verdict;
	}
	/* UC drops the rest of the message, and fails only for a fault of its own. */
	qp->connection.operation = 0;
	if (verdict == VERDICT_RNR)
		refusal_set("QP %u has no receive WQE", qp_number(qp));
	else if (!fatal)
		refusal_set("QP %u has lost the start of the message", qp_number(qp));
	if (qp->connection.held_status)
		responder_fail(qp, verdict);
	else
		qp_note(qp, "%s", refusal());
	return VERDICT_DROPPED;
}

static COLD void note_first_request(struct qp *qp)
{
	if (qp_state(qp) == QP_RTR)
		qp_raise(qp, EVENT_COMMUNICATION_ESTABLISHED);
	qp->responder.established = true;
}

static ALWAYS_INLINE void count_request(const struct response *response)
{
	const struct ib_request *request = response->request;
	struct responder *responder = &response->qp->responder;

	response->connection->msn += request->flags & REQUEST_LAST ? 1 : 0;
	if (request->opcode == WR_READ) {
		bool ends = request->length == request->remote_length;

		traffic_add(&responder->received, ends, ends, 0);
		traffic_add(&responder->read_out, ends, response->packets, request->length);
	} else {
		traffic_add(&responder->received, request->flags & REQUEST_LAST, response->packets,
			    request->length);
	}
}

static ALWAYS_INLINE enum verdict respond(struct qp *qp, struct connection *connection,
					  const struct ib_request *request, uint64_t *original,
					  bool dynamic)
{
	const unsigned int whole = REQUEST_FIRST | REQUEST_LAST;
	struct response response = { qp, connection, request, .pd = qp->pd };
	enum verdict verdict = VERDICT_DONE;

	response.packets = request->opcode <= WR_READ ? packet_count(qp, request->length) : 1;
	if (unlikely(request->psn != connection->psn))
		verdict = check_other_psn(&response);
	if (unlikely(connection->operation || (request->flags & whole) != whole ||
		     request->length > SMALLEST_MTU) &&
	    !verdict && !response.duplicate)
		verdict = check_shape(&response);
	if (likely(!verdict))
		verdict = lock_rq(&response);
	if (likely(!verdict))
		verdict = execute(&response, original, dynamic);
	unlock_rq(&response);

	if (unlikely(verdict))
		return turn_away(qp, connection, verdict);
	if (unlikely(response.duplicate))
		return VERDICT_DUPLICATE;
	count_request(&response);
	return VERDICT_DONE;
}

enum verdict responder_receive(struct qp *qp, const struct ib_request *request, uint64_t *original)
{
	if (unlikely(!is_addressed_to(qp, request)))
		return drop_misdirected(qp, request);
	if (unlikely(!qp->responder.established))
		note_first_request(qp);
	return respond(qp, &qp->connection, request, original, false);
}

NOINLINE enum verdict responder_execute(struct qp *qp, struct connection *connection,
					const struct ib_request *request, uint64_t *original)
{
	return respond(qp, connection, request, original, true);
}

enum verdict responder_try_send(struct qp *qp, const struct ib_request *request)
{
	struct response response = {
		.qp = qp,
		.connection = &qp->connection,
		.request = request,
		.packets = packet_count(qp, request->length),
	};
	enum verdict verdict = lock_rq_of_qp(&response);
	struct recv_wr receive;

	if (likely(!verdict))
		verdict = take_send(&response, &receive);
	unlock_rq(&response);
	if (likely(!verdict))
		count_request(&response);
	return verdict;
}

bool responder_try_plain_send(struct qp *qp, const uint8_t *bytes, uint32_t length, uint8_t flags,
			      uint32_t immediate)
{
	struct connection *connection = &qp->connection;
	struct response response = { .qp = qp };
	struct completion wc = {
		.qpn = qp_number(qp),
		.flags = WC_RECEIVE | (flags & REQUEST_IMMEDIATE ? WC_IMMEDIATE : 0),
		.immediate = flags & REQUEST_IMMEDIATE ? immediate : 0,
	};
	uint32_t packets = packet_count(qp, length);
	bool taken;

	if (unlikely(connection->held_rq || connection->operation || lock_rq_of_qp(&response)))
		return false;
	journal_set(&connection->psn, (connection->psn + packets) & PSN_MASK);
	taken = receive_plain(response.rq, receive_cq(qp, response.rq), bytes, length, &wc,
			      flags & REQUEST_SOLICITED);
	unlock_rq(&response);
	if (unlikely(!taken)) {
		journal_discard();
		return false;
	}
	connection->msn++;
	traffic_add(&qp->responder.received, true, packets, length);
	return true;
}

bool responder_allows_write(struct qp *qp, const struct ib_request *request, struct span *target)
{
	const struct response response = { qp, &qp->connection, request, .pd = qp->pd };

	return is_addressed_to(qp, request) && qp->responder.established &&
	       !qp->connection.operation && find_write_target(&response, target);
}

enum verdict responder_read(struct qp *qp, struct connection *connection, uint32_t srq,
			    uint32_t key, uint64_t address, uint32_t length, const struct span *to)
{
	const struct ib_request request = {
		.opcode = WR_READ,
		.length = length,
		.remote_length = length,
		.key = key,
		.address = address,
		.spans = to,
	};
	struct response response = { qp, connection, &request, .pd = qp->pd, .duplicate = true };
	bool dynamic = connection != &qp->connection;
	enum verdict verdict = VERDICT_DONE;

	if (!qp_can_receive(qp) || (dynamic && dynamic_of(qp, connection)->target != qp_number(qp)))
		return VERDICT_DROPPED;
	if (qp->type == QP_XRC_TARGET && !dynamic)
		verdict = lock_xrc_srq(&response, srq);
	if (!verdict)
		verdict = respond_to_read(&response);
	unlock_rq(&response);
	return verdict ? turn_away(qp, connection, verdict) : VERDICT_DONE;
}
