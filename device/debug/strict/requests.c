// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Takes each posting through its life (postings.h), as the engine and the program tell of it. */
#include <stdlib.h>
#include <string.h>

#include "device/config/config.h"
#include "device/datapath/entry/doorbell.h"
#include "device/datapath/memory/keys.h"
#include "device/datapath/memory/resources.h"
#include "device/datapath/state/post_stream.h"
#include "device/datapath/transport/rendezvous.h"
#include "device/datapath/transport/transport.h"
#include "device/debug/strict/postings.h"
#include "device/debug/strict/strict.h"
#include "device/server/call_stack.h"
#include "device/server/request.h"

/* Digests are taken in slices, between which the daemon serves others. */
#define SLICE_BYTES (UINT32_C(4) << 20)
#define ANNOUNCEMENT_DELAY_NS (100 * NS_PER_MS)

static struct history *histories[FABRIC_QPS];

struct qp *peer_of(const struct qp *qp, const struct send_wr *wr)
{
	uint32_t qpn = 0;

	if (qp->type == QP_UD && wr && (!fabric->wire_open || gid_is_local(wr->av.dgid)))
		qpn = wr->destination;
	else if (qp_is_dynamic(qp) && wr && gid_is_local(wr->target.av.dgid))
		qpn = wr->target.qpn;
	else if (qp_is_connected(qp) && !qp->remote)
		qpn = qp->settings.dest_qpn;
	return qpn && qp_number(qp_slot(qpn)) == qpn ? qp_slot(qpn) : NULL;
}

struct qp *posting_peer(const struct posting *posting)
{
	uint32_t qpn = posting->peer_qpn;

	return qpn && qp_number(qp_slot(qpn)) == qpn ? qp_slot(qpn) : NULL;
}

/* Only this thread can invalidate a window, so that need not stay locked. */
bool posting_resolve_remote(const struct posting *posting, struct span *span)
{
	const struct qp *peer = posting_peer(posting);
	const struct key_use use = { posting->remote_key, peer ? peer->pd : 0,
				     posting->opcode == WR_READ ? ACCESS_REMOTE_READ :
								  ACCESS_REMOTE_WRITE,
				     posting->remote.start, posting->length };
	struct key *window;

	if (!peer || remote_key_resolve(peer, &use, span, &window) != VERDICT_DONE)
		return false;
	remote_key_release(window);
	return true;
}

/* Polls are matched to postings by counting, so every completion must be polled, and in order. */
static bool can_see_polls(const struct qp *qp, const struct program *program)
{
	bool names_targets = qp->type == QP_UD || qp_is_dynamic(qp);

	return program->wishes.address && !tables.cqs[qp->send_cq].ignores_overrun && !qp->remote &&
	       (qp_is_connected(qp) || (names_targets && !fabric->wire_open));
}

static struct history *history_of(struct qp *qp)
{
	struct history *history = histories[qp_index(qp)];
	struct program *program;

	if (history || !qp->sq.entries || qp_does_rendezvous(qp))
		return history;
	program = program_hold(qp->process);
	if (program)
		history = calloc(1, sizeof(*history) + qp->sq.entries * sizeof(struct posting *));
	if (!history) {
		program_put(program);
		return NULL;
	}
	history->qp = qp;
	history->program = program;
	history->sees_polls = can_see_polls(qp, program);
	list_init(&history->postings);
	list_init(&history->parked);
	return histories[qp_index(qp)] = history;
}

static struct posting *unfinished_at(const struct qp *qp, uint32_t position)
{
	const struct history *history = histories[qp_index(qp)];
	struct posting *posting =
		history ? history->unfinished[ring_slot(&qp->sq, position)] : NULL;

	return posting && posting->position == position ? posting : NULL;
}

struct posting *oldest_posting(const struct qp *qp)
{
	return unfinished_at(qp, qp->requester.head);
}

uint32_t postings_noted_from(const struct qp *qp, uint32_t position)
{
	const struct history *history = histories[qp_index(qp)];

	return history ? (uint32_t)MAX_OF((int32_t)(history->noted_until - position), 0) : 0;
}

