/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/datapath/memory/resources.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/tsan.h"

/*
 * Descriptors count against the program's limit. A few are kept to go faster, and more only where
 * they are the one way into a peer. Past these numbers, the daemon does the work.
 */
#define HANDY_PEER_DESCRIPTORS 4
#define MAX_PEER_DESCRIPTORS 192
#define MAX_CHANNEL_DESCRIPTORS 16

struct channel_end {
	_Atomic uint32_t id;
	int fd;
};

struct mapping mappings[FABRIC_FILES];
static struct peer peers[FABRIC_PROCESSES];
static struct channel_end channels[FABRIC_CHANNELS];

/* These and the tables above change under engine.resources_lock. */
static uint32_t mapping_extent, peer_extent, channel_extent;
static _Atomic unsigned int peer_descriptors, channel_descriptors;

static void *map_raw(size_t size, int protection, int flags, int fd)
{
	long address = syscall(SYS_mmap, NULL, size, protection, flags, fd, 0L);

	/* ThreadSanitizer sees neither system call, and the address may have been another thread's. */
	tsan_acquire(&mappings);
	return address == -1 ? NULL : (void *)address;
}

/* After mlockall(MCL_FUTURE). A locked page cannot be discarded. */
static bool new_mappings_are_locked(void)
{
	void *page = map_raw(1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	bool locked = page && syscall(SYS_madvise, page, 1, MADV_DONTNEED);

	if (page)
		unmap_quietly(page, 1);
	return locked;
}

void *map_quietly(size_t size, int protection, int flags, int fd)
{
	void *address;

	if (engine.is_daemon || !new_mappings_are_locked())
		return map_raw(size, protection, flags, fd);
	/* The kernel fills a locked mapping in only once it can be accessed. */
	address = map_raw(size, PROT_NONE, flags, fd);
	if (address && (syscall(SYS_munlock, address, size) ||
			syscall(SYS_mprotect, address, size, protection))) {
		unmap_quietly(address, size);
		return NULL;
	}
	return address;
}

void unmap_quietly(void *address, size_t size)
{
	tsan_release(&mappings);
	syscall(SYS_munmap, address, size);
}

bool fabric_map(int fd)
{
	void *mapping =
		map_quietly(fabric_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd);

	if (mapping) {
		madvise(mapping, fabric_size, MADV_DONTDUMP);
		fabric_place(mapping);
	}
	return mapping;
}

uint8_t *shared_file_install(uint32_t id, int fd)
{
	const struct shared_file *file = &tables.files[id_slot(id)];
	struct mapping *mapping = &mappings[id_slot(id)];
	uint8_t *base = map_quietly(file->size, PROT_READ | (file->writable ? PROT_WRITE : 0),
				    MAP_SHARED | MAP_NORESERVE, fd);

	if (!base)
		return NULL;
	madvise(base, file->size, MADV_DONTDUMP);
	mapping->base = base;
	mapping->size = file->size;
	atomic_store_explicit(&mapping->id, id, memory_order_release);
	mapping_extent = MAX_OF(mapping_extent, id_slot(id) + 1);
	return base;
}

/* The daemon frees a file only once no engine can be using it. */
void shared_file_uninstall(uint32_t id)
{
	struct mapping *mapping = &mappings[id_slot(id)];

	if (atomic_exchange(&mapping->id, 0))
		unmap_quietly(mapping->base, mapping->size);
}

uint8_t *shared_file_map(uint32_t id)
{
	struct mapping *mapping = &mappings[id_slot(id)];
	struct engine_grant grant;
	uint8_t *base = NULL;

	if (engine.is_daemon || tables.files[id_slot(id)].daemon_only)
		return NULL;
	pthread_mutex_lock(&engine.resources_lock);
	if (mapping->id == id) {
		base = mapping->base;
	} else if (!engine.host->fetch(ENGINE_FILE, id, &grant)) {
		shared_file_uninstall(id);
		base = shared_file_install(id, grant.fds[0]);
		engine_grant_close(&grant);
	}
	pthread_mutex_unlock(&engine.resources_lock);
	return base;
}

bool resources_have_mapping_at(uint64_t address)
{
	for (uint32_t slot = 0; slot < mapping_extent; slot++)
		if (mappings[slot].id &&
		    address - (uintptr_t)mappings[slot].base < mappings[slot].size)
			return true;
	return fabric && address - (uintptr_t)fabric < fabric_size;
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
	peer->reached = false;
	atomic_store(&peer->id, process);
	peer_extent = MAX_OF(peer_extent, process_slot(process) + 1);
}

void peer_install(uint32_t process, int memory_fd, int socket)
{
	struct peer *peer = &peers[process_slot(process)];

	peer->memory_fd = memory_fd;
	peer_publish(peer, process, socket);
}

/* False while a thread still uses it. peer_get() counts itself before it checks the id. */
static bool peer_close(struct peer *peer)
{
	atomic_store(&peer->id, 0);
	if (atomic_load(&peer->users))
		return false;
	if (peer->counted) {
		engine.host->drop(&peer->memory_fd);
		peer_descriptors--;
	}
	peer->counted = false;
	peer->open = false;
	return true;
}

static COLD void peer_fetch(struct peer *peer, uint32_t process)
{
	struct engine_grant grant;

	pthread_mutex_lock(&engine.resources_lock);
	if (peer->id != process && peer_close(peer) &&
	    !engine.host->fetch(ENGINE_PROCESS, process, &grant)) {
		peer->memory_fd = -1;
		peer_publish(peer, process, grant.fds[1]);
		engine_grant_close(&grant);
	}
	pthread_mutex_unlock(&engine.resources_lock);
}

struct peer *peer_get(uint32_t process)
{
	struct peer *peer = &peers[process_slot(process)];

	if (unlikely(!process_is_alive(process)))
		return NULL;
	if (unlikely(atomic_load(&peer->id) != process) && !engine.is_daemon)
		peer_fetch(peer, process);
	atomic_fetch_add(&peer->users, 1);
	if (likely(atomic_load(&peer->id) == process))
		return peer;
	peer_put(peer);
	return NULL;
}

bool peer_was_reached(uint32_t process)
{
	const struct peer *peer = &peers[process_slot(process)];

	return peer->id == process && peer->reached;
}

int peer_descriptor(struct peer *peer, bool needed)
{
	int fd;

	if (caller.intact_fd == &peer->memory_fd && peer->memory_fd >= 0)
		return peer->memory_fd;
	if (!engine.is_daemon && !peer->counted) {
		if (peer_descriptors >= (needed ? MAX_PEER_DESCRIPTORS : HANDY_PEER_DESCRIPTORS))
			return -1;
		peer_descriptors += !atomic_exchange(&peer->counted, true);
	}
	fd = descriptor_of(ENGINE_PROCESS, peer->id, &peer->memory_fd);
	if (fd >= 0)
		caller.intact_fd = &peer->memory_fd;
	return fd;
}

void channel_install(uint32_t id, int fd)
{
	channels[id_slot(id)].fd = fd;
	atomic_store(&channels[id_slot(id)].id, id);
}

static void channel_close(struct channel_end *channel)
{
	if (!atomic_exchange(&channel->id, 0))
		return;
	engine.host->drop(&channel->fd);
	channel_descriptors--;
}

static COLD void channel_adopt(struct channel_end *channel, uint32_t id)
{
	pthread_mutex_lock(&engine.resources_lock);
	if (channel->id != id) {
		channel_close(channel);
		if (channel_descriptors < MAX_CHANNEL_DESCRIPTORS) {
			channel_descriptors++;
			channel_extent = MAX_OF(channel_extent, id_slot(id) + 1);
			channel_install(id, -1);
		}
	}
	pthread_mutex_unlock(&engine.resources_lock);
}

/*
 * A program opens the pipe for each event, so that the daemon is its only lasting writer. Its
 * reader then wakes when the daemon dies. A writer that also reads gets no SIGPIPE.
 */
bool channel_write(uint32_t id, uint64_t user_handle)
{
	struct channel_end *channel = &channels[id_slot(id)];
	char path[40];
	long fd, written;

	if (engine.is_daemon)
		return write(channel->fd, &user_handle, sizeof(user_handle)) > 0;
	if (daemon_is_dead())
		return false;
	if (unlikely(atomic_load(&channel->id) != id))
		channel_adopt(channel, id);
	if (atomic_load(&channel->id) != id || descriptor_of(ENGINE_CHANNEL, id, &channel->fd) < 0)
		return false;
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", channel->fd);
	fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_NONBLOCK | O_CLOEXEC, 0);
	if (fd < 0)
		return false;
	written = syscall(SYS_write, fd, &user_handle, sizeof(user_handle));
	syscall(SYS_close, fd);
	return written > 0;
}

void resources_trim(void)
{
	pthread_mutex_lock(&engine.resources_lock);
	for (uint32_t slot = 0; slot < mapping_extent; slot++)
		if (mappings[slot].id != tables.files[slot].id)
			shared_file_uninstall(slot);
	for (uint32_t slot = 0; slot < channel_extent; slot++)
		if (channels[slot].id != tables.channels[slot].id)
			channel_close(&channels[slot]);
	for (uint32_t slot = 0; slot < peer_extent; slot++)
		if (peers[slot].open && (!peers[slot].id || !process_is_alive(peers[slot].id)))
			peer_close(&peers[slot]);
	pthread_mutex_unlock(&engine.resources_lock);
}

void resources_after_fork(void)
{
	engine.resources_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	for (uint32_t slot = 0; slot < peer_extent; slot++) {
		peers[slot].users = 0;
		peer_close(&peers[slot]);
	}
}
