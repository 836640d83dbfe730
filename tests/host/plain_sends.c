// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* SENDs of one buffer on a connection in use, which the device stages and places by a short cut. */
/* test: quick asan -- --brief */
#include <sys/mman.h>

#include "tests/behaviour/fixture/fixture.h"

#define LONGEST 136 /* a little past what the device takes for short */
#define ALIGNMENTS 8
#define SLOT 256
#define SCRATCH (BUFFER_SIZE - SLOT)
#define INLINE_SIZE 64
#define CONTROLLED_QKEY 0x80000000

static struct ibv_srq *srq;
static uint32_t header;

/* The first SEND opens the way for deferred ones, and the second has the target map its rings. */
static void connect_warm(enum ibv_qp_type type)
{
	header = type == IBV_QPT_UD ? GRH_SIZE : 0;
	connect_pair(.type = type, .srq = srq);
	for (int i = 0; i < 2; i++) {
		if (target_turn())
			post_receive(.srq = srq, .offset = SCRATCH, .length = SLOT);
		if (initiator_turn())
			post(.offset = SCRATCH, .length = 8);
		if (target_turn())
			expect_received(0, header + 8);
		if (initiator_turn())
			expect_sent(0);
	}
}

static size_t place_of(uint32_t alignment)
{
	return (size_t)alignment * SLOT + alignment;
}

static void send_each_alignment(uint32_t length, unsigned int flags)
{
	if (target_turn()) {
		memset(me.buffer, 0, ALIGNMENTS * SLOT);
		for (uint32_t i = 0; i < ALIGNMENTS; i++)
			post_receive(.srq = srq, .id = i, .offset = place_of(i),
				     .length = SLOT - ALIGNMENTS);
	}
	for (uint32_t i = initiator_turn() ? 0 : ALIGNMENTS; i < ALIGNMENTS; i++) {
		size_t offset = place_of(ALIGNMENTS - 1 - i);

		fill(me.buffer + offset, length, length + i);
		post(.id = i, .offset = offset, .length = length, .flags = flags, .immediate = i,
		     .opcode = i % 2 ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND);
	}
	for (uint32_t i = target_turn() ? 0 : ALIGNMENTS; i < ALIGNMENTS; i++) {
		struct ibv_wc wc = expect_received(i, header + length);
		uint8_t *payload = me.buffer + place_of(i) + header;

		expect_equal(wc.wc_flags & IBV_WC_WITH_IMM ? wc.imm_data : 0, i % 2 ? i : 0);
		expect_blank(me.buffer + i * SLOT, i);
		expect_pattern(payload, length, length + i);
		expect_blank(payload + length, ALIGNMENTS);
	}
	for (uint32_t i = initiator_turn() ? 0 : ALIGNMENTS; i < ALIGNMENTS; i++)
		expect_sent(i);
}

static void send_each_length(enum ibv_qp_type type)
{
	connect_warm(type);
	for (uint32_t length = 0; length <= LONGEST; length++)
		send_each_alignment(length, 0);
	for (uint32_t length = 1; length <= INLINE_SIZE; length += 7)
		send_each_alignment(length, IBV_SEND_INLINE);
}

PAIR(each_length_and_alignment_arrives)
{
	send_each_length(IBV_QPT_RC);
}

PAIR(each_length_and_alignment_arrives_in_an_srq)
{
	srq = create_srq(ALIGNMENTS, 1);
	send_each_length(IBV_QPT_RC);
}

PAIR(each_length_and_alignment_arrives_as_a_datagram)
{
	send_each_length(IBV_QPT_UD);
}

static uint32_t next_psn(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	expect_ok(ibv_query_qp(me.qp, &attr, IBV_QP_SQ_PSN | IBV_QP_RQ_PSN, &init));
	return me.is_target ? attr.rq_psn : attr.sq_psn;
}

PAIR(long_ones_arrive_and_take_a_psn_for_each_packet)
{
	const uint32_t mtu = 128U << peer.mtu;
	const uint32_t lengths[] = { 224, 225, 257, mtu, mtu + 1, 3 * mtu, 65535, 65536, 65537 };
	uint32_t psn;

	connect_warm(IBV_QPT_RC);
	psn = next_psn();
	for (uint32_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		uint32_t length = lengths[i];

		if (target_turn()) {
			memset(me.buffer, 0, SCRATCH);
			post_receive(.id = i, .offset = i, .length = SCRATCH - i);
		}
		if (initiator_turn()) {
			fill(me.buffer + 1, length, length);
			post(.id = i, .offset = 1, .length = length);
		}
		if (target_turn()) {
			expect_received(i, length);
			expect_pattern(me.buffer + i, length, length);
			expect_blank(me.buffer + i + length, ALIGNMENTS);
		}
		if (initiator_turn())
			expect_sent(i);
		psn += (length + mtu - 1) / mtu;
	}
	expect_equal(next_psn(), psn & 0xffffff);
}

