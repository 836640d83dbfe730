// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/local/staging.h"

#include "device/datapath/state/lock.h"

/* How far ahead a sender asks for lines, in bytes. Any farther, and the poller's CPU takes them back. */
#define PREFETCH_DISTANCE 256
#define LONGEST_PREFETCH 2176

/* A line comes faster than this from a CPU that shares a cache with ours. */
#define FAR_LINE_NS 110

/*
 * A head that has moved comes from the poller's cache, and so shows how far away that is. One
 * reading may be interrupted, or find the line fetched already, so they are averaged.
 */
static NOINLINE void read_head(struct staging_ring *ring)
{
	uint64_t start = fabric_time();
	uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
	uint64_t taken = fabric_time() - start;

	if (head != ring->known_head)
		ring->line_ns = (uint32_t)(3 * ring->line_ns + MIN_OF(taken, 2 * FAR_LINE_NS)) / 4;
	ring->known_head = head;
}

bool staging_poller_is_far(const struct staging_ring *ring)
{
	return ring->line_ns > FAR_LINE_NS;
}

/* The head's line belongs to the poller, so it is read only when the last reading will not do. */
static enum staging_result find_room(struct staging_ring *ring, uint32_t size)
{
	uint64_t shunned_until = atomic_load_explicit(&ring->shunned_until, memory_order_relaxed);

	if (likely(ring->known_head >= shunned_until &&
		   ring->tail + size - ring->known_head <= ring->size))
		return STAGED;
	read_head(ring);
	if (ring->known_head < shunned_until)
		return STAGING_REFUSED;
	return ring->tail + size - ring->known_head <= ring->size ? STAGED : STAGING_FULL;
}

/*
 * The poller read these lines a lap ago, so each would miss. A long copy overwrites its lines
 * without reading them, which leaves only the headers. The next pieces are taken to be as long.
 */
static void prefetch_pieces(const struct staging_ring *ring, uint8_t *memory, uint32_t size)
{
	uint64_t ahead = ring->tail + size + MAX_OF(PREFETCH_DISTANCE, size);

	for (uint32_t line = 0; line < (size > LONGEST_PREFETCH ? 1 : size);
	     line += STAGING_ALIGNMENT)
		prefetch_for_write(piece_at(ring, memory, ahead + line));
}

enum staging_result staging_reserve(struct staging_ring *ring, uint32_t length,
				    struct staged_piece **piece)
{
	enum staging_result result;
	uint8_t *memory;

	if (unlikely(!lock_take(&ring->sender_lock, LOCK_STAGING_SENDER)))
		return STAGING_REFUSED;
	memory = location_pointer(&ring->memory);
	result = likely(memory) ? find_room(ring, piece_size(length)) : STAGING_REFUSED;
	if (unlikely(result)) {
		lock_release(&ring->sender_lock);
		return result;
	}
	*piece = piece_at(ring, memory, ring->tail);
	prefetch_pieces(ring, memory, piece_size(length));
	return STAGED;
}

uint64_t staging_commit(struct staging_ring *ring, struct staged_piece *piece, uint32_t length)
{
	uint64_t position = ring->tail, end = position + piece_size(length);

	if (unlikely(!atomic_load_explicit(&ring->used, memory_order_relaxed)))
		ring->used = true;
	piece->length = length;
	atomic_store_explicit(&piece->stamp, position + fabric->stamp_secret, memory_order_release);
	ring->tail = end;
	lock_release(&ring->sender_lock);
	return end;
}

enum staging_result staging_abandon(struct staging_ring *ring)
{
	lock_release(&ring->sender_lock);
	return STAGING_REFUSED;
}

void staging_recover(struct staging_ring *ring)
{
	uint8_t *memory = location_pointer(&ring->memory);

	if (memory && is_stamped(piece_at(ring, memory, ring->tail), ring->tail))
		ring->tail += piece_size(piece_at(ring, memory, ring->tail)->length);
}
