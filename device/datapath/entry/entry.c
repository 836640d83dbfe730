// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a program can call in the engine: the entry points of a context, and the preload's calls. */
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/datapath/entry/announce.h"
#include "device/datapath/entry/caller.h"
#include "device/datapath/entry/doorbell.h"
#include "device/datapath/entry/orphans.h"
#include "device/datapath/local/deferral.h"
#include "device/datapath/local/placement.h"
#include "device/datapath/memory/resources.h"
#include "device/datapath/queue/completion_queue.h"
#include "device/datapath/state/wakeup.h"
#include "device/datapath/wire/wire.h"
#include "kernel-headers/nonic-queues.h"

struct ringing {
	struct nonic_doorbell_page *page;
	uint32_t doorbell;
};

/* A thread that cannot run the engine leaves it all to the daemon. */
static COLD void ring_from_outside(uint32_t doorbell)
{
	int saved_errno = errno;

	if (doorbell < FIRST_SHARED_RQ)
		atomic_store(&tables.qps[doorbell].requester.missed, true);
	if (doorbell < FABRIC_DOORBELLS)
		daemon_schedule(doorbell, AT_ONCE);
	errno = saved_errno;
}

static COLD void ring_rarely(struct nonic_doorbell_page *page, uint32_t doorbell)
{
	doorbell &= ~NONIC_DOORBELL_RECEIVES;
	if (doorbell_context(doorbell) != page->context || !page->context)
		return;
	if (doorbell < FIRST_SHARED_RQ && daemon_is_dead())
		orphan_flush(&tables.qps[doorbell]);
	else if (doorbell_run(doorbell))
		nonic_ring_page(page, doorbell);
}

static FLATTEN void ring_inside(void *argument)
{
	const struct ringing *ringing = argument;

	if (unlikely(!caller_enter())) {
		ring_from_outside(ringing->doorbell & ~NONIC_DOORBELL_RECEIVES);
		return;
	}
	if (unlikely(ringing->doorbell >= FIRST_SHARED_RQ || daemon_is_dead()))
		ring_rarely(ringing->page, ringing->doorbell);
	else if (unlikely(doorbell_run_qp(&tables.qps[ringing->doorbell])))
		nonic_ring_page(ringing->page, ringing->doorbell);
	caller_leave();
}

static void ring(struct nonic_doorbell_page *page, uint32_t doorbell)
{
	if (unlikely(!caller_run(ring_inside, &(struct ringing){ page, doorbell })))
		ring_from_outside(doorbell & ~NONIC_DOORBELL_RECEIVES);
}

static void ring_daemon(struct nonic_doorbell_page *page, uint32_t doorbell)
{
	if (daemon_is_dead())
		ring(page, doorbell);
	else
		ring_from_outside(doorbell & ~NONIC_DOORBELL_RECEIVES);
}

static void announce_and_ring_page(struct nonic_doorbell_page *page, uint32_t doorbell)
{
	announce_posts(doorbell);
	nonic_ring_page(page, doorbell);
}

struct trapping {
	uint32_t doorbell;
	bool on_signal_stack;
};

static void ring_trapped_inside(void *argument)
{
	const struct trapping *trapping = argument;
	uint32_t doorbell = trapping->doorbell;

	if (unlikely(!caller_enter())) {
		ring_from_outside(doorbell);
		return;
	}
	/*
	 * Seeing this other stack, the kernel would put the next signal's frame on top of the trap's.
	 * The return from the trap restores the setting.
	 */
	if (trapping->on_signal_stack)
		syscall(SYS_sigaltstack, &(stack_t){ .ss_flags = SS_DISABLE }, NULL);
	/* No poll of such a queue calls the engine, so what is left goes to the daemon at once. */
	caller.leaving = true;
	if (unlikely(daemon_is_dead()) && doorbell < FIRST_SHARED_RQ)
		orphan_flush(&tables.qps[doorbell]);
	else
		doorbell_run(doorbell);
	caller.leaving = false;
	caller_leave();
}

static void ring_trapped(const struct doorbell_header *header, uint32_t offset, uint64_t value,
			 bool on_signal_stack)
{
	uint32_t doorbell = queue_formats[header->format]->take_doorbell(
		header->context, header->page_offset + offset, value);

	if (doorbell == NO_DOORBELL)
		return;
	if (fabric->announces_posts)
		announce_posts(doorbell);
	if (((fabric->engine_in_daemon || engine.host->is_checked) && !daemon_is_dead()) ||
	    !caller_run(ring_trapped_inside, &(struct trapping){ doorbell, on_signal_stack }))
		ring_from_outside(doorbell);
}

struct polling {
	struct nonic_doorbell_page *page;
	struct cq *cq;
	enum nonic_progress_reason reason;
};

static ALWAYS_INLINE struct qp *awaiting_qp(const struct cq *cq)
{
	return &tables.qps[atomic_load_explicit(&cq->awaiting_qp, memory_order_relaxed)];
}

