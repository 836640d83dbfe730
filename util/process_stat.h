/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What /proc/PID/stat says of a process. */
#ifndef NONIC_UTIL_PROCESS_STAT_H
#define NONIC_UTIL_PROCESS_STAT_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/compiler.h"

/* All zero if it cannot be told. */
struct process_stat {
	bool stopped; /* by a signal or a debugger */
	pid_t parent;
};

static inline struct process_stat read_process_stat(pid_t pid)
{
	char path[32], line[128], *name_end;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return (struct process_stat){ 0 };
	length = read(fd, line, sizeof(line) - 1);
	close(fd);
	line[MAX_OF(length, 0)] = '\0';

	/* "PID (NAME) STATE PARENT", where the name may hold anything. */
	name_end = strrchr(line, ')');
	if (!name_end || strlen(name_end) <= strlen(") S "))
		return (struct process_stat){ 0 };
	return (struct process_stat){
		.stopped = name_end[2] == 'T' || name_end[2] == 't',
		.parent = (pid_t)strtol(name_end + strlen(") S "), NULL, 10),
	};
}

#endif
