// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A NIC sends on without waiting for a READ's answer, and its peer may read the source late, or
 * again after a loss. Only a fence orders a request behind the READs and atomics before it. The
 * engine runs one request after another, so these rules go by the addresses.
 */
#include <inttypes.h>

#include "device/datapath/memory/keys.h"
#include "device/datapath/state/lock.h"
#include "device/datapath/transport/transport.h"
#include "device/debug/strict/postings.h"

/* A READ of one word usually polls something that the peer changes of its own accord. */
#define SHORTEST_WATCHED_SOURCE (sizeof(uint64_t) + 1)
#define LONGEST_WATCHED_SOURCE (64U << 10)

static bool is_ordered_behind(const struct posting *posting, const struct posting *read)
{
	return posting->history == read->history && posting->fences > read->fences;
}

static bool has_fences(const struct posting *posting)
{
	return posting->history->qp->type != QP_SRD;
}

static const char *lack_of_order(const struct posting *posting)
{
	return has_fences(posting) ? "with no fence between them" : "and SRD keeps no order";
}

static void report_early_use(const struct posting *posting, const struct buffer *filled)
{
	const struct posting *read = filled->posting;
	bool same_qp = read->history == posting->history;

	strict_report(same_qp && has_fences(read) ? RULE_MISSING_FENCE : RULE_READ_BUFFER_USED,
		      SITES(site_of_posting(posting), site_of_posting(read),
			    site_of_qp(posting->history->qp)),
		      "a %s on QP %u sends from the %u bytes at %#" PRIx64
		      " that a %s on QP %u has yet to fill, %s",
		      opcode_name(posting->opcode), qp_number(posting->history->qp),
		      filled->sge.length, filled->sge.address, opcode_name(read->opcode),
		      qp_number(read->history->qp),
		      same_qp ? lack_of_order(read) : "and nothing orders two QPs");
}

/* Empty for a null MR, and for a buffer that will fail its request. */
static struct interval addresses_of(const struct buffer *buffer)
{
	struct span span;

	if (!buffer_resolve(buffer, &span) || span.process != buffer->posting->history->qp->process)
		return (struct interval){ 0 };
	return (struct interval){ span.address, span.address + span.length };
}

static void check_payload(struct posting *posting, struct interval *landings)
{
	for (uint32_t i = 0; landings && i < posting->buffer_count; i++) {
		struct interval range = addresses_of(&posting->buffers[i]);

		interval_for_each(landings, range.start, range.end, landing)
		{
			const struct buffer *filled = container_of(landing, struct buffer, landing);

			posting->digest_state = DIGEST_AT_START;
			if (is_ordered_behind(posting, filled->posting))
				continue;
			posting->digest_state = NO_DIGEST;
			report_early_use(posting, filled);
			return;
		}
	}
}

static void note_sources(struct posting *posting)
{
	struct program *program = posting->history->program;

	for (uint32_t i = 0; program->watch && i < posting->buffer_count; i++) {
		struct interval range = addresses_of(&posting->buffers[i]);

		if (stale_note_source(program, range.start, range.end, site_of_posting(posting)))
			posting->digest_state = NO_DIGEST;
	}
}

void order_note_inline(struct program *program, uint32_t qpn, uint64_t start, uint64_t end)
{
	struct interval *landing = interval_next(program->landings, start, end, NULL);
	const struct buffer *filled =
		landing ? container_of(landing, struct buffer, landing) : NULL;
	struct site post = site_of_call("the send request was posted to QP %u", qpn);

	stale_note_source(program, start, end, post);
	if (!filled)
		return;
	strict_report(RULE_READ_BUFFER_USED,
		      SITES(post, site_of_posting(filled->posting),
			    site_of_qp(filled->posting->history->qp)),
		      "a request on QP %u takes inline data from the %u bytes at %#" PRIx64
		      " that a %s on QP %u has yet to fill, and no fence delays that copy",
		      qpn, filled->sge.length, filled->sge.address,
		      opcode_name(filled->posting->opcode),
		      qp_number(filled->posting->history->qp));
}

static void add_landings(struct posting *read, struct interval **landings)
{
	for (uint32_t i = 0; i < read->buffer_count; i++) {
		struct interval *landing = &read->buffers[i].landing;

		*landing = addresses_of(&read->buffers[i]);
		if (interval_next(*landings, landing->start, landing->end, NULL))
			read->digest_state = NO_DIGEST;
		if (landing->end)
			*landings = interval_insert(*landings, landing);
	}
}

static void check_target(const struct posting *posting)
{
	const struct history *history = posting->history;

	interval_for_each(history->sources, posting->remote.start, posting->remote.end, source)
	{
		const struct posting *read = container_of(source, struct posting, remote);

		if (read->target != posting->target || read->remote_key != posting->remote_key ||
		    is_ordered_behind(posting, read))
			continue;
		strict_report(RULE_MISSING_FENCE,
			      SITES(site_of_posting(posting), site_of_posting(read),
				    site_of_qp(history->qp)),
			      "a %s on QP %u changes the peer's %u bytes at %#" PRIx64
			      " that a READ has yet to fetch, %s",
			      opcode_name(posting->opcode), qp_number(history->qp), read->length,
			      read->remote.start, lack_of_order(read));
		return;
	}
}