/* A NIC completes a SEND before it receives the reply, so the ring is looked at before the ACKs. */
static void make_progress(const struct polling *polling)
{
	struct cq *cq = polling->cq;
	struct qp *qp = awaiting_qp(cq);
	bool arming = polling->reason == NONIC_PROGRESS_ARM, has_pieces;

	if (arming)
		cq_note_arming(cq);
	has_pieces = staging_has_pieces(staging_ring_of(cq_index(cq)));
	if ((arming ? qp->deferral.awaited : deferral_wants_poll(qp)) && doorbell_run_qp(qp))
		nonic_ring_page(polling->page, qp_index(qp));
	if (__atomic_load_n(&polling->page->summary, __ATOMIC_RELAXED))
		doorbell_drain(polling->page, polling->page->context, true);
	while (has_pieces && staging_place(cq) && arming)
		;
	if (!atomic_load_explicit(&cq->wire_users, memory_order_relaxed))
		return;
	if (arming)
		wire_stop_polling();
	else if (!fabric->daemon_only)
		wire_poll();
}

static void progress_inside(void *argument)
{
	const struct polling *polling = argument;

	if (unlikely(!caller_enter()))
		return;
	caller.polling = true;
	caller.leaving = polling->reason == NONIC_PROGRESS_ARM;
	if (unlikely(daemon_is_dead()))
		orphans_flush(polling->cq);
	else if (!fabric->engine_in_daemon)
		make_progress(polling);
	caller.polling = caller.leaving = caller.unreachable = false;
	caller_leave();
}

/* Asked outside the engine, so that an empty poll takes no lock. */
static ALWAYS_INLINE bool has_work(const struct nonic_doorbell_page *page, const struct cq *cq)
{
	return staging_has_pieces(staging_ring_of(cq_index(cq))) ||
	       deferral_wants_poll(awaiting_qp(cq)) ||
	       __atomic_load_n(&page->summary, __ATOMIC_RELAXED) ||
	       atomic_load_explicit(&cq->wire_users, memory_order_relaxed) || caller_should_trim();
}

static int progress(struct nonic_doorbell_page *page, uint32_t doorbell,
		    enum nonic_progress_reason reason)
{
	struct cq *cq = &tables.cqs[(doorbell - FIRST_CQ_DOORBELL) % FABRIC_CQS];
	bool idle = reason == NONIC_PROGRESS_IDLE;

	/*
	 * Whatever this thread waits for may need its CPU, for milliseconds. A program that is then
	 * told "empty", and finds its peer disconnected, would leave the last message unread.
	 */
	if (unlikely(idle))
		sched_yield();
	if (unlikely(daemon_is_dead()) ||
	    (!fabric->engine_in_daemon && (reason == NONIC_PROGRESS_ARM || has_work(page, cq))))
		return caller_run(progress_inside, &(struct polling){ page, cq, reason });
	return idle;
}

/* The daemon does the work, and needs a CPU for it. */
static int await_daemon(struct nonic_doorbell_page *page, uint32_t doorbell,
			enum nonic_progress_reason reason)
{
	if (daemon_is_dead())
		return progress(page, doorbell, reason);
	if (reason != NONIC_PROGRESS_ARM)
		sched_yield();
	return 1;
}

static __u64 read_clock(void)
{
	return fabric_time();
}

static const struct nonic_entry *attach(const struct engine_host *host)
{
	static const struct nonic_entry runs_here = { ring, progress, read_clock };
	static const struct nonic_entry rings_page = { nonic_ring_page, progress, read_clock };
	static const struct nonic_entry announces = { announce_and_ring_page, progress,
						      read_clock };
	static const struct nonic_entry rings_daemon = { ring_daemon, await_daemon, read_clock };

	if (!caller_attach(host))
		return NULL;
	if (!fabric->engine_in_daemon)
		return host->is_checked ? &rings_daemon : &runs_here;
	return fabric->announces_posts ? &announces : &rings_page;
}

static void trim_inside(void *unused)
{
	caller_catch_up();
}

static void trim(void)
{
	if (fabric && attachment->process && caller_should_trim())
		caller_run(trim_inside, NULL);
}

static bool is_orphaned_channel(uint64_t inode)
{
	return fabric && daemon_is_dead() && orphans_have_channel(inode);
}

struct last_event {
	uint64_t inode;
	uint64_t *user_handle;
	int error;
};

static void take_last_event_inside(void *argument)
{
	struct last_event *event = argument;

	if (!caller_enter())
		return;
	event->error = orphans_take_event(event->inode, event->user_handle);
	caller_leave();
}

static int take_last_event(uint64_t inode, uint64_t *user_handle)
{
	struct last_event event = { inode, user_handle, EIO };

	caller_run(take_last_event_inside, &event);
	return event.error;
}

EXPORT const struct engine_library nonic_engine = {
	.attach = attach,
	.ring_trapped = ring_trapped,
	.catch_fault = memory_catch_fault,
	.postpone_signal = caller_postpone_signal,
	.has_mapping_at = resources_have_mapping_at,
	.trim = trim,
	.is_orphaned_channel = is_orphaned_channel,
	.take_last_event = take_last_event,
};
