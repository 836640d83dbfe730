/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The daemon's services in this process, and a caller that speaks the uverbs ABI
 * with no library in between. The caller's address space is a sparse file, so the
 * device touches nothing of the test, whatever address it is given.
 * Link with -Wl,--wrap=range_resolve.
 */
#ifndef NONIC_TESTS_UVERBS_RIG_H
#define NONIC_TESTS_UVERBS_RIG_H

#include "device/uverbs/context.h"

#define RIG_MEMORY_SIZE (UINT64_C(1) << 40)

/* With neither @in nor @out, @value is the attribute's data. It is updated after the call. */
struct rig_attr {
	uint16_t id, length;
	uint64_t value;
	const void *in;
	void *out;
	bool optional;
};

/* Why the last command was refused. */
extern char rig_reason[CONTROL_MAX_REASON];

void rig_start(void);
void rig_open(void);
void rig_close(void);
struct uverbs_context *rig_context(void);

/* @image is the ioctl's argument, and whatever follows it. */
int rig_ioctl(const void *image, size_t size);
int rig_method(uint16_t object, uint16_t method, struct rig_attr *attrs, size_t count);

/* A write command. There is always room for a driver's response. */
int rig_write(uint32_t command, struct uverbs_bytes in, struct uverbs_bytes driver_in, void *out,
	      size_t out_size);

int rig_get_context(void);

#endif