static void finish(struct posting *posting, enum wc_status status)
{
	struct history *history = posting->history;

	history->unfinished[ring_slot(&history->qp->sq, posting->position)] = NULL;
	if (history->noting == posting)
		history->noting = NULL;
	posting->finished = true;
	posting->covered = posting->partial = 0;
	memory_blame(NULL);
	timing_finish(posting);
	order_finish(posting, status);
	if (posting->is_watched)
		stale_finish(posting, status);
}

static void forget(struct posting *posting)
{
	if (!posting->finished)
		finish(posting, WC_FLUSHED);
	order_forget(posting);
	posting->history->count--;
	list_remove(&posting->link);
	free(posting);
}

static struct post_stream *stream_of(const struct program *program)
{
	return &tables.post_streams[process_slot(program->process)];
}

/* Its slot may be another process's by now. */
static void end_stream(const struct program *program)
{
	if (process_is_alive(program->process))
		stream_of(program)->qpn = 0;
}

/* A stream's poster would load the buffers itself, for their digest. */
void postings_watch_sources(struct program *program)
{
	end_stream(program);
	program_wish_inline_sources(program, true);
}

void strict_forget_qp(const struct qp *qp)
{
	struct history *history = histories[qp_index(qp)];

	if (!history)
		return;
	end_stream(history->program);
	list_for_each_safe(&history->postings, struct posting, posting, link)
		forget(posting);
	list_remove(&history->parked);
	program_put(history->program);
	free(history);
	histories[qp_index(qp)] = NULL;
}

static void count_unsignalled(const struct posting *posting)
{
	struct history *history = posting->history;
	const struct qp *qp = history->qp;

	history->unsignalled = posting->signalled ? 0 : history->unsignalled + 1;
	/* In error every request completes, signalled or not. */
	if (history->unsignalled && history->unsignalled == strict_send_depth(qp) &&
	    qp_state(qp) != QP_ERROR)
		strict_report(
			RULE_NEVER_SIGNALLED, SITES(site_of_posting(posting), site_of_qp(qp)),
			"the send queue of QP %u is full of %u unsignalled requests, so no completion will ever make room in it",
			qp_number(qp), history->unsignalled);
}

static bool is_buffer(const struct send_wr *wr, uint32_t index)
{
	return !wr->status && !(wr->inline_sges >> index & 1) && wr->sges[index].length;
}

static uint64_t hash_target(const struct send_wr *wr)
{
	uint64_t halves[2];

	memcpy(halves, wr->target.av.dgid, sizeof(halves));
	return mix_bits(mix_bits(mix_bits(wr->target.qpn) + halves[0]) + halves[1]);
}

static struct posting *add_posting(struct history *history, const struct send_wr *wr)
{
	struct posting *posting = malloc(sizeof(*posting) + wr->sge_count * sizeof(struct buffer));
	const struct qp *qp = history->qp, *peer = peer_of(qp, wr);

	if (!posting)
		return NULL;
	*posting = (struct posting){
		.history = history,
		.serial = ++history->last_serial,
		.position = wr->position,
		.length = wr->length,
		.peer_qpn = peer ? qp_number(peer) : 0,
		.target = qp_is_dynamic(qp) ? hash_target(wr) : 0,
		.opcode = wr->status ? WR_UNKNOWN : wr->opcode,
		.signalled = qp->signals_all || wr->flags & (WR_SIGNALED | WR_AWAITED),
		.takes_receive = wr->opcode == WR_SEND || wr->flags & WR_IMMEDIATE,
	};
	for (uint32_t i = 0; i < wr->sge_count; i++)
		if (is_buffer(wr, i))
			posting->buffers[posting->buffer_count++] =
				(struct buffer){ wr->sges[i], .posting = posting };
	if (posting->buffer_count)
		posting->digest_state = DIGEST_AT_POST;
	list_append(&history->postings, &posting->link);
	history->unfinished[ring_slot(&qp->sq, wr->position)] = posting;
	history->count++;
	return posting;
}

