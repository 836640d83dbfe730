// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * glibc's allocator gives pages back to the kernel by calls that no hook sees. So the hooks stand
 * on free() and realloc(), and read a block's header to tell which pages it could give back.
 * Freed pages that stay in the heap are still their MR's, as they are on a NIC.
 */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/hooks/allocator.h"
#include "preload/hooks/freed_pages.h"
#include "preload/hooks/next.h"
#include "preload/hooks/quarantine.h"
#include "preload/hooks/trim_threshold.h"
#include "preload/hooks/watch.h"

/* The flags in a chunk's size. */
#define PREVIOUS_IN_USE 1
#define OWN_MAPPING 2
#define THREAD_HEAP 4
#define SIZE_MASK (~(size_t)7)

/* Heaps other than the first are aligned to this. */
#define THREAD_HEAP_SIZE (UINT64_C(64) << 20)

/* Just before each block. */
struct chunk {
	size_t space_before; /* free, or in its own mapping */
	size_t size;
};

/* At the start of such a heap. */
struct thread_heap {
	void *arena;
	struct thread_heap *previous;
	size_t size;
};

struct release {
	struct watched_call call; /* for the block's own mapping, or the end of its heap */
	struct watched_call elsewhere; /* see freed_pages.h */
	const struct thread_heap *heap; /* NULL for the one that ends at the break */
	bool own_mapping, heap_may_go;
};

extern void *__curbrk;

DECLARE_NEXT(free);
DECLARE_NEXT(realloc);
DECLARE_NEXT(malloc_trim);

static bool knows_chunks;

/* Other allocators unmap through the hooks. Huge pages give glibc's heaps another size. */
static __attribute__((constructor)) void identify_allocator(void)
{
	knows_chunks = allocator_is_glibc() && !strstr(getenv("GLIBC_TUNABLES") ?: "", "hugetlb");
}

static const struct chunk *chunk_of(const void *block)
{
	return (const struct chunk *)((uintptr_t)block - sizeof(struct chunk));
}

static uintptr_t chunk_end(const struct chunk *chunk)
{
	return (uintptr_t)chunk + (chunk->size & SIZE_MASK);
}

static uintptr_t heap_end(const struct thread_heap *heap)
{
	return heap ? (uintptr_t)heap + heap->size : (uintptr_t)__curbrk;
}

/*
 * A heap shrinks from its end, when the chunk before its last is freed and the two are large
 * enough. The neighbours are read without the allocator's lock, and one that seems to be in use
 * may be in a fast bin, so where the heap ends afterwards is looked at in any case.
 */
static struct release before_release(const struct chunk *chunk)
{
	uintptr_t start = (uintptr_t)chunk, next = chunk_end(chunk), end;
	struct release release = { .own_mapping = chunk->size & OWN_MAPPING };

	if (release.own_mapping) {
		start -= chunk->space_before;
		release.call = watch_begin(start, next - start);
		return release;
	}
	freed_pages_note(start, next);
	if (chunk->size & THREAD_HEAP) {
		release.heap = (const void *)(start & ~(THREAD_HEAP_SIZE - 1));
		release.heap_may_go = release.heap->previous;
	}
	end = heap_end(release.heap);
	release.call = (struct watched_call){ end, end, watch_serial };
	if (next <= start || next >= end ||
	    chunk_end((const struct chunk *)next) + sizeof(*chunk) < end) {
		/* Only a heap whose last block goes can be unmapped by this call. */
		if (release.heap_may_go)
			release.call.serial = 0;
		return release;
	}
	if (!(chunk->size & PREVIOUS_IN_USE))
		start -= chunk->space_before;
	if (!release.heap && end - start < trim_threshold_at_least())
		return release;
	/* A heap that goes lets the one before it shrink, or go too. */
	if (release.heap_may_go && start - (uintptr_t)release.heap < (uintptr_t)getpagesize())
		release.elsewhere = freed_pages_begin();
	start = align_up(start, (uint64_t)getpagesize());
	if (start < end)
		release.call = watch_begin(start, end - start);
	return release;
}

static bool is_mapped(const void *page)
{
	int saved_errno = errno;
	unsigned char resident;
	bool mapped = !mincore((void *)page, 1, &resident);

	errno = saved_errno;
	return mapped;
}

static void report_new_end(struct release *release)
{
	struct watched_call *call = &release->call;
	uintptr_t end = (uintptr_t)release->heap;

	if (!call->serial)
		return;
	if (!release->heap_may_go || is_mapped(release->heap))
		end = heap_end(release->heap);
	if (likely(end >= call->end && !call->suspended))
		return;
	end = align_up(end, (uint64_t)getpagesize());
	if (end < call->start)
		watch_end(&(struct watched_call){ end, call->start, call->serial }, end, 0);
	watch_end(call, call->start, end > call->start ? end - call->start : 0);
}

static void after_heap_release(struct release *release)
{
	report_new_end(release);
	if (unlikely(release->elsewhere.suspended))
		freed_pages_end(&release->elsewhere);
}

static bool is_watching(const void *block)
{
	return unlikely(watch_serial) && knows_chunks && block;
}

static NOINLINE void free_watching(void *block)
{
	const struct chunk *chunk;
	struct release release;

	if (unlikely(quarantine_is_wanted) && !(block = quarantine_exchange(block)))
		return;
	chunk = chunk_of(block);
	if (chunk->size & OWN_MAPPING) {
		uintptr_t start = (uintptr_t)chunk - chunk->space_before;
		size_t size = chunk->size & SIZE_MASK;

		watch_before(PAGES_UNMAPPED, start, chunk_end(chunk) - start);
		NEXT(free)(block);
		trim_threshold_note_unmapped(size);
		return;
	}
	release = before_release(chunk);
	NEXT(free)(block);
	after_heap_release(&release);
}

EXPORT void free(void *block)
{
	if (is_watching(block))
		free_watching(block);
	else if (likely(next_free.address) || may_resolve_free())
		NEXT(free)(block);
}

static NOINLINE void *realloc_watching(void *block, size_t size)
{
	struct release release = before_release(chunk_of(block));
	const struct watched_call *call = &release.call;
	void *result = NEXT(realloc)(block, size);

	if (!release.own_mapping) {
		after_heap_release(&release);
	} else if (result && chunk_of(result)->size & OWN_MAPPING) {
		uintptr_t start = (uintptr_t)chunk_of(result) - chunk_of(result)->space_before;

		watch_end(call, start, chunk_end(chunk_of(result)) - start);
	} else {
		watch_end(call, call->start, !result && size ? call->end - call->start : 0);
	}
	return result;
}

EXPORT void *realloc(void *block, size_t size)
{
	return is_watching(block) ? realloc_watching(block, size) : NEXT(realloc)(block, size);
}

EXPORT int malloc_trim(size_t padding)
{
	struct release release = { .call = { heap_end(NULL), heap_end(NULL), watch_serial } };
	int result;

	/* It also discards the free pages in the midst of every heap. */
	release.elsewhere = freed_pages_begin();
	result = NEXT(malloc_trim)(padding);
	after_heap_release(&release);
	return result;
}
