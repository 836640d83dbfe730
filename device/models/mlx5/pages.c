// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What programs map of the device: UARs, the clock, device memory and pages for rings. */
#include <inttypes.h>
#include <unistd.h>

#include "device/models/mlx5/mlx5.h"

/* An offset counts pages. Bits 8 to 15 are an enum mlx5_ib_mmap_cmd, and the rest an index. */
#define COMMAND_SHIFT 8
#define UAR_MMAP_PAGE (UINT64_C(9) << 16)

static const struct uverbs_object_type uar_type = {
	.name = "UAR",
	.id = MLX5_IB_OBJECT_UAR,
	.size = sizeof(struct uverbs_object),
};

struct uar_response {
	uint64_t offset;
	uint32_t length, handle;
};

static int alloc_uar(struct uverbs_command *command)
{
	struct uverbs_object *uar;
	int error = uverbs_object_new(command, &uar_type, &uar);

	if (!error)
		*(struct uar_response *)command->out =
			(struct uar_response){ UAR_MMAP_PAGE * getpagesize(), getpagesize(),
					       uar->handle };
	return error;
}

#define OUT(member) UVERBS_AT(struct uar_response, member)

static const struct uverbs_attr_spec alloc_uar_attrs[] = {
	UVERBS_ATTR(MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, NEW_HANDLE, OUT(handle)),
	UVERBS_ATTR(MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE, BYTES),
	UVERBS_ATTR(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, RESULT, OUT(offset)),
	UVERBS_ATTR(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, RESULT, OUT(length)),
	UVERBS_ATTR(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, RESULT, OUT(handle)),
	{ 0 },
};
UVERBS_METHOD(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_ALLOC, "alloc_uar", alloc_uar,
	      alloc_uar_attrs, UVERBS_OUT(struct uar_response), .driver = &mlx5_driver);

static const struct uverbs_attr_spec free_uar_attrs[] = {
	UVERBS_ATTR(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE, HANDLE, .size = sizeof(uint32_t)),
	{ 0 },
};
UVERBS_METHOD(MLX5_IB_OBJECT_UAR, MLX5_IB_METHOD_UAR_OBJ_DESTROY, "free_uar", uverbs_destroy_handle,
	      free_uar_attrs, UVERBS_IN(uint32_t), .destroys = &uar_type, .driver = &mlx5_driver);

/* Each allocation starts a page, whose index is its handle. */
static void describe_dm(struct uverbs_command *command, const struct uverbs_dm *dm,
			uint16_t offset_id, uint16_t page_id)
{
	uverbs_attr_store(command, offset_id, &(uint64_t){ 0 }, sizeof(uint64_t));
	uverbs_attr_store(command, page_id, &(uint16_t){ dm->object.handle }, sizeof(uint16_t));
}

int mlx5_answer_dm(struct uverbs_command *command, const struct uverbs_dm *dm)
{
	struct uverbs_bytes type = uverbs_attr_bytes(command, MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE);

	if (!uverbs_is_zero(type.data, type.size))
		return uverbs_refuse(command, EOPNOTSUPP,
				     "memory for software steering is not modelled");
	if (dm->object.handle > UINT16_MAX)
		return uverbs_refuse(command, ENOMEM,
				     "the context has too many objects for a page index");
	describe_dm(command, dm, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET,
		    MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX);
	return 0;
}

static const struct uverbs_attr_spec alloc_dm_attrs[] = {
	UVERBS_ATTR(MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, ROOM),
	UVERBS_ATTR(MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX, ROOM, UVERBS_OPTIONAL),
	UVERBS_ATTR(MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE, BYTES, UVERBS_OPTIONAL),
	{ 0 },
};
UVERBS_DECLARE(uverbs_methods, alloc_dm_extension, .object = UVERBS_OBJECT_DM,
	       .method = UVERBS_METHOD_DM_ALLOC, .attrs = alloc_dm_attrs, .driver = &mlx5_driver);

static int query_dm(struct uverbs_command *command)
{
	struct uverbs_dm *dm;
	int error =
		uverbs_object_find(command, &uverbs_dm_type, *(const uint32_t *)command->in, &dm);

	if (error)
		return error;
	*(uint64_t *)command->out = dm->length;
	describe_dm(command, dm, MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET,
		    MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX);
	return 0;
}

static const struct uverbs_attr_spec query_dm_attrs[] = {
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE, HANDLE, .size = sizeof(uint32_t)),
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET, ROOM),
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX, ROOM),
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH, RESULT, .size = sizeof(uint64_t)),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_DM, MLX5_IB_METHOD_DM_QUERY, "import_dm", query_dm, query_dm_attrs,
	      UVERBS_IN(uint32_t), UVERBS_OUT(uint64_t), .driver = &mlx5_driver);

/* The clock counts nanoseconds, so this page only says where it stood at some time of day. */
static int map_clock_info(struct file_mapping *mapping)
{
	static struct location page;
	int error = page.file ? 0 : shared_file_allocate("nonic-mlx5-clock", getpagesize(), &page);
	uint64_t now = now_ns();

	if (error)
		return error;
	if (!((struct mlx5_ib_clock_info *)location_pointer(&page))->mult)
		*(struct mlx5_ib_clock_info *)location_pointer(&page) = (struct mlx5_ib_clock_info){
			.nsec = now + clock_to_realtime(),
			.cycles = now,
			.mult = 1,
			.mask = UINT64_MAX,
			.overflow_period = INT64_MAX,
		};
	mapping->fd = shared_file_fd(page.file);
	mapping->offset = 0;
	return 0;
}

int mlx5_map(struct uverbs_context *context, struct request *request, struct file_mapping *mapping)
{
	uint64_t page = mapping->offset / getpagesize();
	int error;

	if (page == UAR_MMAP_PAGE)
		return uverbs_map_doorbells(context, request, mapping);
	if ((uint8_t)(page >> COMMAND_SHIFT) == MLX5_IB_MMAP_DEVICE_MEM)
		return uverbs_map_dm(context, (uint32_t)(page >> 16 << 8 | (page & 0xff)), request,
				     mapping);
	if ((uint8_t)(page >> COMMAND_SHIFT) == MLX5_IB_MMAP_GET_CONTIGUOUS_PAGES)
		return mlx5_map_ring_pages(context, request, mapping);
	if (page == MLX5_IB_MMAP_CLOCK_INFO << COMMAND_SHIFT)
		return map_clock_info(mapping);
	if (page != MLX5_IB_MMAP_CORE_CLOCK << COMMAND_SHIFT)
		return refuse(request, EINVAL, "mmap: the mlx5 model has no page at %#" PRIx64,
			      mapping->offset);
	/* No load gets as far as this page, so any will do. */
	error = uverbs_map_doorbells(context, request, mapping);
	mapping->trap = TRAP_CLOCK;
	return error;
}
