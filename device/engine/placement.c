/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/engine/placement.h"

#include "device/engine/journal.h"
#include "device/engine/lock.h"
#include "device/engine/resources.h"
#include "util/copy.h"

#define RECORD_ALIGNMENT 64

/* In bytes. */
#define PREFETCH_DISTANCE 1024
#define SHORT_RECORD 2176

/* A full ring whose head stands still for this long has no poller. */
#define STALL_NS (50 * NS_PER_US)

/* Past this many CQs with deferred bytes, a search forgets those that have drained. */
#define SHORT_SEARCH 8

static struct process *process_slot(uint32_t id)
{
	return &fabric->processes[id_slot(id) % FABRIC_PROCESSES];
}

NOINLINE void placement_grow_range(struct cq *cq, uint64_t start, uint64_t end)
{
	struct process *process = process_slot(cq->ring.process);
	uint64_t old_end = atomic_load_explicit(&cq->deferred_end, memory_order_relaxed);

	if (!old_end && process_is_alive(cq->ring.process))
		atomic_fetch_or(&process->deferring[cq->deferring_slot / 64],
				UINT64_C(1) << (cq->deferring_slot % 64));
	if (!old_end || start < cq->deferred_start)
		atomic_store_explicit(&cq->deferred_start, start, memory_order_release);
	if (end > old_end)
		atomic_store_explicit(&cq->deferred_end, end, memory_order_release);
}

static NOINLINE enum deferral wait_for_room(struct cq *cq, const struct nonic_cq_record *record,
					    uint32_t needed)
{
	uint32_t head = __atomic_load_n(&record->staging_head, __ATOMIC_ACQUIRE);
	uint64_t now;

	/* This runs at least once a lap, which keeps `staged` from seeming ahead after a wrap. */
	placement_announce(cq);
	if (head != cq->staging_head)
		cq->stalled_since = 0;
	cq->staging_head = head;
	if (needed > cq->staging_size || cq->staging_tail - head > cq->staging_size)
		return DEFERRAL_REFUSED;
	if (cq->staging_tail - head <= cq->staging_size - needed)
		return DEFERRED;
	now = now_ns();
	if (!cq->stalled_since)
		cq->stalled_since = now;
	if (now - cq->stalled_since > STALL_NS)
		return DEFERRAL_REFUSED;
	caller.blocked = true;
	return DEFERRAL_WAIT;
}

/*
 * The poller read these lines a lap ago, so each would miss. A long copy overwrites its lines
 * without reading them, which leaves only the headers. The next records are taken to be as long.
 */
static void prefetch_records(const struct cq *cq, uint8_t *ring, uint32_t at, uint32_t size)
{
	uint32_t mask = cq->staging_size - 1;

	if (size > SHORT_RECORD) {
		prefetch_for_write(ring + ((at + 2 * size) & mask));
		return;
	}
	for (uint32_t line = 0; line < size; line += RECORD_ALIGNMENT)
		prefetch_for_write(ring +
				   ((at + line + MAX_OF(PREFETCH_DISTANCE, 2 * size)) & mask));
}

static uint32_t record_size(uint32_t length)
{
	return (uint32_t)align_up(nonic_staging_payload_offset(length) + length, RECORD_ALIGNMENT);
}

/* Writes a record's header at *@tail, moves that past the record, and gives its payload's place. */
static uint8_t *open_record(const struct cq *cq, uint8_t *ring, uint32_t *tail, uint64_t address,
			    uint32_t length)
{
	uint32_t at = *tail & (cq->staging_size - 1), size = record_size(length);

	*(struct nonic_staging_record *)(ring + at) =
		(struct nonic_staging_record){ address, length, size };
	*tail += size;
	prefetch_records(cq, ring, at, size);
	return ring + at + nonic_staging_payload_offset(length);
}

static uint32_t room_before_end(const struct cq *cq, uint32_t tail)
{
	return cq->staging_size - (tail & (cq->staging_size - 1));
}

bool placement_stage_whole(struct cq *cq, const struct span *to, const void *bytes, uint32_t *tail)
{
	uint8_t *ring = location_pointer(&cq->staging);
	uint32_t size = record_size(to->length);

	*tail = cq->staging_tail;
	if (unlikely(!ring || size > room_before_end(cq, *tail) ||
		     (uint64_t)(*tail - cq->staging_head) + size > cq->staging_size))
		return false;
	memcpy(open_record(cq, ring, tail, to->address, to->length), bytes, to->length);
	return true;
}

