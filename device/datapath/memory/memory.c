/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/datapath/memory/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/datapath/memory/resources.h"
#include "device/datapath/memory/short_copy.h"
#include "device/datapath/memory/transfer.h"

/* A position in an array of spans. */
struct cursor {
	const struct span *span;
	uint32_t offset;
};

bool memory_catch_fault(const siginfo_t *fault, ucontext_t *context)
{
	uintptr_t page_size = (uintptr_t)getpagesize();

	if (short_copy_catch_fault(context))
		return true;
	if (caller.landing) {
		caller.fault = fault->si_addr;
		syscall(SYS_rt_sigprocmask, SIG_SETMASK, &context->uc_sigmask, NULL, _NSIG / 8);
		siglongjmp(*caller.landing, 1);
	}
	/* A ring's file was truncated. A NIC would go on using pages that nobody else sees. */
	return fault->si_signo == SIGBUS && resources_have_mapping_at((uintptr_t)fault->si_addr) &&
	       syscall(SYS_mmap, (uintptr_t)fault->si_addr & ~(page_size - 1), page_size,
		       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		       0L) != -1;
}

static void end_direct_copy(void)
{
	atomic_store_explicit(&caller.thread->copy_phase, NOT_COPYING, memory_order_release);
	caller.landing = NULL;
}

/* The daemon may have a way past what stopped a program, such as a read-only mapping. */
static COLD enum copy_result judge_fault(const uint8_t *to, uint32_t length)
{
	end_direct_copy();
	if (engine.is_daemon)
		return (uintptr_t)caller.fault - (uintptr_t)to < length ? COPY_BAD_TARGET :
									  COPY_BAD_SOURCE;
	caller.unreachable = true;
	return COPY_UNREACHABLE;
}

/* The program may have unmapped, protected or truncated either side, so a fault lands here. */
NOINLINE enum copy_result copy_directly(uint8_t *to, const uint8_t *from, uint32_t length,
					bool past_cache)
{
	sigjmp_buf landing;
	bool revoked;

	if (unlikely(sigsetjmp(landing, 0)))
		return judge_fault(to, length);
	caller.landing = &landing;
	atomic_store_explicit(&caller.thread->copy_phase, COPYING_DIRECTLY, memory_order_relaxed);
	revoked = thread_is_revoked();
	if (unlikely(past_cache) && !revoked)
		copy_past_cache(to, from, length);
	else if (likely(!revoked))
		copy_last_byte_last(to, from, length);
	end_direct_copy();
	return revoked ? COPY_UNREACHABLE : COPY_DONE;
}

static void *bounce_buffer(void)
{
	if (!caller.bounce)
		caller.bounce = map_quietly(BOUNCE_SIZE, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS, -1);
	return caller.bounce;
}

static bool span_is_null(const struct span *span)
{
	return !span->pointer && !span->process;
}

/* Brings source bytes that are not mapped into the bounce buffer. */
static enum copy_result fill_bounce(struct transfer *transfer, struct cursor from, uint32_t length)
{
	/* The buffer may hold bytes that are still queued to go out. */
	enum copy_result result = transfer_run(transfer);

	if (result)
		return result;
	if (!bounce_buffer())
		return COPY_BUSY;
	if (span_is_null(from.span)) {
		memset(caller.bounce, 0, length);
		return COPY_DONE;
	}
	return transfer_add(transfer, false, from.span, from.offset, caller.bounce, length) ?:
		       transfer_run(transfer);
}

/* Moves or queues up to *@length bytes, which lie within one span on each side. */
static enum copy_result copy_piece(struct transfer *transfer, struct cursor to, struct cursor from,
				   uint32_t *length, bool is_last)
{
	uint8_t *source = from.span->pointer ? from.span->pointer + from.offset : NULL;
	uint8_t *target = to.span->pointer ? to.span->pointer + to.offset : NULL;
	enum copy_result result;

	if (span_is_null(to.span))
		return COPY_DONE;
	if (!source && target && !span_is_null(from.span)) {
		result = transfer_add(transfer, false, from.span, from.offset, target, *length);
	} else {
		if (!source) {
			is_last = is_last && *length <= BOUNCE_SIZE;
			*length = MIN_OF(*length, BOUNCE_SIZE);
			result = fill_bounce(transfer, from, *length);
			if (result)
				return result;
			source = caller.bounce;
		}
		if (target)
			return transfer_run(transfer) ?:
							copy_directly(target, source, *length, false);
		result = transfer_add(transfer, true, to.span, to.offset, source, *length);
	}
	if (!result && is_last && transfer->length && !to.span->in_any_order &&
	    !from.span->in_any_order)
		transfer_split_tail(transfer);
	return result;
}

