// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Runs each request at the worst moment that a NIC could choose.
 *
 * As a rule that is late. A READ waits until its program polls, so that its buffer is stale until
 * then. So does any request that one on another QP could overtake, which then does. A program may
 * never poll, so its patience is limited, and shrinks each time that it runs out.
 *
 * A SEND whose receive has not been posted runs at once instead.
 */
#include <stdio.h>

#include "device/core/internal.h"
#include "device/datapath/entry/doorbell.h"
#include "device/datapath/transport/transport.h"
#include "device/debug/strict/postings.h"
#include "device/debug/strict/strict.h"
#include "ipc/strict_calls.h"

#define PATIENCE_DIVISOR 4
/* The overtaker may itself be stuck. */
#define LONGEST_OVERTAKING_NS (250 * NS_PER_MS)
#define WATCHED_HOLD_NS (16 * NS_PER_MS)
/* A shorter RNR wait that is retried for ever is flow control, and no mistake. */
#define SHORTEST_RNR_STALL_NS (10 * NS_PER_MS)

static bool suffers_from_rnr(const struct qp *qp, uint8_t timer)
{
	return qp->settings.rnr_retry != RNR_RETRY_FOR_EVER ||
	       rnr_delay_ns(timer) >= SHORTEST_RNR_STALL_NS;
}

bool timing_may_rush(const struct qp *qp)
{
	const struct qp *peer = peer_of(qp, NULL);

	return qp->type != QP_RC || (peer && suffers_from_rnr(qp, peer->settings.min_rnr_timer));
}

static bool would_beat_its_receive(const struct posting *posting, const struct send_wr *wr)
{
	const struct qp *qp = posting->history->qp, *peer = peer_of(qp, wr);
	const struct rq *rq = peer && qp_can_receive(peer) ? &tables.rqs[peer->rq] : NULL;
	uint32_t needed = qp_is_connected(qp) ? posting->history->receives_needed : 1;

	if (!rq || !peer->rq || rq->tag_list || qp->type == QP_SRD ||
	    (qp_is_reliable(qp) && !suffers_from_rnr(qp, peer->settings.min_rnr_timer)))
		return false;
	return engine_rq_fill(rq) < needed;
}

/* A QP that has been overtaken overtakes no other, so no two can wait for each other. */
static void overtake(struct posting *posting, struct posting *earlier)
{
	struct history *history = posting->history;

	if (!earlier || earlier->history == history || history->overtaken)
		return;
	posting->lead = program_stall(history->program, RACE_OF_QPS, history->program->posts);
	posting->lead = stale_note_overtaking(posting, earlier) ?: posting->lead;
	if (!posting->lead)
		return;
	posting->overtakes = earlier;
	earlier->overtaker = posting;
	earlier->held_until = posting->held_until + LONGEST_OVERTAKING_NS;
	earlier->history->overtaken++;
	history->hurried = posting->serial;
}

static void park(struct history *history)
{
	if (list_is_empty(&history->parked))
		list_append(&history->program->parked, &history->parked);
}

static bool has_sibling(struct history *history)
{
	const struct queue_entry *own = &queue_entries[qp_index(history->qp)];

	if (history->has_sibling || history->queues_counted == own->context->queue_count)
		return history->has_sibling;
	history->queues_counted = own->context->queue_count;
	list_for_each(&own->context->queues, struct queue_entry, entry, link)
		if (entry != own && entry < &queue_entries[FIRST_SHARED_RQ])
			return history->has_sibling = true;
	return false;
}

static bool is_armed(uint32_t index)
{
	const struct cq *cq = &tables.cqs[index];
	struct arming arming;

	return index && cq->channel && ops_of(&cq->ring)->read_arming(cq, &arming);
}

static bool waits_for_poll(const struct posting *posting)
{
	struct history *history = posting->history;
	const struct program *program = history->program;

	return program->wishes.address && posting->posted_at > program->polled_at &&
	       posting->serial > history->hurried &&
	       (posting_is_answered(posting) || has_sibling(history)) &&
	       !is_armed(history->qp->send_cq) && !is_armed(history->qp->receive_cq);
}

