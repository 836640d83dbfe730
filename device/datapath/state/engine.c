// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/state/engine.h"

#include <sys/syscall.h>
#include <unistd.h>

struct engine engine = {
	.wake_fd = -1,
	.read_clock = clock_gettime,
	.resources_lock = PTHREAD_MUTEX_INITIALIZER,
};
_Thread_local struct engine_caller caller = { .process = NO_PROCESS };

bool engine_claim_thread(uint32_t process)
{
	for (uint32_t slot = 0; slot < FABRIC_THREADS; slot++) {
		struct engine_thread *thread = &tables.threads[slot];
		uint32_t unclaimed = 0, extent = fabric->thread_extent;

		if (thread->process)
			continue;
		/* The extent first, so that the daemon sees every slot that is taken. */
		while (extent <= slot &&
		       !atomic_compare_exchange_weak(&fabric->thread_extent, &extent, slot + 1))
			;
		if (atomic_compare_exchange_strong(&thread->process, &unclaimed, process)) {
			caller.thread = thread;
			caller.process = process;
			return true;
		}
	}
	return false;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec now;

	engine.read_clock(clock, &now);
	return (int64_t)timespec_ns(now);
}

int64_t clock_to_realtime(void)
{
	int64_t best = 0, least_gap = INT64_MAX;

	/* The thread may be preempted between two readings, so the closest pair counts. */
	for (int i = 0; i < 3; i++) {
		int64_t before = read_clock(CLOCK_MONOTONIC), real = read_clock(CLOCK_REALTIME);
		int64_t gap = read_clock(CLOCK_MONOTONIC) - before;

		if (gap < least_gap) {
			least_gap = gap;
			best = real - before;
		}
	}
	return best;
}

void engine_grant_close(struct engine_grant *grant)
{
	for (size_t i = 0; i < ARRAY_SIZE(grant->fds); i++)
		if (grant->fds[i] >= 0)
			syscall(SYS_close, grant->fds[i]);
}

/* Hold engine.resources_lock. */
static void fetch_descriptor(enum engine_resource resource, uint32_t id, int *cell)
{
	/* The fabric's own descriptor comes before the pipe that wakes the daemon. */
	int which = resource == ENGINE_FABRIC;
	struct engine_grant grant;

	if (engine.host->fetch(resource, id, &grant))
		return;
	__atomic_store_n(cell, grant.fds[which], __ATOMIC_RELEASE);
	if (*cell >= 0 && !engine.host->keep(cell))
		grant.fds[which] = -1;
	else
		*cell = -1;
	engine_grant_close(&grant);
}

int descriptor_of(enum engine_resource resource, uint32_t id, int *cell)
{
	int fd;

	if (engine.is_daemon || likely(engine.host->holds(cell)))
		return __atomic_load_n(cell, __ATOMIC_ACQUIRE);
	pthread_mutex_lock(&engine.resources_lock);
	if (!engine.host->holds(cell)) {
		engine.host->drop(cell);
		fetch_descriptor(resource, id, cell);
	}
	fd = *cell;
	pthread_mutex_unlock(&engine.resources_lock);
	return fd;
}

int wake_descriptor(void)
{
	return descriptor_of(ENGINE_FABRIC, 0, &engine.wake_fd);
}
