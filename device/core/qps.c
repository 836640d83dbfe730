/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Creating, changing and destroying QPs. */
#include <string.h>

#include "device/core/data_path.h"
#include "device/core/internal.h"
#include "device/datapath/entry/doorbell.h"
#include "device/datapath/transport/rendezvous.h"
#include "device/datapath/transport/responder.h"
#include "device/datapath/wire/wire.h"

/* The numbers below are special, and the last index would give MULTICAST_QPN. */
#define FIRST_INDEX 16

#define FATAL_EVENTS \
	(1U << EVENT_QP_FATAL | 1U << EVENT_QP_REQUEST_ERROR | 1U << EVENT_QP_ACCESS_ERROR)

static struct pool pool = { .extent = FIRST_INDEX, .limit = FABRIC_QPS - 1 };

static bool has_own_rq(const struct qp *qp)
{
	return qp->rq && qp->rq < FIRST_SHARED_RQ;
}

static void count_wire_use(const struct qp *qp, int change)
{
	if (qp->type == QP_UD || qp_is_dynamic(qp) ? !fabric->wire_open : !qp->remote)
		return;
	cq_count_wire_user(qp->send_cq, change);
	cq_count_wire_user(qp->receive_cq, change);
}

/* The entry is zero, so whoever locks it through a stale number finds it in RESET. */
void qp_publish(struct qp *qp, uint32_t qpn, const struct qp_description *description)
{
	uint32_t context = description->context ? description->context->id : 0;

	qp->type = (uint8_t)description->type;
	qp->signals_all = description->signals_all;
	qp->room_in_cqe = description->room_in_cqe;
	qp->blocks_loopback = description->blocks_loopback;
	qp->context = context;
	qp->process = description->process;
	qp->pd = description->pd;
	qp->xrcd = description->xrcd;
	qp->send_cq = description->send_cq ? cq_index(description->send_cq) : 0;
	qp->receive_cq = description->receive_cq ? cq_index(description->receive_cq) : 0;
	qp->sq = description->send;
	qp->sq.survives_errors |= qp->type == QP_SRD;
	qp->access_key = description->access_key;
	qp->settings.port = description->port;
	qp->requester.due = NEVER;
	qp->read_ring = description->reads;
	ring_hold(&qp->sq);
	ring_hold(&qp->read_ring);
	if (description->srq) {
		qp->rq = rq_index(description->srq);
		if (description->srq->tag_list) {
			qp->sq = RENDEZVOUS_QUEUE;
			qp->send_cq = qp->receive_cq = description->srq->cq;
			qp->signals_all = false;
		}
	} else if (description->receive.entries) {
		struct rq *rq = &tables.rqs[qp_index(qp)];

		qp->rq = qp_index(qp);
		rq->kind = RQ_OF_QP;
		rq->context = context;
		rq->pd = qp->pd;
		rq->ring = description->receive;
		ring_hold(&rq->ring);
	}
	queue_register(qp_index(qp), description->context, description->owner);
	extent_cover(&fabric->qp_extent, qp_index(qp));
	count_wire_use(qp, 1);
	if (qp->dynamic)
		dynamic_at(qp->dynamic)->qpn = qpn;
	qp->state = description->starts_in_rts ? QP_RTS : QP_RESET;
	qp->qpn = qpn;
}

static bool shares_table_slot(const struct qp_description *description, uint32_t index)
{
	uint32_t size = description->numbering.qp_table_size;

	for (uint32_t other = size ? index % size : UINT32_MAX; other < fabric->qp_extent;
	     other += size)
		if (tables.qps[other].context == description->context->id)
			return true;
	return false;
}

/* 0 if no index below @numbers will do. */
static uint32_t take_index(const struct qp_description *description, uint32_t numbers)
{
	static uint32_t passed[FABRIC_QPS];
	uint32_t alignment = description->numbering.qpn_alignment ?: 1, count = 0, index;

	while ((index = pool_take_fitting(&pool, alignment, numbers)) &&
	       shares_table_slot(description, index))
		passed[count++] = index;
	while (count)
		pool_return(&pool, passed[--count]);
	return index;
}

