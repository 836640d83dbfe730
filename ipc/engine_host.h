/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What passes between the engine and the code that loads it: the preload, or the daemon. */
#ifndef NONIC_IPC_ENGINE_HOST_H
#define NONIC_IPC_ENGINE_HOST_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct nonic_entry;

/* What an engine can ask the daemon for. Each comes as one or two descriptors. */
enum engine_resource {
	ENGINE_FABRIC, /* the shared state, and a pipe that wakes the daemon */
	ENGINE_FILE,
	ENGINE_PROCESS, /* its memory, and a socket whose SO_PEERCRED is that process */
	ENGINE_CHANNEL, /* a completion channel's pipe, only as a path (O_PATH) */
	ENGINE_WIRE_SOCKET, /* the id is the wire's to interpret */
	ENGINE_POST, /* nothing: the daemon takes note of the posts on the QP with this doorbell */
	ENGINE_POST_STREAM, /* likewise, and it may start a stream there (post_stream.h) */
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
	/* Whether a kept descriptor is still there, and no raw close() has taken it. Needs no lock. */
	bool (*holds)(const int *fd);
	/* Closes a kept descriptor if it is still there, and stores -1. */
	void (*drop)(int *fd);
	/* Unblocks SIGSEGV and SIGBUS in this thread, so that catch_fault() can see them. */
	void (*admit_faults)(void);
	bool verbose;
	bool is_checked; /* so the daemon is to run its requests: see ipc/checkers.h */
};

/* It follows a context's doorbell page in their file, on a page of its own. */
struct doorbell_header {
	uint32_t context;
	uint8_t format; /* of the context's queues */
	bool may_poll;
	/* The daemon polls the queues' records, so the page need not trap. The program may set it. */
	_Atomic bool polled;
	uint32_t page_offset; /* among the NIC's doorbells, if each queue has a page of its own */
};

/* What the engine library exports. */
struct engine_library {
	/*
	 * Call it for each context that may have an entry point; @host must last for
	 * ever. NULL means that the engine cannot run here, and the daemon will watch
	 * the context's doorbells instead.
	 */
	const struct nonic_entry *(*attach)(const struct engine_host *host);
	/* From the handler of a store to a doorbell page, at @offset in it. */
	void (*ring_trapped)(const struct doorbell_header *header, uint32_t offset, uint64_t value,
			     bool on_signal_stack);
	/* From the handler of SIGSEGV and SIGBUS. Unless it gives false, the fault was the engine's. */
	bool (*catch_fault)(const siginfo_t *fault, ucontext_t *context);
	/* From any other handler. True if the engine will raise the signal again as it is left. */
	bool (*postpone_signal)(const siginfo_t *signal);
	/* Whether the mapping at @address is a view of shared memory that the engine has made. */
	bool (*has_mapping_at)(uint64_t address);
	/* Lets go of the mappings and descriptors of whatever has been freed. */
	void (*trim)(void);
	/* Whether the pipe with @inode is a completion channel whose daemon has died. */
	bool (*is_orphaned_channel)(uint64_t inode);
	/* Flushes the queues of such a channel, and takes one of its events. Gives 0 or EIO. */
	int (*take_last_event)(uint64_t inode, uint64_t *user_handle);
};

#define ENGINE_LIBRARY "libnonic-engine.so"
#define ENGINE_LIBRARY_SYMBOL "nonic_engine"

#endif
