/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copies that memcpy does not do, or does slowly. */
#ifndef NONIC_UTIL_COPY_H
#define NONIC_UTIL_COPY_H

#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include "util/basics.h"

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

/* The size of the widest aligned word that ends a range at @address, or 1. */
static inline uint32_t last_word_size(uint64_t address, uint64_t length)
{
	uint64_t end = address + length;
	uint32_t size = sizeof(uint64_t);

	while (size > length || end & (size - 1))
		size /= 2;
	return size;
}

/* One load and one store, of 1, 2, 4 or 8 bytes. @target is aligned. */
static ALWAYS_INLINE void copy_word(void *target, const void *source, uint32_t size)
{
#define COPY_AS(type)                                                     \
	do {                                                              \
		type word;                                                \
                                                                          \
		memcpy(&word, source, sizeof(word));                      \
		__atomic_store_n((type *)target, word, __ATOMIC_RELEASE); \
	} while (0)

	if (size == sizeof(uint64_t))
		COPY_AS(uint64_t);
	else if (size == sizeof(uint32_t))
		COPY_AS(uint32_t);
	else if (size == sizeof(uint16_t))
		COPY_AS(uint16_t);
	else
		COPY_AS(uint8_t);
#undef COPY_AS
}

/* Whoever sees the last byte sees all the others. An aligned last word lands whole, and once. */
static ALWAYS_INLINE void copy_last_byte_last(void *target, const void *source, uint32_t length)
{
	uint32_t tail = last_word_size((uintptr_t)target, length), body = length - tail;

	if (body)
		memmove(target, source, body);
	copy_word((uint8_t *)target + body, (const uint8_t *)source + body, tail);
}

/* Writes to memory without first taking each line from its last reader. @target is aligned to 16. */
static inline void copy_past_cache(void *target, const void *source, uint32_t length)
{
	uint32_t done = 0;

#ifdef __x86_64__
	for (; length - done >= sizeof(__m128i); done += sizeof(__m128i))
		_mm_stream_si128((__m128i *)((char *)target + done),
				 _mm_loadu_si128((const __m128i *)((const char *)source + done)));
	_mm_sfence();
#endif
	memcpy((char *)target + done, (const char *)source + done, length - done);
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
