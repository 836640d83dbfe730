/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A staging ring carries pieces of SENDs to the process that polls a CQ, whose engine then copies
 * them into its own memory with no system call.
 *
 * A piece in the ring is like a packet on a wire: the receiver has done nothing about it, and
 * dropping it is always safe. Its sender keeps the WQE until it is acknowledged (deferral.h).
 */
#ifndef NONIC_DATAPATH_LOCAL_STAGING_H
#define NONIC_DATAPATH_LOCAL_STAGING_H

#include "device/datapath/transport/transport.h"

/* Short enough for the receiver to copy one piece while the next is staged. */
#define STAGED_PIECE_SIZE (64U << 10)
#define STAGING_ALIGNMENT 64
#define LARGE_STAGING_SIZE (1U << 20)
#define SMALL_STAGING_SIZE (128U << 10)
/* A piece never wraps, and so may overhang the end of its ring. */
#define STAGING_MEMORY_SIZE (LARGE_STAGING_SIZE + 2 * STAGED_PIECE_SIZE)

/* A short payload shares the header's cache line, so that only one line crosses between CPUs. */
struct staged_piece {
	/* Stored last: its position + the fabric's secret, which no old payload will equal. */
	_Atomic uint64_t stamp;
	uint32_t qpn;
	uint32_t ticket;
	uint32_t psn;
	uint32_t length;
	uint32_t immediate;
	uint32_t flags; /* enum request_flags */
};

/* The flags that a piece takes from its WQE, if it is the last. */
#define FLAGS_OF_LAST (REQUEST_SOLICITED | REQUEST_IMMEDIATE)

/* Past this, a payload starts on a line of its own. */
#define SHORT_PAYLOAD 224

static inline uint32_t payload_offset(uint32_t length)
{
	return length <= SHORT_PAYLOAD ? sizeof(struct staged_piece) : STAGING_ALIGNMENT;
}

static inline uint8_t *piece_payload(const struct staged_piece *piece, uint32_t length)
{
	return (uint8_t *)piece + payload_offset(length);
}

static inline uint32_t piece_size(uint32_t length)
{
	return (uint32_t)align_up(payload_offset(length) + length, STAGING_ALIGNMENT);
}

static inline struct staged_piece *piece_at(const struct staging_ring *ring, uint8_t *memory,
					    uint64_t position)
{
	return (struct staged_piece *)(memory + (position & (ring->size - 1)));
}

static inline bool is_stamped(const struct staged_piece *piece, uint64_t position)
{
	return atomic_load_explicit(&piece->stamp, memory_order_acquire) ==
	       position + fabric->stamp_secret;
}

static inline struct staging_ring *staging_ring_of(uint32_t cq)
{
	return &tables.staging_rings[cq];
}

enum staging_result {
	STAGED,
	STAGING_FULL,
	STAGING_REFUSED,
};

/* If it gives STAGED, the ring is locked, and *@piece has room for a payload of @length bytes. */
enum staging_result staging_reserve(struct staging_ring *ring, uint32_t length,
				    struct staged_piece **piece);

/* Gives the poller that piece, whose other fields are set, and unlocks. Returns its end. */
uint64_t staging_commit(struct staging_ring *ring, struct staged_piece *piece, uint32_t length);

/* Unlocks instead, and gives STAGING_REFUSED. */
enum staging_result staging_abandon(struct staging_ring *ring);

/* Whether the poller shares no cache with the sender. Hold the lock. */
bool staging_poller_is_far(const struct staging_ring *ring);

/* Whether a poll has something to place. It needs no lock, and can be asked outside the engine. */
static ALWAYS_INLINE bool staging_has_pieces(const struct staging_ring *ring)
{
	uint8_t *memory;
	uint64_t head;

	if (!atomic_load_explicit(&ring->used, memory_order_acquire))
		return false;
	memory = location_if_mapped(&ring->memory);
	if (unlikely(!memory))
		return true;
	head = atomic_load_explicit(&ring->head, memory_order_relaxed);
	return is_stamped(piece_at(ring, memory, head), head);
}

/* Starts to fetch the line that staging_has_pieces() will look at. */
static ALWAYS_INLINE void staging_prefetch(const struct staging_ring *ring)
{
	uint8_t *memory = atomic_load_explicit(&ring->used, memory_order_acquire) ?
				  location_if_mapped(&ring->memory) :
				  NULL;

	if (memory)
		__builtin_prefetch(piece_at(
			ring, memory, atomic_load_explicit(&ring->head, memory_order_relaxed)));
}

/* Finishes for a thread that died holding the sender lock. */
void staging_recover(struct staging_ring *ring);

#endif
