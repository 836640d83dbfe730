/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The entry point that a context is lent, and how a program's threads come to run the engine. */
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/engine/attention.h"
#include "device/engine/doorbell.h"
#include "device/engine/lane.h"
#include "device/engine/link.h"
#include "device/engine/lock.h"
#include "device/engine/resources.h"

#define NO_PROCESS UINT32_MAX

/* On a page that fork wipes, so that a child finds itself unattached however it was made. */
struct attachment {
	_Atomic uint32_t process;
	_Atomic uint32_t retired; /* the fabric's count, when this process last trimmed */
	pthread_mutex_t lock; /* all zero is unlocked */
};

struct fabric *fabric;
struct engine engine;
_Thread_local struct engine_caller caller = { .process = NO_PROCESS };

static struct attachment *attachment;
static pthread_key_t thread_key;
static ino_t fabric_inode;

bool engine_claim_thread(uint32_t process)
{
	for (uint32_t slot = 0; slot < FABRIC_THREADS; slot++) {
		struct engine_thread *thread = &fabric->threads[slot];
		uint32_t unclaimed = 0, extent = fabric->thread_extent;

		if (thread->process)
			continue;
		/* The extent first, so that the daemon sees every slot that is taken. */
		while (extent <= slot &&
		       !atomic_compare_exchange_weak(&fabric->thread_extent, &extent, slot + 1))
			;
		if (atomic_compare_exchange_strong(&thread->process, &unclaimed, process)) {
			caller.thread = thread;
			caller.process = process;
			caller.errno_at = &errno;
			return true;
		}
	}
	return false;
}

static void release_thread(void *unused)
{
	if (caller.process == attachment->process)
		atomic_store(&caller.thread->process, 0);
	if (caller.bounce)
		unmap_quietly(caller.bounce, BOUNCE_SIZE);
	lanes_free();
	caller = (struct engine_caller){ .process = NO_PROCESS };
}

static bool map_fabric(struct engine_grant *grant)
{
	struct stat status;

	if (fstat(grant->fds[0], &status) || (size_t)status.st_size < sizeof(*fabric))
		return false;
	/* Contexts of an earlier fabric may still be open, and keep this engine. */
	if (fabric)
		return status.st_ino == fabric_inode;
	engine.wake_fd = grant->fds[1];
	if (engine.host->keep(&engine.wake_fd))
		return false;
	grant->fds[1] = -1;
	fabric = map_quietly(sizeof(*fabric), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE,
			     grant->fds[0]);
	if (!fabric) {
		engine.host->drop(&engine.wake_fd);
		return false;
	}
	madvise(fabric, sizeof(*fabric), MADV_DONTDUMP);
	fabric_inode = status.st_ino;
	return true;
}

static bool attach_process(void)
{
	struct engine_grant grant;
	bool attached;

	pthread_mutex_lock(&attachment->lock);
	attached = !engine.host->fetch(ENGINE_FABRIC, 0, &grant);
	if (attached) {
		attached = map_fabric(&grant);
		engine_grant_close(&grant);
	}
	if (attached && !attachment->process) {
		resources_after_fork();
		fabric->processes[id_slot(grant.process)].has_engine = true;
		attachment->process = grant.process;
	}
	pthread_mutex_unlock(&attachment->lock);
	return attached;
}

static bool catch_up_with_fabric(void)
{
	uint32_t retired = fabric->retired;

	if (!attachment->process && !attach_process())
		return false;
	if (caller.process != attachment->process) {
		/* In a forked child, the parent's memory is no longer this process's own. */
		lanes_free();
		if (!engine_claim_thread(attachment->process))
			return false;
		pthread_setspecific(thread_key, &caller);
	}
	if (atomic_exchange(&attachment->retired, retired) != retired)
		resources_trim();
	return true;
}

static COLD bool catch_up(void)
{
	int saved_errno = errno;
	bool ready = catch_up_with_fabric();

	errno = saved_errno;
	return ready;
}

static ALWAYS_INLINE bool enter(void)
{
	if (unlikely(caller.process !=
			     atomic_load_explicit(&attachment->process, memory_order_relaxed) ||
		     atomic_load_explicit(&attachment->retired, memory_order_relaxed) !=
			     atomic_load_explicit(&fabric->retired, memory_order_relaxed)) &&
	    !catch_up())
		return false;
	/* The first lock's barrier orders this before any key is read. */
	atomic_store_explicit(&caller.thread->epoch,
			      atomic_load_explicit(&fabric->epoch, memory_order_acquire),
			      memory_order_relaxed);
	return true;
}

static ALWAYS_INLINE void leave(void)
{
	atomic_store_explicit(&caller.thread->epoch, 0, memory_order_release);
}

