/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/datapath/local/local.h"

#include "device/datapath/local/deferral.h"
#include "device/datapath/local/write_list.h"
#include "device/datapath/queue/receive_queue.h"
#include "device/datapath/state/lock.h"
#include "device/datapath/state/wakeup.h"
#include "device/datapath/switch/switch.h"
#include "device/datapath/transport/dynamic.h"
#include "device/datapath/transport/rendezvous.h"
#include "device/datapath/wire/wire.h"

#define PIECE_SIZE (256U << 10)

/* What one ring may move, counting each request as at least REQUEST_COST bytes. */
#define RING_BUDGET (2 << 20)
#define REQUEST_COST 2048

/* Trying more often would only take the doorbell record away from the receiver. */
#define RNR_TRY_INTERVAL_NS (2 * NS_PER_US)

/* The functions here return this for a WQE that has run, else when to try it again. */
#define FINISHED (NEVER - 1)

/* A queue that survives errors has the failed WQE to complete, and the next to run. */
static uint64_t after_failure(const struct qp *qp)
{
	return qp_is_sending(qp) ? AT_ONCE : NEVER;
}

static uint64_t fail(struct qp *qp, enum wc_status status)
{
	requester_fail(qp, status);
	return after_failure(qp);
}

static uint64_t leave_undone(struct qp *qp, enum verdict verdict)
{
	if (verdict == VERDICT_BUSY)
		return AT_ONCE;
	if (verdict == VERDICT_UNREACHABLE)
		return NEEDS_DAEMON;
	qp_note(qp, "the memory of an SGE is unmapped or protected, or its process is gone");
	return fail(qp, WC_LOCAL_PROTECTION_ERROR);
}

/* Words the commonest mistakes, which the responder would see only as a wrong address. */
static void explain_path(const struct qp *qp, uint32_t port, const struct address_vector *av)
{
	if (!tables.ports[port].active)
		refusal_set("the local port is down");
	else if (tables.ports[port].of_guest && !gid_is_local(av->dgid))
		refusal_set("neither the host nor a guest has that address");
	else if (!tables.ports[port].infiniband && !gid_is_local(av->dgid))
		wire_explain_closed(av->dgid);
}

static COLD void note_loss(struct qp *qp, const struct send_wr *wr, uint32_t dest_qpn)
{
	explain_path(qp, wr_port(qp, wr), qp->type == QP_UD ? &wr->av : &qp->settings.av);
	requester_note_loss(qp, wr->opcode, dest_qpn);
}

static COLD uint64_t wait_for_ack(struct qp *qp, const struct send_wr *wr)
{
	uint64_t timeout = ack_timeout_ns(qp);

	explain_path(qp, qp->settings.port, &qp->settings.av);
	qp_note(qp, "%s got no answer: %s", opcode_name(wr->opcode), refusal());
	if (!qp->requester.retries)
		qp->requester.first_unanswered = fabric_time();
	qp->requester.wait = WAIT_ACK;
	qp->requester.wait_ends = timeout == NEVER ? NEVER : fabric_time() + timeout;
	return qp->requester.wait_ends;
}

static NOINLINE uint64_t wait_for_receiver(struct qp *qp, const struct qp *peer)
{
	struct requester *requester = &qp->requester;
	uint64_t now = fabric_time();

	/* The daemon tries early only for a new WQE, which another sender may have taken. */
	if (requester->wait != WAIT_RNR ||
	    (engine.is_daemon && qp->settings.rnr_retry == RNR_RETRY_FOR_EVER)) {
		if (!requester_retry_rnr(qp, peer->settings.min_rnr_timer))
			return after_failure(qp);
		if (episode_should_yield(qp))
			engine.pass_target(qp);
		requester->wait = WAIT_RNR;
		requester->wait_ends =
			requester_rnr_deadline(qp, peer->settings.min_rnr_timer,
					       peer->rq ? &tables.rqs[peer->rq] : NULL, now);
	}
	requester->next_try = engine.keeps_rnr_timer ? NEVER : now + RNR_TRY_INTERVAL_NS;
	return requester->wait_ends;
}

/* 0 if the oldest WQE may be tried. A try before the RNR timer has run out uses no retry. */
static NOINLINE uint64_t keep_waiting(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	uint64_t now = fabric_time();

	if (now < requester->wait_ends)
		return requester->wait == WAIT_RNR && now >= requester->next_try ?
			       0 :
			       requester->wait_ends;
	if (requester->wait == WAIT_ACK) {
		port_count(qp->settings.port, COUNT_ACK_TIMEOUT);
		if (!requester_retry(qp))
			return after_failure(qp);
	}
	requester->wait = WAIT_NONE;
	return 0;
}

