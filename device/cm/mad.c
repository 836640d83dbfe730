// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One table per message says where its fields lie, and serves both directions. */
#include "device/cm/mad.h"

#include <string.h>

#define HEADER_SIZE 24

/* Base version 1, the CM's class, class version 2, method Send. */
static const uint8_t signature[] = { 1, 0x07, 2, 0x03 };

/* An integer, or the part of one from bit @shift up, stored big-endian at bit @position. */
struct field {
	uint16_t member, member_size;
	uint16_t position, width;
	uint8_t shift;
};

/* clang-format off */
#define MEMBER(name) offsetof(struct cm_message, name), sizeof(((struct cm_message *)0)->name)
#define HEADER_FIELD(name, byte, width) { MEMBER(name), (byte) * 8, width, 0 }
#define PART(name, byte, width, shift) { MEMBER(name), (HEADER_SIZE + (byte)) * 8, width, shift }
#define BITS(name, byte, bit, width) { MEMBER(name), (HEADER_SIZE + (byte)) * 8 + (bit), width, 0 }
#define FIELD(name, byte, width) BITS(name, byte, 0, width)

static const struct field common_fields[] = {
	HEADER_FIELD(transaction, 8, 64),
	HEADER_FIELD(type, 16, 16),
	HEADER_FIELD(ece_options, 20, 32),
	FIELD(local_id, 0, 32),
	{}
};

#define REQ_LOCAL_GID (HEADER_SIZE + 56)
#define REQ_REMOTE_GID (HEADER_SIZE + 72)

static const struct field req_fields[] = {
	FIELD(ece_vendor, 5, 24),
	FIELD(service_id, 8, 64),
	FIELD(ca_guid, 16, 64),
	FIELD(qkey, 28, 32),
	FIELD(qpn, 32, 24),
	FIELD(responder_resources, 35, 8),
	FIELD(initiator_depth, 39, 8),
	BITS(remote_response_timeout, 43, 0, 5),
	BITS(transport, 43, 5, 2),
	BITS(flow_control, 43, 7, 1),
	FIELD(psn, 44, 24),
	BITS(local_response_timeout, 47, 0, 5),
	BITS(retry_count, 47, 5, 3),
	FIELD(path.pkey, 48, 16),
	BITS(path.mtu, 50, 0, 4),
	BITS(rnr_retry_count, 50, 5, 3),
	BITS(max_retries, 51, 0, 4),
	BITS(srq, 51, 4, 1),
	BITS(extended_transport, 51, 5, 3),
	FIELD(path.local_lid, 52, 16),
	FIELD(path.remote_lid, 54, 16),
	FIELD(path.flow_label, 88, 20),
	BITS(path.rate, 91, 2, 6),
	FIELD(path.traffic_class, 92, 8),
	FIELD(path.hop_limit, 93, 8),
	BITS(path.sl, 94, 0, 4),
	BITS(path.subnet_local, 94, 4, 1),
	BITS(path.ack_timeout, 95, 0, 5),
	{}
};

static const struct field mra_fields[] = {
	FIELD(remote_id, 4, 32),
	FIELD(subject, 8, 2),
	FIELD(service_timeout, 9, 5),
	{}
};

static const struct field rej_fields[] = {
	FIELD(remote_id, 4, 32),
	FIELD(subject, 8, 2),
	FIELD(info_length, 9, 7),
	FIELD(status, 10, 16),
	FIELD(ca_guid, 12, 64),
	{}
};

static const struct field rep_fields[] = {
	FIELD(remote_id, 4, 32),
	FIELD(qkey, 8, 32),
	FIELD(qpn, 12, 24),
	PART(ece_vendor, 15, 8, 16),
	FIELD(xrc_qpn, 16, 24),
	PART(ece_vendor, 19, 8, 8),
	FIELD(psn, 20, 24),
	PART(ece_vendor, 23, 8, 0),
	FIELD(responder_resources, 24, 8),
	FIELD(initiator_depth, 25, 8),
	BITS(ack_delay, 26, 0, 5),
	BITS(flow_control, 26, 7, 1),
	BITS(rnr_retry_count, 27, 0, 3),
	BITS(srq, 27, 3, 1),
	FIELD(ca_guid, 28, 64),
	{}
};

static const struct field confirmation_fields[] = {
	FIELD(remote_id, 4, 32),
	{}
};

static const struct field dreq_fields[] = {
	FIELD(remote_id, 4, 32),
	FIELD(qpn, 8, 24),
	{}
};

static const struct field sidr_req_fields[] = {
	FIELD(path.pkey, 4, 16),
	FIELD(service_id, 8, 64),
	{}
};

/* Its first word, which other messages give to the sender's ID, repeats the request's. */
static const struct field sidr_rep_fields[] = {
	FIELD(status, 4, 8),
	PART(ece_vendor, 6, 16, 8),
	FIELD(qpn, 8, 24),
	PART(ece_vendor, 11, 8, 0),
	FIELD(service_id, 12, 64),
	FIELD(qkey, 20, 32),
	{}
};
/* clang-format on */

