// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/local/deferral.h"

#include "device/datapath/local/pieces.h"
#include "device/datapath/queue/completion_queue.h"
#include "device/datapath/state/wakeup.h"
#include "device/datapath/transport/responder.h"

/* How long a staging ring may stand still before its senders give up on it. */
#define PATIENCE_NS (5 * NS_PER_US)

static struct qp *peer_of(const struct qp *qp)
{
	return qp_slot(qp->deferral.peer);
}

/* Only a QP that retries for ever cannot tell a late RNR NAK from one that came at once. */
static bool needs_credit(const struct qp *qp)
{
	return qp->type != QP_RC || qp->settings.rnr_retry != RNR_RETRY_FOR_EVER;
}

/* Only a CQ of nonic's own format has polls that call the engine. */
static bool suits_deferral(const struct qp *qp, const struct qp *peer)
{
	return qp->process != peer->process && qp->sq.format == FORMAT_NONIC &&
	       qp->sq.memory.file && tables.cqs[qp->send_cq].calls_progress && peer->rq &&
	       !tables.rqs[peer->rq].tag_list && tables.cqs[peer->receive_cq].calls_progress &&
	       staging_ring_of(peer->receive_cq)->memory.file &&
	       (peer->rq < FIRST_SHARED_RQ || !needs_credit(qp));
}

static void issue_ticket(struct qp *qp, struct qp *peer)
{
	struct deferral *deferral = &qp->deferral;

	while (!deferral->ticket)
		deferral->ticket = ++fabric->last_ticket;
	peer->responder.ticket = deferral->ticket;
	__atomic_store_n(&peer->responder.ticket_holder, qp_number(qp), __ATOMIC_RELAXED);
	deferral->peer = qp_number(peer);
	deferral->cq = peer->receive_cq;
	deferral->needs_credit = needs_credit(qp);
}

static void renew_credit(struct deferral *deferral, const struct qp *peer)
{
	deferral->receive = deferral->receives_posted = tables.rqs[peer->rq].head;
}

void deferral_offer(struct qp *qp, struct qp *peer)
{
	struct deferral *deferral = &qp->deferral;

	if (!deferral->ticket || deferral->ticket != peer->responder.ticket) {
		deferral->ticket = 0;
		if (!suits_deferral(qp, peer) ||
		    qp->settings.mtu_shift != peer->settings.mtu_shift ||
		    peer->settings.dest_qpn != qp_number(qp))
			return;
		issue_ticket(qp, peer);
	}
	if (deferral->needs_credit)
		renew_credit(deferral, peer);
}

/*
 * Takes the ticket of a UD QP from a holder that has nothing in flight, and tells it by its ACK.
 * A flight that is begun meanwhile has had nothing placed, as that needs the lock that is held.
 */
static bool take_ticket_back(const struct qp *peer)
{
	struct qp *holder = qp_slot(peer->responder.ticket_holder);
	uint64_t ack = holder->deferral_ack;

	if (!peer->responder.ticket || ack >> 32 != peer->responder.ticket)
		return true;
	return !__atomic_load_n(&holder->deferral.in_flight, __ATOMIC_RELAXED) &&
	       atomic_compare_exchange_strong(&holder->deferral_ack, &ack, 0);
}

void deferral_offer_datagrams(struct qp *qp, const struct send_wr *wr)
{
	struct deferral *deferral = &qp->deferral;
	struct qp *peer = qp_slot(wr->destination);

	if (!suits_deferral(qp, peer) || !lock_take(&peer->responder.lock, LOCK_RESPONDER))
		return;
	if (qp_number(peer) == wr->destination && peer->type == QP_UD && take_ticket_back(peer)) {
		issue_ticket(qp, peer);
		renew_credit(deferral, peer);
		deferral->path = (struct datagram_path){ wr->av, wr->key, qp->settings.port };
		peer->responder.holders_path = deferral->path;
		peer->connection.psn = (qp->requester.psn + 1) & PSN_MASK;
		qp->deferral_ack = (uint64_t)deferral->ticket << 32 | peer->connection.psn;
		__atomic_store_n(&deferral->seen_ack, qp->deferral_ack, __ATOMIC_RELAXED);
	}
	lock_release(&peer->responder.lock);
}