/* The peer's responder lock is held, so that its settings are still those that gave @verdict. */
static COLD uint64_t heed_verdict(struct qp *qp, const struct send_wr *wr, const struct qp *peer,
				  const struct connection *connection,
				  const struct ib_request *request, enum verdict verdict)
{
	switch (verdict) {
	case VERDICT_BUSY:
	case VERDICT_UNREACHABLE:
	case VERDICT_BAD_SPANS:
		return leave_undone(qp, verdict);
	case VERDICT_DUPLICATE:
		/* The ACK would carry the peer's last PSN, which must be one that was sent. */
		if (!psn_distance(request->psn + (request->opcode <= WR_READ ?
							  packet_count(qp, request->length) :
							  1),
				  connection->psn))
			return FINISHED;
		/* fallthrough */
	case VERDICT_OUT_OF_SEQUENCE:
		refusal_set("QP %u expects PSN %u, not %u", request->dest_qpn, connection->psn,
			    request->psn);
		return wait_for_ack(qp, wr);
	case VERDICT_DROPPED:
		if (qp->type != QP_UC)
			return wait_for_ack(qp, wr);
		if (request->flags & REQUEST_FIRST)
			note_loss(qp, wr, request->dest_qpn);
		return FINISHED;
	case VERDICT_RNR:
		return wait_for_receiver(qp, peer);
	default:
		qp_note(qp, "QP %u refused it: %s", request->dest_qpn, refusal());
		return fail(qp, verdict_status(verdict));
	}
}

/* The response would come in packets of another size than this QP expects. */
static bool read_would_be_garbled(const struct qp *qp, const struct qp *peer,
				  const struct send_wr *wr)
{
	return wr->opcode == WR_READ && qp->settings.mtu_shift != peer->settings.mtu_shift &&
	       wr->length > 1U << MIN_OF(qp->settings.mtu_shift, peer->settings.mtu_shift);
}

static bool takes_receive(const struct ib_request *request)
{
	return request->opcode == WR_SEND || request->flags & REQUEST_IMMEDIATE;
}

/*
 * A poster can be stopped while it holds its peer's SRQ and CQ. If those are crowded, which is to
 * say shared with the QPs of a third process, that one would hang. The daemon is never stopped.
 */
static bool is_for_daemon(const struct qp *peer)
{
	if (engine.is_daemon || peer->process == caller.process)
		return false;
	return tables.cqs[peer->receive_cq].crowded || tables.rqs[peer->rq].crowded;
}

/*
 * A FIN must not reach a peer before the SEND that it answers has completed there. The peer's
 * thread woke the daemon in the middle of that SEND, and may have lost its CPU to it.
 */
static NOINLINE bool fin_would_overtake(const struct qp *qp, const struct send_wr *wr)
{
	const struct qp *peer = qp_slot(qp->settings.dest_qpn);
	uint32_t accounted =
		peer->requester.psn + (peer->requester.offset >> peer->settings.mtu_shift);
	bool overtakes = wr->opcode == WR_SEND && qp_is_sending(peer) &&
			 peer->settings.dest_qpn == qp_number(qp) &&
			 psn_distance(qp->connection.psn, accounted) > 0;

	caller.blocked |= overtakes;
	return overtakes;
}

/* With @dynamic, its lock is held. */
static ALWAYS_INLINE uint64_t send_piece(struct qp *qp, const struct send_wr *wr, uint32_t length,
					 struct dynamic_connection *dynamic)
{
	struct requester *requester = &qp->requester;
	struct qp *peer = (dynamic ? target_slot : qp_slot)(qp->settings.dest_qpn);
	enum verdict verdict = VERDICT_DROPPED;
	struct ib_request request;
	uint64_t original = 0, result = FINISHED;

	if (unlikely(qp_does_rendezvous(qp)) && fin_would_overtake(qp, wr))
		return AT_ONCE;
	wr_request(qp, wr, requester->offset, length, &request);
	request.psn = (requester->psn + (requester->offset >> qp->settings.mtu_shift)) & PSN_MASK;
	if (unlikely(!lock_take(&peer->responder.lock, LOCK_RESPONDER)))
		return AT_ONCE;
	if (takes_receive(&request) && unlikely(is_for_daemon(peer)))
		verdict = VERDICT_UNREACHABLE;
	else if (takes_receive(&request) && unlikely(deferral_holds_back_replies(peer)))
		verdict = VERDICT_BUSY;
	else if (likely(tables.ports[qp->settings.port].active))
		verdict = dynamic ? dynamic_receive(peer, dynamic, &request, &original) :
				    responder_receive(peer, &request, &original);
	if (unlikely(verdict)) {
		result = heed_verdict(qp, wr, peer,
				      dynamic ? &dynamic->connection : &peer->connection, &request,
				      verdict);
	} else if (unlikely(read_would_be_garbled(qp, peer, wr))) {
		qp_note(qp, "READ from QP %u, which has another path MTU", request.dest_qpn);
		result = fail(qp, WC_BAD_RESPONSE);
	} else if (!dynamic && takes_receive(&request)) {
		deferral_offer(qp, peer);
	}
	lock_release(&peer->responder.lock);

