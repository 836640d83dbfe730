// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters objects, which sum what their flows have matched. */
#include <stdlib.h>

#include "device/uverbs/context.h"
#include "device/uverbs/ethernet.h"

const struct uverbs_object_type uverbs_counters_type = {
	.name = "counters object",
	.id = UVERBS_OBJECT_COUNTERS,
	.size = sizeof(struct uverbs_counters),
};

static int create_counters(struct uverbs_command *command)
{
	struct uverbs_counters *counters;
	int error;

	if (!command->context->driver->describe_flow)
		return uverbs_refuse(command, EOPNOTSUPP, "the %s model has no flows to count",
				     command->context->device->nic->model->name);
	error = uverbs_object_new(command, &uverbs_counters_type, &counters);
	if (error)
		return error;
	list_init(&counters->flows);
	*(uint32_t *)command->out = counters->object.handle;
	return 0;
}

static const struct uverbs_attr_spec create_attrs[] = {
	UVERBS_ATTR(UVERBS_ATTR_CREATE_COUNTERS_HANDLE, NEW_HANDLE, .size = sizeof(uint32_t)),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_CREATE, "create_counters",
	      create_counters, create_attrs, UVERBS_OUT(uint32_t));
UVERBS_DESTROY_METHOD(UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_DESTROY,
		      UVERBS_ATTR_DESTROY_COUNTERS_HANDLE, "destroy_counters",
		      uverbs_counters_type);

int uverbs_check_counter_points(struct uverbs_command *command, const struct uverbs_flow_plan *plan)
{
	const struct uverbs_counter_points *points = &plan->points;

	if (!plan->counters)
		return 0;
	if (!points->count && !plan->counters->object.users)
		return uverbs_refuse(command, EINVAL, "its counters object has no points attached");
	if (points->count > NONIC_MAX_COUNTER_POINTS)
		return uverbs_refuse(command, EINVAL, "a counters object has at most %d points",
				     NONIC_MAX_COUNTER_POINTS);
	for (uint32_t i = 0; i < points->count; i++)
		if (points->points[i].kind > NONIC_COUNT_BYTES)
			return uverbs_refuse(command, EINVAL,
					     "counter %u is neither packets nor bytes",
					     points->points[i].kind);
	return 0;
}

static uint64_t total(const struct uverbs_counters *counters, enum nonic_counter_kind kind)
{
	uint64_t sum = kind == NONIC_COUNT_BYTES ? counters->bytes : counters->packets;

	list_for_each(&counters->flows, struct uverbs_flow, flow, link)
		sum += kind == NONIC_COUNT_BYTES ? flow->engine->bytes : flow->engine->packets;
	return sum;
}

static int report(struct uverbs_command *command, const struct uverbs_counters *counters)
{
	size_t room = uverbs_attr_room(command, UVERBS_ATTR_READ_COUNTERS_BUFF) / sizeof(uint64_t);
	const struct nonic_counter_point *points = counters->points.points;
	size_t needed = 1;
	uint64_t *values;

	for (uint32_t i = 0; i < counters->points.count; i++)
		needed = MAX_OF(needed, (size_t)points[i].index + 1);
	if (room < needed)
		return uverbs_refuse(command, EINVAL, "there is room for %zu of its %zu values",
				     room, needed);

	values = calloc(needed, sizeof(*values));
	if (!values)
		return uverbs_refuse(command, ENOMEM, "the daemon is out of memory");
	for (uint32_t i = 0; i < counters->points.count; i++)
		values[points[i].index] += total(counters, points[i].kind);
	uverbs_attr_store(command, UVERBS_ATTR_READ_COUNTERS_BUFF, values,
			  needed * sizeof(*values));
	free(values);
	return 0;
}

struct counters_query {
	uint32_t handle, flags;
};

static int read_counters(struct uverbs_command *command)
{
	const struct counters_query *in = command->in;
	struct uverbs_counters *counters;
	int error;

	if (in->flags & ~IB_UVERBS_READ_COUNTERS_PREFER_CACHED)
		return uverbs_refuse(command, EINVAL, "flags %#x have unknown bits", in->flags);
	error = uverbs_object_find(command, &uverbs_counters_type, in->handle, &counters);
	if (error)
		return error;
	if (!counters->object.users)
		return uverbs_refuse(command, EINVAL, "no flow uses the counters object");
	return report(command, counters);
}

static const struct uverbs_attr_spec read_attrs[] = {
	UVERBS_ATTR(UVERBS_ATTR_READ_COUNTERS_HANDLE, HANDLE,
		    UVERBS_AT(struct counters_query, handle)),
	UVERBS_ATTR(UVERBS_ATTR_READ_COUNTERS_BUFF, ROOM),
	UVERBS_ATTR(UVERBS_ATTR_READ_COUNTERS_FLAGS, NUMBER,
		    UVERBS_AT(struct counters_query, flags), UVERBS_OPTIONAL),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_READ, "read_counters", read_counters,
	      read_attrs, UVERBS_IN(struct counters_query));
