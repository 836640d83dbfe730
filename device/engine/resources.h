/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What this process holds of others: mappings of their segments, ways into their
 * address spaces, and their completion channels. A program fetches each from the
 * daemon on first use. The daemon installs its own as it creates them.
 */
#ifndef NONIC_ENGINE_RESOURCES_H
#define NONIC_ENGINE_RESOURCES_H

#include <sys/types.h>

#include "device/engine/memory.h"

/* A way into another address space. */
struct peer {
	_Atomic uint32_t id;
	/* A process dies with no grace period, so its descriptor is counted while in use. */
	_Atomic uint32_t users;
	_Atomic pid_t pid; /* 0 if process_vm_writev cannot name or reach it */
	_Atomic uint64_t seen_alive; /* when its address space was last known to exist */
	int memory_fd;
	bool open;
};

/* NULL if the process is dead, or cannot be reached: caller.unreachable then says so. */
struct peer *peer_get(uint32_t process);

static inline void peer_put(struct peer *peer)
{
	atomic_fetch_sub_explicit(&peer->users, 1, memory_order_release);
}

static inline bool process_is_alive(uint32_t id)
{
	return atomic_load_explicit(&fabric->processes[id_slot(id) % FABRIC_PROCESSES].id,
				    memory_order_relaxed) == id;
}

/* Hold the lock of a CQ that uses the channel. -1 if it cannot be had. */
int channel_descriptor(uint32_t id);

/* The daemon's way in. @socket is connected to the process. */
void peer_install(uint32_t process, int memory_fd, int socket);
void channel_install(uint32_t id, int fd);
uint8_t *segment_install(uint32_t id, int fd);
void segment_uninstall(uint32_t id);

/* Closes the descriptors that are still in @grant. */
void engine_grant_close(struct engine_grant *grant);

/* Lets go of whatever the daemon has freed since. Not for the daemon. */
void resources_trim(void);

/* In a forked child, whose other threads are gone and whose pids may mean something else. */
void resources_after_fork(void);

/* These bypass libc's mmap, which libraries such as UCX patch to follow the program's memory. */
void *map_quietly(size_t size, int protection, int flags, int fd);
void unmap_quietly(void *address, size_t size);

#endif
