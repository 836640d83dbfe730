// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Binds a provider to the libibverbs of this process, and hides what differs between releases. */
#include <assert.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "providers/common/verbs_driver.h"
#include "providers/common/verbs_library.h"

/* The value of uhw_in_index and uhw_out_index when there is no such attribute. */
#define NO_UHW_ATTRIBUTE 0xff

#define LATE_OPS_OFFSET (offsetof(struct ibv_qp_ex, wr_abort) + sizeof(void *))

static struct verbs_library library;

static struct {
	void *get_context;
	void *create_cq_ex;
	void *create_qp_ex2;
} varying;

static void (*init_cq)(struct ibv_cq *cq, struct ibv_context *context,
		       struct ibv_comp_channel *channel, void *cq_context);

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DEFINE_COMMAND(name, ...) int (*name)(__VA_ARGS__);
VERBS_COMMANDS(DEFINE_COMMAND)

#define COMMAND_SYMBOL(name, ...) { #name, (void **)&(name) },

static const struct {
	const char *name;
	void **address;
} symbols[] = { { "ibv_cmd_get_context", &varying.get_context },
		{ "ibv_cmd_create_cq_ex", &varying.create_cq_ex },
		{ "ibv_cmd_create_qp_ex2", &varying.create_qp_ex2 },
		{ "verbs_init_cq", (void **)&init_cq },
		VERBS_COMMANDS(COMMAND_SYMBOL) };

static const char *resolve_commands(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		*symbols[i].address = dlsym(library.handle, symbols[i].name);
		if (!*symbols[i].address)
			return "set of commands";
	}
	return NULL;
}

/* By file name and not by soname, which a Python wheel changes in the copy that it bundles. */
static int match_libibverbs(struct dl_phdr_info *object, size_t size, void *path)
{
	static const char prefix[] = "libibverbs";

	if (strncmp(basename(object->dlpi_name), prefix, strlen(prefix)) != 0)
		return 0;
	*(const char **)path = object->dlpi_name;
	return 1;
}

/* The file is named libibverbs.so.1.MINOR.RELEASE.PATCH. */
static void report_unknown(const char *provider, const char *path, const char *unknown)
{
	char file[PATH_MAX], release[32] = "";
	const char *version;

	if (realpath(path, file))
		path = file;
	version = strstr(basename(path), ".so.1.");
	version = version ? strchr(version + strlen(".so.1."), '.') : NULL;
	if (version)
		snprintf(release, sizeof(release), " %lu", strtoul(version + 1, NULL, 10));
	fprintf(stderr,
		"nonic: libibverbs%s (%s) has an unknown %s, so the %s provider offers no device; "
		"it supports releases %d to %d\n",
		release, path, unknown, provider, VERBS_OLDEST_RELEASE, VERBS_NEWEST_RELEASE);
}

static struct verbs_device *alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void free_device(struct verbs_device *device)
{
	free(device);
}

void verbs_register_provider(struct verbs_device_ops *ops)
{
	const char *path = NULL, *unknown;

	if (!dl_iterate_phdr(match_libibverbs, (void *)&path))
		return;
	library.handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	if (!library.handle)
		return;

	unknown = verbs_probe(&library);
	if (!unknown)
		unknown = resolve_commands();
	if (unknown) {
		report_unknown(ops->name, path, unknown);
		return;
	}
	ops->alloc_device = alloc_device;
	ops->uninit_device = free_device;
	library.register_driver(ops);
}

struct verbs_library_context *verbs_library_context(struct ibv_context *context)
{
	return (void *)((char *)(context + 1) - library.context_size);
}

struct verbs_context_room *verbs_alloc_context(struct ibv_device *device, int cmd_fd, size_t size,
					       uint32_t driver_id)
{
	size_t offset = sizeof(struct verbs_context_room) - library.context_size;

	return library.alloc_context(device, cmd_fd, size, offset, driver_id);
}

void verbs_free_context(struct verbs_context_room *room)
{
	library.uninit_context(verbs_library_context(&room->context));
	free(room);
}

void verbs_add_ops(struct ibv_context *context, const struct verbs_context_ops *ops)
{
	void *const *all = (void *const *)ops;
	void *table[VERBS_OP_COUNT] = {};

	for (size_t index = 0; index < VERBS_OP_COUNT; index++) {
		int slot = all[index] ? verbs_op_slot(library.layout, index) : -1;

		if (slot >= 0)
			table[slot] = all[index];
	}
	library.set_ops(verbs_library_context(context), table);
}

