/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/engine/resources.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Descriptors count against the program's limit. Past this many, the daemon does the work. */
#define MAX_KEPT_DESCRIPTORS 192

struct channel_end {
	_Atomic uint32_t id;
	int fd;
};

struct mapping mappings[FABRIC_SEGMENTS];
static struct peer peers[FABRIC_PROCESSES];
static struct channel_end channels[FABRIC_CHANNELS];

/* Guards every change to the tables above, and what follows. */
static pthread_mutex_t tables_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t mapping_extent, peer_extent, channel_extent;
static unsigned int kept_descriptors;

void *map_quietly(size_t size, int protection, int flags, int fd)
{
	long address = syscall(SYS_mmap, NULL, size, protection, flags, fd, 0L);

	return address == -1 ? NULL : (void *)address;
}

void unmap_quietly(void *address, size_t size)
{
	syscall(SYS_munmap, address, size);
}

void engine_grant_close(struct engine_grant *grant)
{
	for (size_t i = 0; i < ARRAY_SIZE(grant->fds); i++)
		if (grant->fds[i] >= 0)
			syscall(SYS_close, grant->fds[i]);
}

/* Moves the grant's first descriptor into *@cell, under the host's guard. */
static bool keep_descriptor(struct engine_grant *grant, int *cell)
{
	*cell = grant->fds[0];
	if (*cell < 0 || engine.host->keep(cell))
		return false;
	grant->fds[0] = -1;
	kept_descriptors++;
	return true;
}

static void drop_descriptor(int *cell)
{
	engine.host->drop(cell);
	kept_descriptors--;
}

uint8_t *segment_install(uint32_t id, int fd)
{
	const struct segment *segment = &fabric->segments[id_slot(id)];
	struct mapping *mapping = &mappings[id_slot(id)];
	uint8_t *base = map_quietly(segment->size, PROT_READ | (segment->writable ? PROT_WRITE : 0),
				    MAP_SHARED | MAP_NORESERVE, fd);

	if (!base)
		return NULL;
	madvise(base, segment->size, MADV_DONTDUMP);
	mapping->base = base;
	mapping->size = segment->size;
	atomic_store_explicit(&mapping->id, id, memory_order_release);
	mapping_extent = MAX_OF(mapping_extent, id_slot(id) + 1);
	return base;
}

/* The daemon frees a segment only once no engine can be using it. */
void segment_uninstall(uint32_t id)
{
	struct mapping *mapping = &mappings[id_slot(id)];

	if (atomic_exchange(&mapping->id, 0))
		unmap_quietly(mapping->base, mapping->size);
}

uint8_t *segment_map(uint32_t id)
{
	struct mapping *mapping = &mappings[id_slot(id)];
	struct engine_grant grant;
	uint8_t *base = NULL;

	if (engine.is_daemon)
		return NULL;
	pthread_mutex_lock(&tables_lock);
	if (mapping->id == id) {
		base = mapping->base;
	} else if (!engine.host->fetch(ENGINE_SEGMENT, id, &grant)) {
		segment_uninstall(id);
		base = segment_install(id, grant.fds[0]);
		engine_grant_close(&grant);
	}
	pthread_mutex_unlock(&tables_lock);
	return base;
}

/* The kernel translates the pid into the caller's namespace, or gives 0. */
static pid_t pid_of_socket(int socket)
{
	struct ucred credentials;
	socklen_t size = sizeof(credentials);

	if (fabric->without & WITHOUT_PROCESS_VM ||
	    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size))
		return 0;
	return credentials.pid;
}

static void peer_publish(struct peer *peer, uint32_t process, int socket)
{
	peer->pid = pid_of_socket(socket);
	peer->open = true;
	atomic_store(&peer->id, process);
	peer_extent = MAX_OF(peer_extent, id_slot(process) + 1);
}

