/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The call stacks that programs send with their requests. A frame is kept as a place in a file, so
 * it can be symbolised after its process has gone, and one call has one stack in every process.
 */
#ifndef NONIC_SERVER_CALL_STACK_H
#define NONIC_SERVER_CALL_STACK_H

#include "util/basics.h"

struct request;
struct session;

struct call_frame {
	const char *module; /* its path; empty if the code lies in no file */
	uint64_t offset; /* in that file, of a byte of the calling instruction */
};

/* Equal stacks are one structure, which lasts as long as the daemon. */
struct call_stack {
	size_t depth;
	struct call_frame frames[]; /* from the program's call of an RDMA library outwards */
};

/* Whether programs are asked for them. Set it before the first comes. */
extern bool call_stacks_wanted;

/* NULL if @request, which may be NULL too, has brought none. */
const struct call_stack *call_stack_of(const struct request *request);

/* A stack of one frame. NULL with no memory. */
const struct call_stack *call_stack_at(const char *path, uint64_t offset);

void call_stacks_forget(struct session *session);

#endif