void verbs_finish_cq(struct ibv_cq *cq, struct ibv_comp_channel *channel, void *cq_context)
{
	init_cq(cq, cq->context, channel, cq_context);
}

/* How many bytes of struct verbs_qp_late_ops the library's struct ibv_qp_ex has. */
static size_t late_ops_size(void)
{
	size_t end = library.qp_mask_word * sizeof(uint32_t);

	return MIN_OF(end - LATE_OPS_OFFSET, sizeof(struct verbs_qp_late_ops));
}

uint64_t verbs_late_send_ops(void)
{
	size_t size = late_ops_size();

	return (size > offsetof(struct verbs_qp_late_ops, wr_atomic_write) ?
			VERBS_QP_EX_WITH_ATOMIC_WRITE :
			0) |
	       (size > offsetof(struct verbs_qp_late_ops, wr_flush) ? VERBS_QP_EX_WITH_FLUSH : 0);
}

void verbs_qp_extend(struct verbs_qp *qp, const struct verbs_qp_late_ops *late_ops)
{
	memcpy((char *)qp + LATE_OPS_OFFSET, late_ops, late_ops_size());
	qp->words[library.qp_mask_word] |= VERBS_QP_EXTENDED;
}

int verbs_cmd_get_context(struct ibv_context *context, struct ibv_get_context *cmd, size_t cmd_size,
			  void *resp, size_t resp_size)
{
	int (*since_57)(void *, void *, size_t, void *fds, void *, size_t) = varying.get_context;
	int (*before)(void *, void *, size_t, void *, size_t) = varying.get_context;

	if (library.layout->private_abi >= 57)
		return since_57(verbs_library_context(context), cmd, cmd_size, NULL, resp,
				resp_size);
	return before(verbs_library_context(context), cmd, cmd_size, resp, resp_size);
}

int verbs_cmd_create_cq(struct ibv_context *context, const struct ibv_cq_init_attr_ex *attr,
			struct verbs_cq *cq, struct ibv_create_cq_ex *cmd, size_t cmd_size,
			void *resp, size_t resp_size)
{
	int (*since_59)(void *, const void *, void *buffer, void *, void *, size_t, void *, size_t,
			uint32_t) = varying.create_cq_ex;
	int (*before)(void *, const void *, void *, void *, size_t, void *, size_t, uint32_t) =
		varying.create_cq_ex;

	if (library.layout->private_abi >= 59)
		return since_59(context, attr, NULL, cq, cmd, cmd_size, resp, resp_size, 0);
	return before(context, attr, cq, cmd, cmd_size, resp, resp_size, 0);
}

int verbs_cmd_create_qp(struct ibv_context *context, struct verbs_qp *qp,
			struct ibv_qp_init_attr_ex *attr, struct ibv_create_qp_ex *cmd,
			size_t cmd_size, void *resp, size_t resp_size)
{
	int (*since_64)(void *, void *, void *, void *, size_t, void *, size_t, void *attributes) =
		varying.create_qp_ex2;
	int (*before)(void *, void *, void *, void *, size_t, void *, size_t) =
		varying.create_qp_ex2;

	if (library.layout->private_abi >= 64)
		return since_64(context, qp, attr, cmd, cmd_size, resp, resp_size, NULL);
	return before(context, qp, attr, cmd, cmd_size, resp, resp_size);
}

void verbs_method_init(struct ibv_command_buffer *buffer, uint16_t object, uint16_t method)
{
	struct ib_uverbs_ioctl_hdr header = { .object_id = object, .method_id = method };

	*buffer = (struct ibv_command_buffer){
		.next_attr = buffer->attrs,
		.last_attr = buffer->attrs + ARRAY_SIZE(buffer->attrs),
		.uhw_in_index = NO_UHW_ATTRIBUTE,
		.uhw_out_index = NO_UHW_ATTRIBUTE,
	};
	memcpy(buffer->header, &header, sizeof(header));
}

static void add_attribute(struct ibv_command_buffer *buffer, uint16_t id, uint64_t data,
			  uint16_t length)
{
	assert(buffer->next_attr < buffer->last_attr);
	*buffer->next_attr++ = (struct ib_uverbs_attr){
		.attr_id = id,
		.len = length,
		.flags = UVERBS_ATTR_F_MANDATORY,
		.data = data,
	};
}

void verbs_method_add_handle(struct ibv_command_buffer *buffer, uint16_t id, uint32_t handle)
{
	add_attribute(buffer, id, handle, 0);
}

void verbs_method_add_output(struct ibv_command_buffer *buffer, uint16_t id, void *output,
			     uint16_t size)
{
	add_attribute(buffer, id, (uintptr_t)output, size);
}
