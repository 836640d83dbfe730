/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A finding whose stacks have been symbolised, and what the reporter does with one. */
#ifndef NONIC_TOOLS_REPORTER_FINDING_H
#define NONIC_TOOLS_REPORTER_FINDING_H

#include <stdio.h>

#include "device/debug/strict/rules.h"
#include "ipc/findings.h"

struct Dwfl;
struct thread_snapshot;

/* An inlined call has a frame of its own. The strings last as long as the reporter. */
struct frame {
	char *function, *file; /* NULL if not known */
	int line;
	char *module; /* empty if the code lies in no file */
	uint64_t address; /* as addr2line takes it */
};

struct stack {
	struct site_record site;
	struct frame *frames;
	size_t depth;
};

struct finding {
	struct finding_record record;
	const struct strict_rule *rule;
	struct stack stacks[FINDING_MAX_SITES];
	const char *suppressed_by; /* the entry, or NULL */
};

/* Ends the reporter if @allocated is NULL. */
void *must(void *allocated) __attribute__((returns_nonnull));

/* Appends the frames of the call at @offset in the file @module, unless main() has been reached. */
void symbols_add_frames(struct stack *stack, const char *module, uint64_t offset);
/* An empty address space of libdw's. */
struct Dwfl *symbols_new_space(void);

/* Appends the frames of the thread, as far as the copy of its stack goes. */
void unwind_snapshot(struct stack *stack, const struct thread_snapshot *snapshot);

/* False, having said why, if the file cannot be read or has a bad entry. */
bool suppressions_read(const char *path);
/* The first entry that matches, or NULL. */
const char *suppressions_match(const struct finding *finding);

void print_finding(const struct finding *finding);
/* Returns how many of them fail the run. */
size_t print_summary(const struct finding *findings, size_t count);

/* False, with errno, if that fails. */
bool write_json(FILE *out, const struct finding *findings, size_t count);

#endif
