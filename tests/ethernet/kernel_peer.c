// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Linux's network stack as the peer and the referee. It has tap0, with the
 * addresses below; tap.sh sets that up in a network namespace of the test's own.
 */
/* build: tests/ethernet/rig.c tests/ethernet/packet.c ibverbs cmocka */
#include <arpa/inet.h>
#include <unistd.h>

#include "tests/ethernet/rig.h"

#define KERNEL_IP "192.0.2.1"
#define OUR_IP "192.0.2.2"
#define QUEUES 4
#define FLOWS 1000
#define KERNEL_PORT 7000

static const uint8_t kernel_mac[] = { 0x02, 0, 0, 0, 0, 0x01 };
static const uint8_t our_mac[] = { 0x02, 0, 0, 0, 0, 0x02 };

static struct sockaddr_in address_of(const char *ip, uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { inet_addr(ip) } };
}

static int bound_socket(int type, uint16_t port)
{
	const struct timeval patience = { .tv_sec = RIG_PATIENCE_MS / 1000 };
	struct sockaddr_in address = address_of(KERNEL_IP, port);
	int fd = socket(AF_INET, type | SOCK_CLOEXEC, 0);

	assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)), 0);
	assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

static struct packet_spec to_kernel(bool tcp)
{
	return (struct packet_spec){ .destination_mac = kernel_mac,
				     .source_mac = our_mac,
				     .source = OUR_IP,
				     .destination = KERNEL_IP,
				     .tcp = tcp,
				     .source_port = 40000,
				     .destination_port = KERNEL_PORT,
				     .no_checksums = true };
}

static void kernel_flows_land_where_toeplitz_says(void **state)
{
	struct receiver receivers[QUEUES];
	unsigned int landed[QUEUES] = { 0 };
	struct spreader spreader;

	for (int i = 0; i < QUEUES; i++) {
		receiver_open_wq(&receivers[i], i, 0);
		receiver_start(&receivers[i]);
	}
	spreader_open(&spreader, receivers, QUEUES, 6,
		      IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4 | IBV_RX_HASH_SRC_PORT_UDP |
			      IBV_RX_HASH_DST_PORT_UDP);

	for (uint32_t flow = 0; flow < FLOWS; flow++) {
		struct packet_spec spec = { .source = KERNEL_IP,
					    .destination = OUR_IP,
					    .source_port = 10000 + flow * 13,
					    .destination_port = 1 + flow * 61 };
		struct sockaddr_in to = address_of(OUR_IP, spec.destination_port);
		uint32_t queue = packet_hash(&spec, verification_key, true) % QUEUES;
		int fd = bound_socket(SOCK_DGRAM, spec.source_port);
		struct arrival arrival;

		assert_int_equal(
			sendto(fd, &flow, sizeof(flow), 0, (struct sockaddr *)&to, sizeof(to)),
			sizeof(flow));
		close(fd);
		arrival = receiver_wait(&receivers[queue]);
		assert_int_equal(arrival.length, 42 + sizeof(flow));
		assert_true(arrival.flags & IBV_WC_IP_CSUM_OK);
		assert_memory_equal(receiver_buffer(&receivers[queue], arrival.slot) + 42, &flow,
				    sizeof(flow));
		assert_int_equal(receiver_post(&receivers[queue], arrival.slot, PACKET_ROOM), 0);
		landed[queue]++;
	}

	spreader_close(&spreader);
	for (int i = 0; i < QUEUES; i++) {
		assert_true(landed[i] > FLOWS / QUEUES / 2);
		expect_nothing(&receivers[i]);
		receiver_close(&receivers[i]);
	}
}

static void expect_payload(int fd, size_t length)
{
	static uint8_t bytes[RIG_SEND_ROOM];

	assert_int_equal(recv(fd, bytes, length, MSG_WAITALL), length);
	for (size_t i = 0; i < length; i++)
		assert_int_equal(bytes[i], packet_payload_byte(i));
}

