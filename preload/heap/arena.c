// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "preload/heap/arena.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_ARENA_SIZE ((size_t)16 << 20)
#define MAX_GROWTH_SIZE ((size_t)4 << 30)
/* As in glibc, a large block goes back to the system when it is freed, and a small one stays. */
#define RELEASE_THRESHOLD ((size_t)128 << 10)
/* Above the numbers that shell scripts choose. */
#define LOWEST_FD 10

struct arena arenas[MAX_ARENAS];
atomic_uint arena_count;
size_t page_size;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void heap_lock(void)
{
	pthread_mutex_lock(&lock);
}

void heap_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

void heap_abort(const char *message)
{
	dprintf(STDERR_FILENO, "nonic: --shared-heap: %s\n", message);
	abort();
}

void *raw_mmap(void *address, size_t length, int protection, int flags, int fd, size_t offset)
{
	void *pages = (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);

	return pages == MAP_FAILED ? NULL : pages;
}

void raw_munmap(void *address, size_t length)
{
	if (address)
		syscall(SYS_munmap, address, length);
}

int raw_madvise(void *address, size_t length, int advice)
{
	return (int)syscall(SYS_madvise, address, length, advice);
}

void *map_anonymous(size_t length)
{
	return raw_mmap(NULL, length, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool move_pages_over(void *pages, size_t length, void *address)
{
	return syscall(SYS_mremap, pages, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, address) !=
	       -1;
}

struct arena *arena_of(const void *address)
{
	for (unsigned int i = 0, count = arena_count; i < count; i++)
		if ((uintptr_t)address - (uintptr_t)arenas[i].base < arenas[i].pages * page_size)
			return &arenas[i];
	return NULL;
}

bool arena_fd_is_open(const struct arena *arena)
{
	struct stat status;

	return !fstat(arena->fd, &status) && status.st_dev == arena->device &&
	       status.st_ino == arena->inode;
}

size_t arena_run_end(const struct arena *arena, size_t page, uint8_t mask)
{
	uint8_t state = arena->states[page] & mask;

	while (page < arena->pages && (arena->states[page] & mask) == state)
		page++;
	return page;
}

/* Sealed, so that no peer's mapping of it can ever fault. */
static int open_arena_file(size_t size, struct stat *status)
{
	struct rlimit limit;
	int first, fd;

	/* Growing a file past this limit raises SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || size > limit.rlim_cur)
		return -1;
	first = memfd_create("nonic-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	fd = fcntl(first, F_DUPFD_CLOEXEC, LOWEST_FD);
	syscall(SYS_close, first);
	if (!ftruncate(fd, (off_t)size) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) &&
	    !fstat(fd, status))
		return fd;
	syscall(SYS_close, fd);
	return -1;
}

/* A child that ran no fork handlers must crash on a block, and not write into its parent's. */
static char *map_arena_file(int fd, size_t size)
{
	char *pages = raw_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (pages)
		raw_madvise(pages, size, MADV_DONTFORK);
	return pages;
}

static size_t next_arena_size(size_t needed)
{
	size_t size = FIRST_ARENA_SIZE;

	for (unsigned int i = 0; i < arena_count; i++)
		if (arenas[i].alias)
			size = MIN_OF(4 * size, MAX_GROWTH_SIZE);
	return MAX_OF(size, needed);
}

static struct arena *arena_create(size_t needed)
{
	size_t size = next_arena_size(needed), pages = size / page_size;
	size_t table_size = pages * (sizeof(uint32_t) + sizeof(uint8_t));
	struct arena arena = { .pages = pages };
	struct stat status;

	arena.fd = arena_count < MAX_ARENAS ? open_arena_file(size, &status) : -1;
	if (arena.fd < 0)
		return NULL;
	arena.base = map_arena_file(arena.fd, size);
	arena.alias = map_arena_file(arena.fd, size);
	arena.lengths = map_anonymous(table_size);
	if (!arena.base || !arena.alias || !arena.lengths) {
		raw_munmap(arena.base, size);
		raw_munmap(arena.alias, size);
		raw_munmap(arena.lengths, table_size);
		syscall(SYS_close, arena.fd);
		return NULL;
	}
	raw_madvise(arena.alias, size, MADV_DONTDUMP);
	arena.states = (uint8_t *)(arena.lengths + pages);
	arena.device = status.st_dev;
	arena.inode = status.st_ino;
	arenas[arena_count] = arena;
	return &arenas[arena_count++];
}

static size_t page_of(const struct arena *arena, const void *address)
{
	return (size_t)((const char *)address - arena->base) / page_size;
}

static size_t next_free_page(const struct arena *arena, size_t page)
{
	const uint8_t *found = memchr(arena->states + page, PAGE_FREE, arena->pages - page);

	return found ? (size_t)(found - arena->states) : arena->pages;
}

/* First fit. */
static void *take_pages(struct arena *arena, size_t alignment, size_t count)
{
	size_t page = next_free_page(arena, arena->first_free);

	arena->first_free = page;
	for (;;) {
		uintptr_t start = align_up((uintptr_t)arena->base + page * page_size, alignment);
		size_t found = 0;

		page = page_of(arena, (void *)start);
		if (!range_within(page, count, 0, arena->pages))
			return NULL;
		while (found < count && arena->states[page + found] == PAGE_FREE)
			found++;
		if (found == count)
			break;
		page = next_free_page(arena, page + found);
	}
	memset(arena->states + page, PAGE_FRESH, count);
	arena->lengths[page] = (uint32_t)count;
	return arena->base + page * page_size;
}

/* A sparse file would grant any size, where glibc refuses what the machine plainly lacks. */
static bool is_plausible(size_t size)
{
	return size <= FIRST_ARENA_SIZE ||
	       size / page_size < MIN_OF((size_t)sysconf(_SC_PHYS_PAGES), UINT32_MAX);
}

void *block_allocate(size_t alignment, size_t size)
{
	size_t count = align_up(size, page_size) / page_size;
	struct arena *arena;
	void *block = NULL;

	if (!size || !is_plausible(size) || !is_plausible(alignment))
		return NULL;
	heap_lock();
	for (unsigned int i = 0; !block && i < arena_count; i++)
		if (arenas[i].alias)
			block = take_pages(&arenas[i], alignment, count);
	if (!block && (arena = arena_create(count * page_size + alignment - page_size)))
		block = take_pages(arena, alignment, count);
	heap_unlock();
	return block;
}

size_t block_size(const struct arena *arena, const void *block)
{
	size_t count = arena->lengths[page_of(arena, block)];

	if (!count)
		heap_abort("this pointer is not allocated: was it freed twice?");
	return count * page_size;
}

static bool is_as_allocated(const struct arena *arena, size_t page, size_t count)
{
	while (count && arena->states[page + count - 1] == PAGE_FRESH)
		count--;
	return !count;
}

/* Puts a duplicate of the alias in place of whatever the program made of these pages. */
static bool share_again(const struct arena *arena, size_t page, size_t size)
{
	return syscall(SYS_mremap, arena->alias + page * page_size, 0, size,
		       MREMAP_MAYMOVE | MREMAP_FIXED, arena->base + page * page_size) != -1 &&
	       !raw_madvise(arena->base + page * page_size, size, MADV_DODUMP);
}

void block_free(struct arena *arena, void *block)
{
	size_t size = block_size(arena, block), page = page_of(arena, block);
	size_t count = size / page_size;

	if (!arena->alias)
		raw_madvise(block, size, MADV_DONTNEED);
	else if (size >= RELEASE_THRESHOLD)
		raw_madvise(arena->alias + page * page_size, size, MADV_REMOVE);

	heap_lock();
	arena->lengths[page] = 0;
	if (!arena->alias || is_as_allocated(arena, page, count) ||
	    share_again(arena, page, size)) {
		memset(arena->states + page, PAGE_FREE, count);
		arena->first_free = MIN_OF(arena->first_free, page);
	}
	heap_unlock();
}

/* The shared arena in which a range starts, and the range's pages there. */
static struct arena *locate(void *address, size_t length, size_t *first, size_t *count)
{
	struct arena *arena = arena_of(address);

	if (!arena || !arena->alias)
		return NULL;
	*first = page_of(arena, address);
	length = MIN_OF(length, arena->pages * page_size);
	*count = align_up((uintptr_t)address % page_size + length, page_size) / page_size;
	*count = MIN_OF(*count, arena->pages - *first);
	return arena;
}

void pages_note_protection(void *address, size_t length, int protection)
{
	size_t first, count;
	struct arena *arena = locate(address, length, &first, &count);

	/* No lock: the pages are the caller's, and it may be a signal handler. */
	for (size_t page = 0; arena && page < count; page++) {
		uint8_t *state = &arena->states[first + page];

		if (*state != PAGE_FREE)
			*state = (*state & ~PAGE_PROTECTION) | (protection & PAGE_PROTECTION);
	}
}

static bool copy_in_place(struct arena *arena, size_t page, size_t count)
{
	size_t offset = page * page_size, size = count * page_size;
	void *copy = map_anonymous(size);

	if (!copy)
		return false;
	memcpy(copy, arena->alias + offset, size);
	if (!move_pages_over(copy, size, arena->base + offset)) {
		raw_munmap(copy, size);
		return false;
	}
	raw_madvise(arena->alias + offset, size, MADV_REMOVE);
	syscall(SYS_mprotect, arena->base + offset, size, arena->states[page] & PAGE_PROTECTION);
	return true;
}

void pages_make_private(void *address, size_t length)
{
	size_t first, count;
	struct arena *arena = locate(address, length, &first, &count);

	if (!arena)
		return;
	heap_lock();
	for (size_t page = first, end; page < first + count; page = end) {
		uint8_t state = arena->states[page];

		end = MIN_OF(arena_run_end(arena, page, UINT8_MAX), first + count);
		if (state != PAGE_FREE && !(state & PAGE_PRIVATE) &&
		    copy_in_place(arena, page, end - page))
			memset(arena->states + page, state | PAGE_PRIVATE, end - page);
	}
	heap_unlock();
}