int engine_qp_create(const struct qp_description *description, struct qp **created)
{
	uint32_t numbers = 1U << (description->numbering.qpn_bits ?: 24);
	uint32_t index = take_index(description, numbers);

	if (!index)
		return ENOMEM;
	*created = &tables.qps[index];
	if ((description->type == QP_DC_INITIATOR || description->type == QP_SRD) &&
	    !((*created)->dynamic = dynamic_reserve())) {
		pool_return(&pool, index);
		return ENOMEM;
	}
	qp_publish(*created, (pool_generation(&pool, index) * FABRIC_QPS + index) % numbers,
		   description);
	return 0;
}

static bool lock_both(struct qp *qp)
{
	if (!lock_take(&qp->requester.lock, LOCK_REQUESTER))
		return false;
	if (lock_take(&qp->responder.lock, LOCK_RESPONDER))
		return true;
	lock_release(&qp->requester.lock);
	return false;
}

static void unlock_both(struct qp *qp)
{
	lock_release(&qp->responder.lock);
	lock_release(&qp->requester.lock);
}

static void zero_between(void *start, const void *end)
{
	memset(start, 0, (size_t)((const char *)end - (char *)start));
}

static void tell_if_asked(struct qp *qp)
{
	if (qp->reason_state == REASON_TO_TELL)
		qp_tell(qp, qp->last_status);
}

static void clear_state(struct qp *qp)
{
	traffic_retire_qp(qp);
	zero_between(&qp->requester.head, &qp->responder);
	zero_between(&qp->responder.ticket, &qp->connection + 1);
	zero_between(&qp->reason_state, qp + 1);
	qp->requester.due = NEVER;
	rnr_forget(qp);
}

/* What the QP holds of an SRQ goes back by CQEs, which the provider then cleans away. */
static bool reset(struct qp *qp)
{
	if (!responder_release_wqe(qp, &qp->connection) ||
	    (qp_does_rendezvous(qp) && !requester_flush(qp)))
		return false;
	if (qp_is_dynamic(qp) && !dynamic_flush(qp))
		return false;
	wire_stop(qp);
	if (engine.observer)
		engine.observer->restarted(qp);
	queue_report_events(qp_index(qp), &qp->events);
	scheduler_restart(qp_index(qp));
	tell_if_asked(qp);
	count_wire_use(qp, -1);
	qp->remote = false;
	count_wire_use(qp, 1);
	clear_state(qp);
	if (has_own_rq(qp))
		rq_restart(&tables.rqs[qp->rq]);
	return true;
}

static void follow_partitions(struct qp *qp)
{
	qp->cut = tables.ports[qp->settings.port].cut_from >> qp->peer_node & 1;
}

void engine_follow_partitions(void)
{
	for (uint32_t i = 0; i < fabric->qp_extent; i++)
		if (qp_is_connected(&tables.qps[i]))
			follow_partitions(&tables.qps[i]);
}

static void set_path(struct qp *qp)
{
	const struct port *port = &tables.ports[qp->settings.port];
	const struct port *peer = port_of_node_at(qp->settings.av.dlid, qp->settings.av.dgid);

	qp->peer_node = (peer ?: port)->node;
	follow_partitions(qp);
	memcpy(qp->sgid, port->gids[qp->settings.av.sgid_index % PORT_GIDS], sizeof(qp->sgid));
	count_wire_use(qp, -1);
	qp->remote = qp_is_connected(qp) && fabric->wire_open && !port->infiniband &&
		     !port->of_guest && !gid_is_local(qp->settings.av.dgid);
	count_wire_use(qp, 1);
	if (qp_is_connected(qp))
		deferrals_connect(qp);
}