	if (unlikely(result == FINISHED &&
		     (wr->opcode == WR_COMPARE_SWAP || wr->opcode == WR_FETCH_ADD))) {
		verdict = copy_verdict(
			memory_scatter(wr->local.spans, 0, &original, sizeof(original)), false,
			VERDICT_BAD_SPANS);
		if (verdict)
			return leave_undone(qp, verdict);
	}
	return result;
}

static ALWAYS_INLINE uint64_t send_message(struct qp *qp, struct send_wr *wr, int *budget,
					   struct dynamic_connection *dynamic)
{
	struct requester *requester = &qp->requester;

	for (;;) {
		uint32_t length = MIN_OF(wr->length - requester->offset, PIECE_SIZE);
		uint64_t result;

		if (unlikely(requester->offset) && engine.observer &&
		    requester->offset + length == wr->length) {
			result = engine.observer->admit_end(qp, wr);
			if (result)
				return result;
		}
		result = send_piece(qp, wr, length, dynamic);
		if (unlikely(result != FINISHED))
			return result;
		if (unlikely(wr->refuses_answer))
			return fail(qp, WC_LOCAL_PROTECTION_ERROR);
		requester->wait = WAIT_NONE;
		requester_refill_retries(qp);
		*budget -= (int)length;
		if (likely(requester->offset + length == wr->length))
			return FINISHED;
		requester->offset += length;
		if (*budget <= 0)
			return AT_ONCE;
	}
}

/* Gives NEVER if the WQE is for the wire. */
static NOINLINE uint64_t send_dynamic(struct qp *qp, struct send_wr *wr)
{
	struct dynamic_connection *dynamic = dynamic_at(qp->dynamic);
	int budget = RING_BUDGET;
	uint64_t result = AT_ONCE;

	if (episode_open(qp, wr)) {
		qp->requester.wait = WAIT_NONE;
		if (requester_wants_wire(qp))
			return NEVER;
	}
	if (!lock_take(&dynamic->lock, LOCK_DYNAMIC))
		return AT_ONCE;
	if (!dynamic_join(dynamic, qp->type, qp->settings.dest_qpn, &qp->episode))
		result = send_message(qp, wr, &budget, dynamic);
	lock_release(&dynamic->lock);
	return result;
}

static enum verdict deliver_datagram(struct qp *qp, const struct send_wr *wr,
				     const struct ib_request *request)
{
	struct qp *peer = qp_slot(request->dest_qpn);
	enum verdict verdict;

	if (request->dest_qpn == MULTICAST_QPN)
		return datagram_deliver(request, &qp->requester.offset);
	if (unlikely(deferral_holds_back_replies(peer)))
		return VERDICT_BUSY;
	verdict = datagram_deliver(request, &qp->requester.offset);
	if (!verdict)
		deferral_offer_datagrams(qp, wr);
	return verdict;
}

/* For a multicast, requester.offset counts the members served. */
static NOINLINE uint64_t send_datagram(struct qp *qp, const struct send_wr *wr)
{
	const struct port *port = &tables.ports[wr_port(qp, wr) % FABRIC_PORTS];
	bool packets_only = fabric->packets_only, multicast;
	enum verdict verdict = VERDICT_DONE;
	struct ib_request request;
	bool leaves;

	qp->deferral.ticket = 0;
	wr_request(qp, wr, 0, wr->length, &request);
	request.psn = qp->requester.psn;
	multicast = request.dest_qpn == MULTICAST_QPN;
	leaves = fabric->wire_open && !port->infiniband &&
		 (multicast || !gid_is_local(request.route.dgid));

	if (unlikely(port->of_guest) && port->gsi_qpn == qp_number(qp))
		request.route.source_qpn = GSI_QPN;
	if (!port->active || (leaves && port->of_guest))
		verdict = VERDICT_DROPPED;
	else if (!packets_only && (multicast || !leaves))
		verdict = deliver_datagram(qp, wr, &request);
	if (!verdict && (packets_only || leaves))
		verdict = wire_send_datagram(qp, wr, &request);
	if (verdict == VERDICT_DROPPED)
		note_loss(qp, wr, request.dest_qpn);
	else if (verdict)
		return leave_undone(qp, verdict);
	return FINISHED;
}

