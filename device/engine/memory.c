/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/engine/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "device/engine/resources.h"
#include "util/copy.h"

/* Up to this size, one call on the memory descriptor is cheaper than process_vm_writev. */
#define DESCRIPTOR_IS_CHEAPER 2048
#define TRANSFER_PIECES 72
#define PID_TRUST_NS (100 * NS_PER_US)

/* A position in an array of spans. */
struct cursor {
	const struct span *span;
	uint32_t offset;
};

/* Pairs of ranges, here and in one other process, that one system call can move. */
struct transfer {
	uint32_t process;
	bool writes;
	bool needs_protections; /* the memory descriptor would ignore them */
	unsigned int local_count, remote_count;
	size_t length;
	struct iovec local[TRANSFER_PIECES + 1], remote[TRANSFER_PIECES + 1];
};

enum transfer_result {
	TRANSFERRED,
	TRANSFER_FAULTED,
	TRANSFER_GONE,
	TRANSFER_UNREACHABLE
};

static void iovec_append(struct iovec *vector, unsigned int *count, void *base, size_t length)
{
	struct iovec *last = *count ? &vector[*count - 1] : NULL;

	if (last && (uintptr_t)last->iov_base + last->iov_len == (uintptr_t)base)
		last->iov_len += length;
	else
		vector[(*count)++] = (struct iovec){ base, length };
}

static enum transfer_result transfer_by_descriptor(const struct transfer *transfer, int fd)
{
	const struct iovec *local = transfer->local, *remote = transfer->remote;
	const struct iovec *local_end = local + transfer->local_count;
	const struct iovec *remote_end = remote + transfer->remote_count;
	size_t local_done = 0, remote_done = 0;

	while (local < local_end && remote < remote_end) {
		size_t length = MIN_OF(local->iov_len - local_done, remote->iov_len - remote_done);
		long moved = syscall(transfer->writes ? SYS_pwrite64 : SYS_pread64, fd,
				     (char *)local->iov_base + local_done, length,
				     (uintptr_t)remote->iov_base + remote_done);

		if (moved <= 0)
			return moved ? TRANSFER_FAULTED : TRANSFER_GONE;
		local_done += (size_t)moved;
		remote_done += (size_t)moved;
		if (local_done == local->iov_len)
			local++, local_done = 0;
		if (remote_done == remote->iov_len)
			remote++, remote_done = 0;
	}
	return TRANSFERRED;
}

/*
 * A pid outlives exec and is reused after exit, and the daemon may be slow to hear of either. The
 * memory descriptor reads as empty at once, so it is asked whenever its last answer is too old.
 */
static bool address_space_is_gone(struct peer *peer)
{
	uint64_t now = now_ns();
	char byte;

	if (now - atomic_load_explicit(&peer->seen_alive, memory_order_relaxed) < PID_TRUST_NS)
		return false;
	if (!syscall(SYS_pread64, peer->memory_fd, &byte, sizeof(byte), 0L))
		return true;
	atomic_store_explicit(&peer->seen_alive, now, memory_order_relaxed);
	return false;
}

static enum transfer_result transfer_with(const struct transfer *transfer, struct peer *peer)
{
	pid_t pid = atomic_load_explicit(&peer->pid, memory_order_relaxed);
	bool has_descriptor = peer->memory_fd >= 0;
	bool one_small_piece = transfer->local_count == 1 && transfer->remote_count == 1 &&
			       transfer->length <= DESCRIPTOR_IS_CHEAPER;

	if (pid && (!has_descriptor || !one_small_piece || transfer->needs_protections)) {
		long moved;

		if (has_descriptor && address_space_is_gone(peer))
			return TRANSFER_GONE;
		moved = syscall(transfer->writes ? SYS_process_vm_writev : SYS_process_vm_readv,
				pid, transfer->local, (unsigned long)transfer->local_count,
				transfer->remote, (unsigned long)transfer->remote_count, 0UL);

		if (moved == (long)transfer->length)
			return TRANSFERRED;
		if (moved < 0 && errno == ESRCH && !has_descriptor)
			return TRANSFER_GONE;
		/* ESRCH also means that the main thread has left, while others run on. */
		if (moved < 0 && (errno == EPERM || errno == ENOSYS || errno == ESRCH))
			atomic_store_explicit(&peer->pid, 0, memory_order_relaxed);
		else if (transfer->needs_protections || !has_descriptor)
			return TRANSFER_FAULTED;
		/* A NIC would have pinned the pages, and so ignores a later mprotect too. */
	}
	if (has_descriptor)
		return transfer_by_descriptor(transfer, peer->memory_fd);
	if (engine.is_daemon)
		return TRANSFER_FAULTED;
	caller.unreachable = true;
	return TRANSFER_UNREACHABLE;
}

static enum copy_result transfer_run(struct transfer *transfer)
{
	enum transfer_result result;
	struct peer *peer;

	if (!transfer->length)
		return COPY_DONE;
	peer = peer_get(transfer->process);
	if (peer) {
		result = transfer_with(transfer, peer);
		peer_put(peer);
	} else {
		result = caller.unreachable ? TRANSFER_UNREACHABLE : TRANSFER_GONE;
	}
	transfer->length = transfer->local_count = transfer->remote_count = 0;

	switch (result) {
	case TRANSFERRED:
		return COPY_DONE;
	case TRANSFER_FAULTED:
		return transfer->writes ? COPY_BAD_TARGET : COPY_BAD_SOURCE;
	case TRANSFER_GONE:
		return transfer->writes ? COPY_TARGET_GONE : COPY_SOURCE_GONE;
	default:
		return COPY_UNREACHABLE;
	}
}

