// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* x86 cannot watch for loads alone. So each byte has two watchpoints: for any access, and for stores. */
#include "device/debug/strict/watchpoints.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "device/debug/strict/findings.h"
#include "device/server/range.h"
#include "ipc/checkers.h"
#include "util/watchpoint.h"

#define MAX_THREADS 128
/* Nobody empties a ring, so it keeps the first sample. */
#define ACCESS_RING_SIZE (16 << 10)
#define STORE_RING_SIZE (4 << 10)
#define RING_HEADER_SIZE (4 << 10)

struct sample {
	struct perf_event_header header;
	uint64_t abi;
	uint64_t registers[SNAPSHOT_REGISTERS];
	uint64_t stack_room;
	uint8_t stack[]; /* and then a uint64_t: how much of it is filled */
};

struct watchpoint {
	int fd;
	struct perf_event_mmap_page *ring; /* NULL if it is not set */
	size_t size;
};

struct watched_byte {
	struct watchpoint accesses, stores;
};

struct watchpoints {
	uint64_t start;
	struct thread_snapshot
		*snapshot; /* has the mappings from the start, as the process may end */
	size_t byte_count;
	struct watched_byte bytes[2 * MAX_THREADS]; /* for each thread, the first and the last */
};

static unsigned int descriptors_held;

/* The daemon's other work comes first. */
static bool has_descriptor_to_spare(void)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) && descriptors_held < limit.rlim_cur / 8;
}

static int watchpoint_set(struct watchpoint *point, pid_t thread, uint64_t address, uint32_t type)
{
	bool is_for_stores = type == HW_BREAKPOINT_W;
	void *ring;
	int error;

	if (!has_descriptor_to_spare())
		return EMFILE;
	point->fd = watchpoint_open(thread, address, type, is_for_stores ? 0 : SNAPSHOT_STACK_SIZE);
	if (point->fd < 0)
		return errno;
	point->size = RING_HEADER_SIZE + (is_for_stores ? STORE_RING_SIZE : ACCESS_RING_SIZE);
	ring = mmap(NULL, point->size, PROT_READ | PROT_WRITE, MAP_SHARED, point->fd, 0);
	if (ring != MAP_FAILED) {
		point->ring = ring;
		descriptors_held++;
		return 0;
	}
	/* EPERM stands for the limit on locked memory here. */
	error = errno == EPERM ? ENOMEM : errno;
	close(point->fd);
	return error;
}

static void watchpoint_clear(const struct watchpoint *point)
{
	if (!point->ring)
		return;
	munmap(point->ring, point->size);
	close(point->fd);
	descriptors_held--;
}

/* Stores are watched first, so that none passes for a load. A thread may have just ended. */
static int watch_byte(struct watchpoints *points, pid_t thread, uint64_t address)
{
	struct watched_byte *byte = &points->bytes[points->byte_count];
	int error;

	if (points->byte_count == ARRAY_SIZE(points->bytes))
		return E2BIG;
	points->byte_count++;
	error = watchpoint_set(&byte->stores, thread, address, HW_BREAKPOINT_W) ?:
			watchpoint_set(&byte->accesses, thread, address, HW_BREAKPOINT_RW);
	return error == ESRCH ? 0 : error;
}

static int watch_threads(struct watchpoints *points, pid_t pid, uint64_t last)
{
	const struct dirent *entry;
	char path[32];
	DIR *threads;
	int error = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return errno == ENOENT ? 0 : errno;
	while (!error && (entry = readdir(threads))) {
		pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

		if (thread)
			error = watch_byte(points, thread, points->start) ?:
					watch_byte(points, thread, last);
	}
	closedir(threads);
	return error;
}

static void write_mapping(const struct mapped_file *file, void *stream)
{
	static const char zeros[sizeof(uint64_t)];
	size_t length = strlen(file->path), room = align_up(length + 1, sizeof(zeros));
	const struct snapshot_mapping mapping = { file->start, file->end, file->offset,
						  sizeof(mapping) + room };

	if (*file->path != '/')
		return;
	fwrite(&mapping, sizeof(mapping), 1, stream);
	fputs(file->path, stream);
	fwrite(zeros, room - length, 1, stream);
}

static int take_mappings(struct watchpoints *points, const struct session *session)
{
	static const struct thread_snapshot blank;
	char *bytes = NULL;
	size_t size;
	FILE *stream = open_memstream(&bytes, &size);
	bool failed;

	if (!stream)
		return ENOMEM;
	fwrite(&blank, sizeof(blank), 1, stream);
	range_for_each_file(session, write_mapping, stream);
	failed = ferror(stream);
	failed |= fclose(stream) != 0;
	points->snapshot = (void *)bytes;
	if (failed)
		return ENOMEM;
	points->snapshot->size = size;
	return 0;
}

static bool is_traced(pid_t pid)
{
	static const char label[] = "TracerPid:";
	bool traced = false;
	char text[128];
	FILE *status;

	snprintf(text, sizeof(text), "/proc/%d/status", pid);
	status = fopen(text, "re");
	if (!status)
		return false;
	while (fgets(text, sizeof(text), status))
		if (!strncmp(text, label, strlen(label)))
			traced = strtol(text + strlen(label), NULL, 10);
	fclose(status);
	return traced;
}

