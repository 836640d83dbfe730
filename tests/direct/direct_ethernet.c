// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The RSS hash of a completion, and a WQ that the program drives itself. */
/* build: tests/ethernet/rig.c tests/ethernet/packet.c provider-nonic ibverbs cmocka */
#include <infiniband/nonicdv.h>

#include "tests/ethernet/rig.h"

#define ADDRESSES (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define PORTS (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

static void a_completion_tells_its_hash_and_what_went_into_it(void **state)
{
	struct ibv_poll_cq_attr attr = {};
	struct receiver receiver;
	struct spreader spreader;

	receiver_open_wq(&receiver, 0, 0);
	receiver_start(&receiver);
	spreader_open(&spreader, &receiver, 1, 0, ADDRESSES | PORTS);
	for (int i = 0; i < 20; i++) {
		struct packet_spec spec = { .tcp = i % 2,
					    .source_port = 1 + i,
					    .destination_port = 9 };
		uint64_t fields;

		send_spec(&spec);
		assert_int_equal(ibv_start_poll(receiver.cq, &attr), 0);
		assert_int_equal(nonicdv_wc_read_rss_hash(receiver.cq, &fields),
				 packet_hash(&spec, verification_key, !spec.tcp));
		assert_int_equal(fields, spec.tcp ? ADDRESSES : ADDRESSES | PORTS);
		ibv_end_poll(receiver.cq);
	}
	spreader_close(&spreader);
	receiver_close(&receiver);
}

static void a_wq_is_driven_directly(void **state)
{
	static uint8_t buffer[2048];
	struct ibv_mr *mr = ibv_reg_mr(rig.pd, buffer, sizeof(buffer), IBV_ACCESS_LOCAL_WRITE);
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ, .max_wr = 2, .max_sge = 1, .pd = rig.pd
	};
	struct receiver receiver = {};
	struct nonicdv_queue queue;
	struct spreader spreader;
	struct nonicdv_cq cq;

	attr.cq = nonicdv_create_cq(rig.context, &(struct ibv_cq_init_attr_ex){ .cqe = 2 }, &cq,
				    sizeof(cq));
	receiver.wq = ibv_create_wq(rig.context, &attr);
	assert_int_equal(nonicdv_get_wq(receiver.wq, &queue, sizeof(queue)), 0);
	assert_int_equal(wq_move(receiver.wq, IBV_WQS_RDY), 0);
	spreader_open(&spreader, &receiver, 1, 0, ADDRESSES | PORTS);

	for (uint32_t i = 0; i < 3 * cq.entries; i++) {
		struct packet_spec spec = { .source_port = 1 + i,
					    .destination_port = 9,
					    .payload_length = 50 + i };
		const struct nonic_cqe *cqe;
		struct packet packet;

		*(struct nonic_sge *)nonicdv_wqe(&queue, i) =
			(struct nonic_sge){ (uintptr_t)buffer, sizeof(buffer), mr->lkey };
		nonicdv_post_receives(&queue, i + 1);
		packet_build(&packet, &spec);
		send_packet(&rig, &packet, 0);

		cqe = nonicdv_cqe(&cq, i);
		assert_non_null(cqe);
		assert_int_equal(cqe->length, packet.length);
		assert_memory_equal(buffer, packet.bytes, packet.length);
		assert_int_equal(cqe->detail.rss_hash, packet_hash(&spec, verification_key, true));
		nonicdv_consume(&cq, i + 1);
	}
	spreader_close(&spreader);
	assert_int_equal(ibv_destroy_wq(receiver.wq), 0);
	assert_int_equal(ibv_destroy_cq(attr.cq), 0);
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_completion_tells_its_hash_and_what_went_into_it),
		cmocka_unit_test(a_wq_is_driven_directly),
	};

	return cmocka_run_group_tests(tests, rig_setup, rig_teardown);
}
