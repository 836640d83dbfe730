/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turning a key and an address into memory, as a NIC's translation tables do. */
#ifndef NONIC_ENGINE_KEYS_H
#define NONIC_ENGINE_KEYS_H

#include "device/engine/transport.h"

/* What a request asks of a key. */
struct key_use {
	uint32_t key;
	uint32_t pd;
	uint32_t access; /* all of these are needed */
	uint64_t address;
	uint32_t length;
};

static inline struct key *key_slot(uint32_t key)
{
	return &fabric->keys[(key >> 8) % FABRIC_KEYS];
}

static ALWAYS_INLINE bool key_allows(const struct key *entry, const struct key_use *use)
{
	/* Acquire: a region's fields were written before its key was published. */
	return atomic_load_explicit(&entry->key, memory_order_acquire) == use->key &&
	       entry->pd == use->pd && (entry->access & use->access) == use->access &&
	       range_within(use->address, use->length, entry->iova, entry->length);
}

static ALWAYS_INLINE void region_span(const struct key *region, uint64_t address, uint32_t length,
				      struct span *span)
{
	uint64_t offset = address - region->iova;
	uint8_t *mapped = location_pointer(&region->memory);

	span->address = region->memory.address + offset;
	span->length = length;
	span->process = region->memory.process;
	span->on_demand = region->access & ACCESS_ON_DEMAND;
	span->ordinary = !region->memory.segment && !span->on_demand;
	if (mapped)
		span->pointer = mapped + offset;
	else if (span->process == caller.process && span->ordinary)
		span->pointer = (uint8_t *)(uintptr_t)span->address;
	else
		span->pointer = NULL;
}

/* Sets the thread's refusal to the rule that @use breaks, after @subject. */
void key_explain(struct key_use use, const char *subject) COLD;

/* For an lkey. */
static ALWAYS_INLINE bool region_resolve(const struct key_use *use, struct span *span)
{
	const struct key *region = key_slot(use->key);

	if (unlikely(!key_allows(region, use) || region->kind > KEY_NULL_REGION))
		return false;
	region_span(region, use->address, use->length, span);
	return true;
}

/*
 * For an rkey that arrives at @qp. Gives DONE, BUSY or ACCESS_ERROR. A window
 * stays locked, so that it cannot be invalidated under the access: *@window is
 * then set, for remote_key_release().
 */
enum verdict remote_key_resolve(const struct qp *qp, const struct key_use *use, struct span *span,
				struct key **window);
void remote_key_release(struct key *window);

/* These give DONE, BUSY or ACCESS_ERROR, the last with a refusal. */
enum verdict window_bind(const struct qp *qp, const struct nonic_send_wqe *wqe);

/* Locks the window as *@window, if @qp may invalidate it. The caller journals region_key = 0. */
enum verdict window_take_to_invalidate(const struct qp *qp, uint32_t pd, uint32_t key, bool remote,
				       struct key **window);

#endif
