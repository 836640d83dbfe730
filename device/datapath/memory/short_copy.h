/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Copying a short message to or from a program's memory. memory_copy() prepares for a fault with
 * sigsetjmp(), which takes longer than such a copy. Here a table names each instruction that may
 * fault and where to go on, so that nothing is prepared.
 */
#ifndef NONIC_DATAPATH_MEMORY_SHORT_COPY_H
#define NONIC_DATAPATH_MEMORY_SHORT_COPY_H

#include "device/datapath/memory/memory.h"

/* The most that is worth copying word by word. */
#define SHORT_COPY 128

/* Sanitizers have to see each access. */
#if defined(__x86_64__) && !defined(NONIC_SANITIZED)

/* A load, and the store that follows it. Each field is an address less the field's own. */
struct guarded_move {
	int32_t load, store, on_fault;
};

/* One instruction each, so that a word is never seen in part. x86 keeps the stores in order. */
#define MOVE_OR_GOTO(on_fault, scratch, to, from)                 \
	__asm__ goto("1:	mov (%1), %%" scratch "\n"        \
		     "2:	mov %%" scratch ", (%0)\n"        \
		     "	.pushsection nonic_guarded_moves, \"a\"\n" \
		     "	.balign 4\n"                               \
		     "	.long 1b - ., 2b - ., %l2 - .\n"           \
		     "	.popsection"                               \
		     :                                            \
		     : "r"(to), "r"(from)                         \
		     : "rax", "memory"                            \
		     : on_fault)

static ALWAYS_INLINE bool starts_with_word(const uint8_t *start, const uint8_t *end, size_t size)
{
	return (size_t)(end - start) >= size && (uintptr_t)start % size == 0;
}

/* Each move is the widest that fits and is aligned at @to. */
static ALWAYS_INLINE bool move_words(uint8_t *to, const uint8_t *from, size_t length)
{
	const uint8_t *end = to + length;

	for (size_t size; to != end; to += size, from += size) {
		if (likely((uintptr_t)to % 8 == 0))
			for (; end - to >= 8; to += 8, from += 8)
				MOVE_OR_GOTO(faulted, "rax", to, from);
		if (likely(to == end))
			break;
		size = starts_with_word(to, end, 4) ? 4 : starts_with_word(to, end, 2) ? 2 : 1;
		if (size == 4)
			MOVE_OR_GOTO(faulted, "eax", to, from);
		else if (size == 2)
			MOVE_OR_GOTO(faulted, "ax", to, from);
		else
			MOVE_OR_GOTO(faulted, "al", to, from);
	}
	return true;
faulted:
	return false;
}

/*
 * Copies up to SHORT_COPY bytes in the order that memory_copy() does. @to and @from do not overlap.
 * If it fails, some may have landed, and memory_copy() will say why.
 */
static ALWAYS_INLINE bool memory_copy_short(uint8_t *to, const uint8_t *from, uint32_t length)
{
	struct engine_thread *thread = caller.thread;
	bool done;

	atomic_store_explicit(&thread->copy_phase, COPYING_DIRECTLY, memory_order_relaxed);
	done = likely(!thread_is_revoked()) && move_words(to, from, length);
	atomic_store_explicit(&thread->copy_phase, NOT_COPYING, memory_order_release);
	return done;
}

/* If the fault in @context was a guarded move's, has the thread go on from there. */
bool short_copy_catch_fault(ucontext_t *context);

#else

static inline bool memory_copy_short(uint8_t *to, const uint8_t *from, uint32_t length)
{
	const struct span target = span_of_buffer(to, length);

	return !memory_scatter(&target, 0, from, length);
}

static inline bool short_copy_catch_fault(ucontext_t *context)
{
	return false;
}

#endif

/* The same for any length. */
static ALWAYS_INLINE bool memory_copy_mapped(uint8_t *to, const uint8_t *from, uint32_t length,
					     bool past_cache)
{
	return likely(length <= SHORT_COPY) ? memory_copy_short(to, from, length) :
					      !copy_directly(to, from, length, past_cache);
}

#endif
