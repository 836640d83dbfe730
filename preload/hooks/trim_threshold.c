// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "preload/hooks/trim_threshold.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "preload/hooks/next.h"

/* Only a chunk between these two moves the threshold. */
#define FIRST_MMAP_THRESHOLD (128 << 10)
#define MAX_MMAP_THRESHOLD (32 << 20)

DECLARE_NEXT(mallopt);

static atomic_bool is_tuned;
static atomic_size_t known_threshold;

__attribute__((constructor)) void trim_threshold_look_for_tuning(void)
{
	if (getenv("MALLOC_TRIM_THRESHOLD_") || getenv("MALLOC_TOP_PAD_") ||
	    getenv("MALLOC_MMAP_THRESHOLD_") || getenv("MALLOC_MMAP_MAX_") ||
	    strstr(getenv("GLIBC_TUNABLES") ?: "", "glibc.malloc."))
		is_tuned = true;
}

EXPORT int mallopt(int parameter, int value)
{
	is_tuned = true;
	return NEXT(mallopt)(parameter, value);
}

/* Two threads may leave the lesser of their values, which is a bound all the same. */
void trim_threshold_note_unmapped(size_t size)
{
	if (size > FIRST_MMAP_THRESHOLD && size < MAX_MMAP_THRESHOLD && 2 * size > known_threshold)
		known_threshold = 2 * size;
}

size_t trim_threshold_at_least(void)
{
	return is_tuned ? 0 : known_threshold;
}