static ALWAYS_INLINE uint64_t run_wr(struct qp *qp, struct send_wr *wr, int *budget)
{
	enum verdict verdict = wr_resolve(qp, wr);

	if (unlikely(verdict))
		return leave_undone(qp, verdict);
	if (unlikely(engine.observer) && !qp->requester.offset) {
		uint64_t held_until = requester_admit(qp, wr);

		if (held_until)
			return held_until;
	}
	if (unlikely(wr->status))
		return fail(qp, wr->status);
	if (likely(qp_is_connected(qp) && !wr_is_local(wr)))
		return send_message(qp, wr, budget, NULL);

	*budget -= (int)MIN_OF(wr->length, RING_BUDGET);
	if (qp->type == QP_UD && !wr_is_local(wr))
		return send_datagram(qp, wr);
	if (qp_is_dynamic(qp) && !wr_is_local(wr))
		return send_dynamic(qp, wr);
	verdict = wr_is_local(wr) ? wr_run_local(qp, wr) : ethernet_send(qp, wr);
	if (verdict)
		return leave_undone(qp, verdict);
	return wr->status ? fail(qp, wr->status) : FINISHED;
}

static ALWAYS_INLINE bool needs_wire(const struct qp *qp)
{
	return requester_wants_wire(qp) && !qp_is_datagram(qp);
}

static ALWAYS_INLINE bool may_begin(const struct qp *qp)
{
	return qp_state(qp) == QP_RTS && !needs_wire(qp);
}

/* Whether the oldest WQE has been begun, so that it must be finished on this path. */
static bool local_has_begun(const struct requester *requester)
{
	return requester->offset || requester->outcome || requester->wait;
}

/* Runs the WQEs of a QP in RTS or SQD, up to a bound, and says when to do so again. */
static uint64_t local_run(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	bool begun = local_has_begun(requester);
	int budget = RING_BUDGET;
	struct send_wr wr;

	if (unlikely(requester->wait)) {
		uint64_t until = keep_waiting(qp);

		if (until)
			return until;
	}
	for (; begun || may_begin(qp); begun = requester->outcome) {
		if ((!begun && deferral_begin(qp)) || !sq_fetch(qp, requester->head, &wr))
			break;
		if (unlikely(budget <= 0) && !begun)
			return AT_ONCE;
		if (likely(!requester->outcome)) {
			uint64_t result;
			uint32_t listed;

			if (unlikely(write_list_goes_on(qp, &wr)) && !begun &&
			    (listed = write_list_run(qp))) {
				budget -= (int)(listed - 1) * REQUEST_COST;
				continue;
			}
			if (unlikely(!qp_is_reliable(qp)))
				requester->unreliable = wr.position + 1;
			result = run_wr(qp, &wr, &budget);
			if (unlikely(result != FINISHED)) {
				requester->unreliable = 0;
				return result;
			}
		}
		if (unlikely(!requester_complete(qp, &wr))) {
			requester->outcome = requester->outcome ?: WC_SUCCESS + 1;
			return AT_ONCE;
		}
		budget -= REQUEST_COST;
	}
	return NEVER;
}

static NOINLINE bool run_on_wire(struct qp *qp)
{
	if (!qp->requester.on_wire) {
		wire_start(qp);
		qp->deferral.ticket = 0;
		qp->requester.on_wire = true;
	}
	return wire_run(qp);
}

static NOINLINE FLATTEN bool run_undeferred(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	uint64_t due = NEVER;

	if (unlikely(requester->on_wire))
		return run_on_wire(qp);
	if (likely(qp_is_sending(qp)))
		due = local_run(qp);
	if (qp->deferral.in_flight) {
		if (likely(deferral_continue(qp)))
			return deferral_needs_page(qp);
		due = AT_ONCE;
	}
	if (unlikely(due == NEVER && qp_state(qp) == QP_RTS && needs_wire(qp) &&
		     !local_has_begun(requester)))
		return run_on_wire(qp);
	if (unlikely(requester->draining) && qp_is_sending(qp) && !local_has_begun(requester))
		requester_drained(qp);
	return requester_end_turn(qp, due);
}

bool requester_run(struct qp *qp)
{
	if (qp->deferral.in_flight && deferral_continue(qp))
		return deferral_needs_page(qp);
	return run_undeferred(qp);
}
