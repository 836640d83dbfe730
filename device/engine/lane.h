/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a thread remembers of a connection between two posts: where the queues of both ends are
 * mapped, and the regions that it used last.
 *
 * A lane holds until the fabric's epoch moves on. The daemon moves it while it holds the locks of
 * a QP that it changes, and between unpublishing a key and looking for the key's users. So
 * whoever takes one end's lock, and then finds the lane current, may rely on it for that end.
 */
#ifndef NONIC_ENGINE_LANE_H
#define NONIC_ENGINE_LANE_H

#include "device/engine/keys.h"

#define LANES 1024

/* A region that has passed the checks of its key and PD. All zero allows nothing. */
struct known_region {
	uint32_t key;
	uint32_t access;
	uint64_t iova;
	uint64_t length;
	struct span start;
};

struct lane {
	alignas(64) uint64_t epoch;
	const struct qp *qp;
	const struct nonic_queue_record *send_record;
	const uint8_t *send_ring;
	const struct port *port;
	uint32_t longest[NONIC_OP_READ + 1]; /* the message of each opcode that is one piece */

	struct qp *peer;
	const struct port *peer_port;
	struct rq *rq; /* NULL if it has none */
	const struct nonic_sge *receive_ring; /* NULL unless that queue is its own, and mapped */
	struct cq *receive_cq;
	const uint8_t *receive_cqes; /* only to prefetch, as a resize may have moved them */

	struct known_region local, remote, receive;
};

static ALWAYS_INLINE bool lane_is_current(const struct lane *lane)
{
	return lane->epoch == atomic_load_explicit(&fabric->epoch, memory_order_acquire);
}

struct lane *lane_open(struct qp *qp) COLD;

/* Hold the requester lock of a QP that is vouched for. NULL if it can have no lane now. */
static ALWAYS_INLINE struct lane *lane_of(struct qp *qp)
{
	struct lane *lane;

	if (unlikely(!caller.lanes))
		return lane_open(qp);
	lane = &caller.lanes[qp_number(qp) % LANES];
	return likely(lane->qp == qp && lane_is_current(lane)) ? lane : lane_open(qp);
}

/* Makes the calling thread forget them all. */
void lanes_free(void);

/* Puts the region that @key names into @known, if it is one of @pd that is not a null region. */
bool region_learn(struct known_region *known, uint32_t key, uint32_t pd);

/* Like region_resolve(). The PD is read only for a key that is new. */
static ALWAYS_INLINE bool region_recall(struct known_region *known, const struct nonic_sge *range,
					uint32_t access, const uint32_t *pd, struct span *span)
{
	uint64_t offset;

	if (unlikely(known->key != range->key) && !region_learn(known, range->key, *pd))
		return false;
	if (unlikely((known->access & access) != access ||
		     !range_within(range->address, range->length, known->iova, known->length)))
		return false;
	offset = range->address - known->iova;
	*span = (struct span){
		.pointer = known->start.pointer ? known->start.pointer + offset : NULL,
		.address = known->start.address + offset,
		.length = range->length,
		.process = known->start.process,
		.ordinary = known->start.ordinary,
		.on_demand = known->start.on_demand,
	};
	return true;
}

#endif
