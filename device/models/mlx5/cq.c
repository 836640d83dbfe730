// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Completion queues: their creation, CQEs and arming. */
#include "device/models/mlx5/mlx5.h"

/*
 * A zeroed record would read as armed, so the device puts this in its place. No
 * program's arming sets the top bits, and they make it no sequence number.
 */
#define NEVER_ARMED UINT32_MAX
#define NO_SEQUENCE (NEVER_ARMED >> MLX5_ARM_SEQUENCE_SHIFT)

struct mlx5_cq {
	struct mlx5_queue queue;
	struct cq *engine;
	uint32_t entries, entry_size;
	uint32_t consumed; /* as last read from the record */
	uint32_t fired; /* the sequence number of the last event */
	bool ignores_overrun;
};

static struct mlx5_cq *to_mlx5_cq(struct queue_format *format)
{
	return container_of(format, struct mlx5_cq, queue.format);
}

/* Only a position's slot and the parity of its lap count. DPDK keeps just 16 bits of some. */
static uint32_t distance(const struct mlx5_cq *cq, uint32_t from, uint32_t to)
{
	return (to - from) & (2 * cq->entries - 1);
}

static bool is_full(const struct mlx5_cq *cq, uint32_t position)
{
	return distance(cq, cq->consumed, position) >= cq->entries;
}

static bool has_room(struct mlx5_cq *cq, uint32_t position)
{
	if (cq->ignores_overrun || !is_full(cq, position))
		return true;
	cq->consumed =
		mlx5_record_word(&cq->queue, offsetof(struct mlx5_cq_record, consumed), position);
	return !is_full(cq, position);
}

static uint8_t syndrome_of(enum nonic_status status)
{
	switch (status) {
	case NONIC_LOCAL_LENGTH_ERROR:
		return MLX5_SYNDROME_LENGTH;
	case NONIC_LOCAL_PROTECTION_ERROR:
		return MLX5_SYNDROME_PROTECTION;
	case NONIC_FLUSHED:
		return MLX5_SYNDROME_FLUSHED;
	default:
		return MLX5_SYNDROME_OPERATION;
	}
}

static uint16_t headers_of(uint32_t frame)
{
	return MLX5_CQE_L2_OK | (frame & NONIC_FRAME_VLAN ? MLX5_CQE_VLAN_STRIPPED : 0) |
	       (frame & NONIC_FRAME_IPV4 ? MLX5_CQE_IPV4 : 0) |
	       (frame & NONIC_FRAME_IPV6 ? MLX5_CQE_IPV6 : 0) |
	       (frame & NONIC_FRAME_TCP ? MLX5_CQE_TCP : 0) |
	       (frame & NONIC_FRAME_UDP ? MLX5_CQE_UDP : 0) |
	       (frame & NONIC_FRAME_FRAGMENT ? MLX5_CQE_FRAGMENT : 0) |
	       (frame & NONIC_FRAME_L3_OK ? MLX5_CQE_L3_OK : 0) |
	       (frame & NONIC_FRAME_L4_OK ? MLX5_CQE_L4_OK : 0);
}

static uint8_t hash_type_of(uint8_t fields)
{
	return (fields & RSS_IPV4 ? MLX5_HASHED_IPV4 : 0) |
	       (fields & RSS_IPV6 ? MLX5_HASHED_IPV6 : 0) |
	       (fields & RSS_TCP ? MLX5_HASHED_TCP : 0) | (fields & RSS_UDP ? MLX5_HASHED_UDP : 0);
}

static enum mlx5_cqe_opcode translate(const struct nonic_cqe *from, struct mlx5_cqe *to)
{
	bool sent = from->kind == NONIC_CQE_SEND;

	to->user_index = htobe32(from->queue);
	to->position = htobe16(from->wqe);
	to->queue = htobe32((sent ? MLX5_OPCODE_SEND << 24 : 0) | from->qpn);
	if (from->detail.status) {
		to->syndrome = syndrome_of(from->detail.status);
		return sent ? MLX5_CQE_SEND_ERROR : MLX5_CQE_RECEIVE_ERROR;
	}
	/* The NIC stamps every CQE, so DPDK reads a stamp without having asked for one. */
	to->timestamp = htobe64(from->detail.timestamp ?: mlx5_polled_at);
	if (sent)
		return MLX5_CQE_SENT;

	to->queue = htobe32(from->flow_tag);
	to->length = htobe32(from->length);
	to->hash = htobe32(from->detail.rss_hash);
	to->hash_type = hash_type_of(from->detail.hash_fields);
	to->headers = htobe16(headers_of(from->frame));
	to->vlan = htobe16(from->detail.cvlan);
	return MLX5_CQE_RECEIVED;
}

