/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NONIC_TOOLS_SPAWN_H
#define NONIC_TOOLS_SPAWN_H

/*
 * Starts a daemon for @directory with the command line's fabric options. Returns 0 once it
 * listens or has found another in its place; otherwise it has passed on what the daemon said.
 */
int spawn_daemon(char *directory);

#endif
