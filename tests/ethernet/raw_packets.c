// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Raw packet QPs: their offloads, and frames that do not fit. */
/* build: tests/ethernet/rig.c tests/ethernet/packet.c ibverbs cmocka */
#include "tests/ethernet/rig.h"

#define TCP_FIN 0x01
#define TCP_PSH 0x08
#define TCP_ACK 0x10
#define TCP_CWR 0x80

static const struct packet_spec plain = { .payload_length = 200 };
static struct receiver receiver;
static struct ibv_flow *flow;
static struct packet packet;

static int open_receiver(void **state)
{
	receiver_open_qp(&receiver, &rig, IBV_QP_CREATE_CVLAN_STRIPPING);
	flow = take_all(receiver.qp);
	return 0;
}

static int close_receiver(void **state)
{
	assert_int_equal(ibv_destroy_flow(flow), 0);
	receiver_close(&receiver);
	return 0;
}

static void empty_receiver(void)
{
	raw_qp_move(receiver.qp, IBV_QPS_RTR);
}

static struct packet_spec spec_of_kind(unsigned int kind)
{
	return (struct packet_spec){ .source = kind & 1 ? "2001:db8::1" : NULL,
				     .destination = kind & 1 ? "2001:db8::2" : NULL,
				     .tcp = kind & 2,
				     .payload_length = 1 + kind * 333 };
}

static struct ibv_sge sent_bytes(size_t offset, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)rig.send_mr->addr + offset, length, rig.send_mr->lkey };
}

static void capabilities_are_reported(void **state)
{
	const unsigned int flags = IBV_DEVICE_RAW_IP_CSUM | IBV_DEVICE_MANAGED_FLOW_STEERING;
	struct ibv_device_attr_ex device;

	assert_int_equal(ibv_query_device_ex(rig.context, NULL, &device), 0);
	assert_int_equal(device.orig_attr.device_cap_flags & flags, flags);
	assert_int_equal(device.raw_packet_caps,
			 IBV_RAW_PACKET_CAP_CVLAN_STRIPPING | IBV_RAW_PACKET_CAP_IP_CSUM);
	assert_int_equal(device.tso_caps.supported_qpts, 1 << IBV_QPT_RAW_PACKET);
	assert_int_equal(device.tso_caps.max_tso, RIG_SEND_ROOM);
}

static void frames_of_any_size_arrive_whole(void **state)
{
	packet_build(&packet, &(struct packet_spec){ .payload_length = 9188 });
	for (packet.length = 14; packet.length <= 9230;
	     packet.length += packet.length < 130 ? 1 : 91) {
		send_packet(&rig, &packet,
			    packet.length < 128 && packet.length % 2 ? IBV_SEND_INLINE : 0);
		expect_packet(&receiver, &packet);
	}
}

static void frames_are_gathered_and_scattered(void **state)
{
	uint8_t *buffer = receiver_buffer(&receiver, 0);
	struct ibv_sge from[] = { sent_bytes(0, 5), sent_bytes(5, 30), sent_bytes(35, 207) };
	struct ibv_sge to[] = { { (uintptr_t)buffer + 500, 13, receiver.mr->lkey },
				{ (uintptr_t)buffer, 229, receiver.mr->lkey } };
	struct ibv_send_wr send = { .sg_list = from, .num_sge = 3, .opcode = IBV_WR_SEND };
	struct ibv_recv_wr receive = { .sg_list = to, .num_sge = 2 }, *bad;

	empty_receiver();
	assert_int_equal(ibv_post_recv(receiver.qp, &receive, &bad), 0);
	packet_build(&packet, &plain);
	memcpy(rig.send_mr->addr, packet.bytes, packet.length);
	assert_int_equal(send_request(&rig, &send), IBV_WC_SUCCESS);
	assert_int_equal(receiver_wait(&receiver).length, 242);
	assert_memory_equal(buffer + 500, packet.bytes, 13);
	assert_memory_equal(buffer, packet.bytes + 13, 229);
}

static void checksums_are_filled_in_on_request(void **state)
{
	for (unsigned int kind = 0; kind < 4; kind++) {
		struct packet_spec spec = spec_of_kind(kind), bare = spec;

		bare.no_checksums = true;
		packet_build(&packet, &bare);
		send_packet(&rig, &packet, IBV_SEND_IP_CSUM);
		assert_true(expect_spec(&receiver, &spec).flags & IBV_WC_IP_CSUM_OK);
		assert_memory_equal(rig.send_mr->addr, packet.bytes, packet.length);

		send_packet(&rig, &packet, 0);
		assert_false(expect_packet(&receiver, &packet).flags & IBV_WC_IP_CSUM_OK);
	}
}

static void damage_is_reported(void **state)
{
	for (unsigned int kind = 0; kind < 4; kind++) {
		struct packet_spec spec = spec_of_kind(kind);

		packet_build(&packet, &spec);
		packet.bytes[packet.length - 1] ^= 0x10;
		send_packet(&rig, &packet, 0);
		assert_false(expect_packet(&receiver, &packet).flags & IBV_WC_IP_CSUM_OK);
	}
}

static void tags_are_stripped(void **state)
{
	struct packet_spec tagged = plain;
	struct arrival arrival;

	tagged.vlan = 0x2fff;
	send_spec(&tagged);
	arrival = expect_spec(&receiver, &plain);
	assert_int_equal(arrival.cvlan, 0x2fff);
	assert_true(arrival.flags & IBV_WC_IP_CSUM_OK);
}

