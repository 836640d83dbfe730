// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A receive rings no doorbell. So that a finding can show its post, the daemon is told before each
 * post whose call stack differs from the queue's last.
 */
#include "ipc/stack_hash.h"
#include "preload/verbs/library.h"
#include "preload/verbs/strict/strict.h"

/* Returns an errno, or else locks the queue, so that no other thread's stack is taken for this one's. */
static int begin_post(const void *queue, const struct ibv_context *context, uint32_t handle,
		      struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct strict_state *state = strict_state_add(queue);
	uint64_t stack = hash_call_stack();

	if (!state || !strict_lock(&state->receiving, VERB_POST_RECEIVE)) {
		*bad_wr = wr;
		return state ? EDEADLK : ENOMEM;
	}
	if (atomic_exchange(&state->receive_stack, stack) != stack)
		tell_daemon(context->cmd_fd,
			    &(struct strict_call){ .kind = STRICT_RECEIVING, .handle = handle });
	return 0;
}

static int end_post(const void *queue, int result)
{
	strict_unlock(&strict_state_of(queue)->receiving);
	return result;
}

int strict_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	int error = begin_post(qp, qp->context, qp->handle, wr, bad_wr);

	if (error)
		return error;
	return end_post(qp, provided_for(qp->context)->context.ops.post_recv(qp, wr, bad_wr));
}

int strict_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	int error = begin_post(srq, srq->context, srq->handle, wr, bad_wr);

	if (error)
		return error;
	return end_post(srq,
			provided_for(srq->context)->context.ops.post_srq_recv(srq, wr, bad_wr));
}

static int post_wq_recv(struct ibv_wq *wq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	int error = begin_post(wq, wq->context, wq->handle, wr, bad_wr);

	if (error)
		return error;
	return end_post(wq, strict_state_of(wq)->provided.wq.post_recv(wq, wr, bad_wr));
}

struct ibv_wq *strict_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr)
{
	struct ibv_wq *wq = provided_for(context)->create_wq(context, attr);
	struct strict_state *state = strict_state_add(wq);

	if (state) {
		state->receive_stack = 0;
		REPLACE(wq, &state->provided.wq, post_recv, post_wq_recv);
	}
	return wq;
}

LIBRARY_HOOK(int, ibv_destroy_srq, "IBVERBS_1.1", (struct ibv_srq * srq))
{
	struct strict_state *state = strict_state_of(srq);

	if (state)
		state->receive_stack = 0;
	return next_ibv_destroy_srq()(srq);
}
