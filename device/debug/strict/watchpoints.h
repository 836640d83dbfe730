/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Counts a program's loads of the first and the last byte of a buffer, with the CPU's watchpoints.
 * The kernel keeps the counts and samples, so the program gets no signal, and nothing in it changes.
 */
#ifndef NONIC_DEBUG_STRICT_WATCHPOINTS_H
#define NONIC_DEBUG_STRICT_WATCHPOINTS_H

#include "device/server/session.h"
#include "ipc/thread_snapshot.h"

struct watchpoints;

/* For the threads that @session has now. NULL if that cannot be done, which its run is told. */
struct watchpoints *watchpoints_set(const struct session *session, uint64_t start, uint64_t end);
/* @points may be NULL. */
void watchpoints_clear(struct watchpoints *points);

/* It may lag while a thread is storing, and never runs ahead. It stays once a thread has ended. */
int64_t watchpoints_count_loads(const struct watchpoints *points);
bool watchpoints_first_byte_was_loaded(const struct watchpoints *points);

/* NULL unless some thread's first access was a load that was meant for the buffer. Ends with @points. */
const struct thread_snapshot *watchpoints_first_load(struct watchpoints *points);

#endif
