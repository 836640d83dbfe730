// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ways in which glibc gives registered pages back to the kernel. */
/* test: quick */
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include "tests/host/stale.h"

#define MIB ((size_t)1 << 20)

/* Two of these do not fit one heap of a thread's arena. */
#define OVER_HALF_A_HEAP (40 * MIB)

/* The compiler must not see that a freed block's address is used again. */
static void (*volatile release)(void *block) = free;

static void *page_in(void *block, size_t offset)
{
	return (void *)align_up((uintptr_t)block + offset, RANGE);
}

static void *allocate_own_mapping(size_t size)
{
	expect(mallopt(M_MMAP_THRESHOLD, MIB / 8));
	return made(malloc(size));
}

/* What registering allocates must not come to lie after the block. */
static void *allocate_at_end_of_heap(size_t size)
{
	void *room, *block;

	expect(mallopt(M_MMAP_MAX, 0));
	room = made(malloc(RANGE));
	block = made(malloc(size));
	release(room);
	return block;
}

/* Returns the MR's address, which must be inside a new block. */
static void *allocate_again(const struct ibv_mr *mr, size_t size)
{
	uintptr_t block = (uintptr_t)made(malloc(size));

	expect(range_within((uintptr_t)mr->addr, RANGE, block, size));
	return mr->addr;
}

PAIR(block_with_its_own_mapping_is_freed, .once = true)
{
	void *block = allocate_own_mapping(MIB);
	struct ibv_mr *mr;

	connect_pair();
	mr = register_and_use(page_in(block, 0));
	release(block);
	expect_pages_gone(mr, map_anew(mr->addr));
}

PAIR(realloc_moves_the_pages, .once = true)
{
	char *block = allocate_own_mapping(MIB), *moved;
	size_t offset = (size_t)((char *)page_in(block, 0) - block);
	struct ibv_mr *mr;

	connect_pair();
	mr = register_and_use(block + offset);
	moved = made(realloc(block, 512 * MIB));
	expect_pages_kept(mr, map_anew(mr->addr), moved + offset);
}

PAIR(realloc_cuts_the_pages_off, .once = true)
{
	void *block = allocate_own_mapping(4 * MIB);
	struct ibv_mr *mr;

	connect_pair();
	mr = register_and_use(page_in(block, 2 * MIB));
	block = made(realloc(block, MIB));
	expect_pages_gone(mr, map_anew(mr->addr));
	release(block);
}

static void *shrink_heap(void *unused)
{
	void *block = allocate_at_end_of_heap(4 * MIB);
	struct ibv_mr *mr = register_range(page_in(block, 2 * MIB));

	release(block);
	allocate_again(mr, 4 * MIB);
	return mr;
}

static void *shrink_earlier_heap(void *unused)
{
	void *first = allocate_at_end_of_heap(OVER_HALF_A_HEAP);
	struct ibv_mr *mr = register_range(page_in(first, 2 * MIB));
	void *second = made(malloc(OVER_HALF_A_HEAP));

	release(first);
	release(second);
	allocate_again(mr, 4 * MIB);
	return mr;
}

static void *drop_later_heap(void *unused)
{
	void *first = allocate_at_end_of_heap(OVER_HALF_A_HEAP), *second;
	struct ibv_mr *mr;

	/* This leaves the room for the next registration in the first heap. */
	expect_ok(ibv_dereg_mr(register_range(first)));
	second = made(malloc(OVER_HALF_A_HEAP));
	mr = register_range(page_in(second, 2 * MIB));
	release(second);
	map_anew(mr->addr);
	return mr;
}

static void *register_own_stack(void *unused)
{
	char buffer[4 * RANGE];

	return register_range(page_in(buffer, 0));
}

static struct ibv_mr *from_thread(void *(*body)(void *), const pthread_attr_t *attributes)
{
	pthread_t thread;
	void *mr;

