/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A thread as a watchpoint has caught it: all that the reporter needs to unwind its stack. */
#ifndef NONIC_IPC_THREAD_SNAPSHOT_H
#define NONIC_IPC_THREAD_SNAPSHOT_H

#include "util/basics.h"

#define SNAPSHOT_STACK_SIZE (15 << 10)

/* x86-64's, as DWARF numbers them. */
enum snapshot_register {
	REGISTER_SECOND_ARGUMENT = 4,
	REGISTER_FIRST_ARGUMENT = 5,
	REGISTER_SP = 7,
	REGISTER_IP = 16, /* just past the instruction */
	SNAPSHOT_REGISTERS
};

struct snapshot_mapping {
	uint64_t start, end, offset;
	uint64_t size; /* of this record, a multiple of 8 */
	char path[];
};

struct thread_snapshot {
	uint64_t size; /* with the mappings */
	uint64_t registers[SNAPSHOT_REGISTERS];
	uint64_t stack_size;
	uint8_t stack[SNAPSHOT_STACK_SIZE];
	uint8_t mappings[]; /* of its process's files, by address */
};

/* The first if @previous is NULL. NULL at the end. */
static inline const struct snapshot_mapping *
snapshot_next_mapping(const struct thread_snapshot *snapshot,
		      const struct snapshot_mapping *previous)
{
	const uint8_t *next =
		previous ? (const uint8_t *)previous + previous->size : snapshot->mappings;

	return next < (const uint8_t *)snapshot + snapshot->size ? (const void *)next : NULL;
}

/* NULL if no file is mapped at @address. */
static inline const struct snapshot_mapping *
snapshot_mapping_at(const struct thread_snapshot *snapshot, uint64_t address)
{
	const struct snapshot_mapping *mapping = snapshot_next_mapping(snapshot, NULL);

	while (mapping && mapping->end <= address)
		mapping = snapshot_next_mapping(snapshot, mapping);
	return mapping && mapping->start <= address ? mapping : NULL;
}

#endif