/* False if there is more to do. */
static bool note_posts(struct history *history)
{
	uint32_t budget = SLICE_BYTES;
	struct qp *qp = history->qp;
	static struct send_wr wr;

	/* Requests are flushed without being offered. */
	if ((int32_t)(history->noted_until - qp->requester.head) < 0)
		history->noted_until = qp->requester.head;

	for (; sq_fetch(qp, history->noted_until, &wr); history->noted_until = wr.next) {
		struct posting *posting = history->noting ?: add_posting(history, &wr);

		if (!posting)
			continue;
		memory_blame(posting);
		if (!history->noting) {
			count_unsignalled(posting);
			order_note(posting, &wr);
		}
		history->noting = buffers_note(posting, &budget) ? NULL : posting;
		if (history->noting)
			return false;
		timing_note(posting, &wr, NEVER);
	}
	return true;
}

/* The daemon may have noted the WQE by itself meanwhile, or flushed it. */
static void take_note(const struct program *program, const struct post_note *note)
{
	struct qp *qp = qp_slot(note->qpn);
	struct history *history = qp_number(qp) == note->qpn ? histories[qp_index(qp)] : NULL;
	static struct send_wr wr;
	struct posting *posting;

	if (!history || history->program != program || history->noting ||
	    note->position != history->noted_until ||
	    (int32_t)(note->position - qp->requester.head) < 0 ||
	    !sq_fetch(qp, note->position, &wr))
		return;
	history->noted_until = wr.next;
	history->announcement_due = 0;
	sites_note_sends(qp, wr.next, program->stream_stack);
	posting = add_posting(history, &wr);
	if (!posting)
		return;
	memory_blame(posting);
	count_unsignalled(posting);
	order_note(posting, &wr);
	buffers_take_note(posting, note->digest);
	timing_note(posting, &wr, note->time);
}

static void read_stream(const struct program *program)
{
	struct post_stream *stream = stream_of(program);
	uint32_t head = stream->head, tail = stream->tail;

	if (head == tail || tail - head > POST_STREAM_NOTES ||
	    program_of(program->process) != program)
		return;
	for (; head != tail; head++)
		take_note(program, &stream->notes[head % POST_STREAM_NOTES]);
	stream->head = head;
}

void strict_catch_up(const struct qp *qp)
{
	if (histories[qp_index(qp)])
		read_stream(histories[qp_index(qp)]->program);
}

/* The digest of a buffer that a READ is to fill would depend on when the program took it. */
static void offer_stream(const struct history *history, const struct call_stack *stack)
{
	struct program *program = history->program;
	struct post_stream *stream = stream_of(program);

	if (program->landings || program->watch || history->reads_since_fence ||
	    history->newest_read || timing_may_rush(history->qp))
		return;
	program->stream_stack = stack;
	stream->position = history->noted_until;
	stream->unsignalled = history->unsignalled;
	stream->depth = strict_send_depth(history->qp);
	stream->qpn = qp_number(history->qp);
}

bool strict_note_sends(struct qp *qp, uint32_t streamer)
{
	struct history *history = config.strict ? history_of(qp) : NULL;
	const struct call_stack *stack = call_stack_of(request_in_progress);
	uint32_t posted;
	uint64_t serial;

	if (!history)
		return true;
	read_stream(history->program);
	end_stream(history->program);
	if (ops_of(&qp->sq)->sq_posted(qp, &posted))
		sites_note_sends(qp, posted, stack);
	serial = history->last_serial - !!history->noting;
	history->announces_posts = true;
	history->announcement_due = 0;
	if (!note_posts(history))
		return false;
	if (streamer == history->program->process)
		offer_stream(history, stack);
	if (history->rushed > serial)
		doorbell_run_qp(qp);
	return true;
}

/* A history stays in the order in which its requests complete. */
static void swap_places(struct list *one, struct list *other)
{
	struct list mark;

	list_append(one, &mark);
	list_remove(one);
	list_append(other, one);
	list_remove(other);
	list_append(&mark, other);
	list_remove(&mark);
}

