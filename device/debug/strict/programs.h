/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What strict mode remembers of each process, and the seeded choices that it makes for it. */
#ifndef NONIC_DEBUG_STRICT_PROGRAMS_H
#define NONIC_DEBUG_STRICT_PROGRAMS_H

#include "device/datapath/state/verbs.h"
#include "util/interval_tree.h"
#include "util/list.h"

/* The races that strict mode makes a program lose, by stalling the side that usually wins. */
enum race {
	RACE_OF_QPS, /* a request is overtaken by the next, on another QP */
	RACE_OF_ARMING, /* a completion comes between a poll and the arming */
	RACE_OF_READ, /* the peer acts on a later message before a READ has completed */
	RACES
};

#define WATCHED_POSTS 64

/* A call that posts, and how many of its requests' buffers have been watched. */
struct watched_post {
	const struct call_stack *stack;
	unsigned int count;
};

struct program {
	uint32_t process;
	unsigned int references;
	uint32_t stalls[RACES];
	uint64_t posts, armings;

	const struct call_stack *stream_stack; /* of its post_stream */

	/* timing.c */
	struct location wishes; /* see STRICT_ATTACH. No address if its polls cannot be seen */
	bool poll_is_asked;
	uint64_t polled_at;
	uint64_t read_patience, send_patience;
	struct list parked; /* the send histories that may wait for its next poll */
	struct posting *newest; /* until that is released */

	/* The buffers of its READs and atomics that are under way, by address. */
	struct interval *landings;
	bool tells_inline_sources;
	/* When data last left for it, as buffers.c counts time. */
	uint64_t last_inbound;
	bool sleeps_on_completions; /* it has been told so */

	/* stale.c */
	struct buffer_watch *watch; /* of a buffer of its own */
	bool may_sample; /* it has read one buffer after flag upon flag */
	struct watched_post watched_posts[WATCHED_POSTS];

	/* memory.c */
	struct interval *freed_blocks;
	uint64_t pinned_pages;
};

/* Valid until another process has its slot, or for as long as it is held. It may be NULL. */
struct program *program_of(uint32_t process);
struct program *program_hold(uint32_t process);
void program_put(struct program *program);

/* Whether it is to send STRICT_INLINE_SOURCE. */
void program_wish_inline_sources(struct program *program, bool wanted);

/*
 * How long to stall for @race this time, or 0. The first few stalls are certain, and long enough for
 * a peer on a busy machine to act. Later ones depend only on the seed and on @occasion.
 */
uint64_t program_stall(struct program *program, enum race race, uint64_t occasion);

#endif