/* Private data ends every message. */
static const struct layout {
	const char *name;
	const struct field *fields;
	size_t private_data_size;
} layouts[] = {
	[CM_REQ] = { "REQ", req_fields, 92 },
	[CM_MRA] = { "MRA", mra_fields, 222 },
	[CM_REJ] = { "REJ", rej_fields, 148 },
	[CM_REP] = { "REP", rep_fields, 196 },
	[CM_RTU] = { "RTU", confirmation_fields, 224 },
	[CM_DREQ] = { "DREQ", dreq_fields, 220 },
	[CM_DREP] = { "DREP", confirmation_fields, 224 },
	[CM_SIDR_REQ] = { "SIDR_REQ", sidr_req_fields, 216 },
	[CM_SIDR_REP] = { "SIDR_REP", sidr_rep_fields, 136 },
};

const char *cm_message_name(enum cm_message_type type)
{
	return layouts[type].name;
}

size_t cm_private_data_size(enum cm_message_type type)
{
	return layouts[type].private_data_size;
}

static uint64_t load_member(const struct cm_message *message, const struct field *field)
{
	const void *member = (const char *)message + field->member;

	switch (field->member_size) {
	case sizeof(uint8_t):
		return *(const uint8_t *)member;
	case sizeof(uint16_t):
		return *(const uint16_t *)member;
	case sizeof(uint32_t):
		return *(const uint32_t *)member;
	default:
		return *(const uint64_t *)member;
	}
}

static void merge_member(struct cm_message *message, const struct field *field, uint64_t bits)
{
	void *member = (char *)message + field->member;

	switch (field->member_size) {
	case sizeof(uint8_t):
		*(uint8_t *)member |= bits;
		break;
	case sizeof(uint16_t):
		*(uint16_t *)member |= bits;
		break;
	case sizeof(uint32_t):
		*(uint32_t *)member |= bits;
		break;
	default:
		*(uint64_t *)member |= bits;
	}
}

static uint64_t field_mask(const struct field *field)
{
	return UINT64_MAX >> (64 - field->width);
}

/* The bits of a field's last byte that follow it. No field touches more than eight bytes. */
static unsigned int trailing_bits(const struct field *field)
{
	return -(unsigned int)(field->position + field->width) % 8;
}

static void encode_fields(const struct cm_message *message, const struct field *field, uint8_t *mad)
{
	for (; field->width; field++) {
		uint64_t bits = (load_member(message, field) >> field->shift) & field_mask(field);
		unsigned int last = (field->position + field->width - 1) / 8;

		for (bits <<= trailing_bits(field); bits; bits >>= 8)
			mad[last--] |= (uint8_t)bits;
	}
}

static void decode_fields(const uint8_t *mad, const struct field *field, struct cm_message *message)
{
	for (; field->width; field++) {
		unsigned int last = (field->position + field->width - 1) / 8;
		uint64_t bits = 0;

		for (unsigned int byte = field->position / 8; byte <= last; byte++)
			bits = bits << 8 | mad[byte];
		bits = (bits >> trailing_bits(field)) & field_mask(field);
		merge_member(message, field, bits << field->shift);
	}
}

void cm_mad_encode(const struct cm_message *message, uint8_t mad[CM_MAD_SIZE])
{
	const struct layout *layout = &layouts[message->type];

	memset(mad, 0, CM_MAD_SIZE);
	memcpy(mad, signature, sizeof(signature));
	encode_fields(message, common_fields, mad);
	encode_fields(message, layout->fields, mad);
	if (message->type == CM_REQ) {
		memcpy(mad + REQ_LOCAL_GID, &message->path.local_gid, sizeof(struct in6_addr));
		memcpy(mad + REQ_REMOTE_GID, &message->path.remote_gid, sizeof(struct in6_addr));
	}
	memcpy(mad + CM_MAD_SIZE - layout->private_data_size, message->private_data,
	       layout->private_data_size);
}

bool cm_mad_decode(const uint8_t *mad, size_t length, struct cm_message *message)
{
	const struct layout *layout;

	if (length != CM_MAD_SIZE || memcmp(mad, signature, sizeof(signature)) != 0)
		return false;

	memset(message, 0, sizeof(*message));
	decode_fields(mad, common_fields, message);
	if (message->type < CM_REQ || message->type > CM_SIDR_REP)
		return false;

	layout = &layouts[message->type];
	decode_fields(mad, layout->fields, message);
	if (message->type == CM_REQ) {
		memcpy(&message->path.local_gid, mad + REQ_LOCAL_GID, sizeof(struct in6_addr));
		memcpy(&message->path.remote_gid, mad + REQ_REMOTE_GID, sizeof(struct in6_addr));
	}
	memcpy(message->private_data, mad + CM_MAD_SIZE - layout->private_data_size,
	       layout->private_data_size);
	return true;
}
