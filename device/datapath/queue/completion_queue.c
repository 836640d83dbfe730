/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/datapath/queue/completion_queue.h"

#include "device/datapath/memory/resources.h"
#include "device/datapath/queue/nonic_format.h"
#include "device/datapath/queue/observer.h"
#include "device/datapath/state/wakeup.h"
#include "util/tsan.h"

void cq_break(struct cq *cq)
{
	if (cq->broken)
		return;
	cq_raise(cq, EVENT_CQ_ERROR);
	cq->broken = 1;
}

static COLD void cq_overrun(struct cq *cq)
{
	if (cq->ignores_overrun || cq->broken)
		return;
	if (engine.observer)
		engine.observer->overrun(cq);
	cq_break(cq);
}

NOINLINE bool cq_has_drained(struct cq *cq)
{
	if (ops_of(&cq->ring)->cq_consumed)
		ops_of(&cq->ring)->cq_consumed(cq, &cq->consumed);
	else
		cq->consumed = cq->tail;
	return !cq_is_full(cq);
}

static NOINLINE enum verdict cq_find_room(struct cq *cq)
{
	bool has_room = !caller.unreachable && cq_has_drained(cq);

	if (caller.unreachable) {
		lock_release(&cq->lock);
		return VERDICT_UNREACHABLE;
	}
	if (!has_room)
		cq_overrun(cq);
	return VERDICT_DONE;
}

enum verdict cq_take(struct cq *cq)
{
	if (unlikely(!lock_take(&cq->lock, LOCK_CQ)))
		return VERDICT_BUSY;
	if (unlikely(thread_is_revoked())) {
		lock_release(&cq->lock);
		return VERDICT_UNREACHABLE;
	}
	if (unlikely(cq_is_full(cq) || !location_is_reachable(&cq->ring.memory)))
		return cq_find_room(cq);
	return VERDICT_DONE;
}

void cq_stamp(struct cq *cq, const struct journal *journal)
{
	/* The poller acquires the stamp at its own mapping, which ThreadSanitizer takes for other memory. */
	if (cq->ring.memory.process == caller.process)
		tsan_release(cq->ring.memory.address + journal->stamp.offset);
	location_store32(&cq->ring.memory, journal->stamp.offset, journal->stamp.value);
	cq->tail = journal->stamp_position + 1;
}

static uint64_t arming_token(const struct cq *cq)
{
	struct arming arming;

	ops_of(&cq->ring)->read_arming(cq, &arming);
	return arming.token;
}

void cq_note_arming(struct cq *cq)
{
	atomic_store(&cq->armings, arming_token(cq));
}

static void fire(struct cq *cq, uint64_t armed)
{
	uint32_t halves[2];

	/* If this thread dies with `raising` set, the daemon finds out whether the event went. */
	memcpy(halves, &armed, sizeof(armed));
	journal_set((uint32_t *)&cq->fired, halves[0]);
	journal_set((uint32_t *)&cq->fired + 1, halves[1]);
	journal_set(&cq->events_sent, cq->events_sent + 1);
	journal_set(&cq->notified_tail, cq->tail);
	journal_set(&cq->moderated, 0);
	journal_set(&cq->raising, 1);
	journal_commit();
	atomic_store_explicit(&cq->armings_answered, armed, memory_order_relaxed);

	if (cq->channel == CHANNEL_OF_OWNER || !channel_write(cq->channel, cq->user_handle)) {
		atomic_fetch_add(&cq->events_owed, 1);
		daemon_schedule(cq_doorbell(cq), AT_ONCE);
	}
	cq->raising = 0;
	cq->last_event = fabric_time();
}

void cq_fire(struct cq *cq)
{
	if (cq->channel)
		fire(cq, arming_token(cq));
}