static void cursor_normalize(struct cursor *cursor)
{
	while (cursor->offset >= cursor->span->length)
		cursor->offset -= cursor->span++->length;
}

static enum copy_result copy_pieces(struct cursor to, struct cursor from, uint32_t length)
{
	struct transfer transfer;

	transfer_init(&transfer);
	while (length) {
		enum copy_result result;
		uint32_t piece;

		cursor_normalize(&to);
		cursor_normalize(&from);
		piece = MIN_OF(to.span->length - to.offset, from.span->length - from.offset);
		piece = MIN_OF(piece, length);
		result = copy_piece(&transfer, to, from, &piece, piece == length);
		if (result)
			return result;
		to.offset += piece;
		from.offset += piece;
		length -= piece;
	}
	return transfer_run(&transfer);
}

/*
 * A word may come from several SGEs, so it is gathered before it is stored. Some CPUs have the
 * kernel copy less than 8 bytes one by one, so a shorter word is read with its neighbours.
 */
static enum copy_result copy_one_word(struct cursor to, struct cursor from, uint32_t length)
{
	uint64_t word = 0;
	const struct span buffer = span_of_buffer(&word, sizeof(word));
	uint32_t skip = 0, wanted = length;
	struct span around;

	cursor_normalize(&from);
	around = *from.span;
	around.address += from.offset;
	if (!around.pointer && around.process && around.address % length == 0 &&
	    around.length - from.offset >= length) {
		skip = around.address % sizeof(word);
		around.address -= skip;
		around.length = wanted = sizeof(word);
		from = (struct cursor){ &around, 0 };
	}
	return copy_pieces((struct cursor){ &buffer, 0 }, from, wanted) ?:
		       copy_pieces(to, (struct cursor){ &buffer, skip }, length);
}

static NOINLINE enum copy_result copy_any(struct cursor to, struct cursor from, uint32_t length)
{
	return length <= sizeof(uint64_t) && is_power_of_two(length) ?
		       copy_one_word(to, from, length) :
		       copy_pieces(to, from, length);
}

enum copy_result memory_copy(const struct span *to, uint32_t to_offset, const struct span *from,
			     uint32_t from_offset, uint32_t length)
{
	if (!length)
		return COPY_DONE;
	if (likely(to->pointer && from->pointer && (uint64_t)to_offset + length <= to->length &&
		   (uint64_t)from_offset + length <= from->length))
		return copy_directly(to->pointer + to_offset, from->pointer + from_offset, length,
				     to->past_cache);
	return copy_any((struct cursor){ to, to_offset }, (struct cursor){ from, from_offset },
			length);
}

static struct span location_span(const struct location *location, uint64_t offset, uint32_t length)
{
	uint8_t *pointer = location_pointer(location);

	if (!pointer && location->process == caller.process)
		pointer = (uint8_t *)(uintptr_t)location->address;
	return (struct span){
		.pointer = pointer ? pointer + offset : NULL,
		.address = location->address + offset,
		.length = length,
		.process = location->process,
		.in_any_order = true,
	};
}

/* Reading its canary finds out. A copy that has worked since spares that. */
NOINLINE bool process_is_reachable(uint32_t process)
{
	const struct location canary = { process,
					 .address =
						 tables.processes[process_slot(process)].canary };
	uint8_t byte;

	if (!engine.is_daemon && process != caller.process && !peer_was_reached(process))
		location_read(&canary, 0, &byte, sizeof(byte));
	return !caller.unreachable;
}

NOINLINE bool location_read(const struct location *location, uint64_t offset, void *buffer,
			    uint32_t length)
{
	struct span span = location_span(location, offset, length);
	bool done = !memory_gather(buffer, &span, 0, length);

	atomic_thread_fence(memory_order_acquire);
	return done;
}

NOINLINE bool location_write(const struct location *location, uint64_t offset, const void *buffer,
			     uint32_t length)
{
	struct span span = location_span(location, offset, length);

	atomic_thread_fence(memory_order_release);
	return !memory_scatter(&span, 0, buffer, length);
}
