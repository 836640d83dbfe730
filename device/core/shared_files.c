/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The shared files that hold rings and mapped MRs. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device/core/data_path.h"
#include "device/core/internal.h"
#include "device/datapath/memory/resources.h"

#define BUCKETS 1024

struct backing {
	dev_t device;
	ino_t inode;
	int fd;
	uint32_t references;
	uint32_t next; /* the slot that follows in its bucket, or 0 */
};

static struct pool pool = { .extent = 1, .limit = FABRIC_FILES };
static struct backing backings[FABRIC_FILES];
static uint32_t buckets[BUCKETS];

static bool file_reaches(int fd, uint64_t end)
{
	struct stat status;

	/* The rest of a file's last page can be mapped and registered too. */
	return !fstat(fd, &status) &&
	       align_up((uint64_t)status.st_size, (uint64_t)getpagesize()) >= end;
}

uint32_t shared_file_get(dev_t device, ino_t inode, uint64_t end, bool writable)
{
	for (uint32_t slot = buckets[inode % BUCKETS]; slot; slot = backings[slot].next) {
		const struct shared_file *file = &tables.files[slot];

		if (backings[slot].inode == inode && backings[slot].device == device &&
		    file->size >= end && (file->writable || !writable) &&
		    file_reaches(backings[slot].fd, end)) {
			backings[slot].references++;
			return file->id;
		}
	}
	return 0;
}

/* A file that can grow is mapped with room for that, so that it needs few mappings in all. */
static uint64_t size_to_map(int fd, const struct stat *status)
{
	uint64_t size = align_up((uint64_t)status->st_size, (uint64_t)getpagesize());
	int seals = fcntl(fd, F_GET_SEALS);

	/* Mapping past the end of a file of huge pages would lengthen it. */
	if ((seals > 0 && seals & F_SEAL_GROW) || status->st_blksize > getpagesize())
		return size;
	return round_up_power_of_two(size);
}

int shared_file_create(int fd, bool has_name, uint32_t *id)
{
	struct backing backing = { .references = 1 };
	struct shared_file *file;
	struct stat status;
	int error;

	if (fstat(fd, &status))
		return errno;
	*id = pool_take_id(&pool);
	if (!*id)
		return ENOMEM;
	file = &tables.files[id_slot(*id)];
	file->size = size_to_map(fd, &status);
	file->daemon_only = has_name;
	file->writable = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
	backing.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (backing.fd < 0 || !shared_file_install(*id, fd)) {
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
	file->id = *id;
	return 0;
}

void shared_file_hold(uint32_t id)
{
	if (id)
		backings[id_slot(id)].references++;
}

void shared_file_put(uint32_t id)
{
	struct backing *backing = &backings[id_slot(id)];
	uint32_t *link;

	if (!id || --backing->references)
		return;
	for (link = &buckets[backing->inode % BUCKETS]; *link != id_slot(id);)
		link = &backings[*link].next;
	*link = backing->next;
	tables.files[id_slot(id)].id = 0;
	fabric->retired++;
	shared_file_uninstall(id);
	close(backing->fd);
	pool_return(&pool, id_slot(id));
}

void ring_hold(const struct ring *ring)
{
	shared_file_hold(ring->memory.file);
	shared_file_hold(ring->record.file);
	shared_file_hold(ring->indices.file);
}

void ring_put(const struct ring *ring)
{
	shared_file_put(ring->memory.file);
	shared_file_put(ring->record.file);
	shared_file_put(ring->indices.file);
}

uint32_t shared_file_count(void)
{
	return pool.extent - 1 - pool.free_count;
}

int shared_file_fd(uint32_t id)
{
	return id && tables.files[id_slot(id)].id == id ? backings[id_slot(id)].fd : -1;
}

int shared_file_lend(uint32_t id)
{
	struct flock any = { .l_type = F_WRLCK };
	int fd = shared_file_fd(id);

	/* A memfd can have record locks too. */
	if (fd >= 0 && !fcntl(fd, F_OFD_GETLK, &any) && any.l_type != F_UNLCK)
		tables.files[id_slot(id)].daemon_only = true;
	return tables.files[id_slot(id)].daemon_only ? -1 : fd;
}

int shared_file_allocate(const char *name, uint64_t size, struct location *location)
{
	int fd = sealed_memfd(name, size), error;

	if (fd < 0)
		return errno;
	*location = (struct location){ .process = caller.process };
	error = shared_file_create(fd, false, &location->file);
	close(fd);
	if (!error)
		location->address = (uintptr_t)location_pointer(location);
	return error;
}
