// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The commands for QPs, WQs and SRQs. */
#include "device/models/mlx5/mlx5.h"

/* All but SCATTER_CQE change nothing: they name a UAR, or permit or ask for what happens anyway. */
#define LOOPBACK_FLAGS (MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_UC | MLX5_QP_FLAG_TIR_ALLOW_SELF_LB_MC)
#define ACCEPTED_QP_FLAGS                                                             \
	(LOOPBACK_FLAGS | MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE | \
	 MLX5_QP_FLAG_BFREG_INDEX | MLX5_QP_FLAG_UAR_PAGE_INDEX)
#define DC_FLAGS (MLX5_QP_FLAG_TYPE_DCI | MLX5_QP_FLAG_TYPE_DCT)

int mlx5_locate_ring(struct uverbs_command *command, struct ring *ring, uint64_t address,
		     uint64_t record_address)
{
	if (!address || address % MLX5_SEGMENT_SIZE || !record_address ||
	    record_address % sizeof(uint32_t))
		return uverbs_refuse(command, EINVAL,
				     "a ring or its doorbell record is missing, or not aligned");
	if (ring->tag & ~MLX5_USER_INDEX_MASK)
		return uverbs_refuse(command, EINVAL, "user index %#x has more than 24 bits",
				     ring->tag);
	return uverbs_locate(command, address, (uint64_t)ring->entries * ring->stride, true, &ring->memory) ?:
		       uverbs_locate(command, record_address, sizeof(struct mlx5_queue_record),
				     true, &ring->record);
}

static int check_entries(struct uverbs_command *command, const char *what, uint32_t entries)
{
	if (!is_power_of_two(entries))
		return uverbs_refuse(command, EINVAL, "%s %u is not a power of two", what, entries);
	return uverbs_check_at_most(command, what, entries, MLX5_MAX_ENTRIES, "largest ring");
}

static int size_receive_ring(struct uverbs_command *command, uint32_t entries, uint32_t shift,
			     struct ring *ring)
{
	if (shift > MLX5_MAX_RECEIVE_WQE_SHIFT || 1U << shift < MLX5_SEGMENT_SIZE)
		return uverbs_refuse(command, EINVAL, "a receive WQE cannot have 2^%u bytes",
				     shift);
	ring->entries = entries;
	ring->stride = 1U << shift;
	return check_entries(command, "rq_wqe_count", entries);
}

static int check_qp_flags(struct uverbs_command *command, uint32_t flags, uint32_t accepted)
{
	if (flags & ~accepted)
		return uverbs_refuse(
			command, EOPNOTSUPP,
			"mlx5 QP flags %#x: signatures, tunnels and DCI streams are not modelled",
			flags & ~accepted);
	return 0;
}

static bool has_both(uint64_t fields, enum rss_field one, enum rss_field other)
{
	return (fields & one) && (fields & other);
}

static int describe_rss_qp(struct uverbs_command *command, struct uverbs_qp *qp)
{
	struct mlx5_ib_create_qp_rss cmd;
	int error;

	error = uverbs_driver_input(command, &cmd, sizeof(cmd), sizeof(cmd), 0);
	if (!error)
		error = check_qp_flags(command, cmd.flags, LOOPBACK_FLAGS);
	if (error)
		return error;
	if (cmd.comp_mask || !uverbs_is_zero(cmd.reserved, sizeof(cmd.reserved)))
		return uverbs_refuse(command, EOPNOTSUPP, "comp_mask or a reserved field is not 0");
	if (has_both(cmd.rx_hash_fields_mask, RSS_IPV4, RSS_IPV6) ||
	    has_both(cmd.rx_hash_fields_mask, RSS_TCP, RSS_UDP))
		return uverbs_refuse(
			command, EINVAL,
			"an mlx5 RSS QP takes one of IPv4 and IPv6, and one of TCP and UDP");
	return uverbs_hash_create(command, qp, cmd.rx_hash_function, cmd.rx_hash_fields_mask,
				  cmd.rx_hash_key, cmd.rx_key_len);
}

