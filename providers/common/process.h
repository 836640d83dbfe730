/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tells a process from the one that it was forked from, without a system call. */
#ifndef NONIC_PROVIDERS_PROCESS_H
#define NONIC_PROVIDERS_PROCESS_H

/* One more in a child than in its parent. An object notes it when it is made. */
extern unsigned int fork_depth __attribute__((visibility("hidden")));

#endif
