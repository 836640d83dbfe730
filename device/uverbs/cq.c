// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues and completion channels. */
#include <sys/stat.h>

#include "device/datapath/state/cq.h"
#include "device/uverbs/context.h"

/* The one bit of enum ibv_cq_attr_mask. */
#define CQ_ATTR_MODERATE 1

static int create_channel(struct uverbs_command *command)
{
	struct ib_uverbs_create_comp_channel_resp *out = command->out;
	int error, fd;

	error = uverbs_engine_result(command, engine_channel_create(command->context->engine, &fd));
	return error ?: uverbs_give_descriptor(command, fd, &out->fd);
}
UVERBS_WRITE(CREATE_COMP_CHANNEL, "create_comp_channel", create_channel,
	     UVERBS_IN(struct ib_uverbs_create_comp_channel),
	     UVERBS_OUT(struct ib_uverbs_create_comp_channel_resp));

static int find_channel(struct uverbs_command *command, int32_t number,
			struct engine_channel **channel)
{
	struct stat file;
	int error, fd;

	error = request_descriptor(command->request, number, &fd);
	if (error == RETRY)
		return error;
	*channel = error || fstat(fd, &file) ?
			   NULL :
			   engine_channel_find(command->context->engine, file.st_dev, file.st_ino);
	if (!*channel)
		return uverbs_refuse(command, EBADF,
				     "descriptor %d is no completion channel of this context",
				     number);
	return 0;
}

static int destroy_cq(struct uverbs_object *object, struct uverbs_command *command)
{
	struct uverbs_cq *cq = (struct uverbs_cq *)object;
	uint32_t reported = 0;
	int error = engine_cq_destroy(cq->engine, &reported);

	if (command)
		((struct ib_uverbs_destroy_cq_resp *)command->out)->comp_events_reported = reported;
	return uverbs_engine_result(command, error);
}

const struct uverbs_object_type uverbs_cq_type = {
	.name = "CQ",
	.id = UVERBS_OBJECT_CQ,
	.size = sizeof(struct uverbs_cq),
	UVERBS_LIMIT(max_cq),
	.destroy = destroy_cq,
	.events_reported_at = offsetof(struct ib_uverbs_destroy_cq_resp, async_events_reported),
};

static void report_event(struct queue_owner *owner, enum queue_event event)
{
	uverbs_object_raise(&container_of(owner, struct uverbs_cq, owner)->object, event);
}

static int check_cqe(struct uverbs_command *command, uint32_t cqe)
{
	if (!cqe)
		return uverbs_refuse(command, EINVAL, "cqe is 0");
	return uverbs_check_size(command, "cqe", cqe, max_cqe);
}

static int check_cq(struct uverbs_command *command, const struct ib_uverbs_ex_create_cq *in)
{
	const uint32_t flags =
		IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION | IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;

	if (in->comp_mask || in->reserved)
		return uverbs_refuse(command, EINVAL, "comp_mask %#x is not 0", in->comp_mask);
	if (in->flags & ~flags)
		return uverbs_refuse(command, EOPNOTSUPP, "flags %#x are unknown",
				     in->flags & ~flags);
	if (in->comp_vector >= config.limits.num_comp_vectors)
		return uverbs_refuse(command, EINVAL, "comp_vector is %d, and there are %u vectors",
				     (int)in->comp_vector,
				     (unsigned int)config.limits.num_comp_vectors);
	return check_cqe(command, in->cqe);
}

static int create_cq(struct uverbs_command *command, const struct ib_uverbs_ex_create_cq *in)
{
	const struct uverbs_driver *driver = command->context->driver;
	struct ib_uverbs_ex_create_cq_resp *out = command->out;
	struct cq_description description = {
		.context = command->context->engine,
		.ring.format = driver->format,
		.vector = in->comp_vector,
		.user_handle = in->user_handle,
		.timestamps = in->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION,
		.ignores_overrun = in->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
	};
	struct uverbs_cq *cq;
	int error;

	error = check_cq(command, in);
	if (!error && in->comp_channel >= 0)
		error = find_channel(command, in->comp_channel, &description.channel);
	if (!error)
		error = uverbs_object_new_with_events(command, &uverbs_cq_type, in->user_handle,
						      &cq);
	if (error)
		return error;

	cq->owner.event = report_event;
	cq->cqe = in->cqe;
	cq->vector = in->comp_vector;
	description.owner = &cq->owner;
	error = driver->describe_cq(command, cq, &description);
	if (!error)
		error = uverbs_engine_result(command, engine_cq_create(&description, &cq->engine));
	if (error) {
		uverbs_object_discard(&cq->object);
		return error;
	}

	out->base.cq_handle = cq->object.handle;
	out->base.cqe = cq->cqe;
	out->response_length = (uint32_t)command->out_room;
	if (driver->answer_cq)
		driver->answer_cq(command, cq);
	return 0;
}

