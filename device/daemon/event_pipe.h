/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Completion channels and asynchronous event files: pipes of fixed-size records, each
 * of which starts with the 64-bit user handle of its object.
 */
#ifndef NONIC_DAEMON_EVENT_PIPE_H
#define NONIC_DAEMON_EVENT_PIPE_H

#include "device/daemon/token.h"

struct event_pipe {
	/* token.watch.fd is the write end. It does not block, and engines may share it. */
	struct token token;
	/* For the creator to use. */
	void *data;
	/* If set, called once when the reader has gone and no hold remains. */
	void (*closed)(struct event_pipe *pipe);

	/* Private. */
	unsigned int references, holds;
	int held_reader;
};

/*
 * @mode is TOKEN_COMPLETION_EVENTS (records of 8 bytes) or TOKEN_ASYNC_EVENTS (16).
 * The open descriptor has the only reference: take one to keep the pointer. Hand
 * @client_fd on with request_give_descriptor(); closing it undoes the creation.
 */
int event_pipe_create(enum token_mode mode, struct event_pipe **pipe, int *client_fd);
struct event_pipe *event_pipe_get(struct event_pipe *pipe);
void event_pipe_put(struct event_pipe *pipe);

/* The pipe behind the caller's descriptor @number, unreferenced. As request_token(). */
int request_event_pipe(struct request *request, int64_t number, enum token_mode mode,
		       struct event_pipe **pipe);

/* A reference that also keeps a read end open, so that an engine's write raises no SIGPIPE. */
int event_pipe_hold(struct event_pipe *pipe);
void event_pipe_unhold(struct event_pipe *pipe);

/* Whether the record was queued, and so counts as written. A full pipe loses nothing. */
bool event_pipe_queue(struct event_pipe *pipe, const void *record);

/*
 * Removes the unread records of @user_handle and returns their number. Written less
 * dropped is what the program has read, which a destroy command reports.
 */
unsigned int event_pipe_drop(struct event_pipe *pipe, uint64_t user_handle);

#endif
