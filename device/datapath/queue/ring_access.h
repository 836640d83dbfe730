/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How the formats of real NICs reach their rings. In a stream, most of the time goes to fetching
 * lines from the program's cache, so those of the entries to come are asked for early.
 */
#ifndef NONIC_DATAPATH_QUEUE_RING_ACCESS_H
#define NONIC_DATAPATH_QUEUE_RING_ACCESS_H

#include "device/datapath/queue/queue_ops.h"

/* In bytes: far enough that the line has come by its turn, and past any that a poller spins on. */
#define RING_PREFETCH_DISTANCE 256

static ALWAYS_INLINE uint64_t ring_size(const struct ring *ring)
{
	return (uint64_t)ring->entries * ring->stride;
}

/* Copies @length bytes from @offset in a ring that they may wrap round, of a power of two bytes. */
static ALWAYS_INLINE bool ring_read(const struct ring *ring, uint64_t offset, void *to,
				    uint32_t length)
{
	const uint8_t *memory = location_if_mapped(&ring->memory);
	uint64_t size = ring_size(ring), start = offset & (size - 1);
	uint32_t first = (uint32_t)MIN_OF(length, size - start);

	if (likely(memory && first == length)) {
		memcpy(to, memory + start, length);
		/* What follows must use the copy, which the program cannot change. */
		atomic_signal_fence(memory_order_seq_cst);
		return true;
	}
	return length <= size && location_read(&ring->memory, start, to, first) &&
	       (first == length ||
		location_read(&ring->memory, 0, (char *)to + first, length - first));
}

/* For such a ring with @posted bytes of WQEs from @offset on. Its program still writes the rest. */
static ALWAYS_INLINE void ring_prefetch_wqes(const struct ring *ring, uint64_t offset,
					     uint64_t posted)
{
	const uint8_t *memory = location_if_mapped(&ring->memory);

	if (memory && posted > RING_PREFETCH_DISTANCE)
		__builtin_prefetch(memory +
				   ((offset + RING_PREFETCH_DISTANCE) & (ring_size(ring) - 1)));
}

/* Writes a CQE but for its stamp, which orders it. */
static ALWAYS_INLINE void ring_write_cqe(const struct ring *ring, uint64_t offset, const void *from,
					 uint32_t length)
{
	uint8_t *memory = location_if_mapped(&ring->memory);

	if (unlikely(!memory)) {
		location_write(&ring->memory, offset, from, length);
		return;
	}
	if (offset + RING_PREFETCH_DISTANCE < ring_size(ring))
		prefetch_for_write(memory + offset + RING_PREFETCH_DISTANCE);
	memcpy(memory + offset, from, length);
}

#endif