static ALWAYS_INLINE bool someone_may_sleep(const struct qp *qp)
{
	return cq_is_armed(&tables.cqs[qp->deferral.cq]) || cq_is_armed(&tables.cqs[qp->send_cq]);
}

static ALWAYS_INLINE bool may_stage(const struct qp *qp)
{
	return !engine.is_daemon && qp_state(qp) == QP_RTS && !requester_wants_wire(qp) &&
	       port_is_active(&tables.ports[qp->settings.port]) && !qp_is_cut(qp);
}

bool deferral_begin(struct qp *qp)
{
	struct deferral *deferral = &qp->deferral;

	/* Any other request may have run already, and a recall would take its PSN for an ACK. */
	if (!deferral->ticket || !pieces_oldest_is_send(qp) || !may_stage(qp) ||
	    someone_may_sleep(qp) ||
	    (unlikely(qp->type == QP_UD) && qp->deferral_ack >> 32 != deferral->ticket))
		return false;
	deferral->next = deferral->signalled_end = qp->requester.head;
	deferral->offset = 0;
	deferral->psn = qp->requester.psn;
	/* First, so that the daemon recalls the piece if this thread dies. */
	deferral->in_flight = true;
	atomic_signal_fence(memory_order_seq_cst);
	pieces_stage(qp);
	if (deferral->psn == qp->requester.psn) {
		deferral->in_flight = false;
		caller.unreachable = false;
		return false;
	}
	__atomic_store_n(&deferral->seen_at, fabric_time(), __ATOMIC_RELAXED);
	return true;
}

/* The PSN that @ack says the peer expects, or the oldest in flight if it says nothing of them. */
static uint32_t acknowledged_psn(const struct qp *qp, uint64_t ack)
{
	uint32_t oldest = qp->requester.psn;

	return ack >> 32 == qp->deferral.ticket && psn_distance((uint32_t)ack, oldest) > 0 ?
		       (uint32_t)ack :
		       oldest;
}

static void end_flight(struct deferral *deferral)
{
	deferral->in_flight = false;
	deferral->recalling = false;
	atomic_store_explicit(&deferral->awaited, false, memory_order_relaxed);
}

static void take_ack(struct qp *qp)
{
	struct deferral *deferral = &qp->deferral;
	uint64_t ack = atomic_load_explicit(&qp->deferral_ack, memory_order_acquire);

	if (ack == deferral->seen_ack)
		return;
	/* If a reply follows, its line can cross while the completions are written. */
	staging_prefetch(staging_ring_of(qp->receive_cq));
	if (!pieces_complete(qp, acknowledged_psn(qp, ack)))
		return;
	__atomic_store_n(&deferral->seen_ack, ack, __ATOMIC_RELAXED);
	if (qp->requester.psn == deferral->psn && !deferral->recalling)
		end_flight(deferral);
	else
		__atomic_store_n(&deferral->seen_at, fabric_time(), __ATOMIC_RELAXED);
}

/* False if it has to be tried again. */
static NOINLINE bool recall(struct qp *qp)
{
	struct deferral *deferral = &qp->deferral;
	struct staging_ring *ring = staging_ring_of(deferral->cq);
	struct qp *peer = peer_of(qp);
	uint32_t psn;

	deferral->recalling = true;
	if (lock_take(&peer->responder.lock, LOCK_RESPONDER)) {
		/* A peer that has dropped the ticket itself had acknowledged all that it placed. */
		if (peer->responder.ticket == deferral->ticket) {
			qp->deferral_ack = (uint64_t)deferral->ticket << 32 | peer->connection.psn;
			peer->responder.ticket = 0;
		}
		lock_release(&peer->responder.lock);
	} else if (qp->type == QP_UD && lock_holder_is_stopped(&peer->responder.lock)) {
		/* Its other peers must not wait. What is staged has left, and may yet arrive. */
		qp->deferral_ack = (uint64_t)deferral->ticket << 32 | deferral->psn;
	} else if (qp_state(qp) < QP_SQE) {
		return false;
	}
	/* A QP in error sends nothing again, so its pieces may as well arrive after its flush. */
	psn = acknowledged_psn(qp, qp->deferral_ack);
	if (!pieces_complete(qp, psn))
		return false;
	if (psn != deferral->psn)
		ring->shunned_until = deferral->staged_end;
	qp->requester.offset = ((psn - qp->requester.psn) & PSN_MASK) << qp->settings.mtu_shift;
	end_flight(deferral);
	deferral->ticket = 0;
	return true;
}

