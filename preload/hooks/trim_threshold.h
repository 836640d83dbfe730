/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What is known of the size from which glibc gives back the free end of its heap. Unless the
 * program tunes the allocator, that only rises: to twice the size of a freed block that had a
 * mapping of its own (mallopt(3)). So a buffer that is allocated, registered and freed again and
 * again, as MPI's collectives do, soon stays in the heap, and the daemon need not hear of it.
 */
#ifndef NONIC_PRELOAD_HOOKS_TRIM_THRESHOLD_H
#define NONIC_PRELOAD_HOOKS_TRIM_THRESHOLD_H

#include <stddef.h>

/* Reads the environment. It runs as the library is loaded, since that is when glibc reads it. */
void trim_threshold_look_for_tuning(void);

/* free() has just unmapped a chunk of @size bytes. */
void trim_threshold_note_unmapped(size_t size);

/* The threshold is at least this, which is 0 if nothing is known. */
size_t trim_threshold_at_least(void);

#endif