/*
 * Moves a QP to ERROR past a peer that was stopped while it executed a request there. The QP's
 * receives are flushed when that peer goes on, or dies. ENGINE_BUSY if this is not such a case.
 */
static int fail_past_stopped_peer(struct qp *qp)
{
	bool failed;

	if ((qp->remote && !qp_is_dynamic(qp)) || !lock_take(&qp->requester.lock, LOCK_REQUESTER))
		return ENGINE_BUSY;
	failed = responder_revoke(qp);
	if (failed) {
		qp_enter_error(qp);
		requester_run(qp);
	}
	lock_release(&qp->requester.lock);
	return failed ? 0 : ENGINE_BUSY;
}

/* The path of a dynamic QP is its episode's, which may have changed since they were copied. */
static void adopt_settings(struct qp *qp, struct qp_settings settings)
{
	if (qp_is_dynamic(qp)) {
		settings.av = qp->settings.av;
		settings.dest_qpn = qp->settings.dest_qpn;
	}
	qp->settings = settings;
}

int engine_qp_modify(struct qp *qp, const struct qp_change *change)
{
	/* What the error left in the send queue is flushed before the QP goes on. */
	if (change->from == QP_SQE && change->to == QP_RTS) {
		caller.blocked = false;
		doorbell_run_qp(qp);
		if (caller.blocked)
			return ENGINE_BUSY;
	}
	if (change->to == QP_ERROR || change->to == QP_RESET)
		deferrals_flush(qp);
	if (!lock_both(qp))
		return change->to == QP_ERROR ? fail_past_stopped_peer(qp) : ENGINE_BUSY;
	if (qp_state(qp) != change->from || (change->to == QP_RESET && !reset(qp))) {
		unlock_both(qp);
		return ENGINE_BUSY;
	}
	adopt_settings(qp, change->settings);
	qp->responder.ticket = 0;
	if (!qp->deferral.in_flight)
		qp->deferral.ticket = 0;
	if (change->sets_path)
		set_path(qp);
	if (qp->type == QP_UD && change->to == QP_RTR)
		deferrals_open(qp);
	if (change->sets_send_psn)
		qp->requester.psn = change->send_psn & PSN_MASK;
	if (change->sets_receive_psn)
		qp->connection.psn = change->receive_psn & PSN_MASK;
	if (change->from != change->to)
		qp->requester.draining = change->to == QP_SQD;
	qp->state = change->to;
	queue_entries[qp_index(qp)].seen = 0;
	lock_release(&qp->responder.lock);

	if (change->to >= QP_RTS)
		requester_run(qp);
	lock_release(&qp->requester.lock);
	if (change->to == QP_ERROR)
		daemon_schedule(qp_index(qp), AT_ONCE);
	return 0;
}

void engine_qp_fail(struct qp *qp, const char *reason)
{
	if (qp_state(qp) == QP_RESET || qp_state(qp) == QP_ERROR)
		return;
	qp_note(qp, "%s", reason);
	qp_tell(qp, WC_FATAL_ERROR);
	qp_enter_error_with(qp, EVENT_QP_FATAL);
}

void qps_fail_users(const struct cq *cq, const struct rq *srq)
{
	for (uint32_t i = FIRST_INDEX; i < fabric->qp_extent; i++) {
		struct qp *qp = &tables.qps[i];

		if (cq && (qp->send_cq == cq_index(cq) || qp->receive_cq == cq_index(cq)))
			engine_qp_fail(qp, "its CQ has overrun or failed");
		else if (srq && qp->rq == rq_index(srq))
			engine_qp_fail(qp, "its SRQ has failed");
	}
}

uint32_t engine_sq_fill(const struct qp *qp)
{
	uint32_t position = qp->requester.head, posted = position, count = 0;
	struct send_wr wr;

	for (; count < MIN_OF(qp->sq.entries, MAX_QUEUE_ENTRIES) &&
	       sq_peek(qp, position, &posted, &wr);
	     position = wr.next)
		count++;
	return count;
}

