// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds a program that uses a buffer before its data has come: that of a READ or an atomic, or the
 * target of a WRITE that a flag has overtaken. The buffer is exposed while that data is held back.
 *
 * A load of an exposed buffer is no mistake yet, as real NICs let a program poll the data itself.
 * But such a program looks again. So a load at any other time ends the watch with no finding. The
 * finding comes when the program has missed the data for good: it has ended, given up the MR,
 * posted another READ into the buffer, or done the same in three rounds.
 *
 * That is only a warning where a correct program makes the same loads. One polls a READ's last byte,
 * and uses the data where no watchpoint sees it. Another samples a buffer after each flag.
 *
 * A flag is held too before it overtakes. That shows a target that reads of its own accord.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "device/datapath/memory/keys.h"
#include "device/datapath/state/reasons.h"
#include "device/debug/strict/postings.h"
#include "device/debug/strict/strict.h"
#include "device/debug/strict/watchpoints.h"
#include "device/server/call_stack.h"
#include "device/server/server.h"

#define ROUNDS 3
#define WATCHES_PER_POST 2
/* Less cannot tear, so it may be a credit or an index, of which any value will do. */
#define SHORTEST_WATCHED_WRITE 64
/* A program that loads so often is waiting. */
#define MOST_STALE_LOADS 100

/* Long enough for a target on a busy machine to act. */
#define FLAG_STALL_NS (64 * NS_PER_MS)
/* For a loop that polls both a READ's buffer and the CQ to come round again, at least. */
#define SECOND_LOOK_NS (5 * NS_PER_MS)
/* Each access of a watched byte traps, so a watch that is over must not linger. */
#define REVIEW_INTERVAL_NS (10 * NS_PER_MS)

/* One request that fills the buffer. The pointers are NULL once those requests have finished. */
struct round {
	struct posting *data, *flag;
	uint64_t flag_due;
	bool is_exposed, was_loaded;
};

/* A process has one at most, as that takes all four debug registers. */
struct buffer_watch {
	struct list link;
	struct program *program;
	const struct session *session;
	struct span buffer;
	struct watchpoints *points; /* NULL if there are none to be had */
	struct timer review;
	int64_t loads;
	const struct thread_snapshot *first_load;
	struct round rounds[ROUNDS];
	unsigned int round_count;

	/* Of the first round, whose requests and QPs may be gone by the time of the finding. */
	uint8_t opcode, flag_opcode;
	uint32_t qpn, flag_qpn;
	struct site post, flag_post, creation;
};

static struct list watches = LIST_INITIALIZER(watches);

static void end_watch(struct buffer_watch *watch)
{
	watch->program->watch = NULL;
	program_put(watch->program);
	watchpoints_clear(watch->points);
	timer_cancel(&watch->review);
	list_remove(&watch->link);
	free(watch);
}

static bool is_for_write(const struct buffer_watch *watch)
{
	return watch->opcode == WR_WRITE;
}

static void report_overtaken(const struct buffer_watch *watch, enum strict_rule_id rule,
			     struct site use, const char *deed)
{
	strict_report(
		rule, SITES(use, watch->post, watch->flag_post, watch->creation),
		"a %s on QP %u has overtaken a WRITE on QP %u, and the target has %s the %u bytes at %#" PRIx64
		" before that WRITE filled them",
		opcode_name(watch->flag_opcode), watch->flag_qpn, watch->qpn, deed,
		watch->buffer.length, watch->buffer.address);
}

static unsigned int count_loaded_rounds(const struct buffer_watch *watch)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < watch->round_count; i++)
		count += watch->rounds[i].was_loaded;
	return count;
}

static void report_load_after_flag(const struct buffer_watch *watch, struct site load)
{
	struct program *target = watch->program;

	target->may_sample |= count_loaded_rounds(watch) > 1;
	report_overtaken(watch, target->may_sample ? RULE_EARLY_LOAD : RULE_FLAG_OVERTAKES_DATA,
			 load, "read");
}

static void report_load_before_completion(const struct buffer_watch *watch, struct site load)
{
	bool may_poll = !watchpoints_first_byte_was_loaded(watch->points);

	strict_report(
		may_poll ? RULE_EARLY_LOAD : RULE_READ_BUFFER_USED,
		SITES(load, watch->post, watch->creation),
		"the buffer of a %s on QP %u, %u bytes at %#" PRIx64
		", was read before its completion, and at neither end once the data was there",
		opcode_name(watch->opcode), watch->qpn, watch->buffer.length,
		watch->buffer.address);
}

