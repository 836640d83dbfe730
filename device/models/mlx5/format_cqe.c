// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A ConnectX's CQEs, and the arming of its CQs. */
#include <string.h>

#include "device/datapath/ethernet/rss.h"
#include "device/models/mlx5/format.h"

_Static_assert(MLX5_CQE_PAYLOAD_SIZE <= MAX_PAYLOAD_IN_CQE, "the engine must have room for it");

/* Only a position's slot and the parity of its lap count. DPDK keeps just 16 bits of some. */
static uint32_t distance_to_tail(const struct cq *cq, uint32_t position)
{
	return (cq->tail - position) & (2 * cq->ring.entries - 1);
}

bool mlx5_cq_consumed(const struct cq *cq, uint32_t *consumed)
{
	uint32_t word;

	if (!mlx5_record_word(&cq->ring, offsetof(struct mlx5_cq_record, consumed), &word))
		return false;
	*consumed = cq->tail - distance_to_tail(cq, word);
	return true;
}

static const uint8_t syndromes[WC_GENERAL_ERROR + 1] = {
	[WC_LOCAL_LENGTH_ERROR] = MLX5_SYNDROME_LENGTH,
	[WC_LOCAL_OPERATION_ERROR] = MLX5_SYNDROME_OPERATION,
	[WC_LOCAL_PROTECTION_ERROR] = MLX5_SYNDROME_PROTECTION,
	[WC_FLUSHED] = MLX5_SYNDROME_FLUSHED,
	[WC_BIND_ERROR] = MLX5_SYNDROME_BIND,
	[WC_BAD_RESPONSE] = MLX5_SYNDROME_BAD_RESPONSE,
	[WC_LOCAL_ACCESS_ERROR] = MLX5_SYNDROME_ACCESS,
	[WC_REMOTE_INVALID_REQUEST] = MLX5_SYNDROME_REMOTE_REQUEST,
	[WC_REMOTE_ACCESS_ERROR] = MLX5_SYNDROME_REMOTE_ACCESS,
	[WC_REMOTE_OPERATION_ERROR] = MLX5_SYNDROME_REMOTE_OPERATION,
	[WC_RETRY_EXCEEDED] = MLX5_SYNDROME_RETRIES,
	[WC_RNR_RETRY_EXCEEDED] = MLX5_SYNDROME_RNR_RETRIES,
	[WC_REMOTE_ABORTED] = MLX5_SYNDROME_ABORTED,
};

static uint16_t headers_of(uint32_t frame)
{
	return MLX5_CQE_L2_OK | (frame & FRAME_VLAN ? MLX5_CQE_VLAN_STRIPPED : 0) |
	       (frame & FRAME_IPV4 ? MLX5_CQE_IPV4 : 0) | (frame & FRAME_IPV6 ? MLX5_CQE_IPV6 : 0) |
	       (frame & FRAME_TCP ? MLX5_CQE_TCP : 0) | (frame & FRAME_UDP ? MLX5_CQE_UDP : 0) |
	       (frame & FRAME_FRAGMENT ? MLX5_CQE_FRAGMENT : 0) |
	       (frame & FRAME_L3_OK ? MLX5_CQE_L3_OK : 0) |
	       (frame & FRAME_L4_OK ? MLX5_CQE_L4_OK : 0);
}

static uint8_t hash_type_of(uint8_t fields)
{
	return (fields & RSS_IPV4 ? MLX5_HASHED_IPV4 : 0) |
	       (fields & RSS_IPV6 ? MLX5_HASHED_IPV6 : 0) |
	       (fields & RSS_TCP ? MLX5_HASHED_TCP : 0) | (fields & RSS_UDP ? MLX5_HASHED_UDP : 0);
}