/* Pieces of other QPs may lie before this one's, so it is the ring that has to stand still. */
static bool peer_has_stalled(struct qp *qp)
{
	struct deferral *deferral = &qp->deferral;
	uint64_t now = fabric_time(), head;

	if (now < deferral->seen_at + PATIENCE_NS)
		return false;
	head = atomic_load_explicit(&staging_ring_of(deferral->cq)->head, memory_order_acquire);
	/* Past the last of them with no ACK, it has dropped them. */
	if (head == deferral->seen_head || head >= deferral->staged_end)
		return true;
	deferral->seen_head = head;
	__atomic_store_n(&deferral->seen_at, now, __ATOMIC_RELAXED);
	return false;
}

/*
 * The peer arms and then places, so with a fence on both sides it finds the pieces, or this finds
 * the arming. The same goes for another thread that arms the send CQ.
 */
static ALWAYS_INLINE bool must_wake_someone(const struct qp *qp)
{
	if (likely(!tables.cqs[qp->deferral.cq].channel && !tables.cqs[qp->send_cq].channel))
		return false;
	atomic_thread_fence(memory_order_seq_cst);
	return someone_may_sleep(qp);
}

static ALWAYS_INLINE void ask_for_polls(struct qp *qp, bool needs_staging)
{
	struct deferral *deferral = &qp->deferral;

	atomic_store_explicit(&deferral->awaited,
			      needs_staging ||
				      (int32_t)(deferral->signalled_end - qp->requester.head) > 0,
			      memory_order_relaxed);
	if (likely(atomic_load_explicit(&deferral->watched, memory_order_relaxed)))
		return;
	deferral->watched = true;
	daemon_schedule(qp_index(qp), align_up(fabric_time() + POLLER_GRACE_NS, DEFERRAL_TICK_NS));
}

bool deferral_continue(struct qp *qp)
{
	struct deferral *deferral = &qp->deferral;

	/* The ACK's line belongs to the peer, so a post looks there only if it cannot go on. */
	for (bool looks = caller.polling; likely(!deferral->recalling && may_stage(qp));
	     looks = true) {
		enum staging_result result;

		if (looks) {
			take_ack(qp);
			if (!deferral->in_flight)
				return false;
			if (peer_has_stalled(qp))
				break;
		}
		result = pieces_stage(qp);
		caller.unreachable = false;
		ask_for_polls(qp, result != STAGED);
		if (unlikely(must_wake_someone(qp)))
			break;
		if (likely(result != STAGING_REFUSED))
			return true;
		/* The program may never poll for the request that waits behind these. */
		cpu_relax();
	}
	if (recall(qp))
		return false;
	ask_for_polls(qp, true);
	qp->requester.missed = true;
	daemon_schedule(qp_index(qp), AT_ONCE);
	return true;
}

/* Most CQs have one QP that waits at a time, and that one then costs no atomic operation. */
bool deferral_needs_page(struct qp *qp)
{
	_Atomic uint32_t *slot = &tables.cqs[qp->send_cq].awaiting_qp;
	uint32_t other = atomic_load_explicit(slot, memory_order_relaxed);

	if (!atomic_load_explicit(&qp->deferral.awaited, memory_order_relaxed) ||
	    likely(other == qp_index(qp)))
		return false;
	return atomic_load_explicit(&tables.qps[other].deferral.awaited, memory_order_relaxed) ||
	       !atomic_compare_exchange_strong(slot, &other, qp_index(qp));
}

bool deferral_holds_back_replies(struct qp *qp)
{
	if (likely(qp->send_cq != qp->receive_cq || !deferral_has_news(qp)) ||
	    lock_holder_is_stopped(&qp->requester.lock))
		return false;
	atomic_store(&qp->requester.missed, true);
	daemon_schedule(qp_index(qp), AT_ONCE);
	return true;
}

bool deferral_wants_poll(const struct qp *qp)
{
	return atomic_load_explicit(&qp->deferral.awaited, memory_order_relaxed) &&
	       (deferral_has_news(qp) ||
		fabric_time() >=
			__atomic_load_n(&qp->deferral.seen_at, __ATOMIC_RELAXED) + PATIENCE_NS);
}