enum deferral placement_stage(struct cq *cq, const struct span_list *to, const struct span *from,
			      uint32_t offset, uint32_t *tail)
{
	uint8_t *ring = location_pointer(&cq->staging);
	const struct nonic_cq_record *record = (void *)location_pointer(&cq->record);
	/* A header and padding for each span, and for one that the ring's end splits. */
	uint32_t needed = (to->count + 1) * 2 * RECORD_ALIGNMENT;

	if (unlikely(!ring || !record))
		return DEFERRAL_REFUSED;
	for (uint32_t i = 0; i < to->count; i++)
		needed += to->spans[i].length;
	if (unlikely((uint64_t)(cq->staging_tail - cq->staging_head) + needed > cq->staging_size)) {
		enum deferral deferral = wait_for_room(cq, record, needed);

		if (deferral != DEFERRED)
			return deferral;
	}

	*tail = cq->staging_tail;
	for (const struct span *span = to->spans; span < to->spans + to->count; span++) {
		placement_note(cq, span);
		for (uint32_t done = 0, length; done < span->length; done += length) {
			uint32_t room = room_before_end(cq, *tail);
			enum copy_result result;

			length = span->length - done;
			if (record_size(length) > room)
				length = room - RECORD_ALIGNMENT;
			result = memory_gather(
				open_record(cq, ring, tail, span->address + done, length), from,
				offset + done, length);
			if (unlikely(result == COPY_BUSY))
				return DEFERRAL_WAIT;
			if (unlikely(result))
				return result == COPY_UNREACHABLE ? DEFERRAL_UNREACHABLE :
								    DEFERRAL_BAD_SOURCE;
		}
		offset += span->length;
	}
	journal_set(&cq->staging_tail, *tail);
	return DEFERRED;
}

void placement_announce(struct cq *cq)
{
	location_store32(&cq->record, offsetof(struct nonic_cq_record, staged), cq->staging_tail);
}

/*
 * The program can scribble on its CQEs and its ring, but can only misdirect
 * bytes within its own memory. If that faults, nobody is left to be told.
 */
static bool place(const struct cq *cq, uint64_t address, const void *bytes, uint32_t length)
{
	struct span to = { .address = address, .length = length, .process = cq->ring.process };

	if (to.process == caller.process)
		to.pointer = (uint8_t *)(uintptr_t)address;
	return memory_scatter(&to, 0, bytes, length) != COPY_UNREACHABLE;
}

static bool place_staged(const struct cq *cq, struct nonic_cq_record *record, const uint8_t *ring,
			 uint32_t end)
{
	uint32_t head = record->staging_head;

	while (end - head - 1 < cq->staging_size && head % RECORD_ALIGNMENT == 0) {
		uint32_t at = head & (cq->staging_size - 1);
		struct nonic_staging_record header =
			*(volatile struct nonic_staging_record *)(ring + at);
		uint32_t start = nonic_staging_payload_offset(header.length);

		if (header.size > cq->staging_size - at ||
		    (uint64_t)start + header.length > header.size)
			break;
		if (!place(cq, header.address, ring + at + start, header.length))
			return false;
		head += header.size;
		__atomic_store_n(&record->staging_head, head, __ATOMIC_RELEASE);
	}
	return true;
}

/* In the order of arrival, since two messages may share a buffer. Placing twice is harmless. */
static bool place_backlog(struct cq *cq, struct nonic_cq_record *record, struct nonic_cqe *cqes,
			  const uint8_t *ring)
{
	uint32_t unpolled = cq->tail - __atomic_load_n(&record->consumed, __ATOMIC_ACQUIRE);
	uint32_t count = MIN_OF(MIN_OF(unpolled, cq->entries), cq->tail - cq->placed);

	for (uint32_t position = cq->tail - count; position != cq->tail; position++) {
		struct nonic_cqe *cqe = &cqes[position & (cq->entries - 1)];
		uint8_t flags = cqe->flags;
		uint32_t length = *(volatile uint32_t *)&cqe->length;

		if (flags & NONIC_CQE_PLACED || !(flags & (NONIC_CQE_PAYLOAD | NONIC_CQE_STAGED)))
			continue;
		if (flags & NONIC_CQE_PAYLOAD ?
			    !place(cq, cqe->address, cqe->payload,
				   MIN_OF(length, NONIC_CQE_PAYLOAD_SIZE)) :
			    !place_staged(cq, record, ring, cqe->detail.staging_end))
			return false;
		__atomic_store_n(&cqe->flags, flags | NONIC_CQE_PLACED, __ATOMIC_RELEASE);
	}
	cq->placed = cq->tail;
	return place_staged(cq, record, ring, cq->staging_tail);
}

static bool is_drained(const struct cq *cq, const struct nonic_cq_record *record)
{
	return __atomic_load_n(&record->consumed, __ATOMIC_ACQUIRE) == cq->tail &&
	       __atomic_load_n(&record->staging_head, __ATOMIC_ACQUIRE) == cq->staging_tail;
}