/* Ends the watch, with a finding if it has seen a load. */
static void conclude(struct buffer_watch *watch)
{
	const struct thread_snapshot *thread = watch->first_load;

	if (thread && is_for_write(watch))
		report_load_after_flag(watch, site_of_load(watch->session, thread));
	else if (thread)
		report_load_before_completion(watch, site_of_load(watch->session, thread));
	end_watch(watch);
}

static struct round *exposed_round(struct buffer_watch *watch)
{
	for (unsigned int i = watch->round_count; i--;)
		if (watch->rounds[i].is_exposed)
			return &watch->rounds[i];
	return NULL;
}

/* Judges the loads since the last call, which must precede any change of what is exposed. */
static bool survives_review(struct buffer_watch *watch)
{
	int64_t loads = watch->points ? watchpoints_count_loads(watch->points) : 0;
	struct round *round = exposed_round(watch);

	if (loads <= watch->loads)
		return true;
	watch->loads = loads;
	watch->first_load = watch->first_load ?: watchpoints_first_load(watch->points);
	if (!round || !watch->first_load || loads > MOST_STALE_LOADS) {
		end_watch(watch);
		return false;
	}
	round->was_loaded = true;
	return true;
}

static void review(struct timer *timer)
{
	if (survives_review(container_of(timer, struct buffer_watch, review)))
		timer_arm(timer, now_ns() + REVIEW_INTERVAL_NS);
}

static const struct session *session_of(const struct program *program)
{
	list_for_each(&sessions, struct session, session, link)
		if (session->process && session->process_id == program->process)
			return session;
	return NULL;
}

/* Only the first few requests from each call of a program are worth the time. */
static bool takes_turn(const struct posting *data)
{
	struct program *program = data->history->program;
	const struct call_stack *stack = stack_of_send(data->history->qp, data->position);
	struct watched_post *post = program->watched_posts;

	while (post < program->watched_posts + WATCHED_POSTS && post->count && post->stack != stack)
		post++;
	if (post == program->watched_posts + WATCHED_POSTS || post->count == WATCHES_PER_POST)
		return false;
	*post = (struct watched_post){ stack, post->count + 1 };
	return true;
}

static struct buffer_watch *begin_watch(struct program *program, const struct posting *data,
					const struct span *buffer)
{
	const struct session *session = takes_turn(data) ? session_of(program) : NULL;
	struct buffer_watch *watch = session ? malloc(sizeof(*watch)) : NULL;

	if (!watch)
		return NULL;
	*watch = (struct buffer_watch){
		.program = program_hold(program->process),
		.session = session,
		.buffer = *buffer,
		.opcode = data->opcode,
		.qpn = qp_number(data->history->qp),
		.post = site_of_posting(data),
		.creation = site_of_qp(data->history->qp),
	};
	list_append(&watches, &watch->link);
	program->watch = watch;
	postings_watch_sources(program);
	watch->points = watchpoints_set(session, buffer->address, buffer->address + buffer->length);
	timer_init(&watch->review, review);
	timer_arm(&watch->review, now_ns() + REVIEW_INTERVAL_NS);
	return watch;
}

static bool overlaps(const struct buffer_watch *watch, uint64_t start, uint64_t end)
{
	return start < watch->buffer.address + watch->buffer.length && watch->buffer.address < end;
}

static bool has_another_round(const struct buffer_watch *watch, const struct span *buffer)
{
	return watch->round_count < ROUNDS && buffer->address == watch->buffer.address;
}

static bool is_under_way(const struct buffer_watch *watch)
{
	for (unsigned int i = 0; i < watch->round_count; i++)
		if (watch->rounds[i].data)
			return true;
	return false;
}

/* A READ into @buffer takes away the data that an earlier one has brought. */
static bool survives_refill(struct buffer_watch *watch, const struct span *buffer)
{
	if (is_for_write(watch) ||
	    !overlaps(watch, buffer->address, buffer->address + buffer->length))
		return true;
	if (!survives_review(watch))
		return false;
	if (is_under_way(watch))
		return true;
	conclude(watch);
	return false;
}

void stale_note_read(struct posting *read)
{
	struct program *program = read->history->program;
	struct buffer_watch *watch = program->watch;
	struct span buffer;

	if (!read->buffer_count || !buffer_resolve(read->buffers, &buffer) ||
	    buffer.process != program->process)
		return;
	if (watch && !survives_refill(watch, &buffer))
		watch = NULL;
	if (watch && (is_for_write(watch) || !has_another_round(watch, &buffer)))
		return;
	watch = watch ?: begin_watch(program, read, &buffer);
	if (!watch)
		return;
	watch->rounds[watch->round_count++] = (struct round){ read, .is_exposed = true };
	read->is_watched = true;
}

