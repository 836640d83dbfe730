/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/engine/service/pool.h"

#include <stdlib.h>

#include "device/engine/fabric.h"

uint32_t pool_take(struct pool *pool)
{
	uint32_t index;

	if (!pool->slots)
		pool->slots = calloc(pool->limit, sizeof(*pool->slots));
	if (!pool->slots)
		return 0;
	if (pool->free_count <= pool->quarantine && pool->extent < pool->limit) {
		index = pool->extent++;
	} else if (pool->free_count) {
		index = pool->oldest;
		pool->oldest = pool->slots[index].next_free;
		pool->free_count--;
	} else {
		return 0;
	}
	pool->slots[index].uses++;
	return index;
}

void pool_return(struct pool *pool, uint32_t index)
{
	if (pool->free_count++)
		pool->slots[pool->newest].next_free = index;
	else
		pool->oldest = index;
	pool->newest = index;
}

uint32_t pool_take_id(struct pool *pool)
{
	const uint32_t generations = (1U << (32 - ID_SLOT_BITS)) - 2;
	uint32_t index = pool_take(pool);

	return index ? (pool_generation(pool, index) % generations + 1) << ID_SLOT_BITS | index : 0;
}
