/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The checks of `nonic doctor`. */
#ifndef NONIC_TOOLS_DOCTOR_H
#define NONIC_TOOLS_DOCTOR_H

#include "util/basics.h"

enum verdict {
	VERDICT_OK,
	VERDICT_WARNING, /* nonic works, but slower or with less */
	VERDICT_FAILED,
};

/* Prints a line about the check that is running and, unless it is NULL, the @remedy. */
void doctor_report(enum verdict verdict, const char *remedy, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* What the kernel and the process's limits allow. */
void check_peer_memory(void);
void check_shared_memory(void);
void check_limits(void);
void check_port(void);
void check_watchpoints(void);

#endif
