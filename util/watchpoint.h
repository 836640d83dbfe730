/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A hardware watchpoint on one byte, for one thread. It takes one of the CPU's debug registers. */
#ifndef NONIC_UTIL_WATCHPOINT_H
#define NONIC_UTIL_WATCHPOINT_H

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/basics.h"

/* x86-64's general registers and instruction pointer, as perf numbers them. */
#define WATCHPOINT_REGISTERS 0xff01ff

/*
 * Gives a descriptor that counts the accesses of @type (HW_BREAKPOINT_*), or -1 and errno. Each
 * leaves a sample of the registers, and of @stack_size bytes of the stack.
 */
static inline int watchpoint_open(pid_t thread, uint64_t address, uint32_t type,
				  uint32_t stack_size)
{
#ifdef __x86_64__
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.bp_type = type,
		.bp_addr = address,
		.bp_len = HW_BREAKPOINT_LEN_1,
		.sample_regs_user = WATCHPOINT_REGISTERS,
		.sample_stack_user = stack_size,
	};

	return (int)syscall(SYS_perf_event_open, &attr, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
#else
	errno = EOPNOTSUPP;
	return -1;
#endif
}

#endif
