// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which call of a program has made an object, or posted a work request. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/debug/strict/findings.h"
#include "device/debug/strict/strict.h"
#include "device/server/call_stack.h"
#include "device/uverbs/context.h"
#include "device/uverbs/ethernet.h"
#include "ipc/thread_snapshot.h"

/* The posts of a ring, for the lap of it that ends at `noted_until`. */
struct post_log {
	uint32_t noted_until;
	/* Of a receive queue: which one it is, and where its posts from `noted_until` on come from. */
	uint32_t serial, entries;
	struct site receiving;
	const struct call_stack *stacks[]; /* by slot */
};

static struct post_log *send_logs[FABRIC_QPS], *receive_logs[FIRST_CQ_DOORBELL];

PRINTF_LIKE(3, 0)
static struct site make_site(const struct session *session, const struct call_stack *stack,
			     const char *format, va_list arguments)
{
	struct site site = site_of_process(session);

	site.stack = stack;
	vsnprintf(site.what, sizeof(site.what), format, arguments);
	return site;
}

struct site site_at(const struct session *session, const struct call_stack *stack,
		    const char *format, ...)
{
	va_list arguments;
	struct site site;

	va_start(arguments, format);
	site = make_site(session, stack, format, arguments);
	va_end(arguments);
	return site;
}

struct site site_of_process(const struct session *session)
{
	struct site site = { 0 };

	if (session) {
		site.session = session->id;
		site.pid = session->own_pid;
		memcpy(site.program, session->name, sizeof(site.program));
	}
	return site;
}

struct site site_of_call(const char *format, ...)
{
	const struct request *request = request_in_progress;
	va_list arguments;
	struct site site;

	if (!request || !(request->session->flags & HELLO_PROGRAM))
		return (struct site){ 0 };
	va_start(arguments, format);
	site = make_site(request->session, call_stack_of(request), format, arguments);
	va_end(arguments);
	return site;
}

/* The instruction alone tells repeats apart. The reporter finds its callers. */
struct site site_of_load(const struct session *session, const struct thread_snapshot *thread)
{
	uint64_t load = thread->registers[REGISTER_IP] - 1;
	const struct snapshot_mapping *code = snapshot_mapping_at(thread, load);
	struct site site =
		site_at(session, call_stack_at(code->path, load - code->start + code->offset),
			"the buffer was read");

	site.snapshot = thread;
	return site;
}

struct site site_of_object(const struct uverbs_object *object)
{
	const struct call_stack *stack = object ? object->created_at : NULL;

	if (!object)
		return (struct site){ 0 };
	if (object->type == &uverbs_mr_type)
		return site_at(object->creator, stack, "MR %#x was registered",
			       ((const struct uverbs_mr *)object)->key);
	if (object->type == &uverbs_qp_type)
		return site_at(object->creator, stack, "QP %u was created",
			       qp_number(((const struct uverbs_qp *)object)->engine));
	if (object->type == &uverbs_cq_type)
		return site_at(object->creator, stack, "CQ %u was created",
			       cq_index(((const struct uverbs_cq *)object)->engine));
	return site_at(object->creator, stack, "the %s was created", object->type->name);
}

struct site site_of_qp(const struct qp *qp)
{
	const struct uverbs_qp *handle = qp ? uverbs_qp_by_number(qp_number(qp)) : NULL;

	return site_of_object(handle ? &handle->object : NULL);
}

struct site site_of_cq(const struct cq *cq)
{
	for_each_nic(nic)
		for_each_uverbs_context(nic, context)
			list_for_each(&context->objects, struct uverbs_object, object, link)
				if (object->type == &uverbs_cq_type &&
				    ((struct uverbs_cq *)object)->engine == cq)
					return site_of_object(object);
	return (struct site){ 0 };
}

struct site site_of_key(uint32_t key)
{
	for_each_nic(nic)
		for_each_uverbs_context(nic, context)
			list_for_each(&context->objects, struct uverbs_object, object, link)
				if (object->type == &uverbs_mr_type &&
				    ((struct uverbs_mr *)object)->key == key)
					return site_of_object(object);
	return (struct site){ 0 };
}

/* The requests from the last noted up to @posted come from @stack. */
static void note_posts(struct post_log *log, const struct ring *ring, uint32_t posted,
		       const struct call_stack *stack)
{
	uint32_t step = UINT32_C(1) << ring->position_shift;
	uint32_t slots = MIN_OF((posted - log->noted_until) / step, ring->entries);

	for (uint32_t i = 0; i < slots; i++)
		log->stacks[ring_slot(ring, log->noted_until + i * step)] = stack;
	log->noted_until = posted;
}

