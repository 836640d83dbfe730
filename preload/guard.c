// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "preload/guard.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/next.h"
#include "preload/process.h"

/* Above the standard streams, and the numbers that portable shell scripts choose. */
#define LOWEST_KEPT 10
/* Linux's default ceiling. The table costs only the pages that are touched. */
#define TABLE_SIZE (1 << 20)

DECLARE_NEXT(close);
DECLARE_NEXT(close_range);
DECLARE_NEXT(closefrom);
DECLARE_NEXT(dup2);
DECLARE_NEXT(dup3);
DECLARE_NEXT(fcntl);
DECLARE_NEXT(fcntl64);

/* By descriptor: where its number is stored. */
static int *_Atomic *_Atomic owners;
/* No kept descriptor has ever been this high. */
static atomic_uint ceiling;

static int *owner_of(unsigned int fd)
{
	return fd < ceiling ? owners[fd] : NULL;
}

static int record(int fd, int *owner)
{
	unsigned int seen = ceiling;

	if (fd >= TABLE_SIZE)
		return EMFILE;
	if (!map_once((void *_Atomic *)&owners, TABLE_SIZE * sizeof(int *), 0))
		return ENOMEM;
	owners[fd] = owner;
	while (seen <= (unsigned int)fd && !atomic_compare_exchange_weak(&ceiling, &seen, fd + 1))
		continue;
	return 0;
}

/* Leaves the old number open, and no longer guarded. */
static int renumber(int *owner)
{
	int old = *owner;
	int moved = (int)syscall(SYS_fcntl, old, F_DUPFD_CLOEXEC, LOWEST_KEPT);
	int error = moved < 0 ? EMFILE : record(moved, owner);

	if (error) {
		if (moved >= 0)
			syscall(SYS_close, moved);
		return error;
	}
	*owner = moved;
	if (owner_of(old))
		owners[old] = NULL;
	return 0;
}

int guard_keep(int *fd)
{
	int old = *fd;

	if (old >= LOWEST_KEPT || renumber(fd))
		return record(old, fd);
	syscall(SYS_close, old);
	return 0;
}

void guard_forget(int *fd)
{
	if (owner_of(*fd) == fd)
		owners[*fd] = NULL;
	*fd = -1;
}

void guard_drop(int *fd)
{
	int number = *fd;

	guard_forget(fd);
	if (number >= 0)
		syscall(SYS_close, number);
}

/* A vfork child shares the table but has descriptors of its own, which it is about to lose. */
static bool is_guarded(unsigned int fd)
{
	return unlikely(owner_of(fd)) && !process_is_borrowed();
}

EXPORT int close(int fd)
{
	return is_guarded(fd) ? fail_with(EBADF) : NEXT(close)(fd);
}

EXPORT int close_range(unsigned int first, unsigned int last, int flags)
{
	for (unsigned int fd = first; fd <= last && fd < ceiling; fd++) {
		if (!is_guarded(fd))
			continue;
		if (fd > first && NEXT(close_range)(first, fd - 1, flags))
			return -1;
		if (fd == last)
			return 0;
		first = fd + 1;
	}
	return NEXT(close_range)(first, last, flags);
}

EXPORT void closefrom(int first)
{
	unsigned int fd = first < 0 ? 0 : first;

	for (; fd < ceiling; fd++)
		if (!is_guarded(fd))
			syscall(SYS_close, fd);
	NEXT(closefrom)((int)fd);
}

static int make_way(int from, int to)
{
	if (is_guarded(from))
		return fail_with(EBADF);
	if (!is_guarded(to))
		return 0;
	if (renumber(owner_of(to)))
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
		if (command == F_GETFD && is_guarded(fd)) \
			return fail_with(EBADF);          \
		va_start(arguments, command);             \
		argument = va_arg(arguments, void *);     \
		va_end(arguments);                        \
		return NEXT(name)(fd, command, argument); \
	}

DEFINE_FCNTL(fcntl)
DEFINE_FCNTL(fcntl64)
