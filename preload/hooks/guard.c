// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "preload/hooks/guard.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ipc/packet.h"
#include "preload/hooks/next.h"
#include "preload/hooks/process.h"

/* Above the standard streams, and the numbers that portable shell scripts choose. */
#define LOWEST_KEPT 10
#define MAX_KEPT 512
/* No ordinary file is read this far. */
#define LOWEST_MARK (INT64_C(1) << 62)

DECLARE_NEXT(close);
DECLARE_NEXT(close_range);
DECLARE_NEXT(closefrom);
DECLARE_NEXT(dup2);
DECLARE_NEXT(dup3);
DECLARE_NEXT(fcntl);
DECLARE_NEXT(fcntl64);

static struct kept {
	int *_Atomic owner; /* where its number is stored; NULL if the entry is free */
	atomic_int number; /* stored last; 0 while the entry changes hands */
	dev_t device;
	ino_t inode;
	int64_t mark; /* its position, if guard_mark() chose that; else 0 */
} table[MAX_KEPT];
/* Past the last entry that was ever used. */
static atomic_uint extent;

#define for_each_kept(entry) for (struct kept *entry = table; entry < table + extent; entry++)

void guard_mark(int fd)
{
	uint64_t random;

	if (syscall(SYS_getrandom, &random, sizeof(random), GRND_NONBLOCK) == sizeof(random))
		syscall(SYS_lseek, fd, LOWEST_MARK + (int64_t)(random % LOWEST_MARK), SEEK_SET);
}

static int64_t mark_of(int fd)
{
	int64_t position = syscall(SYS_lseek, fd, 0L, SEEK_CUR);

	return position >= LOWEST_MARK ? position : 0;
}

static bool is_intact(const struct kept *kept)
{
	struct stat status = { 0 };
	int saved_errno = errno;
	bool intact;

	if (kept->mark)
		intact = mark_of(kept->number) == kept->mark;
	else
		intact = !raw_stat(kept->number, "", &status) && status.st_ino == kept->inode &&
			 status.st_dev == kept->device;
	errno = saved_errno;
	return intact;
}

static struct kept *take_entry(int *owner)
{
	for (unsigned int i = 0; i < MAX_KEPT; i++) {
		unsigned int seen = extent;
		int *none = NULL;

		if (!atomic_compare_exchange_strong(&table[i].owner, &none, owner))
			continue;
		while (seen <= i && !atomic_compare_exchange_weak(&extent, &seen, i + 1))
			continue;
		return &table[i];
	}
	return NULL;
}

static void release_entry(struct kept *kept)
{
	kept->number = 0;
	kept->owner = NULL;
}

/* Leaves the old number open, and no longer guarded. */
static bool renumber(struct kept *kept)
{
	int moved = (int)syscall(SYS_fcntl, *kept->owner, F_DUPFD_CLOEXEC, LOWEST_KEPT);

	if (moved < 0)
		return false;
	*kept->owner = moved;
	kept->number = moved;
	return true;
}

int guard_keep(int *fd)
{
	struct stat status = { 0 };
	struct kept *kept;
	int old = *fd;

	if (raw_stat(old, "", &status))
		return errno;
	/* The kernel has just given out this number, so whatever had it was closed behind our back. */
	for_each_kept(stale) if (stale->number == old) stale->number = 0;
	kept = take_entry(fd);
	if (!kept)
		return EMFILE;
	kept->device = status.st_dev;
	kept->inode = status.st_ino;
	kept->mark = S_ISREG(status.st_mode) ? mark_of(old) : 0;
	if (old < LOWEST_KEPT && renumber(kept))
		syscall(SYS_close, old);
	else
		kept->number = old;
	return 0;
}

static struct kept *find_intact(int *fd)
{
	for_each_kept(kept)
	{
		int *owner = fd;

		if (kept->owner != fd)
			continue;
		if (kept->number == *fd && is_intact(kept))
			return kept;
		kept->number = 0;
		atomic_compare_exchange_strong(&kept->owner, &owner, NULL);
	}
	*fd = -1;
	return NULL;
}

/* An entry gets its number last, so *@fd and the rest are complete once that is seen. */
bool guard_holds(const int *fd)
{
	for_each_kept(kept)
	{
		if (kept->owner == fd && kept->number && kept->number == *fd)
			return is_intact(kept);
	}
	return false;
}

void guard_drop(int *fd)
{
	struct kept *kept = find_intact(fd);
	int number = *fd;

	if (!kept)
		return;
	*fd = -1;
	release_entry(kept);
	syscall(SYS_close, number);
}

/* A vfork child shares the table but has descriptors of its own, which it is about to lose. */
static struct kept *guard_of(int fd)
{
	for_each_kept(kept) if (unlikely(kept->number == fd) && fd &&
				is_intact(kept)) return process_is_borrowed() ?
		NULL :
		kept;
	return NULL;
}

/* The lowest guarded number from @first on, or UINT_MAX. */
static unsigned int next_guarded(unsigned int first)
{
	unsigned int lowest = UINT_MAX;

	for_each_kept(kept)
	{
		unsigned int number = (unsigned int)kept->number;

		if (number >= first && number < lowest && guard_of((int)number))
			lowest = number;
	}
	return lowest;
}

EXPORT int close(int fd)
{
	return guard_of(fd) ? fail_with(EBADF) : NEXT(close)(fd);
}

EXPORT int close_range(unsigned int first, unsigned int last, int flags)
{
	for (unsigned int fd; (fd = next_guarded(first)) <= last && fd != UINT_MAX;
	     first = fd + 1) {
		if (fd > first && NEXT(close_range)(first, fd - 1, flags))
			return -1;
		if (fd == last)
			return 0;
	}
	return NEXT(close_range)(first, last, flags);
}

EXPORT void closefrom(int first)
{
	unsigned int fd = first < 0 ? 0 : first;

	for (unsigned int guarded; (guarded = next_guarded(fd)) != UINT_MAX; fd++)
		for (; fd < guarded; fd++)
			syscall(SYS_close, fd);
	NEXT(closefrom)((int)fd);
}

static int make_way(int from, int to)
{
	struct kept *in_the_way = guard_of(to);

	if (guard_of(from))
		return fail_with(EBADF);
	if (!in_the_way)
		return 0;
	if (!renumber(in_the_way))
		return fail_with(EMFILE);
	/* Left open, it would leak if the call now fails for a bad @from. */
	if (syscall(SYS_fcntl, from, F_GETFD) < 0)
		syscall(SYS_close, to);
	return 0;
}

EXPORT int dup2(int from, int to)
{
	return make_way(from, to) ?: NEXT(dup2)(from, to);
}

EXPORT int dup3(int from, int to, int flags)
{
	return make_way(from, to) ?: NEXT(dup3)(from, to, flags);
}

/*
 * bash asks this before `exec 10>file`. It takes a number that is open and close-on-exec
 * for one of its own, and puts it back afterwards in place of the script's file.
 */
#define DEFINE_FCNTL(name)                                \
	EXPORT int name(int fd, int command, ...)         \
	{                                                 \
		va_list arguments;                        \
		void *argument;                           \
                                                          \
		if (command == F_GETFD && guard_of(fd))   \
			return fail_with(EBADF);          \
		va_start(arguments, command);             \
		argument = va_arg(arguments, void *);     \
		va_end(arguments);                        \
		return NEXT(name)(fd, command, argument); \
	}

DEFINE_FCNTL(fcntl)
DEFINE_FCNTL(fcntl64)
