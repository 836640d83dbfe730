/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NONIC_TOOLS_PROGRAM_H
#define NONIC_TOOLS_PROGRAM_H

#include <limits.h>
#include <stdbool.h>

/* Looks for @name as execvp() does. One with a slash is taken as it is. */
bool program_find(const char *name, char path[PATH_MAX]);

/* Warns if the dynamic loader will not preload into @name. */
void program_check(const char *name);

#endif
