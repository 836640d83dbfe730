/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The uverbs side of each device, and the contexts that programs open on it. */
#ifndef NONIC_UVERBS_CONTEXT_H
#define NONIC_UVERBS_CONTEXT_H

#include "device/ports/ports.h"
#include "device/server/file.h"
#include "device/uverbs/driver.h"

struct range;

#define UVERBS_OBJECT_TYPES (UVERBS_OBJECT_ASYNC_EVENT + 1)

struct uverbs_device {
	struct nic *nic;
	struct cdev node;
	struct list contexts;
	uint64_t counts[UVERBS_OBJECT_TYPES]; /* of handles, by UVERBS_OBJECT_* */
	uint64_t qp_count; /* an XRC target counts once, however often it is opened */
	uint64_t memory_in_use;
	struct list xrc_domains;
	struct list groups;
};

struct uverbs_handles {
	struct uverbs_object **objects;
	uint32_t *unused;
	uint32_t size, unused_count;
};

/* One open of the device's node, shared by every process that has the descriptor. */
struct uverbs_context {
	struct list link; /* in device->contexts */
	struct uverbs_device *device;
	const struct uverbs_driver *driver;
	struct session *opener;
	uint32_t number; /* unique in the fabric */
	bool open; /* GET_CONTEXT has succeeded */
	bool dead; /* after a fatal error of the device, it can only be torn down */
	bool closing;
	struct engine_context *engine;
	void *driver_data;

	struct list objects;
	struct uverbs_handles handles;
	struct list event_files;
};

/* Where faults and strict mode look in on the control verbs. */
struct uverbs_observer {
	/* Returns the errno that the verb is to fail with, or 0. It is asked once for each call. */
	int (*judge_verb)(const struct nic *nic, const struct session *session, const char *verb);
	/* Returns 0, RETRY, or why @range cannot be pinned. */
	int (*pinning)(struct request *request, const struct range *range, bool writable);
	void (*deregistering)(const struct uverbs_mr *mr);
	void (*wq_was_reset)(const struct rq *wq);
	void (*closing)(const struct uverbs_context *context);
	/* The program has destroyed @object, and its library now waits for these to be acknowledged. */
	void (*destroyed)(const struct uverbs_object *object, uint32_t async_events,
			  uint32_t completion_events);
};

/* NULL if nobody looks. */
extern const struct uverbs_observer *uverbs_observer;

struct uverbs_device *uverbs_device_of(const struct nic *nic);

/* What ibv_query_device_ex reports as device_cap_flags_ex. */
uint64_t uverbs_device_flags(const struct nic *nic);

/* Declares @context. */
#define for_each_uverbs_context(nic, context) \
	list_for_each(&uverbs_device_of(nic)->contexts, struct uverbs_context, context, link)

/* A number for a PD, an XRC domain or a context: not 0, and unique in the fabric. */
uint32_t uverbs_unique_number(void);

/* Stores the port with @number of the command's device, or gives EINVAL. */
int uverbs_find_port(struct uverbs_command *command, uint64_t number, struct nic_port **port);

/* Gives EOPNOTSUPP unless the device's driver has @feature, which @what names. */
int uverbs_require(struct uverbs_command *command, enum uverbs_feature feature, const char *what);

/* For a driver's mmap(): gives the context's doorbell page, whose stores reach the engine. */
int uverbs_map_doorbells(struct uverbs_context *context, struct request *request,
			 struct file_mapping *mapping);

/* Likewise for the device memory with @handle. */
int uverbs_map_dm(struct uverbs_context *context, uint32_t handle, struct request *request,
		  struct file_mapping *mapping);

/* Makes an asynchronous event file, and stores its descriptor as @member of the output. */
int uverbs_event_file_create(struct uverbs_command *command, const uint32_t *member);

/* Where the events of an object that @command creates go; NULL if nowhere. May give RETRY. */
int uverbs_event_file_of(struct uverbs_command *command, struct event_pipe **pipe);
void uverbs_event_files_release(struct uverbs_context *context);

/* Fails the device's QPs and contexts, as a NIC's reset does. It can be opened anew at once. */
void uverbs_device_fail(struct uverbs_device *device);

#endif
