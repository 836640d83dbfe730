// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* glibc itself is the referee. Its threshold never falls, so the cases build on each other. */
/* test: quick */
/* build: preload/hooks/trim_threshold.c preload/hooks/next.c */
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/hooks/trim_threshold.h"
#include "util/basics.h"

#include <cmocka.h>

#define MIB ((size_t)1 << 20)

/* What a mapping of its own adds to a block, at most. */
#define CHUNK_OVERHEAD 32

/* Too small for a mapping. The heap grows by that, 128 KiB of padding and part of a page. */
#define HEAP_BLOCK (MIB / 8)
#define SLACK (3 * HEAP_BLOCK)

/* The compiler must not drop a block that nobody uses. */
static void *(*volatile allocate)(size_t size) = malloc;

static void free_own_mapping(size_t size)
{
	size_t mapped_before = mallinfo2().hblkhd;
	void *block = allocate(size - CHUNK_OVERHEAD);

	assert_int_equal(mallinfo2().hblkhd - mapped_before, size);
	free(block);
	trim_threshold_note_unmapped(size);
}

/* Whether glibc lowers the break, when free() leaves from @size to @size + SLACK at its end. */
static bool is_trimmed_at(size_t size)
{
	char *blocks[64], *end;
	size_t count = 0;

	malloc_trim(0);
	do {
		blocks[count++] = allocate(HEAP_BLOCK);
		end = sbrk(0);
	} while ((size_t)(end - blocks[0]) < size);
	assert_in_range(end - blocks[0], size, size + SLACK);
	for (size_t i = 0; i < count; i++)
		free(blocks[i]);
	return sbrk(0) != end;
}

static void starts_unknown(void **state)
{
	assert_int_equal(trim_threshold_at_least(), 0);
}

static void is_twice_a_freed_mapping(void **state)
{
	for (size_t size = MIB; size <= 2 * MIB; size += MIB) {
		free_own_mapping(size);
		assert_int_equal(trim_threshold_at_least(), 2 * size);
		assert_false(is_trimmed_at(2 * size - SLACK));
		assert_true(is_trimmed_at(2 * size));
	}
}

static void ignores_a_mapping_of_32_mib(void **state)
{
	free_own_mapping(32 * MIB);
	assert_int_equal(trim_threshold_at_least(), 4 * MIB);
	assert_true(is_trimmed_at(4 * MIB));
}

static void is_unknown_after_mallopt(void **state)
{
	assert_true(mallopt(M_TRIM_THRESHOLD, MIB));
	free_own_mapping(8 * MIB);
	assert_int_equal(trim_threshold_at_least(), 0);
	assert_true(is_trimmed_at(MIB));
}

static bool is_known_under(const char *variable)
{
	pid_t child = fork();
	int status;

	if (!child) {
		environ = (char *[]){ (char *)variable, NULL };
		trim_threshold_look_for_tuning();
		_exit(trim_threshold_at_least() ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status) == EXIT_SUCCESS;
}

static void is_unknown_if_the_environment_tunes(void **state)
{
	assert_true(is_known_under("MALLOC_ARENA_MAX=2"));
	assert_false(is_known_under("MALLOC_TRIM_THRESHOLD_=4096"));
	assert_false(is_known_under("MALLOC_TOP_PAD_=4096"));
	assert_false(is_known_under("MALLOC_MMAP_THRESHOLD_=4096"));
	assert_false(is_known_under("MALLOC_MMAP_MAX_=100"));
	assert_false(is_known_under("GLIBC_TUNABLES=glibc.malloc.trim_threshold=4096"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(starts_unknown),
		cmocka_unit_test(is_twice_a_freed_mapping),
		cmocka_unit_test(ignores_a_mapping_of_32_mib),
		cmocka_unit_test(is_unknown_if_the_environment_tunes),
		cmocka_unit_test(is_unknown_after_mallopt),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
