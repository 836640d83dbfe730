/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turning a key and an address into memory, as a NIC's translation tables do. */
#ifndef NONIC_DATAPATH_MEMORY_KEYS_H
#define NONIC_DATAPATH_MEMORY_KEYS_H

#include "device/datapath/memory/memory.h"
#include "device/datapath/state/key.h"
#include "device/datapath/state/verdict.h"

/* What a request asks of a key. */
struct key_use {
	uint32_t key;
	uint32_t pd;
	uint32_t access; /* all of these are needed */
	uint64_t address;
	uint32_t length;
};

static ALWAYS_INLINE bool key_allows(const struct key *entry, const struct key_use *use)
{
	/* Acquire: an MR's fields were written before its key was published. */
	return atomic_load_explicit(&entry->key, memory_order_acquire) == use->key &&
	       entry->pd == use->pd && (entry->access & use->access) == use->access &&
	       range_within(use->address, use->length, entry->iova, entry->length);
}

/* Sets the thread's refusal to the rule that @use breaks, after @subject. */
void key_explain(struct key_use use, const char *subject) COLD;

/*
 * Call it before resolving @sges. The daemon unpublishes a key and then waits for the threads
 * that have announced it. With a fence on both sides, one of the two sees the other.
 */
static ALWAYS_INLINE void keys_announce(enum key_user user, const struct sge *sges, uint32_t count)
{
	struct key_set *set = &caller.thread->keys[user];

	if (likely(count == 1 && atomic_load_explicit(&set->count, memory_order_relaxed) == 1 &&
		   set->keys[0] == sges->key))
		return;
	for (uint32_t i = 0; i < count; i++)
		set->keys[i] = sges[i].key;
	atomic_store(&set->count, count);
#ifndef __x86_64__
	atomic_thread_fence(memory_order_seq_cst);
#endif
}

enum verdict mr_check_damage(const struct key *mr, const struct span *span, uint32_t access) COLD;

static ALWAYS_INLINE bool mr_allows(const struct key *mr, const struct key_use *use)
{
	return key_allows(mr, use) && mr->kind <= KEY_NULL_MR;
}

/* Where this process has the byte at @offset in @mr, or NULL. */
static ALWAYS_INLINE uint8_t *mr_byte(const struct key *mr, uint64_t offset)
{
	uint8_t *mapped = location_pointer(&mr->memory);

	if (mapped)
		return mapped + offset;
	return mr->memory.process == caller.process && !(mr->access & ACCESS_ON_DEMAND) ?
		       (uint8_t *)(uintptr_t)(mr->memory.address + offset) :
		       NULL;
}

/* For a key that has been announced. Gives DONE, ACCESS_ERROR, BUSY or UNREACHABLE. */
static ALWAYS_INLINE enum verdict mr_resolve(const struct key_use *use, struct span *span)
{
	const struct key *mr = key_slot(use->key);
	uint64_t offset;

	if (unlikely(!mr_allows(mr, use)))
		return VERDICT_ACCESS_ERROR;
	offset = use->address - mr->iova;
	*span = (struct span){
		.pointer = mr_byte(mr, offset),
		.address = mr->memory.address + offset,
		.length = use->length,
		.process = mr->memory.process,
		.key = use->key,
		.on_demand = mr->access & ACCESS_ON_DEMAND,
	};
	if (unlikely(atomic_load_explicit(&mr->damage, memory_order_relaxed)))
		return mr_check_damage(mr, span, use->access);
	return VERDICT_DONE;
}

/* The pointer that mr_resolve() would give at once, or else NULL. */
static ALWAYS_INLINE uint8_t *mr_pointer(const struct key_use *use)
{
	const struct key *mr = key_slot(use->key);

	if (unlikely(!mr_allows(mr, use) ||
		     atomic_load_explicit(&mr->damage, memory_order_relaxed)))
		return NULL;
	return mr_byte(mr, use->address - mr->iova);
}

/*
 * For an rkey that arrives at @qp. Gives the same verdicts. A window
 * stays locked, so that it cannot be invalidated under the access: *@window is
 * then set, for remote_key_release().
 */
enum verdict remote_key_resolve(const struct qp *qp, const struct key_use *use, struct span *span,
				struct key **window);
void remote_key_release(struct key *window);

/* These give DONE, BUSY or ACCESS_ERROR, the last with a refusal. */
enum verdict mw_bind(const struct qp *qp, const struct mw_bind *bind, bool type_1);

/* Locks the window as *@window, if @qp may invalidate it. The caller journals mr_key = 0. */
enum verdict mw_take_to_invalidate(const struct qp *qp, uint32_t pd, uint32_t key,
				   struct key **window);

#endif
