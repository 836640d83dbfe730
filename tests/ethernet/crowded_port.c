// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Senders that contend, are killed, and have flows changed under them. */
/* build: tests/ethernet/rig.c tests/ethernet/packet.c ibverbs cmocka */
#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/ethernet/rig.h"

#define SENDERS 2
#define FRAMES 5000
#define ROUNDS 20
#define SEQUENCE_AT 38
#define SOURCE_PORT_AT 34

static struct receiver queue, sniffer;
static struct spreader spreader;
static struct ibv_flow *sniffing;

/* What a receiver has seen of each sender. */
struct tally {
	uint32_t last[SENDERS];
	uint64_t frames;
};

static struct packet_spec numbered(uint16_t sender, uint32_t number)
{
	return (struct packet_spec){ .tcp = true,
				     .source_port = sender,
				     .sequence = number,
				     .payload_offset = number,
				     .payload_length = number % 300 };
}

static pid_t start_sender(uint16_t sender, uint32_t frames)
{
	pid_t child = fork();

	assert_true(child >= 0);
	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	rig_open(&rig, 0);
	for (uint32_t number = 1; number <= frames; number++) {
		struct packet_spec spec = numbered(sender, number);

		send_spec(&spec);
	}
	_exit(0);
}

/* Frames may be lost for want of a buffer, but none is torn, repeated or overtaken. */
static void drain(struct receiver *receiver, struct tally *tally)
{
	struct arrival arrival;

	for (int i = 0; i < RIG_DEPTH && receiver_poll(receiver, &arrival); i++) {
		const uint8_t *bytes = receiver_buffer(receiver, arrival.slot);
		uint8_t sender = bytes[SOURCE_PORT_AT + 1];
		struct packet_spec spec;
		struct packet expected;
		uint32_t number;

		assert_int_equal(arrival.status, IBV_WC_SUCCESS);
		assert_true(sender < SENDERS);
		memcpy(&number, bytes + SEQUENCE_AT, sizeof(number));
		spec = numbered(sender, ntohl(number));
		packet_build(&expected, &spec);
		assert_int_equal(arrival.length, expected.length);
		assert_memory_equal(bytes, expected.bytes, expected.length);
		assert_true(spec.sequence > tally->last[sender]);
		tally->last[sender] = spec.sequence;
		tally->frames++;
		assert_int_equal(receiver_post(receiver, arrival.slot, PACKET_ROOM), 0);
	}
}

static int open_receivers(void **state)
{
	struct rule rule = rule_of(IBV_FLOW_ATTR_SNIFFER, 0);

	receiver_open_wq(&queue, 0, 0);
	receiver_start(&queue);
	spreader_open(&spreader, &queue, 1, 0, 0);
	receiver_open_qp(&sniffer, &rig, 0);
	sniffing = rule_apply(&rule, sniffer.qp);
	return 0;
}

static int close_receivers(void **state)
{
	assert_int_equal(ibv_destroy_flow(sniffing), 0);
	receiver_close(&sniffer);
	spreader_close(&spreader);
	receiver_close(&queue);
	return 0;
}

static void every_copy_arrives_or_is_counted(void **state)
{
	uint64_t lost_before = port_counter("hw_counters/out_of_buffer");
	struct tally taken = { 0 }, sniffed = { 0 };
	int running = SENDERS, status;

	for (uint16_t sender = 0; sender < SENDERS; sender++)
		start_sender(sender, FRAMES);
	while (running) {
		if (waitpid(-1, &status, WNOHANG) > 0) {
			assert_int_equal(status, 0);
			running--;
		}
		drain(&queue, &taken);
		drain(&sniffer, &sniffed);
	}
	assert_int_equal(taken.frames + sniffed.frames + port_counter("hw_counters/out_of_buffer") -
				 lost_before,
			 2 * SENDERS * FRAMES);
}

/* It matches nothing, but senders walk over it on their way to the WQ. */
static void add_and_remove_a_flow(void)
{
	struct rule rule = rule_of(IBV_FLOW_ATTR_NORMAL, 0);

	RULE_ADD(&rule, UDP, tcp_udp, .size = 0);
	assert_int_equal(ibv_destroy_flow(rule_apply(&rule, sniffer.qp)), 0);
}

static void killed_senders_leave_the_queues_working(void **state)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct tally taken = { 0 }, sniffed = { 0 };
		pid_t sender = start_sender(0, 1000 * FRAMES);
		struct packet_spec last = numbered(1, 1);

		while (taken.frames < RIG_DEPTH / 2) {
			add_and_remove_a_flow();
			drain(&queue, &taken);
			drain(&sniffer, &sniffed);
		}
		assert_int_equal(kill(sender, SIGKILL), 0);
		assert_int_equal(waitpid(sender, NULL, 0), sender);

		/* That sender may have left either queue full. */
		while (!taken.last[1] || !sniffed.last[1]) {
			send_spec(&last);
			drain(&queue, &taken);
			drain(&sniffer, &sniffed);
			last = numbered(1, last.sequence + 1);
		}
		expect_nothing(&queue);
		expect_nothing(&sniffer);
	}
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, open_receivers, close_receivers)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(every_copy_arrives_or_is_counted),
		CASE(killed_senders_leave_the_queues_working),
	};

	return cmocka_run_group_tests(tests, rig_setup, rig_teardown);
}