/* Queues a copy between @buffer and a span that is not mapped, running what it cannot join. */
static enum copy_result transfer_add(struct transfer *transfer, bool writes, struct cursor remote,
				     void *buffer, uint32_t length)
{
	if (transfer->length &&
	    (transfer->process != remote.span->process || transfer->writes != writes ||
	     transfer->needs_protections != remote.span->on_demand ||
	     MAX_OF(transfer->local_count, transfer->remote_count) == TRANSFER_PIECES)) {
		enum copy_result result = transfer_run(transfer);

		if (result)
			return result;
	}
	transfer->process = remote.span->process;
	transfer->writes = writes;
	transfer->needs_protections = remote.span->on_demand;
	transfer->length += length;
	iovec_append(transfer->local, &transfer->local_count, buffer, length);
	iovec_append(transfer->remote, &transfer->remote_count,
		     (void *)(uintptr_t)(remote.span->address + remote.offset), length);
	return COPY_DONE;
}

static void iovec_split_tail(struct iovec *vector, unsigned int *count, size_t tail)
{
	struct iovec *last = &vector[*count - 1];

	if (last->iov_len == tail)
		return;
	last->iov_len -= tail;
	last[1] = (struct iovec){ (void *)((uintptr_t)last->iov_base + last->iov_len), tail };
	++*count;
}

/*
 * The kernel copies one range after another, but the bytes within one in any order. So the last
 * byte gets a range of its own. An aligned last word stays whole, as it lands from a NIC.
 */
static void transfer_split_tail(struct transfer *transfer)
{
	const struct iovec *local = &transfer->local[transfer->local_count - 1];
	const struct iovec *remote = &transfer->remote[transfer->remote_count - 1];
	size_t word = sizeof(uint64_t), tail = 1;

	if (((uintptr_t)remote->iov_base + remote->iov_len) % word == 0 &&
	    MIN_OF(local->iov_len, remote->iov_len) >= word)
		tail = word;
#ifdef __x86_64__
	/* Two copies stay in order here by themselves, which spares pinning the last page twice. */
	iovec_split_tail(transfer->local, &transfer->local_count, tail);
#else
	iovec_split_tail(transfer->remote, &transfer->remote_count, tail);
#endif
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
	transfer_add(transfer, false, from, caller.bounce, length);
	return transfer_run(transfer);
}

static void copy_direct(uint8_t *to, const uint8_t *from, uint32_t length, unsigned int flags)
{
	if (flags & COPY_LAST_BYTE_LAST)
		copy_last_byte_last(to, from, length);
	else
		memmove(to, from, length);
}

/* Moves or queues up to *@length bytes, which lie within one span on each side. */
static enum copy_result copy_piece(struct transfer *transfer, struct cursor to, struct cursor from,
				   uint32_t *length, bool is_last, unsigned int flags)
{
	uint8_t *source = from.span->pointer ? from.span->pointer + from.offset : NULL;
	uint8_t *target = to.span->pointer ? to.span->pointer + to.offset : NULL;
	bool ordered = is_last && flags & COPY_LAST_BYTE_LAST;
	enum copy_result result;

	if (span_is_null(to.span))
		return COPY_DONE;
	if (!source && target && !span_is_null(from.span) && !ordered)
		return transfer_add(transfer, false, from, target, *length);
	if (!source) {
		ordered = ordered && *length <= BOUNCE_SIZE;
		*length = MIN_OF(*length, BOUNCE_SIZE);
		result = fill_bounce(transfer, from, *length);
		if (result)
			return result;
		source = caller.bounce;
	}
	if (target) {
		result = ordered ? transfer_run(transfer) : COPY_DONE;
		if (!result)
			copy_direct(target, source, *length, ordered ? COPY_LAST_BYTE_LAST : 0);
		return result;
	}
	result = transfer_add(transfer, true, to, source, *length);
	if (!result && ordered)
		transfer_split_tail(transfer);
	return result;
}

static void cursor_normalize(struct cursor *cursor)
{
	while (cursor->offset >= cursor->span->length)
		cursor->offset -= cursor->span++->length;
}

static NOINLINE enum copy_result copy_pieces(struct cursor to, struct cursor from, uint32_t length,
					     unsigned int flags)
{
	struct transfer transfer;

	transfer.length = transfer.local_count = transfer.remote_count = 0;
	while (length) {
		enum copy_result result;
		uint32_t piece;

		cursor_normalize(&to);
		cursor_normalize(&from);
		piece = MIN_OF(to.span->length - to.offset, from.span->length - from.offset);
		piece = MIN_OF(piece, length);
		result = copy_piece(&transfer, to, from, &piece, piece == length, flags);
		if (result)
			return result;
		to.offset += piece;
		from.offset += piece;
		length -= piece;
	}
	return transfer_run(&transfer);
}

enum copy_result memory_copy(const struct span *to, uint32_t to_offset, const struct span *from,
			     uint32_t from_offset, uint32_t length, unsigned int flags)
{
	if (!length)
		return COPY_DONE;
	if (likely(to->pointer && from->pointer && (uint64_t)to_offset + length <= to->length &&
		   (uint64_t)from_offset + length <= from->length)) {
		copy_direct(to->pointer + to_offset, from->pointer + from_offset, length, flags);
		return COPY_DONE;
	}
	return copy_pieces((struct cursor){ to, to_offset }, (struct cursor){ from, from_offset },
			   length, flags);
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
	};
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
