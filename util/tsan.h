/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tells ThreadSanitizer of an order that exists, but by a way that it cannot follow. */
#ifndef NONIC_UTIL_TSAN_H
#define NONIC_UTIL_TSAN_H

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>

#define tsan_release(address) __tsan_release((void *)(address))
#define tsan_acquire(address) __tsan_acquire((void *)(address))
#else
#define tsan_release(address) ((void)0)
#define tsan_acquire(address) ((void)0)
#endif

#endif
