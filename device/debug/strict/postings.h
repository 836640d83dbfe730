/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Strict mode's record of each send request. A posting is noted while its program waits in the
 * post, released to the engine when timing.c allows, finished when the engine has completed it,
 * and forgotten when the program has polled that completion or a later one.
 *
 * Only the daemon runs a strict fabric's queues, so it reads them without locks.
 */
#ifndef NONIC_DEBUG_STRICT_POSTINGS_H
#define NONIC_DEBUG_STRICT_POSTINGS_H

#include "device/datapath/queue/queue_ops.h"
#include "device/debug/strict/findings.h"
#include "device/debug/strict/programs.h"

/* Long enough for a program that reuses a buffer right after posting to have done so. */
#define STRICT_HOLD_NS (200 * NS_PER_US)

/* An SGE that is not inline. */
struct buffer {
	struct sge sge;
	struct interval landing; /* in its program's tree, if it is not empty */
	struct posting *posting;
};

struct posting {
	struct list link;
	struct history *history;
	uint64_t serial; /* counts its QP's requests, from 1 */
	uint32_t position, length;
	uint32_t peer_qpn; /* 0 unless it goes to a QP of this fabric */
	uint64_t target; /* a hash that tells the targets of a DC or SRD QP apart */
	uint8_t opcode;
	bool signalled, takes_receive, released, finished;

	/* timing.c */
	uint64_t posted_at, held_until;
	struct posting *overtakes, *overtaker;
	uint64_t lead; /* that it gets over the one that it overtakes */
	bool has_waited, met_no_receive;

	/* order.c */
	uint64_t fences; /* of its QP up to and including this one */
	uint32_t remote_key;
	struct interval remote; /* of a READ under way, in its history's tree */
	bool is_one_read_too_many;
	/* An unfenced message behind a READ, and the READ's source as that message left. */
	uint64_t follower, source_watched_until;
	const struct call_stack *follower_stack;
	uint32_t source_digest;

	bool is_watched; /* stale.c may know of it */

	/* buffers.c */
	enum {
		NO_DIGEST,
		DIGEST_AT_POST,
		DIGEST_AT_START,
		HAS_DIGEST
	} digest_state;
	uint32_t digest;
	uint32_t partial, covered; /* of a digest that is under way */
	uint64_t last_tick;
	uint32_t buffer_count;
	struct buffer buffers[];
};

/* The postings of a QP since its last reset. */
struct history {
	struct qp *qp;
	struct program *program;
	struct list postings; /* by position */
	uint32_t count;
	uint64_t last_serial;
	uint32_t noted_until; /* a position */
	struct posting *noting; /* its digest is under way */
	bool announces_posts;
	uint64_t announcement_due;
	uint32_t unsignalled; /* since the last signalled request */
	bool sees_polls; /* else a posting is forgotten as it finishes */

	/* timing.c */
	struct list parked;
	uint64_t hurried, rushed; /* up to these serials, they wait for no poll, and not at all */
	uint32_t overtaken, receives_needed;
	uint32_t queues_counted; /* its context had this many when has_sibling was found */
	bool has_sibling;

	/* order.c */
	uint64_t fences;
	uint32_t reads_since_fence; /* that are under way */
	struct interval *sources;
	struct posting *newest_read;
	bool has_too_many_reads;

	struct posting *unfinished[]; /* by slot */
};

/* Its answer brings data into its buffers. */
static inline bool posting_is_answered(const struct posting *posting)
{
	return posting->opcode >= WR_READ && posting->opcode <= WR_FETCH_ADD;
}

static inline bool posting_changes_remote_memory(const struct posting *posting)
{
	return posting->opcode == WR_WRITE ||
	       (posting->opcode > WR_READ && posting->opcode <= WR_ATOMIC_WRITE);
}

static inline struct site site_of_posting(const struct posting *posting)
{
	return site_of_send(posting->history->qp, posting->position);
}

