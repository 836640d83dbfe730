// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Pages for libmlx5's rings. It takes those from its heap, which a peer reaches only by system
 * calls, unless its environment says to prefer "contiguous pages" from the device. Then it maps the
 * device for each ring, and gets a shared file of its own, which lasts as long as its queue.
 *
 * This only ever changes the speed. If the mapping is refused, libmlx5 goes back to its heap, and a
 * file that the daemon has let go of is reached by address.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "device/models/mlx5/mlx5.h"

/* Each file takes a mapping in every process that reaches it, and one of the daemon's descriptors. */
#define MOST_FILES 4096U
#define SHARE_OF_DESCRIPTORS 4

/* The newest files that no queue has taken. A creation or a resize that fails leaves its own. */
struct offered_pages {
	uint32_t files[16];
	uint32_t oldest;
};

static uint32_t most_files(void)
{
	struct rlimit descriptors = { 0 };

	getrlimit(RLIMIT_NOFILE, &descriptors);
	return MIN_OF(descriptors.rlim_cur / SHARE_OF_DESCRIPTORS, MOST_FILES);
}

static void withdraw(uint32_t *file)
{
	shared_file_put(*file);
	*file = 0;
}

/* After any error but EINVAL, libmlx5 asks again for smaller blocks. */
int mlx5_map_ring_pages(struct uverbs_context *context, struct request *request,
			struct file_mapping *mapping)
{
	struct offered_pages *offered;
	struct location pages;
	uint32_t *slot;

	if (shared_file_count() >= most_files())
		return refuse(request, EINVAL,
			      "mmap: the fabric has %u shared files, so this ring will be slower",
			      shared_file_count());
	offered = context->driver_data = context->driver_data ?: calloc(1, sizeof(*offered));
	if (!offered || shared_file_allocate("nonic-mlx5-ring", mapping->length, &pages))
		return refuse(request, EINVAL,
			      "mmap: no shared memory for a ring of %" PRIu64 " bytes",
			      mapping->length);
	slot = &offered->files[offered->oldest++ % ARRAY_SIZE(offered->files)];
	withdraw(slot);
	*slot = pages.file;
	mapping->fd = shared_file_fd(pages.file);
	mapping->offset = 0;
	return 0;
}

void mlx5_hand_over_ring_pages(const struct uverbs_command *command)
{
	struct offered_pages *offered = command->context->driver_data;

	for (size_t i = 0; offered && i < ARRAY_SIZE(offered->files); i++)
		for (size_t located = 0; located < command->file_count; located++)
			if (offered->files[i] == command->files[located])
				withdraw(&offered->files[i]);
}

void mlx5_free_ring_pages(struct uverbs_context *context)
{
	struct offered_pages *offered = context->driver_data;

	for (size_t i = 0; offered && i < ARRAY_SIZE(offered->files); i++)
		withdraw(&offered->files[i]);
	free(offered);
}