/*
 * How many WQEs libmlx5 tells its program that the ring holds. It sizes each for the longest header
 * of the operations asked for, and gives all the rest to inline data, which reveals that size.
 */
static uint32_t send_depth(const struct uverbs_qp *qp, uint32_t blocks)
{
	const uint32_t bind_size = 3 * MLX5_BLOCK_SIZE;
	uint32_t address = qp->type == QP_DC_INITIATOR ? sizeof(struct mlx5_address) : 0;
	uint32_t size = address + qp->cap.max_inline_data + sizeof(uint32_t);
	bool binds =
		(qp->type == QP_RC || qp->type == QP_UC || address) && size % MLX5_BLOCK_SIZE == 0;

	return blocks / (align_up(size + (binds ? bind_size : MLX5_SEGMENT_SIZE), MLX5_BLOCK_SIZE) /
			 MLX5_BLOCK_SIZE);
}

static bool scatters_to_cqe(const struct uverbs_qp *qp, uint32_t flags)
{
	return flags & MLX5_QP_FLAG_SCATTER_CQE && (qp->type == QP_RC || qp->type == QP_UC);
}

int mlx5_describe_qp(struct uverbs_command *command, struct uverbs_qp *qp,
		     struct qp_description *description)
{
	struct mlx5_ib_create_qp cmd;
	int error;

	if (qp->table)
		return describe_rss_qp(command, qp);
	error = uverbs_driver_input(command, &cmd, sizeof(cmd),
				    offsetof(struct mlx5_ib_create_qp, ece_options), 0);
	if (!error)
		error = check_qp_flags(command, cmd.flags,
				       ACCEPTED_QP_FLAGS |
					       (qp->type >= QP_DC_INITIATOR ? DC_FLAGS : 0));
	if (error || qp->type == QP_XRC_TARGET)
		return error;
	if (qp->type == QP_DC_TARGET)
		return mlx5_describe_dct(command, qp, &cmd, description);
	/* A DCI receives nothing, whatever it was given. */
	if (qp->type == QP_DC_INITIATOR)
		description->srq = NULL;
	if (cmd.rq_wqe_count && (qp->srq || !qp->receive_cq))
		return uverbs_refuse(command, EINVAL,
				     "this QP can have no receive ring of its own");

	/* libmlx5 marks each WQE instead. */
	description->signals_all = false;
	description->room_in_cqe = scatters_to_cqe(qp, cmd.flags) ? MLX5_CQE_PAYLOAD_SIZE : 0;
	description->send.tag = description->receive.tag = cmd.uidx;
	description->send.entries = cmd.sq_wqe_count;
	description->send.stride = MLX5_BLOCK_SIZE;
	if (cmd.rq_wqe_count)
		error = size_receive_ring(command, cmd.rq_wqe_count, cmd.rq_wqe_shift, &description->receive) ?:
				mlx5_locate_ring(command, &description->receive, cmd.buf_addr,
						 cmd.db_addr);
	if (error)
		return error;
	qp->cap.max_recv_wr = description->receive.entries;
	qp->cap.max_recv_sge = description->receive.stride / MLX5_SEGMENT_SIZE;
	qp->cap.max_send_wr = send_depth(qp, cmd.sq_wqe_count);
	/* Only a raw packet QP has two buffers. */
	if (qp->type != QP_RAW_PACKET)
		cmd.sq_buf_addr =
			cmd.buf_addr + (uint64_t)cmd.rq_wqe_count * description->receive.stride;
	if (cmd.sq_wqe_count)
		error = check_entries(command, "sq_wqe_count", cmd.sq_wqe_count) ?:
				mlx5_locate_ring(command, &description->send, cmd.sq_buf_addr,
						 cmd.db_addr);
	return error;
}

