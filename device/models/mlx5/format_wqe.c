// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A ConnectX's send and receive WQEs, and its doorbells. */
#include <string.h>

#include "device/datapath/state/port.h"
#include "device/models/mlx5/format.h"

/* The WQE is copied into the request's inline_bytes, so its inline data needs no other copy. */
_Static_assert(MLX5_MAX_WQE_SIZE <= MAX_INLINE, "a WQE must fit");

/* A QP's record says all that its doorbell does, so only its number matters. */
static uint32_t take_doorbell(uint32_t context, uint32_t offset, uint64_t value)
{
	uint32_t number = (uint32_t)be64toh(value), doorbell = NO_DOORBELL;

	if (offset == MLX5_CQ_DOORBELL && number < FABRIC_CQS)
		doorbell = cq_doorbell(&tables.cqs[number]);
	else if (offset >= MLX5_SEND_DOORBELLS)
		doorbell = qp_index(qp_slot(number >> 8));
	if (doorbell_context(doorbell) != context)
		return NO_DOORBELL;
	if (offset == MLX5_CQ_DOORBELL)
		mlx5_note_arming(&tables.cqs[number], (uint32_t)(be64toh(value) >> 32));
	return doorbell;
}

/* A record has the low 16 bits of a position that is not behind @head. */
static bool read_posted(const struct ring *ring, size_t offset, uint32_t head, uint32_t *posted)
{
	uint32_t word;

	if (!mlx5_record_word(ring, offset, &word))
		return false;
	*posted = head + (uint16_t)(word - head);
	return true;
}

static bool sq_posted(const struct qp *qp, uint32_t *posted)
{
	return read_posted(&qp->sq, offsetof(struct mlx5_queue_record, send), qp->requester.head,
			   posted);
}

static bool rq_posted(const struct rq *rq, uint32_t *posted)
{
	return read_posted(&rq->ring, offsetof(struct mlx5_queue_record, receive), rq->head,
			   posted);
}

static struct sge to_sge(const struct mlx5_data_segment *segment)
{
	return (struct sge){ .address = be64toh(segment->address),
			     .length = be32toh(segment->length) ?: MAX_MESSAGE_SIZE,
			     .key = be32toh(segment->key) };
}

static bool is_end(const struct mlx5_data_segment *segment)
{
	return !segment->length && be32toh(segment->key) == MLX5_END_KEY;
}

static const char *fetch_receive(uint32_t posted, struct recv_wr *wr)
{
	union {
		struct mlx5_srq_link link;
		struct mlx5_data_segment data;
	} segments[(1 << MLX5_MAX_RECEIVE_WQE_SHIFT) / MLX5_SEGMENT_SIZE];
	const struct ring *ring = &wr->rq->ring;
	bool linked = wr->rq->kind == RQ_SHARED;

	if (posted - wr->rq->head > ring->entries)
		return "doorbell record counts more WQEs than fit";
	if (!linked)
		ring_prefetch_wqes(ring, (uint64_t)wr->id * ring->stride,
				   (uint64_t)(posted - wr->id) * ring->stride);
	if (!ring_read(ring, (uint64_t)wr->id * ring->stride, segments, ring->stride))
		return "ring cannot be read";
	if (linked)
		wr->next_slot = be16toh(segments[0].link.next_slot) & (ring->entries - 1);
	wr->sge_count = 0;
	for (uint32_t i = linked;
	     i < ring->stride / MLX5_SEGMENT_SIZE && !is_end(&segments[i].data); i++)
		wr->sges[wr->sge_count++] = to_sge(&segments[i].data);
	return NULL;
}

/* What lies past the WQE's end is stale, and take_data() then finds that the WQE is too short. */
static const void *segment_at(const struct send_wr *wr, uint32_t offset)
{
	return wr->inline_bytes + offset;
}

/* Takes the data segments in [@offset, @size) of the WQE. */
static const char *take_data(struct send_wr *wr, uint32_t offset, uint32_t size)
{
	while (offset < size) {
		const struct mlx5_data_segment *data = segment_at(wr, offset);
		uint32_t length = be32toh(data->length) & ~MLX5_DATA_INLINE,
			 step = MLX5_SEGMENT_SIZE;

		if (wr->sge_count == MAX_SGES)
			return "it has more than 32 data segments";
		if (be32toh(data->length) & MLX5_DATA_INLINE) {
			wr_add_inline(wr, offset + sizeof(data->length), length);
			step = align_up(sizeof(data->length) + length, MLX5_SEGMENT_SIZE);
		} else {
			wr->sges[wr->sge_count++] = to_sge(data);
		}
		offset += step;
	}
	return offset == size ? NULL : "its segments overrun it";
}

/* Returns the size of the address, which has a short form. */
static uint32_t take_av(const struct qp *qp, const struct mlx5_address *address,
			struct address_vector *av)
{
	bool infiniband = tables.ports[qp->settings.port].infiniband;
	uint32_t route;

