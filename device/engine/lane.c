// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/engine/lane.h"

#include <sys/mman.h>

#include "device/engine/local.h"
#include "device/engine/lock.h"
#include "device/engine/resources.h"

#define LANES_SIZE (LANES * sizeof(struct lane))

void lanes_free(void)
{
	if (caller.lanes)
		unmap_quietly(caller.lanes, LANES_SIZE);
	caller.lanes = NULL;
}

static void describe_own_end(struct lane *lane, const struct qp *qp)
{
	lane->send_record = (void *)location_pointer(&qp->sq_record);
	lane->send_ring = location_pointer(&qp->sq_ring);
	lane->port = &fabric->ports[qp->settings.port];
	for (uint32_t opcode = 0; opcode < ARRAY_SIZE(lane->longest); opcode++)
		lane->longest[opcode] = MIN_OF(local_piece_size(opcode), fabric->max_message_size);
}

static void describe_peer(struct lane *lane, struct qp *peer)
{
	lane->peer = peer;
	lane->peer_port = &fabric->ports[peer->settings.port];
	if (!(peer->settings.access & ACCESS_REMOTE_WRITE))
		lane->longest[NONIC_OP_WRITE] = 0;
	if (!(peer->settings.access & ACCESS_REMOTE_READ) || !peer->settings.max_dest_reads)
		lane->longest[NONIC_OP_READ] = 0;
	if (!peer->rq) {
		lane->longest[NONIC_OP_SEND] = 0;
		return;
	}
	lane->rq = &fabric->rqs[peer->rq];
	if (peer->rq < FIRST_SHARED_RQ)
		lane->receive_ring = (void *)location_pointer(&lane->rq->ring);
	lane->receive_cq = &fabric->cqs[peer->receive_cq];
	lane->receive_cqes = location_guess(&lane->receive_cq->ring);
}

NOINLINE struct lane *lane_open(struct qp *qp)
{
	struct qp *peer = qp_slot(qp->settings.dest_qpn);
	struct lane *lane;

	if (!caller.lanes)
		caller.lanes = map_quietly(LANES_SIZE, PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, -1);
	if (!caller.lanes || !lock_take(&peer->responder.lock, LOCK_RESPONDER))
		return NULL;
	lane = &caller.lanes[qp_number(qp) % LANES];
	*lane = (struct lane){ .epoch = atomic_load(&fabric->epoch) };
	if (peer->responder.vouched_qpn == qp_number(qp)) {
		describe_own_end(lane, qp);
		describe_peer(lane, peer);
	}
	lock_release(&peer->responder.lock);
	if (!lane->send_record || !lane->send_ring)
		return NULL;
	lane->qp = qp;
	return lane;
}

NOINLINE bool region_learn(struct known_region *known, uint32_t key, uint32_t pd)
{
	const struct key *region = key_slot(key);

	if (!key || atomic_load_explicit(&region->key, memory_order_acquire) != key ||
	    region->pd != pd || region->kind != KEY_REGION)
		return false;
	known->key = key;
	known->access = region->access;
	known->iova = region->iova;
	known->length = region->length;
	region_span(region, region->iova, 0, &known->start);
	return true;
}
