// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Strict mode's checks of objects: MRs in use, CQs that are too small, leaks, and inherited channels. */
#include <inttypes.h>
#include <stdio.h>

#include "device/datapath/queue/receive_queue.h"
#include "device/datapath/queue/send_queue.h"
#include "device/debug/strict/strict.h"
#include "device/uverbs/context.h"

const struct session *strict_session_of(const struct qp *qp)
{
	const struct uverbs_qp *handle = uverbs_qp_by_number(qp_number(qp));

	return handle ? handle->object.creator : NULL;
}

uint32_t strict_send_depth(const struct qp *qp)
{
	const struct uverbs_qp *handle = uverbs_qp_by_number(qp_number(qp));

	return handle ? handle->cap.max_send_wr : 0;
}

static bool sges_use(const struct sge *sges, uint32_t count, uint32_t key)
{
	for (uint32_t i = 0; i < count; i++)
		if (sges[i].length && sges[i].key == key)
			return true;
	return false;
}

static bool sends_use(struct qp *qp, uint32_t key, struct site *post)
{
	uint32_t posted = qp->requester.head;
	struct send_wr wr = { .next = posted };

	strict_catch_up(qp);
	while (sq_peek(qp, wr.next, &posted, &wr)) {
		if (sges_use(wr.sges, wr.sge_count, key)) {
			*post = site_of_send(qp, wr.position);
			return true;
		}
	}
	return false;
}

static bool receives_use(struct rq *rq, uint32_t key, struct site *post)
{
	struct recv_wr receive = { .rq = rq, .next = rq->head, .next_slot = rq->head_slot };
	uint32_t posted;

	if (!rq->ring.entries || !ops_of(&rq->ring)->rq_posted(rq, &posted))
		return false;
	for (uint32_t position = rq->head; receive_walk(&receive, posted);
	     position = receive.next) {
		if (sges_use(receive.sges, receive.sge_count, key)) {
			*post = site_of_receive(rq, position);
			return true;
		}
	}
	return false;
}

static bool report_use(const struct uverbs_mr *mr, bool used, const struct site *post,
		       const char *what, uint32_t number)
{
	if (used)
		strict_report(RULE_MR_IN_USE,
			      SITES(site_of_call("it was deregistered"), *post,
				    site_of_object(&mr->object)),
			      "MR %#x is deregistered while %s %u is outstanding on it", mr->key,
			      what, number);
	return used;
}

/* Requests of a QP in error are as good as flushed. */
void strict_check_deregistration(const struct uverbs_mr *mr)
{
	uint32_t pd = mr->pd->number, key = mr->key;
	struct site post;

	if (!config.strict)
		return;
	stale_note_deregistration(key);
	for (uint32_t index = 1; index < fabric->qp_extent; index++) {
		struct qp *qp = &tables.qps[index];

		if (!qp_number(qp) || qp->pd != pd || qp_state(qp) == QP_RESET ||
		    qp_state(qp) == QP_ERROR)
			continue;
		if (report_use(mr, sends_use(qp, key, &post), &post, "a send request of QP",
			       qp_number(qp)) ||
		    report_use(mr, qp->rq && receives_use(&tables.rqs[qp->rq], key, &post), &post,
			       "a receive of QP", qp_number(qp)))
			return;
	}
	/* These take messages with no QP of their own. */
	for (uint32_t i = 0; i < fabric->rq_extent; i++) {
		struct rq *rq = &tables.rqs[FIRST_SHARED_RQ + i];

		if (rq->kind != RQ_NONE && rq->cq && rq->pd == pd && rq->state == RQ_READY &&
		    report_use(mr, receives_use(rq, key, &post), &post,
			       rq->kind == RQ_SHARED ? "a receive of SRQ" : "a receive of WQ",
			       rq_index(rq)))
			return;
	}
}

static bool completes_to(const struct uverbs_srq *srq, const struct uverbs_cq *cq)
{
	list_for_each(&cq->object.context->objects, struct uverbs_object, object, link) {
		const struct uverbs_qp *qp = (const struct uverbs_qp *)object;

		if (object->type == &uverbs_qp_type && qp->srq == srq && qp->receive_cq == cq)
			return true;
	}
	return srq->cq == cq;
}

/* How many completions the queues of a context could put into @cq before it is polled. */
static uint64_t demand_on(const struct uverbs_cq *cq)
{
	uint64_t demand = 0;

	list_for_each(&cq->object.context->objects, struct uverbs_object, object, link) {
		const struct uverbs_srq *srq = (const struct uverbs_srq *)object;
		const struct uverbs_qp *qp = (const struct uverbs_qp *)object;

		if (object->type == &uverbs_srq_type && completes_to(srq, cq))
			demand += srq->max_wr;
		if (object->type != &uverbs_qp_type)
			continue;
		if (qp->send_cq == cq)
			demand += qp->cap.max_send_wr;
		if (qp->receive_cq == cq)
			demand += qp->cap.max_recv_wr;
	}
	return demand;
}

static void report_overrun(const struct uverbs_cq *cq)
{
	strict_report(
		RULE_CQ_OVERRUN, SITES(site_of_object(&cq->object)),
		"CQ %u has overrun: it holds %u completions, and its queues can make %" PRIu64,
		cq_index(cq->engine), cq->cqe, demand_on(cq));
}

void strict_report_overrun(struct cq *engine_cq)
{
	if (!config.strict)
		return;
	for_each_nic(nic)
		for_each_uverbs_context(nic, context)
			list_for_each(&context->objects, struct uverbs_object, object, link)
				if (object->type == &uverbs_cq_type &&
				    ((struct uverbs_cq *)object)->engine == engine_cq)
					report_overrun((struct uverbs_cq *)object);
}

/* Objects that one call has made share a site. */
static void add_site(struct sites *sites, const struct uverbs_object *object)
{
	for (struct site *site = sites->at + 1; site < sites->at + FINDING_MAX_SITES; site++) {
		if (!site->stack)
			*site = site_of_object(object);
		if (site->stack == object->created_at)
			return;
	}
}

void strict_check_leaks(const struct uverbs_context *context)
{
	const char *names[UVERBS_OBJECT_TYPES] = { NULL };
	unsigned int counts[UVERBS_OBJECT_TYPES] = { 0 };
	struct sites sites = { { site_of_process(context->opener) } };
	char text[300] = "";
	size_t used = 0;

	if (!config.strict)
		return;
	list_for_each(&context->objects, struct uverbs_object, object, link) {
		if (object->type->id < UVERBS_OBJECT_TYPES) {
			names[object->type->id] = object->type->name;
			counts[object->type->id]++;
			add_site(&sites, object);
		}
	}
	for (unsigned int id = 0; id < UVERBS_OBJECT_TYPES && used < sizeof(text); id++)
		if (counts[id])
			used += (size_t)snprintf(text + used, sizeof(text) - used, "%s%s: %u",
						 used ? ", " : "", names[id], counts[id]);
	if (used)
		strict_report(RULE_LEAK, &sites, "leaked on %s: %s", context->device->nic->name,
			      text);
}

void strict_report_inherited_channel(const struct session *opener)
{
	if (config.strict)
		strict_report(
			RULE_CHANNEL_ACROSS_FORK, SITES(site_of_call("the channel was used")),
			"a call on an rdma_cm channel fails with EACCES, as on Linux, since process %d opened it",
			opener->own_pid);
}
