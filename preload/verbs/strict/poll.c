// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Polling: what the program has learnt, the fields that an error leaves undefined, and batches. */
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/verbs/library.h"
#include "preload/verbs/strict/strict.h"

/* As an opcode it is none, and lacks IBV_WC_RECV. */
#define POISON 0x5a5a5a5a

#define POLLS_PER_NAP 256
#define NAP_NS 1000

static void tell_of_cq(const struct ibv_cq *cq, enum strict_call_kind kind)
{
	tell_daemon(cq->context->cmd_fd,
		    &(struct strict_call){ .kind = kind, .handle = cq->handle });
}

static const struct ibv_cq_ex *provided(const struct ibv_cq_ex *cq)
{
	return &strict_state_of(cq)->provided.cq;
}

static bool is_in_batch(const struct cq_state *state)
{
	return pthread_equal(state->in_batch, pthread_self());
}

static void end_batch(struct ibv_cq_ex *cq, struct cq_state *state)
{
	provided(cq)->end_poll(cq);
	state->in_batch = 0;
	strict_unlock(&state->polling);
}

/* A provider would deadlock. The batch is ended for the program, so that its run can end too. */
static void expect_no_batch(struct ibv_cq *cq, struct cq_state *state, enum strict_call_kind kind)
{
	if (!is_in_batch(state))
		return;
	tell_of_cq(cq, kind);
	end_batch((struct ibv_cq_ex *)cq, state);
}

/*
 * The daemon runs every request, and on two cores may be waiting for this thread's. A yield would
 * not do: the scheduler may pass the daemon over, or give another process a whole slice.
 */
static void note_idle(bool is_idle)
{
	static const struct timespec nap = { .tv_nsec = NAP_NS };
	static _Thread_local unsigned int empty_polls;
	int saved_errno;

	empty_polls = is_idle ? empty_polls + 1 : 0;
	if (!is_idle || empty_polls % POLLS_PER_NAP)
		return;
	saved_errno = errno;
	syscall(SYS_nanosleep, &nap, NULL);
	errno = saved_errno;
}

/* False if the poll is to find nothing. */
static bool begin_poll(struct ibv_cq *cq, struct cq_state *state)
{
	expect_no_batch(cq, state, STRICT_POLL_IN_BATCH);
	release_requests();
	if (!strict_lock(&state->polling, VERB_POLL))
		return false;
	state->polled_since_arming = true;
	return true;
}

static void note_drained(struct cq_state *state, bool drained)
{
	state->drained = drained;
	if (drained)
		state->armed_by = 0;
}

static void poison(struct ibv_wc *wc)
{
	struct ibv_wc defined = *wc;

	memset(wc, (uint8_t)POISON, sizeof(*wc));
	wc->wr_id = defined.wr_id;
	wc->status = defined.status;
	wc->qp_num = defined.qp_num;
	wc->vendor_err = defined.vendor_err;
}

/* The daemon checks the buffers of these requests before the program may reuse them. */
static void tell_of_sends(const struct ibv_wc *wc, int count)
{
	struct strict_call call = { .kind = STRICT_POLLED };

	for (int i = 0; i < count; i++) {
		if (!wc[i].status && wc[i].opcode < IBV_WC_RECV)
			call.qpns[call.count++] = wc[i].qp_num;
		if (call.count == STRICT_MAX_POLLED || (call.count && i == count - 1)) {
			tell_daemon(-1, &call);
			call.count = 0;
		}
	}
}

int strict_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc)
{
	struct strict_state *state = strict_state_add(cq);
	int taken;

	if (!state)
		return -ENOMEM;
	if (!begin_poll(cq, &state->cq))
		return 0;
	taken = provided_for(cq->context)->context.ops.poll_cq(cq, wanted, wc);
	note_drained(&state->cq, taken < wanted);
	if (taken > 0)
		tell_of_sends(wc, taken);
	strict_unlock(&state->cq.polling);
	note_idle(!taken);
	for (int i = 0; i < taken; i++)
		if (wc[i].status)
			poison(&wc[i]);
	return taken;
}

static int note_step(struct ibv_cq_ex *cq, struct cq_state *state, int error)
{
	note_drained(state, error);
	if (!error && !cq->status) {
		const struct ibv_wc wc = { .opcode = provided(cq)->read_opcode(cq),
					   .qp_num = provided(cq)->read_qp_num(cq) };

		tell_of_sends(&wc, 1);
	}
	return error;
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	struct cq_state *state = &strict_state_of(cq)->cq;
	int error;

	if (!begin_poll(ibv_cq_ex_to_cq(cq), state))
		return ENOENT;
	error = note_step(cq, state, provided(cq)->start_poll(cq, attr));
	if (error)
		strict_unlock(&state->polling);
	else
		state->in_batch = pthread_self();
	note_idle(error);
	return error;
}

static int next_poll(struct ibv_cq_ex *cq)
{
	struct cq_state *state = &strict_state_of(cq)->cq;

	release_requests();
	return note_step(cq, state, provided(cq)->next_poll(cq));
}

static void end_poll(struct ibv_cq_ex *cq)
{
	struct cq_state *state = &strict_state_of(cq)->cq;

	if (state->in_batch)
		end_batch(cq, state);
	else
		tell_of_cq(ibv_cq_ex_to_cq(cq), STRICT_END_OUTSIDE_BATCH);
}

/* clang-format off */
#define UNDEFINED_AFTER_ERROR(X) \
	X(read_opcode) X(read_byte_len) X(read_imm_data) X(read_src_qp) X(read_wc_flags) \
	X(read_slid) X(read_sl) X(read_dlid_path_bits)
/* clang-format on */

#define TYPE_OF_FIELD(reader) __typeof__(((struct ibv_cq_ex *)0)->reader(NULL))
#define DEFINE_READER(reader)                                                                 \
	static TYPE_OF_FIELD(reader) reader(struct ibv_cq_ex *cq)                             \
	{                                                                                     \
		return cq->status ? (TYPE_OF_FIELD(reader))POISON : provided(cq)->reader(cq); \
	}
UNDEFINED_AFTER_ERROR(DEFINE_READER)

#define WRAP_READER(reader) cq->reader = cq->reader ? (reader) : NULL;

struct ibv_cq_ex *strict_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	uint64_t asked = attr->wc_flags;
	struct ibv_cq_ex *cq;
	struct strict_state *state;

	attr->wc_flags |= IBV_WC_EX_WITH_QP_NUM;
	cq = provided_for(context)->create_cq_ex(context, attr);
	attr->wc_flags = asked;
	state = cq ? strict_state_add(cq) : NULL;
	if (!state)
		return cq;
	state->provided.cq = *cq;
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
	UNDEFINED_AFTER_ERROR(WRAP_READER)
	if (!(asked & IBV_WC_EX_WITH_QP_NUM))
		cq->read_qp_num = NULL;
	return cq;
}

LIBRARY_HOOK(int, ibv_destroy_cq, "IBVERBS_1.1", (struct ibv_cq * cq))
{
	struct strict_state *state = strict_state_of(cq);

	if (state) {
		expect_no_batch(cq, &state->cq, STRICT_DESTROY_IN_BATCH);
		state->cq.armed_by = 0;
		state->cq.events_read = 0;
		state->cq.drained = false;
	}
	return next_ibv_destroy_cq()(cq);
}
