// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The commands for CQs. */
#include "device/models/mlx5/mlx5.h"

/* Padding only spares the bus a partial write, and fills bytes that mean nothing. */
#define KNOWN_FLAGS (MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX | MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD)

static int check_command(struct uverbs_command *command, const struct mlx5_ib_create_cq *cmd)
{
	if (cmd->cqe_size != sizeof(struct mlx5_cqe) &&
	    cmd->cqe_size != 2 * sizeof(struct mlx5_cqe))
		return uverbs_refuse(command, EINVAL, "a CQE has 64 or 128 bytes, not %u",
				     cmd->cqe_size);
	if (cmd->flags & ~KNOWN_FLAGS)
		return uverbs_refuse(command, EOPNOTSUPP,
				     "mlx5 CQ flags %#x: real time is not modelled",
				     cmd->flags & ~KNOWN_FLAGS);
	if (cmd->flags & MLX5_IB_CREATE_CQ_FLAGS_CQE_128B_PAD &&
	    cmd->cqe_size == sizeof(struct mlx5_cqe))
		return uverbs_refuse(command, EINVAL, "only CQEs of 128 bytes can be padded");
	if (cmd->cqe_comp_en && (!is_power_of_two(cmd->cqe_comp_res_format) ||
				 cmd->cqe_comp_res_format & ~MLX5_MINI_CQE_FORMATS))
		return uverbs_refuse(command, EINVAL, "%#x is not one format of compressed CQEs",
				     cmd->cqe_comp_res_format);
	return 0;
}

/* cqe_comp_en only permits compression, and this device never sees a reason to. */
int mlx5_describe_cq(struct uverbs_command *command, struct uverbs_cq *cq,
		     struct cq_description *description)
{
	struct ring *ring = &description->ring;
	struct mlx5_ib_create_cq cmd;
	int error;

	error = uverbs_driver_input(command, &cmd, sizeof(cmd),
				    offsetof(struct mlx5_ib_create_cq, cqe_comp_en), 0);
	if (!error)
		error = check_command(command, &cmd);
	if (error)
		return error;

	ring->entries = round_up_power_of_two((uint64_t)cq->cqe + 1);
	ring->stride = cmd.cqe_size;
	cq->cqe = ring->entries - 1;
	description->capacity = description->ignores_overrun ? UINT32_MAX : ring->entries;
	/* The NIC stamps every CQE, so DPDK reads a stamp without having asked for one. */
	description->timestamps = true;
	return mlx5_locate_ring(command, ring, cmd.buf_addr, cmd.db_addr);
}

void mlx5_answer_cq(struct uverbs_command *command, struct uverbs_cq *cq)
{
	struct mlx5_ib_create_cq_resp response = { .cqn = cq_index(cq->engine) };

	location_store32(&cq->engine->ring.record, offsetof(struct mlx5_cq_record, arm),
			 MLX5_NEVER_ARMED);
	mlx5_hand_over_ring_pages(command);
	uverbs_driver_respond(command, &response, sizeof(response));
}

int mlx5_resize_cq(struct uverbs_command *command, struct uverbs_cq *cq, uint32_t cqe,
		   struct cq_description *description)
{
	struct ring *ring = &description->ring;
	struct mlx5_ib_resize_cq cmd;
	int error = uverbs_driver_input(command, &cmd, sizeof(cmd), sizeof(cmd), 0);

	if (error)
		return error;
	if (cmd.cqe_size != ring->stride)
		return uverbs_refuse(command, EINVAL, "a CQ keeps the size of its CQEs");
	ring->entries = round_up_power_of_two((uint64_t)cqe + 1);
	description->capacity = cq->engine->ignores_overrun ? UINT32_MAX : ring->entries;
	return mlx5_locate_ring(command, ring, cmd.buf_addr, ring->record.address);
}

/* A last CQE in the old ring tells libmlx5 how many to copy. It puts each one position later. */
int mlx5_move_cqes(struct cq *cq, const struct ring *ring, uint32_t unpolled)
{
	struct cqe_stamp stamp;

	if (unpolled >= MIN_OF(cq->ring.entries, ring->entries))
		return EINVAL;
	stamp = mlx5_place_cqe(cq, &(struct mlx5_cqe){ 0 }, MLX5_CQE_RESIZED);
	if (!location_store32(&cq->ring.memory, stamp.offset, stamp.value))
		return EFAULT;
	cq->tail++;
	return 0;
}
