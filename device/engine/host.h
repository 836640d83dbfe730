/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What passes between the engine and the code that loads it: the preload, or the daemon. */
#ifndef NONIC_ENGINE_HOST_H
#define NONIC_ENGINE_HOST_H

#include <stdbool.h>
#include <stdint.h>

struct nonic_entry;

/* What an engine can ask the daemon for. Each comes as one or two descriptors. */
enum engine_resource {
	ENGINE_FABRIC, /* the shared state, and an eventfd that wakes the daemon */
	ENGINE_SEGMENT,
	ENGINE_PROCESS, /* its memory, and a socket whose SO_PEERCRED is that process */
	ENGINE_CHANNEL, /* the write end of a completion channel */
	ENGINE_LINK_SOCKET, /* the id is the link's to interpret */
};

struct engine_grant {
	uint32_t process; /* the id of the process that asked */
	int fds[2]; /* -1 if absent */
};

/*
 * The engine calls these from inside posts and polls, so none may be a
 * cancellation point or wait for a lock that a blocked control call holds.
 */
struct engine_host {
	/*
	 * One round trip, which the daemon answers at once by engine_grant(). In a
	 * forked child it opens the child's own session. Returns 0 or an errno.
	 * The descriptors are close-on-exec and belong to the caller.
	 */
	int (*fetch)(enum engine_resource resource, uint32_t id, struct engine_grant *grant);
	/* Guards *@fd against the program's close and dup2; it may be renumbered in place. */
	int (*keep)(int *fd);
	/* Closes a kept descriptor and stores -1. */
	void (*drop)(int *fd);
	bool verbose;
};

#define ENGINE_LIBRARY "libnonic-engine.so"
#define ENGINE_ATTACH_SYMBOL "nonic_engine_attach"

/*
 * Call it for each context that may have the entry point; @host must last for
 * ever. NULL means that the engine cannot run here, and the daemon will watch
 * the context's doorbell page instead.
 */
const struct nonic_entry *nonic_engine_attach(const struct engine_host *host);

#endif