static void forget_deferred(struct cq *cq)
{
	struct process *process = process_slot(cq->ring.process);

	atomic_store(&cq->deferred_end, 0);
	if (process_is_alive(cq->ring.process))
		atomic_fetch_and(&process->deferring[cq->deferring_slot / 64],
				 ~(UINT64_C(1) << (cq->deferring_slot % 64)));
}

static enum verdict drain(struct cq *cq)
{
	struct nonic_cq_record *record;
	uint8_t *cqes, *ring;

	if (!cq->live || !cq->staging_size)
		return VERDICT_DONE;
	record = (void *)location_pointer(&cq->record);
	cqes = location_pointer(&cq->ring);
	ring = location_pointer(&cq->staging);
	if (!record || !cqes || !ring) {
		caller.unreachable = true;
		return VERDICT_UNREACHABLE;
	}
	/* With its owner dead the bytes go nowhere, but a forked child still waits for PLACED. */
	if (!is_drained(cq, record)) {
		/* The daemon finds this lock through the CQ's, should its holder die. */
		fabric_lock *lock = (fabric_lock *)&record->place_lock;
		uint32_t unlocked = 0, orphaned = NONIC_PLACE_LOCK_PROGRAM;
		bool placed;

		if (!process_is_alive(cq->ring.process))
			atomic_compare_exchange_strong(lock, &orphaned, 0);
		if (!atomic_compare_exchange_strong(lock, &unlocked, caller.process) &&
		    !lock_contended(lock))
			return VERDICT_BUSY;
		placed = place_backlog(cq, record, (struct nonic_cqe *)cqes, ring);
		lock_release(lock);
		if (!placed)
			return VERDICT_UNREACHABLE;
	}
	forget_deferred(cq);
	return VERDICT_DONE;
}

NOINLINE enum verdict placement_settle_cq(struct cq *cq)
{
	enum verdict verdict;

	if (!lock_take(&cq->lock, LOCK_CQ))
		return VERDICT_BUSY;
	verdict = drain(cq);
	lock_release(&cq->lock);
	return verdict;
}

static NOINLINE void forget_if_drained(struct cq *cq)
{
	const struct nonic_cq_record *record;

	if (atomic_load_explicit(&cq->lock, memory_order_relaxed) || !lock_take(&cq->lock, LOCK_CQ))
		return;
	record = cq->live && cq->staging_size ? (void *)location_pointer(&cq->record) : NULL;
	if (record && is_drained(cq, record))
		forget_deferred(cq);
	lock_release(&cq->lock);
}

static struct cq *deferring_cq(const struct process *process, uint32_t word, uint64_t bits)
{
	uint32_t slot = word * 64 + (uint32_t)__builtin_ctzll(bits);

	return &fabric->cqs[atomic_load_explicit(&process->deferring_cq[slot],
						 memory_order_relaxed)];
}

static bool may_hold(const struct cq *cq, uint64_t address, uint64_t length)
{
	uint64_t end = atomic_load_explicit(&cq->deferred_end, memory_order_acquire);
	uint64_t start = atomic_load_explicit(&cq->deferred_start, memory_order_relaxed);

	return address < end && (start <= address || start - address < length);
}

static NOINLINE enum verdict search(const struct process *process, uint64_t address,
				    uint64_t length)
{
	uint32_t words = atomic_load_explicit(&process->deferring_words, memory_order_relaxed);
	unsigned int searched = 0;

	for (uint32_t word = 0; word < words; word++) {
		uint64_t bits =
			atomic_load_explicit(&process->deferring[word], memory_order_acquire);

		for (; bits; bits &= bits - 1) {
			struct cq *cq = deferring_cq(process, word, bits);

			if (unlikely(may_hold(cq, address, length))) {
				enum verdict verdict = placement_settle_cq(cq);

				if (verdict)
					return verdict;
			} else if (unlikely(++searched > SHORT_SEARCH)) {
				forget_if_drained(cq);
			}
		}
	}
	return VERDICT_DONE;
}

/* Most processes receive into one CQ, or none. */
enum verdict placement_settle(uint32_t id, uint64_t address, uint64_t length)
{
	const struct process *process = process_slot(id);
	uint64_t bits = atomic_load_explicit(&process->deferring[0], memory_order_acquire);

	if (likely(atomic_load_explicit(&process->deferring_words, memory_order_relaxed) <= 1 &&
		   !(bits & (bits - 1)) &&
		   !(bits && may_hold(deferring_cq(process, 0, bits), address, length))))
		return VERDICT_DONE;
	return search(process, address, length);
}