static enum ibv_wc_status send_large(struct packet_spec header, size_t length, uint16_t mss)
{
	struct ibv_sge sges[] = { sent_bytes(0, length / 3),
				  sent_bytes(length / 3, length - length / 3) };
	struct ibv_send_wr request = { .sg_list = sges, .num_sge = 2, .opcode = IBV_WR_TSO };

	header.no_checksums = true;
	header.payload_length = 0;
	packet_build(&packet, &header);
	for (size_t i = 0; i < length; i++)
		((uint8_t *)rig.send_mr->addr)[i] = packet_payload_byte(i);
	request.tso.hdr = packet.bytes;
	request.tso.hdr_sz = packet.length;
	request.tso.mss = mss;
	return send_request(&rig, &request);
}

static void check_segments(struct packet_spec spec, size_t length, uint16_t mss)
{
	spec.sequence = 0xffffff00;
	spec.id = 0xfffe;
	spec.tcp_flags = TCP_ACK | TCP_CWR | TCP_PSH | TCP_FIN;
	assert_int_equal(send_large(spec, length, mss), IBV_WC_SUCCESS);

	for (size_t offset = 0; offset < length; offset += mss, spec.sequence += mss, spec.id++) {
		spec.payload_offset = offset;
		spec.payload_length = MIN_OF(mss, length - offset);
		spec.tcp_flags = TCP_ACK | (offset ? 0 : TCP_CWR) |
				 (offset + mss >= length ? TCP_PSH | TCP_FIN : 0);
		expect_spec(&receiver, &spec);
	}
	expect_nothing(&receiver);
}

static void tso_cuts_as_tcp_would(void **state)
{
	for (unsigned int kind = 2; kind < 4; kind++) {
		check_segments(spec_of_kind(kind), 100, 1460);
		check_segments(spec_of_kind(kind), 3000, 1000);
		check_segments(spec_of_kind(kind), 65000, 1447);
		check_segments(spec_of_kind(kind), RIG_SEND_ROOM, 8960);
	}
}

/* More segments than the device sends in one go, and than there are buffers. */
static void long_tso_sends_each_segment_once(void **state)
{
	uint64_t before = port_counter("hw_counters/out_of_buffer");

	assert_int_equal(send_large(spec_of_kind(2), 60000, 60), IBV_WC_SUCCESS);
	assert_int_equal(port_counter("hw_counters/out_of_buffer") - before, 1000 - RIG_DEPTH);
}

static void expect_failure(enum ibv_wc_status status, enum ibv_wc_status expected)
{
	assert_int_equal(status, expected);
	expect_nothing(&receiver);
	raw_qp_move(rig.sender, IBV_QPS_RTS);
}

static void bad_sends_fail(void **state)
{
	struct ibv_sge sge = sent_bytes(0, 13);
	struct ibv_send_wr request = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };

	expect_failure(send_request(&rig, &request), IBV_WC_LOC_LEN_ERR);
	sge = sent_bytes(0, 10000);
	expect_failure(send_request(&rig, &request), IBV_WC_LOC_LEN_ERR);
	sge = sent_bytes(RIG_SEND_ROOM - 63, 64);
	expect_failure(send_request(&rig, &request), IBV_WC_LOC_PROT_ERR);
	expect_failure(send_large(spec_of_kind(2), 20000, 10000), IBV_WC_LOC_LEN_ERR);
	expect_failure(send_large(spec_of_kind(0), 2000, 1000), IBV_WC_LOC_QP_OP_ERR);
	send_spec(&plain);
	expect_spec(&receiver, &plain);
}

static void frames_without_a_buffer_are_counted(void **state)
{
	uint64_t before = port_counter("hw_counters/out_of_buffer");

	empty_receiver();
	for (int i = 0; i < 3; i++)
		send_spec(&plain);
	assert_int_equal(port_counter("hw_counters/out_of_buffer") - before, 3);
	receiver_start(&receiver);
	expect_nothing(&receiver);
}

static void frames_too_long_for_their_buffer_are_counted(void **state)
{
	const struct packet_spec fitting = { .payload_length = plain.payload_length - 1 };
	uint64_t before = port_counter("hw_counters/rx_oversize");
	static const uint8_t zeros[PACKET_ROOM];

	empty_receiver();
	packet_build(&packet, &fitting);
	assert_int_equal(receiver_post(&receiver, 0, packet.length), 0);
	send_spec(&plain);
	expect_nothing(&receiver);
	assert_int_equal(port_counter("hw_counters/rx_oversize") - before, 1);
	assert_memory_equal(receiver_buffer(&receiver, 0), zeros, PACKET_ROOM);

	send_spec(&fitting);
	expect_spec(&receiver, &fitting);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, open_receiver, close_receiver)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(capabilities_are_reported),
		CASE(frames_of_any_size_arrive_whole),
		CASE(frames_are_gathered_and_scattered),
		CASE(checksums_are_filled_in_on_request),
		CASE(damage_is_reported),
		CASE(tags_are_stripped),
		CASE(tso_cuts_as_tcp_would),
		CASE(long_tso_sends_each_segment_once),
		CASE(bad_sends_fail),
		CASE(frames_without_a_buffer_are_counted),
		CASE(frames_too_long_for_their_buffer_are_counted),
	};

	return cmocka_run_group_tests(tests, rig_setup, rig_teardown);
}