/* The targets of DC and SRD have no such limit for a program to set. */
static void check_read_depth(struct posting *read)
{
	struct history *history = read->history;
	const struct qp *qp = history->qp, *peer = peer_of(qp, NULL);
	uint32_t depth = MIN_OF(history->reads_since_fence, qp->settings.max_rd_atomic ?: 1U);

	if (!peer || !qp_can_receive(peer) || peer->settings.dest_qpn != qp_number(qp) ||
	    depth <= peer->settings.max_dest_rd_atomic || history->has_too_many_reads)
		return;
	history->has_too_many_reads = read->is_one_read_too_many = true;
	strict_report(
		RULE_TOO_MANY_READS, SITES(site_of_posting(read), site_of_qp(qp), site_of_qp(peer)),
		"QP %u has %u READs or atomics in flight, as its max_rd_atomic is %u, but the max_dest_rd_atomic of QP %u is %u",
		qp_number(qp), depth, qp->settings.max_rd_atomic, qp_number(peer),
		peer->settings.max_dest_rd_atomic);
}

/*
 * A message behind a READ may tell the peer that it can reuse the source, which no address shows.
 * So the source is watched from that message until the program sees the READ complete. A fence,
 * or a change that this QP makes itself, ends the watch.
 */
static void note_follower(const struct posting *posting, struct posting *read)
{
	if (is_ordered_behind(posting, read) ||
	    (posting_changes_remote_memory(posting) && posting->remote.start < read->remote.end &&
	     read->remote.start < posting->remote.end)) {
		read->follower = read->source_watched_until = 0;
		read->history->newest_read = NULL;
	} else if (!read->finished && !read->follower && posting->opcode <= WR_WRITE &&
		   posting->target == read->target) {
		read->follower = posting->serial;
		read->follower_stack = stack_of_send(posting->history->qp, posting->position);
		/* The two are to leave together. */
		read->held_until = now_ns() + STRICT_HOLD_NS;
	}
}

static bool can_read(const struct qp *qp)
{
	return qp_is_connected(qp) || qp_is_dynamic(qp);
}

void order_note(struct posting *posting, const struct send_wr *wr)
{
	struct history *history = posting->history;

	if (wr->flags & WR_FENCE) {
		history->fences++;
		history->reads_since_fence = 0;
	}
	posting->fences = history->fences;
	posting->remote_key = wr->key;
	if (posting->opcode == WR_READ || posting_changes_remote_memory(posting))
		posting->remote = (struct interval){ wr->remote.address,
						     wr->remote.address + posting->length };
	if (!posting_is_answered(posting)) {
		check_payload(posting, history->program->landings);
		note_sources(posting);
	}
	if (!can_read(history->qp))
		return;
	if (posting_changes_remote_memory(posting) && posting->length)
		check_target(posting);
	if (history->newest_read)
		note_follower(posting, history->newest_read);
	if (!posting_is_answered(posting))
		return;

	add_landings(posting, &history->program->landings);
	program_wish_inline_sources(history->program, true);
	history->reads_since_fence++;
	check_read_depth(posting);
	if (posting->opcode != WR_READ || !posting->length)
		return;
	history->sources = interval_insert(history->sources, &posting->remote);
	if (posting->length >= SHORTEST_WATCHED_SOURCE && history->sees_polls &&
	    !(history->newest_read && history->newest_read->follower))
		history->newest_read = posting;
}

static bool digest_source(const struct posting *read, uint32_t *digest)
{
	struct span span;

	*digest = 0;
	return posting_resolve_remote(read, &span) &&
	       digest_span(&span, 0, MIN_OF(read->length, LONGEST_WATCHED_SOURCE), digest);
}

void order_release(struct posting *posting)
{
	struct program *program = posting->history->program;
	struct posting *read = posting->history->newest_read;

	if (read && read->follower == posting->serial && digest_source(read, &read->source_digest))
		read->source_watched_until =
			now_ns() + program_stall(program, RACE_OF_READ, read->serial);
}

/* The NAK that refuses a request fails the responder too. */
static void fail_responder(const struct qp *qp)
{
	struct qp *peer = peer_of(qp, NULL);

	if (!peer || !lock_take(&peer->responder.lock, LOCK_RESPONDER))
		return;
	if (qp_can_receive(peer)) {
		qp_note(peer, "QP %u sent more READs or atomics than max_dest_rd_atomic allows",
			qp_number(qp));
		responder_refuse(peer, VERDICT_INVALID_REQUEST);
	}
	lock_release(&peer->responder.lock);
}

void order_finish(struct posting *posting, enum wc_status status)
{
	struct history *history = posting->history;
	struct interval **landings = &history->program->landings;

	if (!posting_is_answered(posting) || !can_read(history->qp))
		return;
	for (uint32_t i = 0; i < posting->buffer_count; i++)
		*landings = interval_remove(*landings, &posting->buffers[i].landing);
	history->sources = interval_remove(history->sources, &posting->remote);
	history->reads_since_fence -= posting->fences == history->fences;
	if (posting->is_one_read_too_many && status == WC_REMOTE_INVALID_REQUEST)
		fail_responder(history->qp);
}

bool order_check_polled(struct posting *read)
{
	const struct qp *qp = read->history->qp;
	uint32_t digest;

	if (!read->source_watched_until)
		return true;
	if (digest_source(read, &digest) && digest != read->source_digest)
		strict_report(
			RULE_MISSING_FENCE,
			SITES(site_of_send_from(qp, read->follower_stack), site_of_posting(read),
			      site_of_qp(qp)),
			"the peer has changed the source of a READ on QP %u, %u bytes at %#" PRIx64
			", after a later message with no fence and before the READ's completion was polled",
			qp_number(qp), read->length, read->remote.start);
	else if (now_ns() < read->source_watched_until)
		return false;
	read->source_watched_until = 0;
	return true;
}

void order_forget(struct posting *posting)
{
	if (posting->history->newest_read == posting)
		posting->history->newest_read = NULL;
}