static ALWAYS_INLINE bool daemon_is_dead(void)
{
	return __atomic_load_n((uint32_t *)fabric->daemon_life, __ATOMIC_RELAXED) &
	       FUTEX_OWNER_DIED;
}

/* Nobody is left to run timers or free locks, so each QP ends as on a fatal device error. */
static COLD void fail_orphan(struct qp *qp)
{
	if (!lock_take(&qp->requester.lock, LOCK_REQUESTER))
		return;
	if (qp_state(qp) != QP_RESET && qp_state(qp) != QP_ERROR) {
		qp_note(qp, "the fabric's daemon has died");
		qp_tell(qp, NONIC_FATAL_ERROR);
		qp_enter_error(qp);
	}
	requester_run(qp);
	lock_release(&qp->requester.lock);
}

static COLD void ring_rarely(struct nonic_doorbell_page *page, uint32_t doorbell)
{
	if (doorbell_context(doorbell) != page->context || !page->context)
		return;
	if (doorbell < FIRST_SHARED_RQ)
		fail_orphan(&fabric->qps[doorbell]);
	else
		doorbell_run(doorbell);
}

/* A thread that cannot run the engine leaves it all to the daemon. */
static COLD void ring_from_outside(uint32_t doorbell)
{
	if (doorbell < FIRST_SHARED_RQ)
		atomic_store(&fabric->qps[doorbell].requester.missed, true);
	else if (doorbell >= FIRST_CQ_DOORBELL && doorbell < FABRIC_DOORBELLS)
		fabric->cqs[doorbell - FIRST_CQ_DOORBELL].wants_placing = true;
	if (doorbell < FABRIC_DOORBELLS)
		attention_call(doorbell, AT_ONCE);
}

static FLATTEN void ring(struct nonic_doorbell_page *page, uint32_t doorbell)
{
	int saved_errno;

	if (unlikely(!enter())) {
		ring_from_outside(doorbell);
		return;
	}
	saved_errno = *caller.errno_at;
	if (unlikely(doorbell >= FIRST_SHARED_RQ || daemon_is_dead()))
		ring_rarely(page, doorbell);
	else if (unlikely(doorbell_run_qp(&fabric->qps[doorbell])))
		nonic_ring_page(page, doorbell);
	*caller.errno_at = saved_errno;
	leave();
}

static void make_progress(struct nonic_doorbell_page *page, enum nonic_progress_reason reason)
{
	if (unlikely(daemon_is_dead())) {
		for (uint32_t i = 1; i < fabric->qp_extent; i++)
			if (fabric->qps[i].context == page->context && qp_number(&fabric->qps[i]))
				fail_orphan(&fabric->qps[i]);
		return;
	}
	caller.leaving = reason == NONIC_PROGRESS_ARM;
	if (__atomic_load_n(&page->summary, __ATOMIC_RELAXED))
		doorbell_drain(page, page->context, true);
	if (atomic_load_explicit(&fabric->link_open, memory_order_relaxed)) {
		if (reason == NONIC_PROGRESS_ARM)
			link_stop_polling();
		else if (reason == NONIC_PROGRESS_POLL && !fabric->daemon_only)
			link_poll();
	}
	caller.leaving = false;
	caller.unreachable = false;
}

static void progress(struct nonic_doorbell_page *page, enum nonic_progress_reason reason)
{
	int saved_errno = errno;

	if (unlikely(reason == NONIC_PROGRESS_WATCH_PAGE)) {
		__atomic_store_n(&page->watched, 1, __ATOMIC_RELEASE);
		atomic_fetch_add(&fabric->watch_requests, 1);
		attention_wake_daemon(AT_ONCE);
	} else if (likely(enter())) {
		make_progress(page, reason);
		leave();
	}
	/* Whatever this thread waits for may need its CPU. */
	if (reason == NONIC_PROGRESS_IDLE)
		sched_yield();
	errno = saved_errno;
}

static void wipe_attachment(void)
{
	*attachment = (struct attachment){ 0 };
}

static void set_up(void)
{
	struct attachment *page =
		map_quietly(sizeof(*page), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

	if (!page || pthread_key_create(&thread_key, release_thread))
		return;
	attachment = page;
	/* The handler is for kernels and emulators that do not wipe. */
	madvise(page, sizeof(*page), MADV_WIPEONFORK);
	pthread_atfork(NULL, NULL, wipe_attachment);
}

EXPORT const struct nonic_entry *nonic_engine_attach(const struct engine_host *host)
{
	static const struct nonic_entry entry = { .ring = ring, .progress = progress };
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	engine.host = host;
	pthread_once(&once, set_up);
	return attachment && attach_process() ? &entry : NULL;
}