void timing_note(struct posting *posting, const struct send_wr *wr, uint64_t returned_at)
{
	struct history *history = posting->history;
	struct program *program = history->program;

	if (posting_is_answered(posting))
		stale_note_read(posting);
	posting->posted_at = now_ns();
	posting->held_until = MIN_OF(returned_at, posting->posted_at) + STRICT_HOLD_NS;
	/* It will wait for no poll, so the program needs other time in which to look too early. */
	if (posting->is_watched && !waits_for_poll(posting))
		posting->held_until += WATCHED_HOLD_NS;
	program->posts++;
	/* The connection manager's messages belong to no program. */
	if (history->qp->context)
		overtake(posting, program->newest);
	program->newest = posting;
	/* Already, so that a poll runs the QPs in the order of their posts. */
	park(history);
	/* The peer may be waiting for this one. */
	if ((history->reads_since_fence || history->sources) && !posting_is_answered(posting))
		history->hurried = posting->serial;
	history->receives_needed += posting->takes_receive;
	if (posting->takes_receive && history->qp->context && would_beat_its_receive(posting, wr))
		history->rushed = posting->serial;
}

static void ask_for_poll(struct program *program)
{
	if (!program->poll_is_asked)
		location_store32(&program->wishes, offsetof(struct strict_wishes, poll), true);
	program->poll_is_asked = true;
}

uint64_t timing_hold(struct posting *posting, uint64_t now)
{
	struct history *history = posting->history;
	uint64_t *patience = posting_is_answered(posting) ? &history->program->read_patience :
							    &history->program->send_patience;

	if (!posting->released && posting->serial <= history->rushed)
		return posting->held_until = 0;
	if (now < posting->held_until)
		return posting->held_until;
	if (posting->released || !waits_for_poll(posting))
		return 0;
	if (now < posting->posted_at + *patience) {
		park(history);
		ask_for_poll(history->program);
		posting->has_waited = true;
		return posting->posted_at + *patience;
	}
	if (posting->has_waited)
		*patience /= PATIENCE_DIVISOR;
	history->hurried = history->last_serial;
	return 0;
}

uint64_t timing_start_over(struct posting *posting, uint64_t now, uint64_t length)
{
	posting->posted_at = now;
	return posting->held_until = now + length;
}

void timing_note_poll(struct program *program)
{
	program->polled_at = now_ns();
	program->poll_is_asked = false;
	while (!list_is_empty(&program->parked)) {
		struct history *history = list_first(&program->parked, struct history, parked);

		list_remove(&history->parked);
		doorbell_run_qp(history->qp);
	}
}

static void end_overtaking(struct posting *overtaker)
{
	struct posting *overtaken = overtaker ? overtaker->overtakes : NULL;

	if (!overtaken)
		return;
	overtaker->overtakes = overtaken->overtaker = NULL;
	overtaken->history->overtaken--;
	if (overtaken->released || overtaken->finished)
		return;
	overtaken->held_until = now_ns() + overtaker->lead;
	overtaken->history->qp->requester.missed = true;
	daemon_schedule(qp_index(overtaken->history->qp), overtaken->held_until);
}

void timing_release(struct posting *posting)
{
	struct program *program = posting->history->program;

	if (program->newest == posting)
		program->newest = NULL;
	list_remove(&posting->history->parked);
	end_overtaking(posting);
	end_overtaking(posting->overtaker);
}

void timing_finish(struct posting *posting)
{
	if (!posting->released)
		timing_release(posting);
	/* One that was still being noted has not been counted. */
	posting->history->receives_needed -= posting->takes_receive && posting->posted_at;
}

void strict_note_rnr(const struct qp *qp, uint8_t timer)
{
	struct posting *posting = oldest_posting(qp);
	double wait_ms = (double)rnr_delay_ns(timer) / NS_PER_MS;
	unsigned int retries = qp->settings.rnr_retry;
	char consequence[100];

	/* SRD has no flow control, and its programs take an RNR error as their cue to send again. */
	if (!posting || posting->met_no_receive || qp->type == QP_SRD ||
	    !suffers_from_rnr(qp, timer))
		return;
	posting->met_no_receive = true;
	if (retries == RNR_RETRY_FOR_EVER)
		snprintf(consequence, sizeof(consequence),
			 "the peer's min_rnr_timer of %u stalls it for %.0f ms", timer, wait_ms);
	else
		snprintf(consequence, sizeof(consequence),
			 "with an rnr_retry of %u it fails unless one comes within %g ms", retries,
			 retries * wait_ms);
	strict_report(
		RULE_RECEIVE_POSTED_LATE,
		SITES(site_of_posting(posting), site_of_qp(qp), site_of_qp(peer_of(qp, NULL))),
		"a %s on QP %u finds no receive posted at its peer, and %s",
		opcode_name(posting->opcode), qp_number(qp),
		retries ? consequence : "fails, as its rnr_retry is 0");
}