static bool write_completion(struct queue_format *format, uint32_t position,
			     const struct nonic_cqe *from)
{
	const size_t last_word = sizeof(struct mlx5_cqe) - sizeof(uint32_t);
	struct mlx5_cq *cq = to_mlx5_cq(format);
	const struct location *ring = &cq->queue.rings[MLX5_CQ_RING];
	uint64_t offset = (uint64_t)((position & (cq->entries - 1)) + 1) * cq->entry_size -
			  sizeof(struct mlx5_cqe);
	struct mlx5_cqe cqe = { 0 };
	uint32_t word;

	if (!has_room(cq, position))
		return false;
	cqe.ownership = translate(from, &cqe) << 4 | !!(position & cq->entries);
	memcpy(&word, (char *)&cqe + last_word, sizeof(word));
	location_write(ring, offset, &cqe, last_word);
	location_store32(ring, offset + last_word, word);
	return true;
}

/* Each sequence number is good for one event. Gives the record's word, or NEVER_ARMED. */
static uint32_t read_arm(const struct mlx5_cq *cq)
{
	uint32_t arm =
		mlx5_record_word(&cq->queue, offsetof(struct mlx5_cq_record, arm), NEVER_ARMED);

	return arm >> MLX5_ARM_SEQUENCE_SHIFT == cq->fired ? NEVER_ARMED : arm;
}

static bool take_arm(struct queue_format *format, bool solicited)
{
	struct mlx5_cq *cq = to_mlx5_cq(format);
	uint32_t arm = read_arm(cq);

	if (arm == NEVER_ARMED || ((arm & MLX5_ARM_SOLICITED) && !solicited))
		return false;
	cq->fired = arm >> MLX5_ARM_SEQUENCE_SHIFT;
	return true;
}

/* Arming behind the tail gives an event at once. This also catches one that take_arm() missed. */
static bool poll_arm(struct mlx5_queue *queue)
{
	struct mlx5_cq *cq = container_of(queue, struct mlx5_cq, queue);
	uint32_t arm = read_arm(cq);

	if (arm == NEVER_ARMED || !distance(cq, arm, cq->engine->tail) ||
	    !take_arm(&queue->format, false))
		return false;
	engine_cq_notify(cq->engine);
	return true;
}

static int check_command(struct uverbs_command *command, const struct mlx5_ib_create_cq *cmd)
{
	if (cmd->cqe_size != sizeof(struct mlx5_cqe) &&
	    cmd->cqe_size != 2 * sizeof(struct mlx5_cqe))
		return uverbs_refuse(command, EINVAL, "a CQE has 64 or 128 bytes, not %u",
				     cmd->cqe_size);
	if (cmd->flags & ~MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX)
		return uverbs_refuse(command, EOPNOTSUPP,
				     "mlx5 CQ flags %#x: padding and real time are not modelled",
				     cmd->flags);
	return 0;
}

/* cqe_comp_en only permits compression, and this device never sees a reason to. */
int mlx5_describe_cq(struct uverbs_command *command, struct uverbs_cq *object,
		     struct cq_description *description)
{
	struct mlx5_ib_create_cq cmd;
	struct mlx5_cq *cq;
	int error;

	error = uverbs_driver_input(command, &cmd, sizeof(cmd),
				    offsetof(struct mlx5_ib_create_cq, cqe_comp_en), 0);
	if (!error)
		error = check_command(command, &cmd);
	if (!error)
		error = mlx5_queue_new(command, &object->object, sizeof(*cq), cmd.db_addr, &cq);
	if (error)
		return error;

	cq->queue.format.write_completion = write_completion;
	cq->queue.format.take_arm = take_arm;
	cq->entries = round_up_power_of_two((uint64_t)object->cqe + 1);
	cq->entry_size = cmd.cqe_size;
	cq->fired = NO_SEQUENCE;
	cq->ignores_overrun = description->ignores_overrun;
	object->cqe = cq->entries - 1;
	description->format = &cq->queue.format;
	description->entries = description->capacity = cq->entries;
	return mlx5_queue_locate_ring(command, &cq->queue.rings[MLX5_CQ_RING], cmd.buf_addr,
				      (uint64_t)cq->entries * cq->entry_size);
}

void mlx5_answer_cq(struct uverbs_command *command, struct uverbs_cq *object)
{
	struct mlx5_ib_create_cq_resp response = { .cqn = cq_index(object->engine) };
	struct mlx5_cq *cq = object->object.driver_data;

	cq->engine = object->engine;
	location_store32(&cq->queue.record, offsetof(struct mlx5_cq_record, arm), NEVER_ARMED);
	if (cq->engine->channel)
		mlx5_queue_watch(&cq->queue, poll_arm);
	uverbs_driver_respond(command, &response, sizeof(response));
}
