// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Receive work queues. */
#include "device/datapath/state/rq.h"
#include "device/uverbs/context.h"
#include "device/uverbs/ethernet.h"

/* The values of enum ibv_wq_attr_mask. */
enum {
	WQ_ATTR_STATE = 1 << 0,
	WQ_ATTR_CURRENT_STATE = 1 << 1,
	WQ_ATTR_FLAGS = 1 << 2,
	WQ_ATTR_ALL = WQ_ATTR_STATE | WQ_ATTR_CURRENT_STATE | WQ_ATTR_FLAGS,
};

static int destroy(struct uverbs_object *object, struct uverbs_command *command)
{
	return uverbs_engine_result(command,
				    engine_rq_destroy(((struct uverbs_wq *)object)->engine));
}

const struct uverbs_object_type uverbs_wq_type = {
	.name = "WQ",
	.id = UVERBS_OBJECT_WQ,
	.size = sizeof(struct uverbs_wq),
	UVERBS_LIMIT(max_wq),
	.destroy = destroy,
	.events_reported_at = offsetof(struct ib_uverbs_ex_destroy_wq_resp, events_reported),
};

static void raise_event(struct queue_owner *owner, enum queue_event event)
{
	uverbs_object_raise(&container_of(owner, struct uverbs_wq, owner)->object, event);
}

static int check_flags(struct uverbs_command *command, uint32_t flags)
{
	if (flags & ~IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING)
		return uverbs_refuse(command, EOPNOTSUPP,
				     "of the flags %#x, a WQ has only CVLAN_STRIPPING", flags);
	return 0;
}

static int check_creation(struct uverbs_command *command, const struct ib_uverbs_ex_create_wq *in)
{
	const struct nic *nic = command->context->device->nic;
	int error;

	if (!command->context->driver->describe_wq || nic->ports[0].infiniband)
		return uverbs_refuse(command, EOPNOTSUPP, "%s has no raw Ethernet", nic->name);
	if (in->comp_mask || in->reserved)
		return uverbs_refuse(command, EOPNOTSUPP, "comp_mask or a reserved field is not 0");
	if (in->wq_type != IB_UVERBS_WQT_RQ)
		return uverbs_refuse(command, EINVAL, "%u is no type of WQ", in->wq_type);
	if (!in->max_wr)
		return uverbs_refuse(command, EINVAL, "max_wr is 0");
	error = uverbs_check_size(command, "max_wr", in->max_wr, max_qp_wr);
	if (!error)
		error = uverbs_check_size(command, "max_sge", in->max_sge, max_sge);
	return error ? error : check_flags(command, in->create_flags);
}

static int start(struct uverbs_command *command, struct uverbs_wq *wq)
{
	const struct ib_uverbs_ex_create_wq *in = command->in;
	struct uverbs_context *context = command->context;
	struct rq_description description;
	int error;

	error = uverbs_object_find(command, &uverbs_pd_type, in->pd_handle, &wq->pd);
	if (!error)
		error = uverbs_object_find(command, &uverbs_cq_type, in->cq_handle, &wq->cq);
	if (error)
		return error;
	uverbs_object_use(&wq->object, wq->pd);
	uverbs_object_use(&wq->object, wq->cq);
	wq->owner.event = raise_event;
	wq->max_wr = in->max_wr;
	wq->max_sge = in->max_sge;

	description = (struct rq_description){ .context = context->engine,
					       .ring.format = context->driver->format,
					       .owner = &wq->owner,
					       .kind = RQ_WORK_QUEUE,
					       .port = context->device->nic->ports[0].index,
					       .pd = wq->pd->number,
					       .cq = wq->cq->engine };
	error = context->driver->describe_wq(command, wq, &description);
	if (error)
		return error;
	return uverbs_engine_result(command, engine_rq_create(&description, &wq->engine));
}

static int create_wq(struct uverbs_command *command)
{
	const struct uverbs_driver *driver = command->context->driver;
	const struct ib_uverbs_ex_create_wq *in = command->in;
	struct ib_uverbs_ex_create_wq_resp *out = command->out;
	struct uverbs_wq *wq;
	int error;

	error = check_creation(command, in);
	if (!error)
		error = uverbs_object_new_with_events(command, &uverbs_wq_type, in->user_handle,
						      &wq);
	if (error)
		return error;
	error = start(command, wq);
	if (error) {
		uverbs_object_discard(&wq->object);
		return error;
	}

	wq->engine->strips_vlan = in->create_flags & IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING;
	if (driver->answer_wq)
		driver->answer_wq(command, wq);
	*out = (struct ib_uverbs_ex_create_wq_resp){ .response_length = command->out_room,
						     .wq_handle = wq->object.handle,
						     .max_wr = wq->max_wr,
						     .max_sge = wq->max_sge,
						     .wqn = rq_index(wq->engine) };
	return 0;
}
UVERBS_WRITE_EX(CREATE_WQ, "create_wq", create_wq, UVERBS_IN(struct ib_uverbs_ex_create_wq),
		UVERBS_OUT(struct ib_uverbs_ex_create_wq_resp),
		.min_in_size = offsetof(struct ib_uverbs_ex_create_wq, create_flags));

#define IN(member) UVERBS_AT(struct ib_uverbs_ex_create_wq, member)
#define OUT(member) UVERBS_AT(struct ib_uverbs_ex_create_wq_resp, member)