/* A WQE that has yet to be noted moves with no posting, and the other is noted again. */
void strict_swapping(struct qp *qp, uint32_t one, uint32_t other)
{
	struct posting *first = unfinished_at(qp, one), *second = unfinished_at(qp, other);

	sites_swap_sends(qp, one, other);
	if (first && second && second != second->history->noting) {
		first->position = other;
		second->position = one;
		first->history->unfinished[ring_slot(&qp->sq, other)] = first;
		first->history->unfinished[ring_slot(&qp->sq, one)] = second;
		swap_places(&first->link, &second->link);
		if (first->serial < second->serial)
			stale_note_overtaking(second, first);
		return;
	}
	if (first)
		forget(first);
	if (second)
		forget(second);
}

/* The engine can see a WQE before the announcement, which brings the call stack of its post. */
static uint64_t await_announcement(struct history *history)
{
	uint64_t now = now_ns();

	if (!history->announces_posts || history->noting)
		return 0;
	history->announcement_due = history->announcement_due ?: now + ANNOUNCEMENT_DELAY_NS;
	history->announces_posts = now < history->announcement_due;
	return history->announces_posts ? history->announcement_due : 0;
}

uint64_t strict_admit(struct qp *qp, struct send_wr *wr)
{
	struct history *history = history_of(qp);
	uint32_t budget = SLICE_BYTES;
	uint64_t now, held_until;
	struct posting *posting;

	if (!history)
		return 0;
	read_stream(history->program);
	if ((int32_t)(wr->position - history->noted_until) >= 0) {
		held_until = await_announcement(history);
		if (held_until)
			return held_until;
		note_posts(history);
	}
	posting = unfinished_at(qp, wr->position);
	now = now_ns();
	if (!posting)
		return history->noting ? now : 0;
	held_until = posting == history->noting ? now : timing_hold(posting, now);
	if (!held_until && posting->is_watched && !posting->released)
		held_until = stale_hold(posting, now);
	if (held_until)
		return held_until;

	memory_blame(posting);
	if (!posting->released) {
		posting->released = true;
		timing_release(posting);
		order_release(posting);
	}
	if (posting->is_one_read_too_many) {
		qp_note(qp, "QP %u refused it: it serves fewer READs and atomics at once",
			qp->settings.dest_qpn);
		wr->status = WC_REMOTE_INVALID_REQUEST;
	}
	/* A long request that is offered again and again is to leave the daemon half its time. */
	if (!buffers_check(posting, wr, now, &budget))
		return posting->held_until = 2 * now_ns() - now;
	buffers_note_departure(posting, wr);
	return 0;
}

void strict_note_completion(struct qp *qp, uint32_t position, enum wc_status status)
{
	struct posting *posting = unfinished_at(qp, position);
	struct history *history = histories[qp_index(qp)];

	if (!history)
		return;
	if (posting)
		finish(posting, status);
	/* A queue that has lapped its polls is polled by other means than the verbs. */
	if (status || !posting || history->count > 2 * qp->sq.entries)
		history->sees_polls = false;
	if (posting && !history->sees_polls)
		forget(posting);
	list_for_each_safe(&history->postings, struct posting, oldest, link) {
		if (history->sees_polls || !oldest->finished)
			break;
		forget(oldest);
	}
}

bool postings_polled(const struct qp *qp)
{
	struct history *history = histories[qp_index(qp)];
	uint32_t budget = SLICE_BYTES;

	if (!history)
		return true;
	list_for_each_safe(&history->postings, struct posting, posting, link) {
		bool is_last = posting->signalled, checked;

		if (!posting->finished)
			break;
		memory_blame(posting);
		checked = order_check_polled(posting) && buffers_check_polled(posting, &budget);
		memory_blame(NULL);
		if (!checked)
			return false;
		forget(posting);
		if (is_last)
			break;
	}
	return true;
}