	connect_pair();
	expect_ok(pthread_create(&thread, attributes, body, NULL));
	expect_ok(pthread_join(thread, &mr));
	return mr;
}

static void expect_replaced(struct ibv_mr *mr)
{
	expect_pages_gone(mr, mr->addr);
}

PAIR(main_heap_shrinks, .once = true)
{
	connect_pair();
	expect_replaced(shrink_heap(NULL));
}

PAIR(heap_of_a_thread_shrinks, .once = true)
{
	expect_replaced(from_thread(shrink_heap, NULL));
}

PAIR(heap_of_a_thread_goes, .once = true)
{
	expect_replaced(from_thread(drop_later_heap, NULL));
}

PAIR(heap_shrinks_because_the_next_one_goes, .once = true)
{
	expect_replaced(from_thread(shrink_earlier_heap, NULL));
}

PAIR(stack_of_a_thread_that_has_ended, .once = true)
{
	expect_replaced(from_thread(register_own_stack, NULL));
}

PAIR(stack_that_the_program_supplied_stays, .once = true)
{
	pthread_attr_t attributes;
	struct ibv_mr *mr;

	expect_ok(pthread_attr_init(&attributes));
	expect_ok(pthread_attr_setstack(&attributes, allocate(MIB), MIB));
	mr = from_thread(register_own_stack, &attributes);
	expect_pages_kept(mr, NULL, mr->addr);
}

/* The block after it keeps the heap from shrinking. */
static struct ibv_mr *free_in_the_midst(void)
{
	struct ibv_mr *mr;
	void *block;

	connect_pair();
	block = allocate_at_end_of_heap(4 * MIB);
	made(malloc(MIB));
	mr = register_range(page_in(block, 2 * MIB));
	release(block);
	return mr;
}

PAIR(malloc_trim_discards_pages_in_the_midst, .once = true)
{
	struct ibv_mr *mr = free_in_the_midst();

	expect(malloc_trim(0));
	allocate_again(mr, 4 * MIB);
	expect_replaced(mr);
}

/* Caches of registrations rely on this. */
PAIR(pages_that_stay_in_the_heap_stay_registered, .once = true)
{
	struct ibv_mr *mr = free_in_the_midst();
	void *pages = allocate_again(mr, 4 * MIB);

	malloc_trim(0);
	expect_pages_kept(mr, NULL, pages);
}

/* Freeing a mapping of 2 MiB raises the size from which the heap's end is given back to 4. */
static struct ibv_mr *free_at_end_of_untuned_heap(size_t count)
{
	void *blocks[8], *room;
	struct ibv_mr *mr;

	connect_pair();
	release(made(malloc(2 * MIB)));
	room = made(malloc(RANGE));
	for (size_t i = 0; i < count; i++)
		blocks[i] = made(malloc(MIB));
	release(room);
	mr = register_and_use(page_in(blocks[count - 1], MIB / 2));
	for (size_t i = 0; i < count; i++)
		release(blocks[i]);
	for (size_t i = 1; i < count; i++)
		made(malloc(MIB));
	allocate_again(mr, MIB);
	return mr;
}

PAIR(end_of_heap_below_a_raised_threshold_stays, .once = true)
{
	struct ibv_mr *mr = free_at_end_of_untuned_heap(3);

	expect_pages_kept(mr, NULL, mr->addr);
}

PAIR(end_of_heap_above_a_raised_threshold_goes, .once = true)
{
	expect_replaced(free_at_end_of_untuned_heap(5));
}

PAIR(break_is_lowered, .once = true)
{
	struct ibv_mr *mr;
	char *start;

	connect_pair();
	release(allocate_at_end_of_heap(8));
	start = sbrk(2 * RANGE);
	mr = register_and_use(page_in(start, 0));
	expect(sbrk(-2 * (intptr_t)RANGE) == start + 2 * RANGE);
	expect_ok(brk(start + 2 * RANGE));
	expect_replaced(mr);
}