static const struct uverbs_attr_spec create_attrs[] = {
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_HANDLE, NEW_HANDLE, OUT(wq_handle)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_PD_HANDLE, HANDLE, IN(pd_handle)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_CQ_HANDLE, HANDLE, IN(cq_handle), UVERBS_OPTIONAL),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_USER_HANDLE, NUMBER, IN(user_handle)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_TYPE, NUMBER, IN(wq_type)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_EVENT_FD, EVENT_FD, UVERBS_OPTIONAL),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_MAX_WR, NUMBER, IN(max_wr)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_MAX_SGE, NUMBER, IN(max_sge)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_FLAGS, NUMBER, IN(create_flags), UVERBS_OPTIONAL),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_RESP_MAX_WR, RESULT, OUT(max_wr)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_RESP_MAX_SGE, RESULT, OUT(max_sge)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_WQ_RESP_WQ_NUM, RESULT, OUT(wqn), UVERBS_OPTIONAL),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_CREATE, "create_wq", create_wq, create_attrs,
	      UVERBS_IN(struct ib_uverbs_ex_create_wq),
	      UVERBS_OUT(struct ib_uverbs_ex_create_wq_resp));

static const char *state_name(uint32_t state)
{
	static const char *const names[] = { "RESET", "RDY", "ERR" };

	return state < ARRAY_SIZE(names) ? names[state] : "an unknown state";
}

static int check_change(struct uverbs_command *command, const struct ib_uverbs_ex_modify_wq *in,
			enum rq_state state)
{
	if (!in->attr_mask)
		return uverbs_refuse(command, EINVAL, "attr_mask is empty");
	if (in->attr_mask & ~WQ_ATTR_ALL)
		return uverbs_refuse(command, EOPNOTSUPP, "attr_mask %#x has unknown bits",
				     in->attr_mask);
	if ((in->attr_mask & WQ_ATTR_CURRENT_STATE) && in->curr_wq_state != state)
		return uverbs_refuse(command, EINVAL, "the WQ is in %s, not in %s",
				     state_name(state), state_name(in->curr_wq_state));
	if ((in->attr_mask & WQ_ATTR_STATE) &&
	    (in->wq_state > RQ_ERROR || (state == RQ_ERROR && in->wq_state == RQ_READY)))
		return uverbs_refuse(command, EINVAL, "a WQ cannot go from %s to %s",
				     state_name(state), state_name(in->wq_state));
	return in->attr_mask & WQ_ATTR_FLAGS ? check_flags(command, in->flags_mask) : 0;
}

static int modify_wq(struct uverbs_command *command)
{
	const struct uverbs_driver *driver = command->context->driver;
	const struct ib_uverbs_ex_modify_wq *in = command->in;
	struct uverbs_wq *wq;
	int error;

	if (!driver->modify_wq)
		return uverbs_refuse(command, EOPNOTSUPP, "the %s model's WQs have no states",
				     command->context->device->nic->model->name);
	error = uverbs_object_find(command, &uverbs_wq_type, in->wq_handle, &wq);
	if (!error)
		error = check_change(command, in, wq->engine->state);
	if (!error)
		error = driver->modify_wq(command, wq);
	if (!error && (in->attr_mask & WQ_ATTR_STATE))
		error = uverbs_engine_result(command,
					     engine_wq_set_state(wq->engine, in->wq_state));
	if (!error && wq->engine->state == RQ_RESET && (in->attr_mask & WQ_ATTR_STATE) &&
	    uverbs_observer)
		uverbs_observer->wq_was_reset(wq->engine);
	if (!error && (in->attr_mask & WQ_ATTR_FLAGS) && in->flags_mask)
		wq->engine->strips_vlan = in->flags & IB_UVERBS_WQ_FLAGS_CVLAN_STRIPPING;
	return error;
}
UVERBS_WRITE_EX(MODIFY_WQ, "modify_wq", modify_wq, UVERBS_IN(struct ib_uverbs_ex_modify_wq),
		.min_in_size = offsetof(struct ib_uverbs_ex_modify_wq, flags));

static int destroy_wq(struct uverbs_command *command)
{
	const struct ib_uverbs_ex_destroy_wq *in = command->in;
	struct ib_uverbs_ex_destroy_wq_resp *out = command->out;

	if (in->comp_mask)
		return uverbs_refuse(command, EOPNOTSUPP, "comp_mask %#x is not 0", in->comp_mask);
	out->response_length = command->out_room;
	return uverbs_destroy(command, in->wq_handle);
}
UVERBS_WRITE_EX(DESTROY_WQ, "destroy_wq", destroy_wq, UVERBS_IN(struct ib_uverbs_ex_destroy_wq),
		UVERBS_OUT(struct ib_uverbs_ex_destroy_wq_resp), .destroys = &uverbs_wq_type);

static const struct uverbs_attr_spec destroy_attrs[] = {
	UVERBS_ATTR(UVERBS_ATTR_DESTROY_WQ_HANDLE, HANDLE,
		    UVERBS_AT(struct ib_uverbs_ex_destroy_wq, wq_handle)),
	UVERBS_ATTR(UVERBS_ATTR_DESTROY_WQ_RESP, RESULT,
		    UVERBS_AT(struct ib_uverbs_ex_destroy_wq_resp, events_reported)),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_WQ, UVERBS_METHOD_WQ_DESTROY, "destroy_wq", destroy_wq, destroy_attrs,
	      UVERBS_IN(struct ib_uverbs_ex_destroy_wq),
	      UVERBS_OUT(struct ib_uverbs_ex_destroy_wq_resp), .destroys = &uverbs_wq_type);
