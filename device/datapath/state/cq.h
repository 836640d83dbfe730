/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queues, and their staging rings. */
#ifndef NONIC_DATAPATH_STATE_CQ_H
#define NONIC_DATAPATH_STATE_CQ_H

#include "device/datapath/state/fabric.h"

/* As a CQ's channel: its events are owed to the daemon, which tells the CQ's owner. */
#define CHANNEL_OF_OWNER FABRIC_CHANNELS

struct cq {
	/* Set by the daemon under the lock. */
	OWN_BLOCK bool live;
	bool timestamps;
	bool ignores_overrun;
	bool wakes_daemon; /* it is the daemon's own */
	bool calls_progress; /* its polls run the engine */
	bool crowded; /* its QPs are connected to several processes (local.c) */
	uint16_t moderation_count;
	uint16_t moderation_us;
	uint32_t context;
	uint32_t capacity; /* one more unpolled CQE is an overrun */
	uint32_t first_peer; /* the process that its first QP was connected to */
	uint32_t channel; /* an id, or 0 */
	uint64_t user_handle;
	struct ring ring;

	OWN_BLOCK fabric_lock lock;
	uint32_t tail;
	uint32_t consumed; /* as last read from the record */
	uint32_t broken;
	uint32_t raising; /* an event is on its way into the channel */
	uint32_t solicited_tail; /* past the last solicited CQE, if it has a channel */
	uint32_t notified_tail; /* past the last CQE that an event has told of */
	uint64_t fired; /* the token of the arming that the last event answered */
	uint64_t last_event; /* when that was raised */
	uint32_t events_sent; /* into the channel, or owed to it */
	_Atomic uint32_t events_owed; /* left for the daemon to deliver */
	uint32_t moderated; /* completions held back, until moderation_due */
	uint64_t moderation_due;
	_Atomic uint32_t events; /* 1 << enum queue_event, for the daemon to report */
	uint32_t format_state[FORMAT_STATE_WORDS];

	/* Hints for deferred SENDs, which anyone may read with no lock. */
	OWN_BLOCK _Atomic uint64_t armings, armings_answered; /* they differ while it is armed */
	_Atomic uint32_t wire_users; /* its queues that receive from other hosts */
	_Atomic uint32_t awaiting_qp; /* one whose deferred SENDs its polls complete, or 0 */
};

/* Where SENDs wait for a CQ's next poll (staging.h). Its positions outlive the CQ. */
struct staging_ring {
	OWN_BLOCK struct location memory; /* no file until some QP could use it */
	uint32_t size;
	_Atomic bool used;

	/* Positions count bytes. */
	OWN_BLOCK fabric_lock sender_lock;
	uint64_t tail;
	uint64_t known_head;
	uint32_t line_ns; /* how long a new head has lately taken to read */
	_Atomic uint64_t shunned_until; /* nothing is staged until the head has passed this */

	OWN_BLOCK fabric_lock placer_lock;
	_Atomic uint64_t head;
};

static inline uint32_t cq_index(const struct cq *cq)
{
	return (uint32_t)(cq - tables.cqs);
}

static inline uint32_t cq_doorbell(const struct cq *cq)
{
	return FIRST_CQ_DOORBELL + cq_index(cq);
}

#endif
