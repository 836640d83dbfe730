/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How strict mode's findings reach the run that answers for them. */
#ifndef NONIC_IPC_FINDINGS_H
#define NONIC_IPC_FINDINGS_H

#include "ipc/protocol.h"

#define FINDING_MAX_SITES 6

enum findings_message {
	/*
	 * Brings two descriptors: a stream socket for the findings of the sender's descendants, and
	 * a pipe that hangs up when the sender has gone.
	 */
	FINDINGS_BEGIN = CONTROL_FINDINGS_BASE,
	/* Ends the stream, as that hang-up does. */
	FINDINGS_END,
};

/* The stream is a series of struct finding_record, each with what its type says. */
enum finding_record_type {
	FINDING_NEW, /* its sites follow. Findings are numbered from 0, as they come */
	FINDING_COUNT, /* at the end, for one that has occurred more than once */
	FINDINGS_COMPLETE,
	FINDINGS_NOTICE, /* no finding: its text says what cannot be checked */
};

struct finding_record {
	uint32_t type;
	uint32_t number;
	uint64_t count;
	uint32_t rule;
	uint32_t site_count;
	int32_t pid;
	char program[16];
	char text[400];
};

/* Its frames follow, or else a struct thread_snapshot. */
struct site_record {
	uint32_t depth;
	int32_t pid;
	uint32_t snapshot_size;
	char program[16];
	char what[60];
};

/* The module's path follows, with no NUL. */
struct frame_record {
	uint64_t offset;
	uint64_t path_length;
};

#endif