/* requests.c */

/* The oldest request of @qp, if it has been noted. */
struct posting *oldest_posting(const struct qp *qp);
/* How far past @position the noted requests of @qp reach, or 0. */
uint32_t postings_noted_from(const struct qp *qp, uint32_t position);
/* The QP of this fabric that @qp is connected to, or else that @wr names; or NULL. */
struct qp *peer_of(const struct qp *qp, const struct send_wr *wr);
/* Likewise, for a request that has been noted. */
struct qp *posting_peer(const struct posting *posting);
/* The peer's bytes that a READ or WRITE names. False if they cannot be reached now. */
bool posting_resolve_remote(const struct posting *posting, struct span *span);
/* Until no buffer of @program waits for data, it is to tell of all that it sends, at the post. */
void postings_watch_sources(struct program *program);
/* The program has polled a send completion of @qp. False if it must wait, and say so again. */
bool postings_polled(const struct qp *qp);

/* order.c: what a request may assume of the READs before it. */
void order_note(struct posting *posting, const struct send_wr *wr);
/* The program is about to copy the bytes from @start to @end into a WQE. */
void order_note_inline(struct program *program, uint32_t qpn, uint64_t start, uint64_t end);
void order_release(struct posting *posting);
void order_finish(struct posting *posting, enum wc_status status);
/* False while the program must wait. */
bool order_check_polled(struct posting *posting);
void order_forget(struct posting *posting);

/* buffers.c: a buffer belongs to the NIC. These give false once *@budget bytes are spent. */
bool buffers_note(struct posting *posting, uint32_t *budget);
/* In place of buffers_note(), for a post whose digest the program has taken. */
void buffers_take_note(struct posting *posting, uint32_t digest);
bool buffers_check(struct posting *posting, struct send_wr *wr, uint64_t now, uint32_t *budget);
void buffers_note_departure(struct posting *posting, const struct send_wr *wr);
bool buffers_check_polled(struct posting *posting, uint32_t *budget);
/* While the program waits for one answer, the short buffers of a page can share one reading. */
void buffers_share_pages(bool share);
/* False if the buffer cannot be reached now. */
bool buffer_resolve(const struct buffer *buffer, struct span *span);
/* Continues *@digest. False if the bytes cannot be read. */
bool digest_span(const struct span *span, uint32_t offset, uint32_t length, uint32_t *digest);

/* timing.c: when a request runs. */
/* @returned_at is when its post returned, or NEVER if the program is still waiting in it. */
void timing_note(struct posting *posting, const struct send_wr *wr, uint64_t returned_at);
/* Whether a request of @qp may have to run before its post returns. */
bool timing_may_rush(const struct qp *qp);
/* 0, or a time until which to hold it back. */
uint64_t timing_hold(struct posting *posting, uint64_t now);
/* Holds it for @length, and then as if it had been posted @now: for another poll, too. */
uint64_t timing_start_over(struct posting *posting, uint64_t now, uint64_t length);
void timing_release(struct posting *posting);
void timing_finish(struct posting *posting);
/* Releases what waits for @program to poll. */
void timing_note_poll(struct program *program);

/* stale.c: a buffer is not used before its data has come. */
void stale_note_read(struct posting *read);
/* 0, or how long a lead @flag needs over @data. It is then held back first. */
uint64_t stale_note_overtaking(struct posting *flag, struct posting *data);
/* @post sends the bytes from @start to @end. True if that has had a finding. */
bool stale_note_source(struct program *program, uint64_t start, uint64_t end, struct site post);
/* For a watched request that is about to be released. As timing_hold(). */
uint64_t stale_hold(struct posting *posting, uint64_t now);
void stale_finish(const struct posting *posting, enum wc_status status);

/* memory.c. Until the next call, pages are reached on behalf of @posting, which may be NULL. */
void memory_blame(const struct posting *posting);

#endif