	*av = (struct address_vector){
		.dlid = infiniband ? be16toh(address->lid) : 0,
		.sl = (address->rate_and_sl & 0xf) >> !infiniband,
	};
	if (!(be32toh(address->qpn) & MLX5_ADDRESS_IS_LONG))
		return MLX5_SEGMENT_SIZE;
	route = be32toh(address->route);
	av->is_global = !infiniband || route & MLX5_ADDRESS_HAS_GRH;
	av->sgid_index = (uint8_t)(route >> MLX5_ADDRESS_GID_SHIFT);
	av->flow_label = route & ((1U << MLX5_ADDRESS_GID_SHIFT) - 1);
	av->hop_limit = address->hop_limit;
	av->traffic_class = address->traffic_class;
	memcpy(av->dgid, address->gid, sizeof(av->dgid));
	return sizeof(*address);
}

/* Each of these takes the segment at @offset, and returns the offset of what follows it. */

static uint32_t take_ethernet(struct send_wr *wr, uint32_t offset)
{
	const struct mlx5_ethernet_segment *ethernet = segment_at(wr, offset);
	uint32_t length = be16toh(ethernet->inline_length);

	wr->ethernet.frame = (ethernet->checksums & MLX5_CHECKSUM_IP ? FRAME_L3_OK : 0) |
			     (ethernet->checksums & MLX5_CHECKSUM_TRANSPORT ? FRAME_L4_OK : 0);
	if (length & MLX5_INSERT_VLAN) {
		wr->ethernet.frame |= FRAME_VLAN;
		wr->ethernet.vlan = be16toh(ethernet->vlan);
		length = 0;
	}
	length &= MLX5_INLINE_HEADER_MASK;
	offset += offsetof(struct mlx5_ethernet_segment, vlan);
	if (length)
		wr_add_inline(wr, offset, length);
	return align_up(offset + length, MLX5_SEGMENT_SIZE);
}

static uint32_t take_address(const struct qp *qp, struct send_wr *wr, uint32_t offset)
{
	const struct mlx5_address *address = segment_at(wr, offset);

	wr->key = be32toh(address->qkey);
	wr->destination = be32toh(address->qpn);
	return offset + take_av(qp, address, &wr->av);
}

static uint32_t take_target(const struct qp *qp, struct send_wr *wr, uint32_t offset)
{
	const struct mlx5_address *address = segment_at(wr, offset);

	wr->target.key = be64toh(address->dc_key);
	wr->target.qpn = be32toh(address->qpn) & MULTICAST_QPN;
	return offset + take_av(qp, address, &wr->target.av);
}

static uint32_t take_remote(struct send_wr *wr, uint32_t offset)
{
	const struct mlx5_remote_segment *remote = segment_at(wr, offset);
	const struct mlx5_atomic_segment *atomic = segment_at(wr, offset + sizeof(*remote));

	wr->remote.address = be64toh(remote->address);
	wr->key = be32toh(remote->key);
	if (wr->opcode == WR_WRITE || wr->opcode == WR_READ)
		return offset + sizeof(*remote);
	wr->remote.operand = be64toh(atomic->operand);
	wr->remote.compare = be64toh(atomic->compare);
	return offset + sizeof(*remote) + sizeof(*atomic);
}

/* Of all that a UMR can do to a key, only DevX leads to more than binding and freeing a window. */
static const char *take_umr(struct send_wr *wr, uint32_t offset, uint32_t size)
{
	const struct mlx5_umr *umr = segment_at(wr, offset);
	const struct mlx5_data_segment *range = segment_at(wr, offset + sizeof(*umr));
	bool frees = umr->state & MLX5_UMR_FREE;

	if (size < offset + sizeof(*umr) + (frees ? 0 : sizeof(*range)))
		return "it is too short for a UMR";
	wr->bind = (struct mw_bind){ .key = wr->immediate,
				     .new_key = (wr->immediate & ~0xffU) | umr->key_tag };
	if (!(be64toh(umr->changes) & MLX5_UMR_SETS_QPN))
		wr->flags |= WR_TYPE_1_BIND;
	else if (frees)
		wr->opcode = WR_INVALIDATE;
	if (frees)
		return NULL;
	wr->bind.address = be64toh(range->address);
	wr->bind.length = be64toh(umr->length);
	wr->bind.mr_key = be32toh(range->key);
	wr->bind.access = (umr->access & MLX5_UMR_REMOTE_READ ? ACCESS_REMOTE_READ : 0) |
			  (umr->access & MLX5_UMR_REMOTE_WRITE ? ACCESS_REMOTE_WRITE : 0) |
			  (umr->access & MLX5_UMR_REMOTE_ATOMIC ? ACCESS_REMOTE_ATOMIC : 0) |
			  (umr->iova != range->address ? ACCESS_ZERO_BASED : 0);
	return NULL;
}

