/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The CM's two ways to find an object: by a key that others choose, and by a handle. */
#ifndef NONIC_CM_INDEX_H
#define NONIC_CM_INDEX_H

#include "util/list.h"

#define CM_INDEX_BITS 10

/* Ready when zeroed. */
struct cm_index {
	struct list buckets[1 << CM_INDEX_BITS];
};

/* The list that holds the entries of @key, among others. */
static inline struct list *cm_index_bucket(struct cm_index *index, uint32_t key)
{
	struct list *bucket = &index->buckets[key * UINT32_C(0x9e3779b1) >> (32 - CM_INDEX_BITS)];

	if (!bucket->next)
		list_init(bucket);
	return bucket;
}

/* librdmacm cannot look up a larger handle. */
#define CM_MAX_HANDLES 65536

/* Ready when zeroed. */
struct cm_handles {
	void *objects[CM_MAX_HANDLES];
	uint32_t next, count;
};

/* Goes round the table, so that a stale handle does not soon name another object. */
static inline bool cm_handle_take(struct cm_handles *handles, void *object, uint32_t *handle)
{
	if (handles->count == CM_MAX_HANDLES)
		return false;
	do
		*handle = handles->next++ % CM_MAX_HANDLES;
	while (handles->objects[*handle]);
	handles->objects[*handle] = object;
	handles->count++;
	return true;
}

static inline void cm_handle_release(struct cm_handles *handles, uint32_t handle)
{
	handles->objects[handle] = NULL;
	handles->count--;
}

static inline void *cm_handle_object(const struct cm_handles *handles, uint32_t handle)
{
	return handle < CM_MAX_HANDLES ? handles->objects[handle] : NULL;
}

#endif
