/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NONIC_PROVIDERS_SHORT_COPY_H
#define NONIC_PROVIDERS_SHORT_COPY_H

#include <string.h>

#include "util/compiler.h"

#define SHORT_COPY_MAX 32

/* Two moves of @width bytes, which overlap unless @length is twice that. */
static ALWAYS_INLINE void copy_both_ends(char *to, const char *from, size_t length, size_t width)
{
	memcpy(to, from, width);
	memcpy(to + length - width, from + length - width, width);
}

/* memcpy() of up to SHORT_COPY_MAX bytes, without a call. */
static ALWAYS_INLINE void short_copy(void *to, const void *from, size_t length)
{
	if (length >= 16)
		copy_both_ends(to, from, length, 16);
	else if (length >= 8)
		copy_both_ends(to, from, length, 8);
	else if (length >= 4)
		copy_both_ends(to, from, length, 4);
	else if (length >= 2)
		copy_both_ends(to, from, length, 2);
	else if (length)
		memcpy(to, from, 1);
}

#endif
