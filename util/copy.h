/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copies that memcpy does not do, or does slowly. */
#ifndef NONIC_UTIL_COPY_H
#define NONIC_UTIL_COPY_H

#include <string.h>

#include "util/compiler.h"

/* Up to 32 bytes, by overlapping moves and with no call. */
static ALWAYS_INLINE void copy_short(void *target, const void *source, uint32_t length)
{
	const uint8_t *from = source;
	uint8_t *to = target;

	if (length >= 16) {
		memcpy(to, from, 16);
		memcpy(to + length - 16, from + length - 16, 16);
	} else if (length >= 8) {
		memcpy(to, from, 8);
		memcpy(to + length - 8, from + length - 8, 8);
	} else if (length >= 4) {
		memcpy(to, from, 4);
		memcpy(to + length - 4, from + length - 4, 4);
	} else if (length) {
		to[0] = from[0];
		to[length / 2] = from[length / 2];
		to[length - 1] = from[length - 1];
	}
}

/* Whoever sees the last byte sees all the others. An aligned last word lands whole. */
static inline void copy_last_byte_last(void *target, const void *source, uint32_t length)
{
	const uint8_t *from = source;
	uint8_t *to = target;
	uint64_t word;

	if (length >= sizeof(word) && ((uintptr_t)to + length) % sizeof(word) == 0) {
		length -= sizeof(word);
		memcpy(&word, from + length, sizeof(word));
		if (length)
			memmove(to, from, length);
		__atomic_store_n((uint64_t *)(to + length), word, __ATOMIC_RELEASE);
	} else {
		uint8_t last = from[--length];

		memmove(to, from, length);
		__atomic_store_n(to + length, last, __ATOMIC_RELEASE);
	}
}

/* Asks for a cache line in a state to be written. */
static ALWAYS_INLINE void prefetch_for_write(const void *address)
{
#ifdef __x86_64__
	/* The builtin gives a read prefetch unless the whole build requires PREFETCHW. */
	__asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
	__builtin_prefetch(address, 1);
#endif
}

#endif
