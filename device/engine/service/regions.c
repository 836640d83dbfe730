/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Creating and destroying the keys of regions and windows. */
#include <stdlib.h>

#include "device/engine/keys.h"
#include "device/engine/placement.h"
#include "device/engine/resources.h"
#include "device/engine/service/service.h"

#define KEPT_ACCESS 0xffff

static struct pool pool = { .extent = 1, .limit = FABRIC_KEYS, .quarantine = 256 };

/* By index: a region's ticket while it waits for engines, or a window's place in windows[]. */
static uint64_t notes[FABRIC_KEYS];
static uint32_t windows[FABRIC_KEYS], window_count;

static uint32_t take_key(void)
{
	uint32_t index = pool_take(&pool);

	/* The tags of neighbours differ, so that a key that is off by a little matches nothing. */
	return index ? index << 8 | ((index * 2 + pool_generation(&pool, index) * 37) & 0xff) : 0;
}

static void publish_region(uint32_t key, const struct region_description *description)
{
	struct key *region = key_slot(key);
	bool by_address =
		description->access & ACCESS_ON_DEMAND ||
		(fabric->without & WITHOUT_MAPPED && description->memory.process != caller.process);

	region->kind = (uint8_t)description->kind;
	region->pd = description->pd;
	region->access = description->access & KEPT_ACCESS;
	region->iova = description->iova;
	region->length = description->length;
	region->memory = description->memory;
	if (by_address)
		region->memory.segment = 0;
	if (description->kind == KEY_NULL_REGION) {
		region->access = ACCESS_LOCAL_WRITE;
		region->iova = 0;
		region->length = UINT64_MAX;
		region->memory = (struct location){ 0 };
	}
	segment_hold(region->memory.segment);
	region->key = key;
}

int engine_region_create(const struct region_description *description, uint32_t *key)
{
	*key = take_key();
	if (!*key)
		return ENOMEM;
	publish_region(*key, description);
	return 0;
}

/* Keys are read only under the lock of a queue of their own PD. */
static bool thread_is_in_pd(const struct engine_thread *thread, uint32_t pd)
{
	const fabric_lock *locks[LOCK_RQ + 1];

	for (int kind = LOCK_REQUESTER; kind <= LOCK_RQ; kind++) {
		uint32_t offset = thread->held[kind];

		locks[kind] = (const fabric_lock *)((const char *)fabric + offset);
		if (!offset || *locks[kind] != thread->process)
			locks[kind] = NULL;
	}
	return (locks[LOCK_REQUESTER] &&
		container_of(locks[LOCK_REQUESTER], struct qp, requester.lock)->pd == pd) ||
	       (locks[LOCK_RESPONDER] &&
		container_of(locks[LOCK_RESPONDER], struct qp, responder.lock)->pd == pd) ||
	       (locks[LOCK_RQ] && container_of(locks[LOCK_RQ], struct rq, lock)->pd == pd);
}

static bool pd_is_quiet(uint32_t pd, uint64_t ticket)
{
	for (uint32_t i = 0; i < fabric->thread_extent; i++)
		if (thread_predates(&fabric->threads[i], ticket) &&
		    thread_is_in_pd(&fabric->threads[i], pd))
			return false;
	return true;
}

/* Once this is true, nothing touches the region's memory through its key. */
static bool withdraw_region(uint32_t key)
{
	struct key *region = key_slot(key);
	uint64_t *note = &notes[key >> 8];
	uint64_t ticket = atomic_exchange(&region->key, 0) ? engine_grace_ticket() : *note;

	if (pd_is_quiet(region->pd, ticket) &&
	    (!process_is_alive(region->memory.process) ||
	     !placement_settle(region->memory.process, region->memory.address, region->length)))
		return true;
	*note = ticket;
	return false;
}

int engine_region_change(uint32_t key, const struct region_description *description)
{
	uint32_t old_segment = key_slot(key)->memory.segment;

	if (!withdraw_region(key))
		return ENGINE_BUSY;
	publish_region(key, description);
	segment_put(old_segment);
	return 0;
}

int engine_region_destroy(uint32_t key)
{
	if (!withdraw_region(key))
		return ENGINE_BUSY;
	segment_put(key_slot(key)->memory.segment);
	pool_return(&pool, key >> 8);
	return 0;
}

bool engine_region_has_windows(uint32_t key)
{
	for (uint32_t i = 0; i < window_count && key_slot(key)->access & ACCESS_BIND; i++)
		if (fabric->keys[windows[i]].region_key == key)
			return true;
	return false;
}

int engine_window_create(enum key_kind kind, uint32_t pd, uint32_t *key)
{
	struct key *window;

	*key = take_key();
	if (!*key)
		return ENOMEM;
	window = key_slot(*key);
	window->kind = (uint8_t)kind;
	window->pd = pd;
	window->access = 0;
	window->iova = 0;
	window->length = 0;
	window->memory = (struct location){ 0 };
	notes[*key >> 8] = window_count;
	windows[window_count++] = *key >> 8;
	window->key = *key;
	return 0;
}

int engine_window_destroy(uint32_t key)
{
	struct key *window = key_slot(key);
	uint64_t place = notes[key >> 8];

	if (!lock_take(&window->lock, LOCK_WINDOW))
		return ENGINE_BUSY;
	window->key = 0;
	window->pd = 0;
	lock_release(&window->lock);
	windows[place] = windows[--window_count];
	notes[windows[place]] = place;
	pool_return(&pool, key >> 8);
	return 0;
}
