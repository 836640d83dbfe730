/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NONIC_TOOLS_PROGRAM_H
#define NONIC_TOOLS_PROGRAM_H

/* Warns if the dynamic loader will not preload into @name, as execvp() finds it. */
void program_check(const char *name);

#endif