static bool may_be_flag_for(const struct posting *flag, const struct posting *data)
{
	const struct qp *peer = posting_peer(data), *flag_peer = posting_peer(flag);

	return data->opcode == WR_WRITE && data->length >= SHORTEST_WATCHED_WRITE &&
	       !data->released && !data->is_watched && !flag->released && !flag->is_watched &&
	       (flag->opcode == WR_SEND || posting_changes_remote_memory(flag)) && peer &&
	       flag_peer && peer->process == flag_peer->process;
}

uint64_t stale_note_overtaking(struct posting *flag, struct posting *data)
{
	struct buffer_watch *watch;
	struct program *target;
	struct span buffer;

	if (!may_be_flag_for(flag, data) || !posting_resolve_remote(data, &buffer) ||
	    !buffer.process || !(target = program_of(buffer.process)))
		return 0;
	watch = target->watch;
	if (watch && (!is_for_write(watch) || !has_another_round(watch, &buffer)))
		return 0;
	watch = watch ?: begin_watch(target, data, &buffer);
	if (!watch)
		return 0;
	if (!watch->round_count) {
		watch->flag_opcode = flag->opcode;
		watch->flag_qpn = qp_number(flag->history->qp);
		watch->flag_post = site_at(strict_session_of(flag->history->qp),
					   stack_of_send(flag->history->qp, flag->position),
					   "the flag was posted to QP %u", watch->flag_qpn);
	}
	flag->held_until = now_ns() + FLAG_STALL_NS;
	watch->rounds[watch->round_count++] = (struct round){ data, flag, flag->held_until };
	data->is_watched = flag->is_watched = true;
	return FLAG_STALL_NS;
}

static struct round *round_of(struct buffer_watch *watch, const struct posting *posting)
{
	for (unsigned int i = 0; i < watch->round_count; i++)
		if (watch->rounds[i].data == posting || watch->rounds[i].flag == posting)
			return &watch->rounds[i];
	return NULL;
}

/* A flag that has been rushed tells nothing of why its target reads. */
static void let_flag_go(struct round *round, uint64_t now)
{
	round->flag = NULL;
	round->is_exposed = round->data && !round->data->released && now >= round->flag_due;
	if (round->is_exposed)
		round->data->held_until = MAX_OF(round->data->held_until, now + FLAG_STALL_NS);
}

uint64_t stale_hold(struct posting *posting, uint64_t now)
{
	bool needs_second_look = false;

	list_for_each_safe(&watches, struct buffer_watch, watch, link) {
		struct round *round = round_of(watch, posting);

		if (!round || !survives_review(watch))
			continue;
		if (round->flag == posting) {
			let_flag_go(round, now);
			continue;
		}
		needs_second_look = !is_for_write(watch) && round->is_exposed && round->was_loaded;
		round->is_exposed = false;
	}
	return needs_second_look ? timing_start_over(posting, now, SECOND_LOOK_NS) : 0;
}

/* A flush may be the program's own doing, as it cleans up after its wrong result. */
void stale_finish(const struct posting *posting, enum wc_status status)
{
	list_for_each_safe(&watches, struct buffer_watch, watch, link) {
		struct round *round = round_of(watch, posting);

		if (!round || !survives_review(watch))
			continue;
		round->flag = NULL;
		if (round->data != posting)
			continue;
		round->data = NULL;
		round->is_exposed = false;
		if (status && status != WC_FLUSHED)
			end_watch(watch);
		else if (!is_under_way(watch) &&
			 (!watch->first_load || count_loaded_rounds(watch) == ROUNDS))
			conclude(watch);
	}
}

/* Nobody polls by sending, so this needs no second look, nor any watchpoint. */
bool stale_note_source(struct program *program, uint64_t start, uint64_t end, struct site post)
{
	struct buffer_watch *watch = program->watch;
	bool is_mistake;

	if (!watch || !overlaps(watch, start, end))
		return false;
	/* For a READ that is order.c's finding, unless a fence makes it right. */
	is_mistake = is_for_write(watch) && exposed_round(watch);
	if (is_mistake)
		report_overtaken(watch, RULE_FLAG_OVERTAKES_DATA, post, "sent on");
	end_watch(watch);
	return is_mistake;
}

void stale_note_deregistration(uint32_t key)
{
	list_for_each_safe(&watches, struct buffer_watch, watch, link)
		if (watch->buffer.key == key && survives_review(watch))
			conclude(watch);
}

void stale_note_exit(const struct session *session)
{
	list_for_each_safe(&watches, struct buffer_watch, watch, link) {
		if (watch->session != session || !survives_review(watch))
			continue;
		if (daemon_is_quitting())
			end_watch(watch);
		else
			conclude(watch);
	}
}
