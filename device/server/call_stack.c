// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A program sends bare return addresses. Its maps file is read once for each new stack, so a
 * library that has taken an unloaded one's place is told from it.
 */
#include "device/server/call_stack.h"

#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "device/server/internal.h"
#include "device/server/range.h"

/* An entry of session->call_stacks. */
struct known_addresses {
	const uint64_t *addresses;
	size_t count;
	const struct call_stack *stack;
};

struct resolution {
	const struct known_addresses *from;
	struct call_frame frames[CONTROL_MAX_FRAMES];
};

bool call_stacks_wanted;

static void *modules, *stacks;

/* Gives the entry of @tree that equals the @size bytes at @key, and copies them there if need be. */
static const void *intern(void **tree, const void *key, size_t size,
			  int (*compare)(const void *one, const void *other))
{
	void **found = tfind(key, tree, compare);
	void *copy;

	if (found)
		return *found;
	copy = malloc(size);
	if (copy && tsearch(memcpy(copy, key, size), tree, compare))
		return copy;
	free(copy);
	return NULL;
}

static int compare_paths(const void *one, const void *other)
{
	return strcmp(one, other);
}

static int compare_stacks(const void *one, const void *other)
{
	const struct call_stack *a = one, *b = other;

	return (int)a->depth - (int)b->depth ?:
		       memcmp(a->frames, b->frames, a->depth * sizeof(a->frames[0]));
}

static int compare_addresses(const void *one, const void *other)
{
	const struct known_addresses *a = one, *b = other;

	return (int)a->count - (int)b->count ?:
		       memcmp(a->addresses, b->addresses, a->count * sizeof(a->addresses[0]));
}

static void resolve_in(const struct mapped_file *file, void *argument)
{
	struct resolution *resolution = argument;

	for (size_t i = 0; i < resolution->from->count; i++) {
		/* A return address may lie in the next line, or in the next function. */
		uint64_t call = resolution->from->addresses[i] - 1;
		const char *module;

		if (call < file->start || call >= file->end)
			continue;
		module = intern(&modules, file->path, strlen(file->path) + 1, compare_paths);
		if (module)
			resolution->frames[i] =
				(struct call_frame){ module, call - file->start + file->offset };
	}
}

static bool lies_in(const struct call_frame *frame, const char *library)
{
	return !fnmatch(library, basename(frame->module), FNM_EXTMATCH);
}

/* How many frames lie between the program's call and the request. */
static size_t count_library_frames(const struct call_frame *frames, size_t count)
{
	static const char ours[] = "libnonic-*";
	static const char rdma_core[] = "lib@(ibverbs|rdmacm|nonic|efa|hns|mana|mlx5)[.-]*";
	/* Where a trapped doorbell's signal handler returns to. */
	static const char trampoline[] = "@(libc[.-]*|\\[vdso\\])";
	size_t at = 0;

	/* A sanitizer's backtrace() comes first. */
	while (at < count && !lies_in(&frames[at], ours))
		at++;
	while (at < count && (lies_in(&frames[at], rdma_core) ||
			      (lies_in(&frames[at], trampoline) && lies_in(&frames[at - 1], ours))))
		at++;
	return at;
}

static const struct call_stack *intern_stack(const struct call_frame *frames, size_t depth)
{
	size_t size = depth * sizeof(*frames);
	struct call_stack *stack = size ? malloc(sizeof(*stack) + size) : NULL;
	const struct call_stack *interned;

	if (!stack)
		return NULL;
	stack->depth = depth;
	memcpy(stack->frames, frames, size);
	interned = intern(&stacks, stack, sizeof(*stack) + size, compare_stacks);
	free(stack);
	return interned;
}

const struct call_stack *call_stack_at(const char *path, uint64_t offset)
{
	const char *module = intern(&modules, path, strlen(path) + 1, compare_paths);

	return module ? intern_stack(&(struct call_frame){ module, offset }, 1) : NULL;
}

static const struct call_stack *resolve(struct session *session, const struct known_addresses *from)
{
	struct resolution resolution = { .from = from };
	size_t skipped;

	for (size_t i = 0; i < from->count; i++)
		resolution.frames[i] = (struct call_frame){ "", from->addresses[i] - 1 };
	range_for_each_file(session, resolve_in, &resolution);
	skipped = count_library_frames(resolution.frames, from->count);
	return intern_stack(resolution.frames + skipped, from->count - skipped);
}

static void remember(struct session *session, const struct known_addresses *known)
{
	size_t size = known->count * sizeof(known->addresses[0]);
	struct known_addresses *copy = malloc(sizeof(*copy) + size);

	if (!copy)
		return;
	*copy = *known;
	copy->addresses = memcpy(copy + 1, known->addresses, size);
	if (!tsearch(copy, &session->call_stacks, compare_addresses))
		free(copy);
}

const struct call_stack *call_stack_of(const struct request *request)
{
	struct known_addresses sent, *const *found;
	const struct control_chunk *chunk;
	size_t offset = 0;

	if (!request || !call_stacks_wanted)
		return NULL;
	chunk = chunk_next(request->inputs, request->inputs_length, &offset);
	if (!chunk || chunk->type != CHUNK_STACK || request->session->closed)
		return NULL;
	sent.addresses = (const uint64_t *)(chunk + 1);
	sent.count = MIN_OF(chunk->length / sizeof(uint64_t), CONTROL_MAX_FRAMES);
	found = tfind(&sent, &request->session->call_stacks, compare_addresses);
	if (found)
		return (*found)->stack;
	sent.stack = resolve(request->session, &sent);
	remember(request->session, &sent);
	return sent.stack;
}

void call_stacks_forget(struct session *session)
{
	tdestroy(session->call_stacks, free);
	session->call_stacks = NULL;
}
