// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Inline data. A QP is granted exactly the room that it asks for, whatever its provider has to spare.
 * No WQE shows where that data came from, which matters while some buffer waits to be filled.
 */
#include "preload/verbs/library.h"
#include "preload/verbs/strict/strict.h"

static void check_inline(const struct ibv_qp *qp, uint64_t length)
{
	const struct strict_state *state = strict_state_of(qp);

	if (state && state->limits_inline && length > state->inline_asked)
		tell_daemon(-1,
			    &(struct strict_call){ .kind = STRICT_INLINE,
						   .qpns = { qp->qp_num },
						   .count = (uint32_t)MIN_OF(length, UINT32_MAX),
						   .limit = state->inline_asked });
}

static void tell_of_source(const struct ibv_qp *qp, uint64_t address, uint64_t length)
{
	if (daemon_wishes.inline_sources && length)
		tell_daemon(-1,
			    &(struct strict_call){ .kind = STRICT_INLINE_SOURCE,
						   .qpns = { qp->qp_num },
						   .address = address,
						   .count = (uint32_t)MIN_OF(length, UINT32_MAX) });
}

static bool is_inline(const struct ibv_send_wr *wr)
{
	return wr->send_flags & IBV_SEND_INLINE &&
	       (wr->opcode <= IBV_WR_SEND_WITH_IMM || wr->opcode == IBV_WR_SEND_WITH_INV);
}

int strict_post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad_wr)
{
	for (const struct ibv_send_wr *wr = list; wr; wr = wr->next) {
		uint64_t length = 0;

		for (int i = 0; is_inline(wr) && i < wr->num_sge; i++) {
			tell_of_source(qp, wr->sg_list[i].addr, wr->sg_list[i].length);
			length += wr->sg_list[i].length;
		}
		if (length)
			check_inline(qp, length);
	}
	return provided_for(qp->context)->context.ops.post_send(qp, list, bad_wr);
}

static void set_inline_data(struct ibv_qp_ex *qp, void *address, size_t length)
{
	tell_of_source(&qp->qp_base, (uintptr_t)address, length);
	check_inline(&qp->qp_base, length);
	strict_state_of(qp)->provided.qp.wr_set_inline_data(qp, address, length);
}

static void set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				 const struct ibv_data_buf *list)
{
	uint64_t length = 0;

	for (size_t i = 0; i < count; i++) {
		tell_of_source(&qp->qp_base, (uintptr_t)list[i].addr, list[i].length);
		length += list[i].length;
	}
	check_inline(&qp->qp_base, length);
	strict_state_of(qp)->provided.qp.wr_set_inline_data_list(qp, count, list);
}

static struct strict_state *limit_inline(struct ibv_qp *qp, struct ibv_qp_cap *cap, uint32_t asked)
{
	struct strict_state *state =
		qp && strict_state_of(qp->context) ? strict_state_add(qp) : NULL;

	if (!state)
		return NULL;
	state->limits_inline = true;
	state->inline_asked = cap->max_inline_data = MIN_OF(cap->max_inline_data, asked);
	return state;
}

LIBRARY_HOOK(struct ibv_qp *, ibv_create_qp, "IBVERBS_1.1",
	     (struct ibv_pd * pd, struct ibv_qp_init_attr *attr))
{
	uint32_t asked = attr->cap.max_inline_data;
	struct ibv_qp *qp = next_ibv_create_qp()(pd, attr);

	limit_inline(qp, &attr->cap, asked);
	return qp;
}

struct ibv_qp *strict_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	uint32_t asked = attr->cap.max_inline_data;
	struct ibv_qp *qp = provided_for(context)->create_qp_ex(context, attr);
	struct strict_state *state = limit_inline(qp, &attr->cap, asked);
	struct ibv_qp_ex *extended = (struct ibv_qp_ex *)qp;

	if (!state || !(attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS))
		return qp;
	REPLACE(extended, &state->provided.qp, wr_set_inline_data, set_inline_data);
	REPLACE(extended, &state->provided.qp, wr_set_inline_data_list, set_inline_data_list);
	return qp;
}

LIBRARY_HOOK(int, ibv_query_qp, "IBVERBS_1.1",
	     (struct ibv_qp * qp, struct ibv_qp_attr *attr, int mask,
	      struct ibv_qp_init_attr *init))
{
	const struct strict_state *state = strict_state_of(qp);
	int error = next_ibv_query_qp()(qp, attr, mask, init);

	if (!error && state && state->limits_inline)
		attr->cap.max_inline_data = init->cap.max_inline_data = state->inline_asked;
	return error;
}

LIBRARY_HOOK(int, ibv_destroy_qp, "IBVERBS_1.1", (struct ibv_qp * qp))
{
	struct strict_state *state = strict_state_of(qp);

	if (state) {
		state->limits_inline = false;
		state->receive_stack = 0;
	}
	return next_ibv_destroy_qp()(qp);
}
