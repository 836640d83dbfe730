// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* SRD promises no order, so strict mode lets its WQEs overtake each other, as the seed decides. */
#include "device/config/config.h"
#include "device/core/core.h"
#include "device/debug/strict/postings.h"
#include "device/debug/strict/strict.h"

#define FURTHEST 7

/* How long a WQE waits for another to be posted. A QP's first is always overtaken if it can be. */
#define WAIT_NS (200 * NS_PER_US)
#define FIRST_WAIT_NS (5 * NS_PER_MS)

static struct shuffle {
	uint32_t position; /* the first whose WQE has not been chosen */
	uint64_t waits_until; /* or 0 */
} shuffles[FABRIC_QPS];

void strict_reorder_restart(const struct qp *qp)
{
	if (qp->type == QP_SRD)
		shuffles[qp_index(qp)] = (struct shuffle){ 0 };
}

/* How many places ahead lies the WQE that is to run at @position. Every other one keeps its turn. */
static uint32_t distance_at(uint32_t position)
{
	uint64_t dice = mix_bits(mix_bits(config.seed + 1) + position);

	return position && dice % 2 ? 0 : 1 + (uint32_t)(dice / 2 % FURTHEST);
}

uint64_t strict_reorder(struct qp *qp, uint32_t position)
{
	struct shuffle *shuffle = &shuffles[qp_index(qp)];
	uint32_t distance = distance_at(position), noted;
	uint64_t now;

	if (qp->type != QP_SRD || (int32_t)(position - shuffle->position) < 0)
		return 0;
	/* The rules go by the order of the posts, so a WQE moves only once it has been noted. */
	noted = postings_noted_from(qp, position);
	if (!noted)
		return 0;
	now = now_ns();
	if (distance && noted == 1) {
		if (!shuffle->waits_until)
			shuffle->waits_until = now + (position ? WAIT_NS : FIRST_WAIT_NS);
		if (now < shuffle->waits_until)
			return shuffle->waits_until;
	}
	*shuffle = (struct shuffle){ position + 1 };
	distance = MIN_OF(distance, MIN_OF(noted, qp->sq.entries) - 1);
	return distance && engine_sq_swap(qp, position, position + distance) ? now : 0;
}
