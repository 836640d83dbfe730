// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Judges what the preload tells of a program's polls, armings and posts. */
#include "device/debug/strict/postings.h"
#include "device/uverbs/context.h"
#include "ipc/strict_calls.h"

/* A CQ as it was last armed. */
struct arming_record {
	uint32_t tail; /* the completions before this raise no event */
	bool has_event; /* one from an earlier arming will wake the program all the same */
};

static struct arming_record armings[FABRIC_CQS];

static int take_polled(struct request *request, const struct strict_call *call)
{
	uint32_t count = MIN_OF(call->count, STRICT_MAX_POLLED);

	buffers_share_pages(true);
	for (; request->scratch < count; request->scratch++) {
		uint32_t qpn = call->qpns[request->scratch];

		if (qp_number(qp_slot(qpn)) == qpn && !postings_polled(qp_slot(qpn)))
			break;
	}
	buffers_share_pages(false);
	return request->scratch < count ? RETRY : 0;
}

/* After an empty poll the thread stalls, as if it had lost its CPU, until a completion comes. */
static int take_arming(struct request *request, struct program *program, const struct cq *cq,
		       const struct strict_call *call)
{
	struct arming_record *record = &armings[cq_index(cq)];
	uint64_t stall = 0;

	if (!request->attempts) {
		record->tail = cq->tail;
		if (call->has_polled && !program->sleeps_on_completions)
			stall = program_stall(program, RACE_OF_ARMING, ++program->armings);
		request->scratch = stall ? now_ns() + stall : 0;
	}
	timing_note_poll(program);
	if (record->tail == cq->tail && request->scratch) {
		/* One more turn, for the requests that are due if the daemon itself was stalled. */
		if (now_ns() >= request->scratch)
			request->scratch = 0;
		return RETRY;
	}
	record->tail = cq->tail;
	record->has_event = cq->events_sent != call->count || cq->moderated;
	return 0;
}

/* A NIC that cannot see polls has only the position that the arming gave. */
static uint32_t count_unpolled(const struct cq *cq, bool has_polled)
{
	uint32_t fill = engine_cq_fill(cq);
	struct arming arming;

	if (fill != FILL_UNKNOWN)
		return fill;
	ops_of(&cq->ring)->read_arming(cq, &arming);
	return has_polled ? 0 : arming.unread;
}

static void check_sleep(struct program *program, const struct cq *cq, bool has_polled)
{
	const struct arming_record *record = &armings[cq_index(cq)];
	int32_t left = (int32_t)(count_unpolled(cq, has_polled) - (cq->tail - record->tail));

	if (left <= 0 || record->has_event)
		return;
	program->sleeps_on_completions = true;
	strict_report(
		RULE_SLEEP_WITH_COMPLETIONS,
		SITES(site_of_call("the thread went to sleep"), site_of_cq(cq)),
		"a thread has armed CQ %u and sleeps on its channel, with %d completion%s from before the arming unpolled, for which no event is owed",
		cq_index(cq), left, left == 1 ? "" : "s");
}

static void report_batch(const struct cq *cq, const char *verb, const char *mistake)
{
	strict_report(RULE_UNBALANCED_POLL, SITES(site_of_call("%s", verb), site_of_cq(cq)),
		      "CQ %u %s", cq_index(cq), mistake);
}

static int take_call_on_cq(struct request *request, struct program *program, const struct cq *cq,
			   const struct strict_call *call)
{
	switch (call->kind) {
	case STRICT_ARMING:
		return take_arming(request, program, cq, call);
	case STRICT_SLEEPING:
		check_sleep(program, cq, call->has_polled);
		break;
	case STRICT_POLL_IN_BATCH:
		report_batch(
			cq, "it was polled again",
			"is polled by a thread that has not called ibv_end_poll for its last batch, and so still has the CQ's lock");
		break;
	case STRICT_END_OUTSIDE_BATCH:
		report_batch(
			cq, "ibv_end_poll was called",
			"gets an ibv_end_poll with no batch begun, as after an ibv_start_poll that failed or found nothing");
		break;
	case STRICT_DESTROY_IN_BATCH:
		report_batch(
			cq, "it was destroyed",
			"is destroyed by a thread that has not called ibv_end_poll for its last batch");
		break;
	default:
		return refuse(request, EINVAL, "strict mode has no call %u", call->kind);
	}
	return 0;
}

static void report_inline(const struct strict_call *call)
{
	const struct qp *qp = qp_slot(call->qpns[0]);

	strict_report(
		RULE_INLINE_WITHOUT_ROOM,
		SITES(site_of_call("the request was posted"), site_of_qp(qp)),
		"a request on QP %u has %u bytes inline, and the QP asked for a max_inline_data of %u",
		call->qpns[0], call->count, call->limit);
}

static void report_reentry(enum strict_verb verb)
{
	strict_report(
		RULE_QUEUE_REENTERED, SITES(site_of_call("the queue was entered again")),
		"a thread %s that it is still inside, from a signal handler or after a jump out of one",
		verb == VERB_POLL ? "polls a CQ" : "posts to a receive queue");
}

static int handle_call(struct request *request)
{
	const struct strict_call *call = request->payload;
	struct program *program;
	const struct uverbs_cq *cq;

	if (!config.strict || !request->session->process)
		return 0;
	program = program_of(request->session->process_id);
	if (!program)
		return refuse(request, ENOMEM, "the daemon is out of memory");
	switch (call->kind) {
	case STRICT_ATTACH:
		program->wishes = (struct location){ program->process, .address = call->address };
		return request_reply(request, &config.strict, sizeof(config.strict));
	case STRICT_POLLING:
		timing_note_poll(program);
		return 0;
	case STRICT_POLLED:
		return take_polled(request, call);
	case STRICT_INLINE:
		report_inline(call);
		return 0;
	case STRICT_REENTERED:
		report_reentry(call->count);
		return 0;
	case STRICT_INLINE_SOURCE:
		order_note_inline(program, call->qpns[0], call->address,
				  call->address + call->count);
		if (!program->landings && !program->watch)
			program_wish_inline_sources(program, false);
		return 0;
	}
	if (request_find_file(request, call->inode) ||
	    request->file->node->operations->mode != TOKEN_UVERBS)
		return refuse(request, EBADF, "that is no descriptor of a context");
	if (call->kind == STRICT_RECEIVING)
		return sites_note_receiving(request->file->data, call->handle);
	cq = uverbs_object_at(request->file->data, &uverbs_cq_type, call->handle);
	return cq ? take_call_on_cq(request, program, cq->engine, call) : ENOENT;
}

static const struct message_handler call_handler = { STRICT_CALL, sizeof(struct strict_call),
						     handle_call };
REGISTRY_ADD(message_handlers, call_handler);
