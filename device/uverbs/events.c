// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Asynchronous event files. A context has one for its opener and one for each
 * importer. An object's events go to one of them, and the device's to all.
 */
#include <stdlib.h>

#include "device/uverbs/context.h"

/* The values of enum ibv_event_type that are not about a queue. */
enum device_event {
	EVENT_DEVICE_FATAL = 8,
	EVENT_PORT_ACTIVE = 9,
	EVENT_PORT_ERROR = 10,
	EVENT_GID_CHANGE = 18,
};

struct event_file {
	struct list link;
	struct event_pipe *pipe;
};

static void forget(struct event_file *file)
{
	file->pipe->closed = NULL;
	list_remove(&file->link);
	free(file);
}

static void closed(struct event_pipe *pipe)
{
	forget(pipe->data);
}

int uverbs_event_file_create(struct uverbs_command *command, const uint32_t *member)
{
	struct event_file *file = calloc(1, sizeof(*file));
	int error, fd;

	error = file ? event_pipe_create(&file->pipe, &fd) : ENOMEM;
	if (error) {
		free(file);
		return uverbs_refuse(command, ENOMEM, "the daemon is out of descriptors or memory");
	}
	file->pipe->data = file;
	file->pipe->closed = closed;
	list_append(&command->context->event_files, &file->link);
	return uverbs_give_descriptor(command, fd, member);
}

void uverbs_event_files_release(struct uverbs_context *context)
{
	list_for_each_safe(&context->event_files, struct event_file, file, link)
		forget(file);
}

int uverbs_event_file_of(struct uverbs_command *command, struct event_pipe **pipe)
{
	const struct list *files = &command->context->event_files;

	/* Asking the caller which file it means takes a round trip, so only if there is a choice. */
	if (command->event_fd != UVERBS_NONE && files->next != files->prev)
		return request_event_pipe(command->request, command->event_fd, pipe);
	*pipe = list_is_empty(files) ? NULL : list_first(files, struct event_file, link)->pipe;
	return 0;
}

static int alloc_event_file(struct uverbs_command *command)
{
	return uverbs_event_file_create(command, command->out);
}

static const struct uverbs_attr_spec alloc_attrs[] = {
	UVERBS_ATTR(UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, NEW_FD, .size = sizeof(uint32_t)),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC, "alloc_async_fd",
	      alloc_event_file, alloc_attrs, UVERBS_OUT(uint32_t));

static void broadcast(struct uverbs_context *context, enum device_event event, unsigned int port)
{
	struct ib_uverbs_async_event_desc record = { .element = port, .event_type = event };

	if (context->dead)
		return;
	list_for_each(&context->event_files, struct event_file, file, link)
		event_pipe_queue(file->pipe, &record);
}

static void port_changed(struct nic_port *port, enum port_change change)
{
	static const enum device_event events[] = {
		[PORT_WENT_DOWN] = EVENT_PORT_ERROR,
		[PORT_WENT_ACTIVE] = EVENT_PORT_ACTIVE,
		[PORT_GIDS_CHANGED] = EVENT_GID_CHANGE,
	};

	if (change >= ARRAY_SIZE(events) || !uverbs_device_of(port->nic)->nic)
		return;
	for_each_uverbs_context(port->nic, context)
		broadcast(context, events[change], port->number);
}

static const struct port_listener listener = { port_changed };
REGISTRY_ADD(port_listeners, listener);

void uverbs_device_fail(struct uverbs_device *device)
{
	for_each_uverbs_context(device->nic, context) {
		broadcast(context, EVENT_DEVICE_FATAL, 0);
		context->dead = context->open;
		list_for_each(&context->objects, struct uverbs_object, object, link)
			if (object->type == &uverbs_qp_type && !object->dying)
				engine_qp_fail(((struct uverbs_qp *)object)->engine,
					       "its device has had a fatal error");
	}
}
