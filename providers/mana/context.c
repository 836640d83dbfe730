// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registration with libibverbs, and contexts. */
#include <sys/mman.h>

#include "providers/mana/mana.h"

static void mana_free_context(struct ibv_context *ibv_context)
{
	struct mana_context *context = to_mana_context(ibv_context);
	struct ring_pool rings = context->rings;

	if (context->doorbell_page)
		munmap(context->doorbell_page, MANA_PAGE_SIZE);
	verbs_free_context(&context->verbs);
	ring_pool_destroy(&rings);
}

static const struct verbs_context_ops context_ops = {
	.free_context = mana_free_context,
	.query_device_ex = basic_query_device,
	.query_port = basic_query_port,
};

static int set_up_context(struct ibv_context *context, struct mana_context *mana)
{
	static const struct verbs_context_ops *const tables[] = {
		&context_ops, &mana_memory_ops, &mana_cq_ops,
		&mana_wq_ops, &mana_qp_ops,	&mana_send_ops,
	};
	struct ib_uverbs_get_context_resp resp = {};
	struct ibv_get_context cmd = {};
	void *page;
	int error;

	error = verbs_cmd_get_context(context, &cmd, sizeof(cmd), &resp, sizeof(resp));
	if (!error)
		error = basic_query_limits(context, &mana->limits);
	if (error)
		return error;
	page = mmap(NULL, MANA_PAGE_SIZE, PROT_WRITE, MAP_SHARED, context->cmd_fd, 0);
	if (page == MAP_FAILED)
		return errno;
	mana->doorbell_page = page;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		verbs_add_ops(context, tables[i]);
	return 0;
}

static struct verbs_library_context *mana_alloc_context(struct ibv_device *device, int cmd_fd,
							void *private_data)
{
	struct verbs_context_room *room =
		verbs_alloc_context(device, cmd_fd, sizeof(struct mana_context), MANA_DRIVER_ID);
	int error;

	if (!room)
		return NULL;
	error = set_up_context(&room->context, to_mana_context(&room->context));
	if (error) {
		mana_free_context(&room->context);
		return verbs_fail(error);
	}
	return verbs_library_context(&room->context);
}

static const struct verbs_match_ent matches[] = {
	{ .kind = VERBS_MATCH_DRIVER_ID, .driver_id = MANA_DRIVER_ID },
	{ .kind = VERBS_MATCH_END },
};

static struct verbs_device_ops device_ops = {
	.name = "mana",
	.match_min_abi_version = MANA_ABI_VERSION,
	.match_max_abi_version = MANA_ABI_VERSION,
	.match_table = matches,
	.alloc_context = mana_alloc_context,
};

bool mana_owns_context(const struct ibv_context *context)
{
	return verbs_device_ops(context->device) == &device_ops;
}

__attribute__((constructor)) static void register_provider(void)
{
	verbs_register_provider(&device_ops);
}