PAIR(datagram_over_the_mtu_fails)
{
	connect_warm(IBV_QPT_UD);
	if (target_turn())
		post_receive(.id = 1, .length = SCRATCH);
	if (initiator_turn())
		post(.id = 1, .length = (128U << me.port.active_mtu) + 1);
	if (target_turn())
		expect_empty(me.receive_cq);
	if (initiator_turn())
		expect_completion(me.send_cq, 1, IBV_WC_LOC_LEN_ERR);
}

/* A NIC has pinned the pages, and so ignores their protection. The fault comes in mid-copy. */
static void send_across_a_protected_page(enum ibv_qp_type type, bool at_target, uint32_t length)
{
	const size_t page = (size_t)getpagesize(), offset = page - 24;

	connect_warm(type);
	if (!me.is_target)
		fill(me.buffer + offset, length, 1);
	if (me.is_target == at_target)
		expect_ok(mprotect(me.buffer + page, page, at_target ? PROT_READ : PROT_NONE));
	if (target_turn())
		post_receive(.id = 1, .offset = offset, .length = SLOT);
	if (initiator_turn())
		post(.id = 1, .offset = offset, .length = length);
	if (target_turn()) {
		expect_received(1, header + length);
		expect_pattern(me.buffer + offset + header, length, 1);
	}
	if (initiator_turn())
		expect_sent(1);
}

PAIR(leaves_a_protected_buffer)
{
	send_across_a_protected_page(IBV_QPT_RC, false, 64);
}

PAIR(lands_in_a_protected_buffer)
{
	send_across_a_protected_page(IBV_QPT_RC, true, 64);
}

PAIR(long_one_leaves_a_protected_buffer)
{
	send_across_a_protected_page(IBV_QPT_RC, false, SLOT);
}

PAIR(long_one_lands_in_a_protected_buffer)
{
	send_across_a_protected_page(IBV_QPT_RC, true, SLOT);
}

PAIR(datagram_lands_in_a_protected_buffer)
{
	send_across_a_protected_page(IBV_QPT_UD, true, 64);
}

PAIR(goes_on_into_the_second_sge)
{
	struct ibv_sge sges[] = { sge_at(0, 8), sge_at(SLOT, 8) };

	connect_warm(IBV_QPT_RC);
	if (target_turn())
		post_receive(.id = 1, SGES(sges));
	if (initiator_turn()) {
		memcpy(me.buffer, "one sge, two", 12);
		post(.length = 12);
	}
	if (target_turn()) {
		expect_received(1, 12);
		expect(!memcmp(me.buffer, "one sge,\0", 9) && !memcmp(me.buffer + SLOT, " two", 5));
	}
}

PAIR(one_byte_too_many_fails_both_sides)
{
	connect_warm(IBV_QPT_RC);
	if (target_turn())
		post_receive(.id = 1, .length = 8);
	if (initiator_turn()) {
		fill(me.buffer, 9, 1);
		post(.id = 1, .length = 9);
	}
	if (target_turn()) {
		expect_completion(me.receive_cq, 1, IBV_WC_LOC_LEN_ERR);
		expect_blank(me.buffer + 8, 8);
	}
	if (initiator_turn())
		expect_completion(me.send_cq, 1, IBV_WC_REM_INV_REQ_ERR);
}

/* modes.sh lowers the limit. */
PAIR(keeps_to_max_msg_sz)
{
	uint32_t length = MIN_OF(me.port.max_msg_sz, LONGEST);

	connect_warm(IBV_QPT_RC);
	if (target_turn())
		for (int i = 0; i < 2; i++)
			post_receive(.length = SLOT);
	if (initiator_turn()) {
		post(.id = 1, .length = length);
		post(.id = 2, .length = length + 1);
		expect_sent(1);
		expect_completion(me.send_cq, 2,
				  length < me.port.max_msg_sz ? IBV_WC_SUCCESS :
								IBV_WC_LOC_LEN_ERR);
	}
	if (target_turn())
		expect_received(0, length);
}

PAIR(datagram_with_a_controlled_qkey_carries_its_qps)
{
	connect_warm(IBV_QPT_UD);
	if (target_turn())
		post_receive(.id = 1, .length = SLOT);
	if (initiator_turn())
		post(.length = 8, .qkey = CONTROLLED_QKEY);
	if (target_turn())
		expect_received(1, GRH_SIZE + 8);
}
