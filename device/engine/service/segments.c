/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The shared files that hold rings and mapped regions. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device/engine/resources.h"
#include "device/engine/service/service.h"

#define BUCKETS 1024

struct backing {
	dev_t device;
	ino_t inode;
	int fd;
	uint32_t references;
	uint32_t next; /* the slot that follows in its bucket, or 0 */
};

static struct pool pool = { .extent = 1, .limit = FABRIC_SEGMENTS };
static struct backing backings[FABRIC_SEGMENTS];
static uint32_t buckets[BUCKETS];

uint32_t segment_get(dev_t device, ino_t inode, uint64_t end, bool writable)
{
	for (uint32_t slot = buckets[inode % BUCKETS]; slot; slot = backings[slot].next) {
		const struct segment *segment = &fabric->segments[slot];

		if (backings[slot].inode == inode && backings[slot].device == device &&
		    segment->size >= end && (segment->writable || !writable)) {
			backings[slot].references++;
			return segment->id;
		}
	}
	return 0;
}

int segment_create(int fd, uint32_t *id)
{
	struct backing backing = { .references = 1 };
	struct segment *segment;
	struct stat status;
	int error;

	if (fstat(fd, &status))
		return errno;
	*id = pool_take_id(&pool);
	if (!*id)
		return ENOMEM;
	segment = &fabric->segments[id_slot(*id)];
	/* The rest of a file's last page can be mapped and registered too. */
	segment->size = align_up((uint64_t)status.st_size, (uint64_t)sysconf(_SC_PAGESIZE));
	segment->writable = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
	backing.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (backing.fd < 0 || !segment_install(*id, fd)) {
		error = errno;
		if (backing.fd >= 0)
			close(backing.fd);
		pool_return(&pool, id_slot(*id));
		*id = 0;
		return error;
	}
	backing.device = status.st_dev;
	backing.inode = status.st_ino;
	backing.next = buckets[status.st_ino % BUCKETS];
	buckets[status.st_ino % BUCKETS] = id_slot(*id);
	backings[id_slot(*id)] = backing;
	segment->id = *id;
	return 0;
}

void segment_hold(uint32_t id)
{
	if (id)
		backings[id_slot(id)].references++;
}

void segment_put(uint32_t id)
{
	struct backing *backing = &backings[id_slot(id)];
	uint32_t *link;

	if (!id || --backing->references)
		return;
	for (link = &buckets[backing->inode % BUCKETS]; *link != id_slot(id);)
		link = &backings[*link].next;
	*link = backing->next;
	fabric->segments[id_slot(id)].id = 0;
	fabric->retired++;
	segment_uninstall(id);
	close(backing->fd);
	pool_return(&pool, id_slot(id));
}

int segment_fd(uint32_t id)
{
	return id && fabric->segments[id_slot(id)].id == id ? backings[id_slot(id)].fd : -1;
}

int segment_allocate(const char *name, uint64_t size, struct location *location)
{
	int fd = sealed_memfd(name, size), error;

	if (fd < 0)
		return errno;
	*location = (struct location){ .process = caller.process };
	error = segment_create(fd, &location->segment);
	close(fd);
	if (!error)
		location->address = (uintptr_t)location_pointer(location);
	return error;
}
