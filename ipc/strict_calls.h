/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a program on a strict fabric tells the daemon of the verbs that never reach a device. */
#ifndef NONIC_IPC_STRICT_CALLS_H
#define NONIC_IPC_STRICT_CALLS_H

#include "ipc/protocol.h"

enum strict_message {
	/* The payload is a struct strict_call. */
	STRICT_CALL = CONTROL_FAULT_BASE + 0x80,
	/* The payload is a struct strict_block. The reply's is a uint32_t, enum strict_coverage. */
	STRICT_FREED,
	/* A struct strict_block that was freed, and now goes back to the allocator. */
	STRICT_RELEASED,
};

enum strict_call_kind {
	/* `address` is that of its struct strict_wishes. The reply is a bool: the fabric is strict. */
	STRICT_ATTACH,
	STRICT_POLLING, /* requests were waiting for it, and a poll is about to begin */
	STRICT_POLLED, /* it has taken `count` successful send completions, of `qpns` */
	/* These have the handle of a CQ. */
	STRICT_ARMING, /* `count` of its events have been read */
	STRICT_SLEEPING, /* on its channel, and no poll has drained it since the arming */
	STRICT_POLL_IN_BATCH,
	STRICT_END_OUTSIDE_BATCH,
	STRICT_DESTROY_IN_BATCH,
	/* A request of qpns[0] has `count` bytes inline, and the QP was made for `limit`. */
	STRICT_INLINE,
	/* The next receives of the QP, SRQ or WQ with `handle` come from this call. */
	STRICT_RECEIVING,
	/* A request of qpns[0] is about to take the `count` bytes at `address` inline. */
	STRICT_INLINE_SOURCE,
	/* A thread uses a queue that it is inside already. `count` is an enum strict_verb. */
	STRICT_REENTERED,
};

enum strict_verb {
	VERB_POLL,
	VERB_POST_RECEIVE,
};

/* What the daemon wants to hear of. It sets these words in the program's memory. */
struct strict_wishes {
	_Atomic uint32_t poll; /* STRICT_POLLING, once: the program clears it */
	_Atomic uint32_t inline_sources;
};

#define STRICT_MAX_POLLED 64

struct strict_call {
	uint64_t inode; /* of the context */
	uint64_t address;
	uint32_t kind, handle, count, limit;
	/* When arming, whether the last poll drained the CQ. When sleeping, whether there was one. */
	uint32_t has_polled;
	uint32_t qpns[STRICT_MAX_POLLED];
};

/* The bytes of a heap block. */
struct strict_block {
	uint64_t start, end;
};

enum strict_coverage {
	NO_MR_IN_ITS_PAGES,
	MR_IN_ITS_PAGES,
	MR_IN_BLOCK,
};

#endif