static enum wr_opcode take_opcode(uint8_t opcode, uint8_t *flags)
{
	switch (opcode) {
	case MLX5_OP_NOP:
		return WR_NOP;
	case MLX5_OP_SEND:
		return WR_SEND;
	case MLX5_OP_SEND_IMMEDIATE:
		*flags |= WR_IMMEDIATE;
		return WR_SEND;
	case MLX5_OP_SEND_INVALIDATE:
		*flags |= WR_INVALIDATES;
		return WR_SEND;
	case MLX5_OP_WRITE:
		return WR_WRITE;
	case MLX5_OP_WRITE_IMMEDIATE:
		*flags |= WR_IMMEDIATE;
		return WR_WRITE;
	case MLX5_OP_READ:
		return WR_READ;
	case MLX5_OP_COMPARE_SWAP:
		return WR_COMPARE_SWAP;
	case MLX5_OP_FETCH_ADD:
		return WR_FETCH_ADD;
	case MLX5_OP_UMR:
		return WR_BIND;
	default:
		return WR_UNKNOWN;
	}
}

static const char *translate(const struct qp *qp, struct send_wr *wr, uint32_t size)
{
	const struct mlx5_control_segment *control = segment_at(wr, 0);
	uint32_t offset = sizeof(*control);

	wr->cookie = control->opcode;
	wr->flags = (control->flags & MLX5_SEND_WANTS_CQE ? WR_SIGNALED : 0) |
		    (control->flags & MLX5_SEND_SOLICITED ? WR_SOLICITED : 0) |
		    (control->flags & MLX5_SEND_FENCE ? WR_FENCE : 0);
	wr->opcode = take_opcode(control->opcode, &wr->flags);
	wr->immediate = wr->flags & WR_IMMEDIATE ? control->immediate : be32toh(control->immediate);
	wr->sge_count = 0;
	if (wr->opcode == WR_UNKNOWN)
		return "its opcode is unknown, or not modelled";
	if (wr->opcode == WR_NOP)
		return NULL;
	if (wr->opcode == WR_BIND)
		return take_umr(wr, offset, size);

	if (qp->type == QP_RAW_PACKET)
		return take_data(wr, take_ethernet(wr, offset), size);
	if (qp->type == QP_UD)
		return take_data(wr, take_address(qp, wr, offset), size);
	if (qp->type == QP_XRC_INITIATOR) {
		wr->destination = be32toh(*(const __be32 *)segment_at(wr, offset));
		offset += MLX5_SEGMENT_SIZE;
	} else if (qp->type == QP_DC_INITIATOR) {
		offset = take_target(qp, wr, offset);
		if (!wr->target.av.is_global && !tables.ports[qp->settings.port].infiniband)
			return "its address is a short one, and RoCE needs a GID";
	}
	return take_data(wr, wr->opcode == WR_SEND ? offset : take_remote(wr, offset), size);
}

static const char *fetch_send(const struct qp *qp, uint32_t posted, struct send_wr *wr)
{
	const struct mlx5_control_segment *control = (const void *)wr->inline_bytes;
	uint64_t start = (uint64_t)wr->position * MLX5_BLOCK_SIZE;
	uint32_t blocks = posted - wr->position, size;

	/* What follows a WQE of unknown size cannot be found, so it takes the rest with it. */
	wr->next = posted;
	if (blocks > qp->sq.entries)
		return "the doorbell record counts more blocks than the ring has";
	ring_prefetch_wqes(&qp->sq, start, (uint64_t)blocks * MLX5_BLOCK_SIZE);
	if (!ring_read(&qp->sq, start, wr->inline_bytes, MLX5_BLOCK_SIZE))
		return "the ring cannot be read";
	size = control->segments * MLX5_SEGMENT_SIZE;
	if (!size || size > MIN_OF(blocks * MLX5_BLOCK_SIZE, MLX5_MAX_WQE_SIZE))
		return "its size is 0, or more than was posted or a WQE can have";
	if (size > MLX5_BLOCK_SIZE &&
	    !ring_read(&qp->sq, start + MLX5_BLOCK_SIZE, wr->inline_bytes + MLX5_BLOCK_SIZE,
		       size - MLX5_BLOCK_SIZE))
		return "the ring cannot be read";
	wr->next = wr->position + align_up(size, MLX5_BLOCK_SIZE) / MLX5_BLOCK_SIZE;
	return translate(qp, wr, size);
}

static bool starts_send(const struct qp *qp, uint32_t position)
{
	__be32 words[2]; /* a control segment has its position in one, and its QP in the other */

	return ring_read(&qp->sq, (uint64_t)position * MLX5_BLOCK_SIZE, words, sizeof(words)) &&
	       (uint16_t)(be32toh(words[0]) >> 8) == (uint16_t)position &&
	       be32toh(words[1]) >> 8 == qp_number(qp);
}

static const struct queue_ops mlx5_ops = {
	.format = FORMAT_MLX5,
	.has_records = true,
	.take_doorbell = take_doorbell,
	.sq_posted = sq_posted,
	.fetch_send = fetch_send,
	.starts_send = starts_send,
	.rq_posted = rq_posted,
	.fetch_receive = fetch_receive,
	.cq_consumed = mlx5_cq_consumed,
	.write_cqe = mlx5_write_cqe,
	.read_arming = mlx5_read_arming,
};
REGISTRY_ADD(queue_ops, mlx5_ops);