static int create_cq_classic(struct uverbs_command *command)
{
	const struct ib_uverbs_create_cq *in = command->in;

	return create_cq(command, &(struct ib_uverbs_ex_create_cq){
					  .user_handle = in->user_handle,
					  .cqe = in->cqe,
					  .comp_vector = in->comp_vector,
					  .comp_channel = in->comp_channel,
				  });
}
UVERBS_WRITE(CREATE_CQ, "create_cq", create_cq_classic, UVERBS_IN(struct ib_uverbs_create_cq),
	     UVERBS_OUT(struct ib_uverbs_create_cq_resp));

static int create_cq_ex(struct uverbs_command *command)
{
	return create_cq(command, command->in);
}
UVERBS_WRITE_EX(CREATE_CQ, "create_cq", create_cq_ex, UVERBS_IN(struct ib_uverbs_ex_create_cq),
		UVERBS_OUT(struct ib_uverbs_ex_create_cq_resp),
		.min_in_size = offsetof(struct ib_uverbs_ex_create_cq, flags));

#define IN(member) UVERBS_AT(struct ib_uverbs_ex_create_cq, member)
#define OUT(member) UVERBS_AT(struct ib_uverbs_create_cq_resp, member)
static const struct uverbs_attr_spec create_attrs[] = {
	UVERBS_ATTR(UVERBS_ATTR_CREATE_CQ_CQE, NUMBER, IN(cqe)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_CQ_USER_HANDLE, NUMBER, IN(user_handle)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_CQ_COMP_CHANNEL, HANDLE, IN(comp_channel), UVERBS_OPTIONAL),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_CQ_COMP_VECTOR, NUMBER, IN(comp_vector)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_CQ_FLAGS, NUMBER, IN(flags), UVERBS_OPTIONAL),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_CQ_EVENT_FD, EVENT_FD, UVERBS_OPTIONAL),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_CQ_HANDLE, NEW_HANDLE, OUT(cq_handle)),
	UVERBS_ATTR(UVERBS_ATTR_CREATE_CQ_RESP_CQE, RESULT, OUT(cqe)),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_CQ, UVERBS_METHOD_CQ_CREATE, "create_cq", create_cq_ex, create_attrs,
	      UVERBS_IN(struct ib_uverbs_ex_create_cq),
	      UVERBS_OUT(struct ib_uverbs_create_cq_resp));

UVERBS_DESTROY_WITH_EVENTS(CQ, "destroy_cq", uverbs_cq_type, struct ib_uverbs_destroy_cq,
			   struct ib_uverbs_destroy_cq_resp);

static int resize_cq(struct uverbs_command *command)
{
	const struct uverbs_driver *driver = command->context->driver;
	const struct ib_uverbs_resize_cq *in = command->in;
	struct ib_uverbs_resize_cq_resp *out = command->out;
	struct cq_description resized;
	struct uverbs_cq *cq;
	int error;

	if (!driver->resize_cq)
		return uverbs_refuse(command, EOPNOTSUPP, "this model's CQs keep their size");
	error = uverbs_object_find(command, &uverbs_cq_type, in->cq_handle, &cq);
	if (!error)
		error = check_cqe(command, in->cqe);
	if (error)
		return error;
	resized = (struct cq_description){ .ring = cq->engine->ring };
	error = driver->resize_cq(command, cq, in->cqe, &resized);
	if (error)
		return error;

	error = engine_cq_resize(cq->engine, &resized.ring, resized.capacity, driver->move_cqes);
	if (error == EINVAL)
		return uverbs_refuse(command, EINVAL, "the CQ holds more than %u completions",
				     resized.capacity);
	if (error)
		return uverbs_engine_result(command, error);
	cq->cqe = out->cqe = in->cqe;
	if (driver->answer_resize_cq)
		driver->answer_resize_cq(command);
	return 0;
}
UVERBS_WRITE(RESIZE_CQ, "resize_cq", resize_cq, UVERBS_IN(struct ib_uverbs_resize_cq),
	     UVERBS_OUT(struct ib_uverbs_resize_cq_resp));

static int modify_cq(struct uverbs_command *command)
{
	const struct ib_uverbs_ex_modify_cq *in = command->in;
	struct uverbs_cq *cq;
	int error;

	if (!in->attr_mask || in->reserved)
		return uverbs_refuse(command, EINVAL, "attr_mask names nothing to change");
	if (in->attr_mask != CQ_ATTR_MODERATE)
		return uverbs_refuse(command, EOPNOTSUPP, "attr_mask %#x has unknown bits",
				     in->attr_mask);
	error = uverbs_require(command, UVERBS_HAS_CQ_MODERATION, "CQ moderation");
	if (!error)
		error = uverbs_object_find(command, &uverbs_cq_type, in->cq_handle, &cq);
	if (error)
		return error;
	return uverbs_engine_result(
		command, engine_cq_moderate(cq->engine, in->attr.cq_count, in->attr.cq_period));
}
UVERBS_WRITE_EX(MODIFY_CQ, "modify_cq", modify_cq, UVERBS_IN(struct ib_uverbs_ex_modify_cq));
