/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The client's end of the control protocol. Needs only libc; no call is a cancellation point. */
#ifndef NONIC_DAEMON_CLIENT_H
#define NONIC_DAEMON_CLIENT_H

#include <stddef.h>
#include <sys/uio.h>

#include "device/daemon/protocol.h"

/* Zero it, then fill in what applies. */
struct control_call {
	uint32_t type;
	const void *payload;
	size_t payload_length;
	/* Sent along, and still the caller's. */
	const int *send_fds;
	unsigned int send_fd_count;
	/* Memory that the daemon is likely to read. */
	const struct iovec *memory;
	unsigned int memory_count;
	/* Room for the reply's payload; a longer one gives EMSGSIZE. */
	void *reply;
	size_t reply_capacity;

	size_t reply_length;
	/* Close-on-exec, and the caller's to close. None if the call failed. */
	int fds[CONTROL_MAX_DESCRIPTORS];
	unsigned int fd_count;
	/* Why it failed, or empty. */
	char reason[CONTROL_MAX_REASON];
};

/*
 * Connects the nonic command to the daemon of @directory, which stays while @socket_fd
 * is open. ENOENT or ECONNREFUSED: there is no daemon, or it is just leaving. EACCES:
 * the directory or the daemon is another user's. EPROTO: it is of another build.
 */
int control_connect(const char *directory, int *socket_fd, char reason[CONTROL_MAX_REASON]);

/* Returns the handler's result, or ECONNRESET if the daemon has gone. */
int control_call(int socket_fd, struct control_call *call);

#endif
