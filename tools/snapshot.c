/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "tools/snapshot.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/command.h"

int snapshot_take(struct fabric_link *link, uint32_t kinds, struct snapshot *snapshot)
{
	struct control_call call = {
		.type = TOOL_SNAPSHOT,
		.payload = &kinds,
		.payload_length = sizeof(kinds),
		.reply = snapshot->counts,
		.reply_capacity = sizeof(snapshot->counts),
	};
	char *at;
	int error;

	kinds |= 1U << RECORD_FABRIC;
	error = fabric_call(link, &call);
	if (error)
		return error;
	snapshot->size = 0;
	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++)
		snapshot->size += snapshot->counts[kind] * record_size(kind);
	at = mmap(NULL, snapshot->size, PROT_READ | PROT_WRITE, MAP_SHARED, call.fds[0], 0);
	error = errno;
	close(call.fds[0]);
	if (at == MAP_FAILED) {
		complain("cannot map the fabric's state: %s", strerror(error));
		return error;
	}
	for (enum record_kind kind = 0; kind < RECORD_KINDS; kind++) {
		snapshot->records[kind] = at;
		at += snapshot->counts[kind] * record_size(kind);
	}
	return 0;
}

void snapshot_free(struct snapshot *snapshot)
{
	munmap(snapshot->records[RECORD_FABRIC], snapshot->size);
}