/* Holding both locks, and releasing them. */
static void free_entry(struct qp *qp)
{
	uint32_t dynamic = qp->dynamic;

	if (has_own_rq(qp))
		rq_detach_ring(&tables.rqs[qp->rq]);
	ring_put(&qp->sq);
	ring_put(&qp->read_ring);
	zero_between(qp, &qp->requester);
	unlock_both(qp);
	if (dynamic)
		dynamic_release(dynamic);
	pool_return(&pool, qp_index(qp));
}

/* The program is rid of the QP. Its entry and its rings stay until the stopped peer lets go. */
static int abandon(struct qp *qp)
{
	if (fail_past_stopped_peer(qp) || qp->connection.held_rq >= FIRST_SHARED_RQ ||
	    (qp_does_rendezvous(qp) && engine_sq_fill(qp)) || dynamic_next_holder(qp, NULL) ||
	    !lock_take(&qp->requester.lock, LOCK_REQUESTER))
		return ENGINE_BUSY;
	tell_if_asked(qp);
	count_wire_use(qp, -1);
	if (has_own_rq(qp))
		rnr_wake(&tables.rqs[qp->rq], true);
	if (engine.observer)
		engine.observer->restarted(qp);
	qp->abandoned = true;
	qp->context = 0;
	qp->qpn = 0;
	/* In RESET, no doorbell makes an engine read its rings. */
	qp->state = QP_RESET;
	qp->deferral = (struct deferral){ 0 };
	lock_release(&qp->requester.lock);
	queue_unregister(qp_index(qp));
	daemon_schedule(qp_index(qp), AT_ONCE);
	return 0;
}

static void free_abandoned(struct qp *qp)
{
	if (!lock_both(qp)) {
		daemon_schedule(qp_index(qp), AT_ONCE);
		return;
	}
	qp->events = 0;
	clear_state(qp);
	free_entry(qp);
}

int engine_qp_destroy(struct qp *qp)
{
	deferrals_flush(qp);
	if (!lock_both(qp))
		return abandon(qp);
	qp->events = 0;
	if (!reset(qp)) {
		unlock_both(qp);
		return ENGINE_BUSY;
	}
	count_wire_use(qp, -1);
	queue_unregister(qp_index(qp));
	free_entry(qp);
	return 0;
}

void qp_recover(struct qp *qp)
{
	bool working = qp_state(qp) != QP_RESET && qp_state(qp) != QP_ERROR;

	if (working && (qp->connection.held_status || qp->events & FATAL_EVENTS))
		qp_enter_error(qp);
	else if (working && requester_has_failed(qp) && !qp->sq.survives_errors)
		requester_stop(qp);
	/* It may also have been about to call the daemon. */
	qp->requester.missed = true;
	daemon_schedule(qp_index(qp), AT_ONCE);
}

bool qp_serve(struct qp *qp, uint64_t now)
{
	bool stalled = deferrals_are_stalled(qp, now);
	uint64_t due = qp->requester.due;

	if (qp->abandoned)
		free_abandoned(qp);
	if (!qp_number(qp))
		return false;
	tell_if_asked(qp);
	rnr_wake(&tables.rqs[qp_index(qp)], qp_state(qp) == QP_ERROR);
	if (stalled || qp->requester.missed || due <= now || qp_state(qp) >= QP_SQE)
		doorbell_run_qp(qp);
	else if (due != NEVER)
		daemon_schedule(qp_index(qp), due);
	/* Whoever is failing the QP calls again once its state shows that. */
	if (!(qp->events & FATAL_EVENTS) || qp_state(qp) == QP_ERROR)
		queue_report_events(qp_index(qp), &qp->events);
	return qp_state(qp) == QP_ERROR && has_own_rq(qp) &&
	       rq_await_late_posts(&tables.rqs[qp->rq]);
}