void mlx5_answer_qp(struct uverbs_command *command, struct uverbs_qp *qp)
{
	struct ib_uverbs_create_qp_resp *out = command->out;
	struct mlx5_ib_create_qp_resp response = { 0 };

	/* See mlx5_answer_modify_qp(). */
	if (qp->type == QP_DC_TARGET)
		out->qpn = 0;
	/* Ethernet comes in streams, which a trap for each doorbell would slow. */
	if (qp->type == QP_RAW_PACKET)
		engine_context_poll(command->context->engine);
	mlx5_hand_over_ring_pages(command);
	uverbs_driver_respond(command, &response, sizeof(response));
}

int mlx5_describe_wq(struct uverbs_command *command, struct uverbs_wq *object,
		     struct rq_description *description)
{
	struct mlx5_ib_create_wq cmd;
	int error;

	error = uverbs_driver_input(
		command, &cmd, sizeof(cmd),
		offsetof(struct mlx5_ib_create_wq, single_wqe_log_num_of_strides), 0);
	if (error)
		return error;
	if (cmd.comp_mask || cmd.flags)
		return uverbs_refuse(command, EOPNOTSUPP,
				     "striding WQs and WQE signatures are not modelled");
	description->ring.tag = cmd.user_index;
	error = size_receive_ring(command, cmd.rq_wqe_count, cmd.rq_wqe_shift, &description->ring);
	object->max_wr = description->ring.entries;
	object->max_sge = description->ring.stride / MLX5_SEGMENT_SIZE;
	return error ?: mlx5_locate_ring(command, &description->ring, cmd.buf_addr, cmd.db_addr);
}

void mlx5_answer_wq(struct uverbs_command *command, struct uverbs_wq *wq)
{
	struct mlx5_ib_create_wq_resp response = { .response_length = sizeof(response) };

	engine_context_poll(command->context->engine);
	mlx5_hand_over_ring_pages(command);
	uverbs_driver_respond(command, &response, sizeof(response));
}

int mlx5_modify_wq(struct uverbs_command *command, struct uverbs_wq *wq)
{
	struct mlx5_ib_modify_wq cmd;
	int error = uverbs_driver_input(command, &cmd, sizeof(cmd), sizeof(cmd), 0);

	if (error)
		return error;
	if (cmd.comp_mask || cmd.reserved)
		return uverbs_refuse(command, EOPNOTSUPP, "comp_mask or a reserved field is not 0");
	return 0;
}

int mlx5_describe_srq(struct uverbs_command *command, struct uverbs_srq *srq,
		      struct rq_description *description)
{
	uint64_t stride =
		round_up_power_of_two((MAX_OF(srq->max_sge, 1) + UINT64_C(1)) * MLX5_SEGMENT_SIZE);
	struct ring *ring = &description->ring;
	struct mlx5_ib_create_srq cmd;
	int error = uverbs_driver_input(command, &cmd, sizeof(cmd),
					offsetof(struct mlx5_ib_create_srq, uidx), 0);

	if (error)
		return error;
	if (cmd.flags)
		return uverbs_refuse(command, EOPNOTSUPP, "WQE signatures are not modelled");
	/* The list always keeps one slot, which the last WQE links to. */
	ring->tag = srq->xrcd ? cmd.uidx : 0;
	error = size_receive_ring(command, round_up_power_of_two(srq->max_wr + UINT64_C(1)), __builtin_ctzll(stride), ring) ?:
			mlx5_locate_ring(command, ring, cmd.buf_addr, cmd.db_addr);
	if (!srq->xrcd)
		ring->tag = MLX5_TAG_OF_QP;
	srq->max_wr = ring->entries - 1;
	srq->max_sge = ring->stride / MLX5_SEGMENT_SIZE - 1;
	return error;
}

void mlx5_answer_srq(struct uverbs_command *command, struct uverbs_srq *srq)
{
	struct mlx5_ib_create_srq_resp response = { .srqn = rq_index(srq->engine) };

	mlx5_hand_over_ring_pages(command);
	uverbs_driver_respond(command, &response, sizeof(response));
}