static const struct call_stack *stack_of_post(const struct post_log *log, const struct ring *ring,
					      uint32_t position)
{
	if (!log || (log->noted_until - position - 1) >> ring->position_shift >= ring->entries)
		return NULL;
	return log->stacks[ring_slot(ring, position)];
}

static struct post_log *new_log(const struct ring *ring)
{
	return calloc(1,
		      sizeof(struct post_log) + ring->entries * sizeof(const struct call_stack *));
}

void sites_note_sends(const struct qp *qp, uint32_t until, const struct call_stack *stack)
{
	struct post_log **log = &send_logs[qp_index(qp)];

	*log = *log ?: new_log(&qp->sq);
	if (*log && (int32_t)(until - (*log)->noted_until) > 0)
		note_posts(*log, &qp->sq, until, stack);
}

void sites_swap_sends(const struct qp *qp, uint32_t one, uint32_t other)
{
	struct post_log *log = send_logs[qp_index(qp)];
	const struct call_stack *first;

	if (!log)
		return;
	first = log->stacks[ring_slot(&qp->sq, one)];
	log->stacks[ring_slot(&qp->sq, one)] = log->stacks[ring_slot(&qp->sq, other)];
	log->stacks[ring_slot(&qp->sq, other)] = first;
}

const struct call_stack *stack_of_send(const struct qp *qp, uint32_t position)
{
	return stack_of_post(send_logs[qp_index(qp)], &qp->sq, position);
}

struct site site_of_send_from(const struct qp *qp, const struct call_stack *stack)
{
	return site_at(strict_session_of(qp), stack, "the send request was posted to QP %u",
		       qp_number(qp));
}

struct site site_of_send(const struct qp *qp, uint32_t position)
{
	return site_of_send_from(qp, stack_of_send(qp, position));
}

static const struct rq *rq_with_handle(const struct uverbs_context *context, uint32_t handle)
{
	const struct uverbs_qp *qp = uverbs_object_at(context, &uverbs_qp_type, handle);
	const struct uverbs_srq *srq = uverbs_object_at(context, &uverbs_srq_type, handle);
	const struct uverbs_wq *wq = uverbs_object_at(context, &uverbs_wq_type, handle);

	if (qp)
		return qp->engine->rq && !qp->srq ? &tables.rqs[qp->engine->rq] : NULL;
	return srq ? srq->engine : wq ? wq->engine : NULL;
}

static uint32_t serial_of(const struct rq *rq)
{
	return rq_index(rq) < FIRST_SHARED_RQ ? qp_number(&tables.qps[rq_index(rq)]) : rq->serial;
}

/* NULL if the log in its place is that of an earlier queue. */
static struct post_log *receive_log_of(const struct rq *rq)
{
	struct post_log *log = receive_logs[rq_index(rq)];

	return log && log->serial == serial_of(rq) && log->entries == rq->ring.entries ? log : NULL;
}

int sites_note_receiving(const struct uverbs_context *context, uint32_t handle)
{
	const struct rq *rq = rq_with_handle(context, handle);
	struct post_log *log;
	uint32_t posted;

	if (!rq || !rq->ring.entries || !ops_of(&rq->ring)->rq_posted(rq, &posted))
		return 0;
	log = receive_log_of(rq);
	if (!log) {
		free(receive_logs[rq_index(rq)]);
		log = receive_logs[rq_index(rq)] = new_log(&rq->ring);
	}
	if (!log)
		return ENOMEM;
	log->serial = serial_of(rq);
	log->entries = rq->ring.entries;
	note_posts(log, &rq->ring, posted, log->receiving.stack);
	log->receiving = site_of_call("the receive was posted");
	return 0;
}

struct site site_of_receive(const struct rq *rq, uint32_t position)
{
	const struct post_log *log = receive_log_of(rq);
	struct site site = log ? log->receiving : (struct site){ 0 };

	if (log && (log->noted_until - position - 1) >> rq->ring.position_shift < rq->ring.entries)
		site.stack = stack_of_post(log, &rq->ring, position);
	return site;
}

void sites_forget_receives(const struct rq *rq)
{
	if (receive_logs[rq_index(rq)])
		receive_logs[rq_index(rq)]->noted_until = 0;
}

void sites_forget_qp(const struct qp *qp)
{
	sites_forget_receives(&tables.rqs[qp_index(qp)]);
	if (!send_logs[qp_index(qp)])
		return;
	free(send_logs[qp_index(qp)]);
	send_logs[qp_index(qp)] = NULL;
}
