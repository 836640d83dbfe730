/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reaching the memory of programs: directly where it is mapped here, else by address. */
#ifndef NONIC_DATAPATH_MEMORY_MEMORY_H
#define NONIC_DATAPATH_MEMORY_MEMORY_H

#include "device/datapath/state/engine.h"
#include "util/copy.h"

/* A run of bytes that has passed its key's checks, valid while the queue's lock is held. */
struct span {
	uint8_t *pointer; /* NULL if the bytes are not mapped here */
	uint64_t address; /* in their process */
	uint32_t length;
	uint32_t process; /* 0 for the engine's own buffers, and for a null MR */
	uint32_t key; /* of their MR, if they lie in one */
	bool on_demand;
	bool in_any_order; /* its last byte need not move last, as a stamp or a CQE follows */
	bool past_cache; /* an engine's buffer that had better be written so: copy_past_cache() */
};

struct span_list {
	uint32_t count;
	struct span spans[MAX_SGES + 1];
};

static inline struct span span_of_buffer(const void *buffer, uint32_t length)
{
	return (struct span){ .pointer = (uint8_t *)buffer, .length = length };
}

enum copy_result {
	COPY_DONE,
	COPY_BUSY, /* try again later */
	COPY_UNREACHABLE, /* not from this process: leave it to the daemon */
	COPY_BAD_SOURCE, /* unmapped or protected. Only the daemon decides that */
	COPY_BAD_TARGET,
	COPY_SOURCE_GONE, /* its process is dead */
	COPY_TARGET_GONE,
};

/*
 * Copies @length bytes between two arrays of spans, each from an offset. Both hold that much.
 * The last byte lands last, and an aligned word of 2, 4 or 8 bytes is never seen in part.
 */
enum copy_result memory_copy(const struct span *to, uint32_t to_offset, const struct span *from,
			     uint32_t from_offset, uint32_t length);

/* The same between two ranges that are mapped here. For @past_cache, see struct span. */
enum copy_result copy_directly(uint8_t *to, const uint8_t *from, uint32_t length, bool past_cache);

/* See struct engine_library. It may not return. */
bool memory_catch_fault(const siginfo_t *fault, ucontext_t *context);

/* If so, what is left of the thread's work is the daemon's. */
static ALWAYS_INLINE bool thread_is_revoked(void)
{
	/* The daemon revokes only a stopped thread, so just the compiler has to be kept in order. */
	atomic_signal_fence(memory_order_seq_cst);
	if (likely(!atomic_load_explicit(&caller.thread->revoked, memory_order_relaxed)))
		return false;
	caller.unreachable = true;
	return true;
}

static inline enum copy_result memory_gather(void *buffer, const struct span *from, uint32_t offset,
					     uint32_t length)
{
	struct span to = span_of_buffer(buffer, length);

	return memory_copy(&to, 0, from, offset, length);
}

static inline enum copy_result memory_scatter(const struct span *to, uint32_t offset,
					      const void *buffer, uint32_t length)
{
	struct span from = span_of_buffer(buffer, length);

	return memory_copy(to, offset, &from, 0, length);
}

/* This process's mapping of each file. `id` is stored last, with release. */
struct mapping {
	_Atomic uint32_t id;
	uint8_t *base;
	uint64_t size;
};

extern struct mapping mappings[FABRIC_FILES] __attribute__((visibility("hidden")));

/* Fetches and maps a file on first use. NULL if that fails. */
uint8_t *shared_file_map(uint32_t id) COLD;

/* NULL if the memory has to be reached by address, or cannot be mapped. */
static ALWAYS_INLINE uint8_t *location_pointer(const struct location *location)
{
	uint32_t file = location->file;
	const struct mapping *mapping = &mappings[id_slot(file)];
	uint8_t *base;

	if (!file)
		return NULL;
	if (likely(atomic_load_explicit(&mapping->id, memory_order_acquire) == file))
		return mapping->base + location->offset;
	base = shared_file_map(file);
	return base ? base + location->offset : NULL;
}

/* Like location_pointer(), but it fetches nothing, and so can be called outside the engine. */
static ALWAYS_INLINE uint8_t *location_if_mapped(const struct location *location)
{
	uint32_t file = location->file;
	const struct mapping *mapping = &mappings[id_slot(file)];

	if (!file || atomic_load_explicit(&mapping->id, memory_order_acquire) != file)
		return NULL;
	return mapping->base + location->offset;
}

bool process_is_reachable(uint32_t process);

/* Whether a copy to there can be left until it is too late to hand it to the daemon. */
static ALWAYS_INLINE bool location_is_reachable(const struct location *location)
{
	return likely(location_pointer(location)) || process_is_reachable(location->process);
}

/*
 * For rings and records, by either way. A read has acquire order and a write has release, but the
 * bytes of one call move in any order.
 */
bool location_read(const struct location *location, uint64_t offset, void *buffer, uint32_t length);
bool location_write(const struct location *location, uint64_t offset, const void *buffer,
		    uint32_t length);

static ALWAYS_INLINE bool location_load32(const struct location *location, uint64_t offset,
					  uint32_t *value)
{
	const uint8_t *pointer = location_pointer(location);

	if (unlikely(!pointer))
		return location_read(location, offset, value, sizeof(*value));
	*value = __atomic_load_n((const uint32_t *)(pointer + offset), __ATOMIC_ACQUIRE);
	return true;
}

static inline bool location_store32(const struct location *location, uint64_t offset,
				    uint32_t value)
{
	uint8_t *pointer = location_pointer(location);

	if (unlikely(!pointer))
		return location_write(location, offset, &value, sizeof(value));
	__atomic_store_n((uint32_t *)(pointer + offset), value, __ATOMIC_RELEASE);
	return true;
}

#endif
