/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The engine is the NIC's data path. It has no thread: it runs in whichever
 * thread posts or polls, and in the daemon for whatever those leave undone.
 * This header holds what is private to one process's copy of it.
 */
#ifndef NONIC_ENGINE_ENGINE_H
#define NONIC_ENGINE_ENGINE_H

#include "device/engine/fabric.h"
#include "device/engine/host.h"
#include "util/clock.h"

struct lane;
struct queue_format;
struct work;

/* How the daemon's debugging features see requests. They also raise fabric->daemon_only. */
struct engine_observer {
	/*
	 * Before each attempt to start @work, whose keys are resolved. Returns 0, or
	 * a time until which to hold it back. Setting work->status fails it.
	 */
	uint64_t (*admit)(struct qp *qp, struct work *work);
	/* The WQE at @position has just completed or been flushed. */
	void (*completed)(struct qp *qp, uint32_t position, enum nonic_status status);
	void (*overrun)(struct cq *cq);
	/* Before each attempt to complete a receive. Gives a status to fail it with, or SUCCESS. */
	enum nonic_status (*receiving)(const struct rq *rq, uint32_t qpn);
};

struct engine {
	const struct engine_host *host;
	bool is_daemon;
	int wake_fd;
	/* The rest is the daemon's, and NULL elsewhere. */
	struct queue_format **formats; /* by doorbell */
	const struct engine_observer *observer;
	void (*tell_process)(uint32_t process, const char *reason);
};

struct engine_caller {
	struct engine_thread *thread;
	uint32_t process; /* the id that its locks carry */
	/* Why work was left undone, for whoever decides when to try again. */
	bool blocked; /* by a lock or a full ring */
	bool unreachable; /* this process lacks a descriptor or a mapping */
	bool leaving; /* the program may be about to sleep */
	struct lane *lanes; /* mapped on first use */
	int *errno_at; /* spares a call to find it */
	void *bounce; /* BOUNCE_SIZE bytes, for copies between two other processes */
};

extern struct engine engine __attribute__((visibility("hidden")));
extern _Thread_local struct engine_caller caller
	__attribute__((visibility("hidden"), tls_model("initial-exec")));

/* Gives the calling thread a slot in the fabric, under the id of its process. */
bool engine_claim_thread(uint32_t process);

#define BOUNCE_SIZE (128 << 10)

/* How long the daemon leaves queued work to the program's own polls. */
#define POLLER_GRACE_NS NS_PER_MS

#endif