static enum mlx5_cqe_opcode describe_message(const struct completion *wc, struct mlx5_cqe *cqe)
{
	if (wc->flags & WC_PAYLOAD) {
		memcpy(cqe, wc->payload, wc->length);
		cqe->ownership = MLX5_CQE_HAS_PAYLOAD;
	} else {
		cqe->source_lid = htobe16(wc->slid);
		cqe->source = htobe32((wc->flags & WC_GRH ? MLX5_CQE_HAS_GRH : 0) |
				      (uint32_t)wc->sl << 24 | wc->source_qpn);
	}
	if (wc->flags & WC_INVALIDATED) {
		cqe->immediate = htobe32(wc->immediate);
		return MLX5_CQE_RECEIVED_INVALIDATE;
	}
	if (!(wc->flags & WC_IMMEDIATE))
		return MLX5_CQE_RECEIVED;
	cqe->immediate = wc->immediate;
	return wc->opcode == WR_WRITE ? MLX5_CQE_WRITTEN : MLX5_CQE_RECEIVED_IMMEDIATE;
}

static enum mlx5_cqe_opcode translate(const struct completion *wc, struct mlx5_cqe *cqe)
{
	bool received = wc->flags & WC_RECEIVE;

	cqe->user_index = htobe32(wc->tag == MLX5_TAG_OF_QP ? qp_slot(wc->qpn)->sq.tag : wc->tag);
	cqe->position = htobe16(wc->id);
	cqe->queue = htobe32(wc->cookie << 24 | wc->qpn);
	if (wc->status) {
		cqe->syndrome = syndromes[wc->status] ?: MLX5_SYNDROME_OTHER;
		return received ? MLX5_CQE_RECEIVE_ERROR : MLX5_CQE_SEND_ERROR;
	}
	cqe->timestamp = htobe64(wc->timestamp);
	cqe->length = htobe32(wc->length);
	if (!received)
		return MLX5_CQE_SENT;
	if (!(wc->flags & WC_FRAME))
		return describe_message(wc, cqe);

	cqe->queue = htobe32(wc->flow_tag);
	cqe->hash = htobe32(wc->frame.rss_hash);
	cqe->hash_type = hash_type_of(wc->frame.hash_fields);
	cqe->headers = htobe16(headers_of(wc->frame.flags));
	cqe->vlan = htobe16(wc->frame.cvlan);
	return MLX5_CQE_RECEIVED;
}

struct cqe_stamp mlx5_place_cqe(const struct cq *cq, struct mlx5_cqe *cqe,
				enum mlx5_cqe_opcode opcode)
{
	const size_t last_word = sizeof(struct mlx5_cqe) - sizeof(uint32_t);
	uint32_t offset =
		(ring_slot(&cq->ring, cq->tail) + 1) * cq->ring.stride - sizeof(struct mlx5_cqe);
	struct cqe_stamp stamp = { offset + last_word };

	cqe->ownership |= opcode << 4 | !!(cq->tail & cq->ring.entries);
	memcpy(&stamp.value, (char *)cqe + last_word, sizeof(stamp.value));
	ring_write_cqe(&cq->ring, offset, cqe, last_word);
	return stamp;
}

struct cqe_stamp mlx5_write_cqe(struct cq *cq, const struct completion *wc)
{
	struct mlx5_cqe cqe = { 0 };

	return mlx5_place_cqe(cq, &cqe, translate(wc, &cqe));
}

/* Names the event that an arming asks for, for longer than its sequence number does. */
static uint32_t event_of(const struct cq *cq, uint32_t word)
{
	return cq->events_sent << 3 | (1 + (word >> MLX5_ARM_SEQUENCE_SHIFT));
}

/* A later arming for solicited CQEs overwrites the record, but does not undo one for any. */
void mlx5_note_arming(struct cq *cq, uint32_t word)
{
	if (!(word & MLX5_ARM_SOLICITED))
		__atomic_store_n(cq->format_state, event_of(cq, word), __ATOMIC_SEQ_CST);
}

/* Each sequence number is good for one event. */
bool mlx5_read_arming(const struct cq *cq, struct arming *arming)
{
	uint32_t word;

	*arming = (struct arming){ cq->fired };
	if (!mlx5_record_word(&cq->ring, offsetof(struct mlx5_cq_record, arm), &word) ||
	    word == MLX5_NEVER_ARMED)
		return false;
	*arming = (struct arming){ 1 + (word >> MLX5_ARM_SEQUENCE_SHIFT),
				   word & MLX5_ARM_SOLICITED &&
					   cq->format_state[0] != event_of(cq, word),
				   distance_to_tail(cq, word) };
	return arming->token != cq->fired;
}