static bool held_back_by_moderation(struct cq *cq)
{
	if (!cq->moderation_us || cq->moderation_count == 1)
		return false;
	if (cq->moderated)
		return ++cq->moderated != cq->moderation_count;
	/* The daemon looks at both with no lock, as soon as it is called. */
	cq->moderation_due = fabric_time() + cq->moderation_us * NS_PER_US;
	cq->moderated = 1;
	daemon_schedule(cq_doorbell(cq), cq->moderation_due);
	return true;
}

NOINLINE void cq_signal(struct cq *cq, bool solicited)
{
	struct arming arming;

	if (solicited)
		cq->solicited_tail = cq->tail;
	/* The program arms and then polls, so it sees the stamp or this sees the arming. */
	atomic_thread_fence(memory_order_seq_cst);
	if (ops_of(&cq->ring)->read_arming(cq, &arming) && (solicited || !arming.solicited_only) &&
	    (arming.unread || !ops_of(&cq->ring)->arms_by_position) && !held_back_by_moderation(cq))
		fire(cq, arming.token);
}

/* The newest CQEs, which an arming that comes after them still raises the event for. */
static uint32_t cqes_to_notify(const struct cq *cq, const struct arming *arming)
{
	return ops_of(&cq->ring)->arms_by_position ?
		       arming->unread :
		       MIN_OF(arming->unread, cq->tail - cq->notified_tail);
}

bool cq_serve_arming(struct cq *cq)
{
	struct arming arming;

	if (!cq->channel)
		return true;
	if (!lock_take(&cq->lock, LOCK_CQ))
		return false;
	if (cq->channel && !cq->moderated && ops_of(&cq->ring)->read_arming(cq, &arming) &&
	    cqes_to_notify(cq, &arming) >
		    (arming.solicited_only ? cq->tail - cq->solicited_tail : 0))
		fire(cq, arming.token);
	lock_release(&cq->lock);
	return true;
}

/* For a CQ that is full or broken. False if it swallows the completion. */
static COLD bool overwrite_oldest(struct cq *cq)
{
	if (cq->broken)
		return false;
	if (ops_of(&cq->ring)->withdraw_cqe)
		ops_of(&cq->ring)->withdraw_cqe(cq);
	return true;
}

static bool is_omitted(const struct cq *cq, const struct completion *wc)
{
	return wc->status && ops_of(&cq->ring)->omits_error &&
	       ops_of(&cq->ring)->omits_error(cq, wc);
}

static ALWAYS_INLINE void complete(struct cq *cq, struct completion *wc, bool solicited,
				   bool is_nonic)
{
	struct journal *journal = &caller.thread->journal;

	if ((!is_nonic && unlikely(is_omitted(cq, wc))) ||
	    (unlikely(cq->broken || cq_is_full(cq)) && !overwrite_oldest(cq))) {
		journal_commit();
		lock_release(&cq->lock);
		return;
	}
	if (unlikely(cq->timestamps))
		wc->timestamp = fabric_time();
	journal->stamp =
		is_nonic ? nonic_write_cqe(cq, wc) : QUEUE_CALL(&cq->ring, write_cqe, cq, wc);
	journal->stamp_cq = cq_index(cq);
	journal->stamp_position = cq->tail;
	journal_seal(journal);
	cq_stamp(cq, journal);
	journal_apply(journal);
	if (cq->channel)
		cq_signal(cq, solicited);
	else if (unlikely(cq->wakes_daemon))
		daemon_wake(AT_ONCE);
	lock_release(&cq->lock);
}

void cq_complete(struct cq *cq, struct completion *wc, bool solicited)
{
	complete(cq, wc, solicited, false);
}

void cq_complete_nonic(struct cq *cq, struct completion *wc, bool solicited)
{
	complete(cq, wc, solicited, true);
}

enum verdict cq_report(struct cq *cq, struct completion *wc, bool solicited)
{
	enum verdict verdict = cq_take(cq);

	if (verdict)
		journal_discard();
	else
		cq_complete(cq, wc, solicited);
	return verdict;
}
