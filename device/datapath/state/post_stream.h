/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * On a strict fabric the daemon must know each post's call stack and payload before the program
 * goes on. As a rule the poster waits for it to look. Within a stream, which is a series of short
 * SENDs and WRITEs from one call to one QP, the poster takes the digest itself and leaves a note.
 *
 * The daemon reads a process's notes before anything else that it hears of that process's posts,
 * so it learns of them all in order.
 */
#ifndef NONIC_DATAPATH_STATE_POST_STREAM_H
#define NONIC_DATAPATH_STATE_POST_STREAM_H

#include "device/datapath/state/fabric.h"

#define POST_STREAM_NOTES 256

struct post_note {
	uint32_t qpn;
	uint32_t position;
	uint32_t digest; /* the CRC-32 of its SGEs that are not inline */
	uint64_t time;
};

/* One for each process. */
struct post_stream {
	/* Set by the daemon. It also starts the holder's fields off, while the holder waits for it. */
	OWN_BLOCK _Atomic uint32_t qpn; /* 0: every post must wait */
	_Atomic uint32_t head;

	OWN_BLOCK _Atomic bool busy; /* the rest is its holder's */
	uint64_t stack; /* a hash of the call stack */
	uint32_t position; /* of the next WQE */
	/* The post that fills a queue with unsignalled requests waits, as the process may end next. */
	uint32_t unsignalled, depth;
	_Atomic uint32_t tail;
	struct post_note notes[POST_STREAM_NOTES];
};

#endif
