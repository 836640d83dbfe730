/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The descriptors that nonic keeps in a program. The program does not know of them,
 * so it may close them or dup2() onto them, and the stale number would then be one of
 * its own files. To close() and F_GETFD they look closed already, and dup2() moves
 * them aside.
 */
#ifndef NONIC_PRELOAD_GUARD_H
#define NONIC_PRELOAD_GUARD_H

/* *@fd must stay where it is: it may be renumbered, now or later. */
int guard_keep(int *fd);
/* Closes it, if it is not -1, and stores -1. */
void guard_drop(int *fd);
/* The same, for a number that has turned out to be the program's by now. */
void guard_forget(int *fd);

#endif
