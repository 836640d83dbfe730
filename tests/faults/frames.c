// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Faults on raw Ethernet, for command.sh. */
/* build: tests/ethernet/rig.c tests/ethernet/packet.c ibverbs cmocka */
#include <stdio.h>
#include <stdlib.h>

#include "tests/ethernet/rig.h"
#include "util/clock.h"

#define SHORTEST 100

static struct receiver receiver;
static struct spreader spreader;

static int open_receiver(void **state)
{
	receiver_open_wq(&receiver, 0, 0);
	receiver_start(&receiver);
	spreader_open(&spreader, &receiver, 1, 0, 0);
	return 0;
}

static int close_receiver(void **state)
{
	spreader_close(&spreader);
	receiver_close(&receiver);
	return system("nonic fault clear");
}

static void inject(const char *spec)
{
	char command[200];

	snprintf(command, sizeof(command), "nonic fault add %s >/dev/null", spec);
	assert_int_equal(system(command), 0);
}

/* Sends four frames in one post, and expects those that the digits of @order name. */
static void pass_through(const char *spec, const char *order)
{
	uint8_t *room = rig.send_mr->addr;
	static struct packet packets[4];
	struct ibv_send_wr requests[4], *bad;
	struct ibv_sge sges[4];
	struct ibv_wc wc;

	inject(spec);
	for (size_t i = 0; i < 4; i++, room += PACKET_ROOM) {
		packet_build(&packets[i], &(struct packet_spec){ .payload_length = SHORTEST + i });
		memcpy(room, packets[i].bytes, packets[i].length);
		sges[i] = (struct ibv_sge){ (uintptr_t)room, packets[i].length, rig.send_mr->lkey };
		requests[i] = (struct ibv_send_wr){ .next = i < 3 ? &requests[i + 1] : NULL,
						    .sg_list = &sges[i],
						    .num_sge = 1,
						    .opcode = IBV_WR_SEND,
						    .send_flags = i < 3 ? 0 : IBV_SEND_SIGNALED };
	}
	assert_int_equal(ibv_post_send(rig.sender, requests, &bad), 0);
	while (!ibv_poll_cq(rig.send_cq, 1, &wc))
		;
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	for (; *order; order++)
		expect_packet(&receiver, &packets[*order - '0']);
}

static void a_frame_is_dropped(void **state)
{
	pass_through("drop,nth=2", "023");
}

static void a_frame_is_duplicated(void **state)
{
	pass_through("duplicate,nth=2", "01123");
}

static void a_frame_is_overtaken(void **state)
{
	pass_through("reorder,nth=2", "0213");
}

static void a_frame_is_delayed(void **state)
{
	pass_through("delay=200ms,nth=1", "1230");
}

static void a_corrupt_frame_is_counted_and_lost(void **state)
{
	uint64_t before = port_counter("counters/port_rcv_errors");

	pass_through("corrupt,nth=3", "013");
	assert_int_equal(port_counter("counters/port_rcv_errors"), before + 1);
}

static void bandwidth_is_capped(void **state)
{
	uint64_t start = now_ns();

	pass_through("bandwidth=8kbit", "0123");
	assert_true(now_ns() - start >= NS_PER_MS * 3 * SHORTEST);
}

static void a_receive_of_a_work_queue_fails(void **state)
{
	pass_through("complete=loc_prot_err,op=recv,nth=4,process=frames", "012");
	assert_int_equal(receiver_wait(&receiver).status, IBV_WC_LOC_PROT_ERR);
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, open_receiver, close_receiver)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_frame_is_dropped),
		CASE(a_frame_is_duplicated),
		CASE(a_frame_is_overtaken),
		CASE(a_frame_is_delayed),
		CASE(a_corrupt_frame_is_counted_and_lost),
		CASE(bandwidth_is_capped),
		CASE(a_receive_of_a_work_queue_fails),
	};

	return cmocka_run_group_tests(tests, rig_setup, rig_teardown);
}