void peer_install(uint32_t process, int memory_fd, int socket)
{
	struct peer *peer = &peers[id_slot(process)];

	peer->memory_fd = memory_fd;
	peer_publish(peer, process, socket);
}

/* False while a thread still uses it. peer_get() counts itself before it checks the id. */
static bool peer_close(struct peer *peer)
{
	atomic_store(&peer->id, 0);
	if (atomic_load(&peer->users))
		return false;
	if (peer->open && peer->memory_fd >= 0)
		drop_descriptor(&peer->memory_fd);
	peer->open = false;
	return true;
}

static COLD void peer_fetch(struct peer *peer, uint32_t process)
{
	struct engine_grant grant;

	pthread_mutex_lock(&tables_lock);
	if (peer->id != process && peer_close(peer) &&
	    !engine.host->fetch(ENGINE_PROCESS, process, &grant)) {
		/* With no descriptor to spare, process_vm_writev may still do. */
		if (kept_descriptors >= MAX_KEPT_DESCRIPTORS ||
		    !keep_descriptor(&grant, &peer->memory_fd))
			peer->memory_fd = -1;
		peer_publish(peer, process, grant.fds[1]);
		engine_grant_close(&grant);
	}
	pthread_mutex_unlock(&tables_lock);
}

struct peer *peer_get(uint32_t process)
{
	struct peer *peer = &peers[id_slot(process) % FABRIC_PROCESSES];

	if (unlikely(!process_is_alive(process)))
		return NULL;
	if (unlikely(atomic_load(&peer->id) != process) && !engine.is_daemon)
		peer_fetch(peer, process);
	atomic_fetch_add(&peer->users, 1);
	if (likely(atomic_load(&peer->id) == process))
		return peer;
	peer_put(peer);
	caller.unreachable = !engine.is_daemon;
	return NULL;
}

void channel_install(uint32_t id, int fd)
{
	channels[id_slot(id)].fd = fd;
	atomic_store(&channels[id_slot(id)].id, id);
}

static void channel_close(struct channel_end *channel)
{
	if (atomic_exchange(&channel->id, 0))
		drop_descriptor(&channel->fd);
}

static COLD void channel_fetch(struct channel_end *channel, uint32_t id)
{
	struct engine_grant grant;

	pthread_mutex_lock(&tables_lock);
	if (channel->id != id) {
		channel_close(channel);
		if (kept_descriptors < MAX_KEPT_DESCRIPTORS &&
		    !engine.host->fetch(ENGINE_CHANNEL, id, &grant)) {
			if (keep_descriptor(&grant, &channel->fd))
				atomic_store(&channel->id, id);
			channel_extent = MAX_OF(channel_extent, id_slot(id) + 1);
			engine_grant_close(&grant);
		}
	}
	pthread_mutex_unlock(&tables_lock);
}

int channel_descriptor(uint32_t id)
{
	struct channel_end *channel = &channels[id_slot(id)];

	if (unlikely(atomic_load(&channel->id) != id) && !engine.is_daemon)
		channel_fetch(channel, id);
	return atomic_load(&channel->id) == id ? channel->fd : -1;
}

void resources_trim(void)
{
	pthread_mutex_lock(&tables_lock);
	for (uint32_t slot = 0; slot < mapping_extent; slot++)
		if (mappings[slot].id != fabric->segments[slot].id)
			segment_uninstall(slot);
	for (uint32_t slot = 0; slot < channel_extent; slot++)
		if (channels[slot].id != fabric->channels[slot])
			channel_close(&channels[slot]);
	for (uint32_t slot = 0; slot < peer_extent; slot++)
		if (peers[slot].open && (!peers[slot].id || !process_is_alive(peers[slot].id)))
			peer_close(&peers[slot]);
	pthread_mutex_unlock(&tables_lock);
}

void resources_after_fork(void)
{
	tables_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	for (uint32_t slot = 0; slot < peer_extent; slot++) {
		peers[slot].users = 0;
		peer_close(&peers[slot]);
	}
}
