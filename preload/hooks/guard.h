/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The descriptors that nonic keeps in a program. The program does not know of them,
 * so it may close them or dup2() onto them, and the stale number would then be one of
 * its own files. To close() and F_GETFD they look closed already, and dup2() moves
 * them aside. A raw system call gets past that, so each is also known by its inode,
 * or by its mark.
 */
#ifndef NONIC_PRELOAD_HOOKS_GUARD_H
#define NONIC_PRELOAD_HOOKS_GUARD_H

#include <stdbool.h>

/*
 * For a file that is only ever read and written at given offsets. Moves it to a random position,
 * by which every process that keeps it knows it, in half the time that its inode takes.
 */
void guard_mark(int fd);

/* *@fd must stay where it is: it may be renumbered, now or later. */
int guard_keep(int *fd);
/* Whether *@fd is kept, and still the same file. Another thread may be inside guard_keep(@fd). */
bool guard_holds(const int *fd);
/* Closes it if it is, and stores -1. */
void guard_drop(int *fd);

#endif