static const char *find_obstacle(const struct session *session)
{
	if (!session->pid)
		return "it is outside the daemon's PID namespace";
	if (session->checker == CHECKER_MEMCHECK || session->checker == CHECKER_HELGRIND)
		return "valgrind runs it";
	return is_traced(session->pid) ? "the debug registers are left to its debugger" : NULL;
}

static const char *describe(int error)
{
	switch (error) {
	case EACCES:
	case EPERM:
		return "perf_event_open is denied (see 'nonic doctor')";
	case ENOSPC:
		return "the debug registers are taken";
	case E2BIG:
		return "it has more than 128 threads";
	default:
		return strerror(error);
	}
}

struct watchpoints *watchpoints_set(const struct session *session, uint64_t start, uint64_t end)
{
	const char *obstacle = find_obstacle(session);
	struct watchpoints *points = NULL;
	int error = ENOMEM;

	if (!obstacle && (points = calloc(1, sizeof(*points)))) {
		points->start = start;
		error = watch_threads(points, session->pid, end - 1) ?:
								       take_mappings(points, session);
	}
	if (!error)
		return points;
	watchpoints_clear(points);
	strict_notice(session,
		      "no watchpoints, so a load of data that has yet to come gets no finding: %s",
		      obstacle ?: describe(error));
	return NULL;
}

void watchpoints_clear(struct watchpoints *points)
{
	if (!points)
		return;
	for (size_t i = 0; i < points->byte_count; i++) {
		watchpoint_clear(&points->bytes[i].accesses);
		watchpoint_clear(&points->bytes[i].stores);
	}
	free(points->snapshot);
	free(points);
}

static int64_t count_of(const struct watchpoint *point)
{
	int64_t count;

	return read(point->fd, &count, sizeof(count)) == sizeof(count) ? count : 0;
}

static int64_t loads_of(const struct watched_byte *byte)
{
	int64_t accesses = byte->accesses.ring ? count_of(&byte->accesses) : 0;

	return accesses ? MAX_OF(accesses - count_of(&byte->stores), 0) : 0;
}

int64_t watchpoints_count_loads(const struct watchpoints *points)
{
	int64_t loads = 0;

	for (size_t i = 0; i < points->byte_count; i++)
		loads += loads_of(&points->bytes[i]);
	return loads;
}

bool watchpoints_first_byte_was_loaded(const struct watchpoints *points)
{
	for (size_t i = 0; i < points->byte_count; i += 2)
		if (loads_of(&points->bytes[i]))
			return true;
	return false;
}

static const struct sample *first_sample(const struct watchpoint *point)
{
	const struct sample *sample;

	if (!point->ring || !__atomic_load_n(&point->ring->data_head, __ATOMIC_ACQUIRE))
		return NULL;
	sample = (const void *)((const char *)point->ring + RING_HEADER_SIZE);
	return sample->header.type == PERF_RECORD_SAMPLE && sample->abi ? sample : NULL;
}

static uint64_t register_in(const struct sample *sample, enum snapshot_register number)
{
	static const uint8_t places[SNAPSHOT_REGISTERS] = { 0,	3,  2,	1,  4,	5,  6,	7, 9,
							    10, 11, 12, 13, 14, 15, 16, 8 };

	return sample->registers[places[number]];
}

/* libc's string routines read past both ends of their arguments. JIT code has no file to name. */
static bool is_meant_for_buffer(const struct watchpoints *points, const struct sample *load)
{
	const struct snapshot_mapping *code =
		snapshot_mapping_at(points->snapshot, register_in(load, REGISTER_IP) - 1);

	return code && (fnmatch("@(libc|ld)[.-]*", basename(code->path), FNM_EXTMATCH) ||
			register_in(load, REGISTER_FIRST_ARGUMENT) == points->start ||
			register_in(load, REGISTER_SECOND_ARGUMENT) == points->start);
}

static void fill_snapshot(struct thread_snapshot *snapshot, const struct sample *sample)
{
	uint64_t filled = 0;

	for (enum snapshot_register number = 0; number < SNAPSHOT_REGISTERS; number++)
		snapshot->registers[number] = register_in(sample, number);
	if (sample->stack_room)
		memcpy(&filled, sample->stack + sample->stack_room, sizeof(filled));
	snapshot->stack_size = MIN_OF(filled, sizeof(snapshot->stack));
	memcpy(snapshot->stack, sample->stack, snapshot->stack_size);
}

const struct thread_snapshot *watchpoints_first_load(struct watchpoints *points)
{
	for (size_t i = 0; i < points->byte_count; i++) {
		const struct sample *access = first_sample(&points->bytes[i].accesses);
		const struct sample *store = first_sample(&points->bytes[i].stores);

		if (!access || !is_meant_for_buffer(points, access) ||
		    (store && register_in(store, REGISTER_IP) == register_in(access, REGISTER_IP)))
			continue;
		fill_snapshot(points->snapshot, access);
		return points->snapshot;
	}
	return NULL;
}