static void kernel_accepts_offloaded_checksums(void **state)
{
	struct packet_spec spec = to_kernel(false);
	int fd = bound_socket(SOCK_DGRAM, KERNEL_PORT);
	struct packet packet;

	for (spec.payload_length = 1; spec.payload_length < 1472; spec.payload_length += 49) {
		packet_build(&packet, &spec);
		send_packet(&rig, &packet, IBV_SEND_IP_CSUM);
		expect_payload(fd, spec.payload_length);
	}
	close(fd);
}

/* Opens a connection by hand, and leaves in @header what its next segment must carry. */
static int connect_to_kernel(int listener, struct packet *header)
{
	const size_t sequence_at = 38, acknowledgement_at = 42;
	struct packet_spec spec = to_kernel(true);
	struct rule rule = rule_of(IBV_FLOW_ATTR_NORMAL, 0);
	struct receiver receiver;
	struct ibv_flow *flow;
	uint32_t sequence;

	receiver_open_qp(&receiver, &rig, 0);
	RULE_ADD(&rule, TCP, tcp_udp, .val.src_port = htons(KERNEL_PORT), .mask.src_port = 0xffff);
	flow = rule_apply(&rule, receiver.qp);
	spec.tcp_flags = 0x02;
	packet_build(header, &spec);
	send_packet(&rig, header, IBV_SEND_IP_CSUM);
	memcpy(&sequence, receiver_buffer(&receiver, receiver_wait(&receiver).slot) + sequence_at,
	       sizeof(sequence));
	assert_int_equal(ibv_destroy_flow(flow), 0);
	receiver_close(&receiver);

	spec.tcp_flags = 0x10;
	spec.sequence = 1;
	packet_build(header, &spec);
	sequence = htonl(ntohl(sequence) + 1);
	memcpy(header->bytes + acknowledgement_at, &sequence, sizeof(sequence));
	send_packet(&rig, header, IBV_SEND_IP_CSUM);
	return accept4(listener, NULL, NULL, SOCK_CLOEXEC);
}

static void kernel_reassembles_tso(void **state)
{
	struct ibv_sge sge = { (uintptr_t)rig.send_mr->addr, 20000, rig.send_mr->lkey };
	struct ibv_send_wr request = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_TSO };
	int listener = bound_socket(SOCK_STREAM, KERNEL_PORT), connection;
	struct packet header;

	assert_int_equal(listen(listener, 1), 0);
	connection = connect_to_kernel(listener, &header);
	assert_true(connection >= 0);
	for (size_t i = 0; i < sge.length; i++)
		((uint8_t *)rig.send_mr->addr)[i] = packet_payload_byte(i);
	request.tso.hdr = header.bytes;
	request.tso.hdr_sz = header.length;
	request.tso.mss = 1459;
	assert_int_equal(send_request(&rig, &request), IBV_WC_SUCCESS);
	expect_payload(connection, sge.length);
	close(connection);
	close(listener);
}

/* The kernel's address was heard in the tests before. */
static void frames_for_the_kernel_are_not_flooded(void **state)
{
	struct rule rule = rule_of(IBV_FLOW_ATTR_NORMAL, 0);
	struct packet_spec spec = to_kernel(false);
	struct receiver receiver;
	struct ibv_flow *flow;

	receiver_open_qp(&receiver, &rig, 0);
	RULE_ADD(&rule, UDP, tcp_udp, .size = 0);
	flow = rule_apply(&rule, receiver.qp);
	send_spec(&spec);
	expect_nothing(&receiver);

	/* Once a port sends from that address, it is no longer known to be behind the tap. */
	spec.source_mac = kernel_mac;
	spec.destination_mac = our_mac;
	send_spec(&spec);
	expect_spec(&receiver, &spec);
	spec = to_kernel(false);
	send_spec(&spec);
	expect_spec(&receiver, &spec);
	assert_int_equal(ibv_destroy_flow(flow), 0);
	receiver_close(&receiver);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernel_flows_land_where_toeplitz_says),
		cmocka_unit_test(kernel_accepts_offloaded_checksums),
		cmocka_unit_test(frames_for_the_kernel_are_not_flooded),
		cmocka_unit_test(kernel_reassembles_tso),
	};

	return cmocka_run_group_tests(tests, rig_setup, rig_teardown);
}
