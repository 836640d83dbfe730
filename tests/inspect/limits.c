/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each limit that --limit lowers is reported, can be reached, and cannot be passed. */
/* test: quick asan */
/* build: tests/behaviour/fixture/[a-z]*.c ibverbs */
#include "tests/behaviour/fixture/fixture.h"

#define LIMITS                                                                                    \
	"max_qp=5,max_qp_wr=100,max_sge=6,max_sge_rd=3,max_inline_data=70,max_cq=7,max_cqe=1100," \
	"max_mr=8,max_mr_size=1M,max_mw=9,max_pd=10,max_ah=11,max_srq=12,max_srq_wr=90,"          \
	"max_srq_sge=2,max_wq=13,max_rwq_ind_tbl=3,max_rwq_ind_tbl_size=4,max_qp_rd_atom=4,"      \
	"max_qp_init_rd_atom=5,max_mcast_grp=4,max_mcast_qp_attach=2,max_dm_size=8K,"             \
	"max_msg_sz=5000,max_mtu=1024,num_comp_vectors=2,gid_tbl_len=3"

__attribute__((constructor)) static void pose_as_a_small_nic(void)
{
	setenv("NONIC_TEST_WRAPPER", "nonic run --limit " LIMITS " --", 1);
}

/* Makes @count objects and is refused one more, until the last is destroyed. */
#define expect_room_for(count, create, destroy)   \
	do {                                      \
		__typeof__(create) last = NULL;   \
                                                  \
		for (int i = 0; i < (count); i++) \
			last = made(create);      \
		expect_refused(create, ENOMEM);   \
		expect_ok(destroy(last));         \
		made(create);                     \
	} while (0)

SOLO(reported, .once = true)
{
	struct ibv_device_attr_ex attr;

	expect_ok(ibv_query_device_ex(me.context, NULL, &attr));
	expect_equal(attr.orig_attr.max_qp, 5);
	expect_equal(attr.orig_attr.max_qp_wr, 100);
	expect_equal(attr.orig_attr.max_sge, 6);
	expect_equal(attr.orig_attr.max_sge_rd, 3);
	expect_equal(attr.orig_attr.max_cq, 7);
	expect_equal(attr.orig_attr.max_cqe, 1100);
	expect_equal(attr.orig_attr.max_mr, 8);
	expect_equal(attr.orig_attr.max_mr_size, 1 << 20);
	expect_equal(attr.orig_attr.max_mw, 9);
	expect_equal(attr.orig_attr.max_pd, 10);
	expect_equal(attr.orig_attr.max_ah, 11);
	expect_equal(attr.orig_attr.max_srq, 12);
	expect_equal(attr.orig_attr.max_srq_wr, 90);
	expect_equal(attr.orig_attr.max_srq_sge, 2);
	expect_equal(attr.max_wq_type_rq, 13);
	expect_equal(attr.rss_caps.max_rwq_indirection_tables, 3);
	expect_equal(attr.rss_caps.max_rwq_indirection_table_size, 4);
	expect_equal(attr.orig_attr.max_qp_rd_atom, 4);
	expect_equal(attr.orig_attr.max_qp_init_rd_atom, 5);
	expect_equal(attr.orig_attr.max_mcast_grp, 4);
	expect_equal(attr.orig_attr.max_mcast_qp_attach, 2);
	expect_equal(attr.max_dm_size, 8192);
	expect_equal(me.port.max_msg_sz, 5000);
	expect_equal(me.port.max_mtu, IBV_MTU_1024);
	expect_equal(me.port.active_mtu, IBV_MTU_1024);
	expect_equal(me.port.gid_tbl_len, 3);
	expect_equal(me.context->num_comp_vectors, 2);
}

/* The fixture has taken a PD, an MR and two CQs. */
SOLO(counts, .once = true)
{
	struct ibv_srq_init_attr srq = { .attr = { 1, 1 } };
	struct ibv_alloc_dm_attr half = { .length = 4096 };
	struct ibv_ah_attr path = path_to_peer();

	expect_room_for(5, try_new_qp(), ibv_destroy_qp);
	expect_room_for(7 - 2, ibv_create_cq(me.context, 1, NULL, NULL, 0), ibv_destroy_cq);
	expect_room_for(8 - 1, ibv_reg_mr(me.pd, me.buffer, 1, 0), ibv_dereg_mr);
	expect_room_for(9, ibv_alloc_mw(me.pd, IBV_MW_TYPE_1), ibv_dealloc_mw);
	expect_room_for(10 - 1, ibv_alloc_pd(me.context), ibv_dealloc_pd);
	expect_room_for(11, ibv_create_ah(me.pd, &path), ibv_destroy_ah);
	expect_room_for(12, ibv_create_srq(me.pd, &srq), ibv_destroy_srq);
	expect_room_for(2, ibv_alloc_dm(me.context, &half), ibv_free_dm);
}

SOLO(work_queues, .once = true)
{
	struct ibv_wq_init_attr wq = {
		.max_wr = 1, .max_sge = 1, .pd = me.pd, .cq = me.receive_cq
	};
	struct ibv_wq *wqs[8];
	struct ibv_rwq_ind_table_init_attr table = { .log_ind_tbl_size = 3, .ind_tbl = wqs };

	for (size_t i = 0; i < ARRAY_SIZE(wqs); i++)
		wqs[i] = made(ibv_create_wq(me.context, &wq));
	expect_room_for(13 - 8, ibv_create_wq(me.context, &wq), ibv_destroy_wq);
	expect_refused(ibv_create_rwq_ind_table(me.context, &table), EINVAL);
	table.log_ind_tbl_size = 2;
	expect_room_for(3, ibv_create_rwq_ind_table(me.context, &table), ibv_destroy_rwq_ind_table);
}

SOLO(sizes)
{
	struct ibv_srq_init_attr deep = { .attr = { 91, 1 } }, wide = { .attr = { 1, 3 } };
	void *memory = allocate((1 << 20) + 1);
	struct ibv_qp_cap granted;

	new_qp(.send_depth = 100, .receive_depth = 100, .sges = 6, .inline_size = 70,
	       .granted = &granted);
	expect_equal(granted.max_send_wr, 100);
	expect_equal(granted.max_recv_wr, 100);
	expect_equal(granted.max_send_sge, 6);
	expect_equal(granted.max_inline_data, 70);
	expect_refused(try_new_qp(.send_depth = 101), EINVAL);
	expect_refused(try_new_qp(.receive_depth = 101), EINVAL);
	expect_refused(try_new_qp(.sges = 7), EINVAL);
	expect_refused(try_new_qp(.inline_size = 71), EINVAL);
	create_cq(1100, NULL, 1);
	expect_refused(ibv_create_cq(me.context, 1101, NULL, NULL, 0), EINVAL);
	expect_refused(ibv_create_cq(me.context, 1, NULL, NULL, 2), EINVAL);
	create_srq(90, 2);
	expect_refused(ibv_create_srq(me.pd, &deep), EINVAL);
	expect_refused(ibv_create_srq(me.pd, &wide), EINVAL);
	made(ibv_reg_mr(me.pd, memory, 1 << 20, 0));
	expect_refused(ibv_reg_mr(me.pd, memory, (1 << 20) + 1, 0), EINVAL);
}

SOLO(connection, .once = true)
{
	struct ibv_qp *qp = new_qp();
	struct ibv_qp_attr attr, bad;
	int mask;

	bring_up(qp, qp->qp_num, QP_OPTIONS(.state = IBV_QPS_INIT));
	mask = describe_transition(&attr, IBV_QPS_RTR, qp->qp_num, QP_OPTIONS());
	attr.max_dest_rd_atomic = 4;
	bad = attr;
	bad.path_mtu = IBV_MTU_2048;
	expect_equal(ibv_modify_qp(qp, &bad, mask), EINVAL);
	bad = attr;
	bad.max_dest_rd_atomic = 5;
	expect_equal(ibv_modify_qp(qp, &bad, mask), EINVAL);
	bad = attr;
	bad.ah_attr.grh.sgid_index = 3;
	expect_equal(ibv_modify_qp(qp, &bad, mask), EINVAL);
	expect_ok(ibv_modify_qp(qp, &attr, mask));

	mask = describe_transition(&attr, IBV_QPS_RTS, qp->qp_num, QP_OPTIONS());
	attr.max_rd_atomic = 6;
	expect_equal(ibv_modify_qp(qp, &attr, mask), EINVAL);
	attr.max_rd_atomic = 5;
	expect_ok(ibv_modify_qp(qp, &attr, mask));
}

SOLO(requests)
{
	struct ibv_sge sges[] = { sge_at(0, 1), sge_at(1, 1), sge_at(2, 1), sge_at(3, 1) };

	connect_pair(.inline_size = 70);
	run(WRITE, .length = 70, .flags = IBV_SEND_INLINE);
	expect(try_post(WRITE, .length = 71, .flags = IBV_SEND_INLINE));
	run(READ, .sges = sges, .sge_count = 3);
	run(WRITE, SGES(sges));
	run(WRITE, .length = 5000, .remote = 8192);
	run(WRITE, .length = 5001, .remote = 8192, .status = IBV_WC_LOC_LEN_ERR);
	connect_pair();
	run(READ, SGES(sges), .status = IBV_WC_LOC_QP_OP_ERR);
}

SOLO(multicast, .once = true)
{
	union ibv_gid group = { .raw = { 0xff, 0x0e } };
	struct ibv_qp *qps[3];

	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		qps[i] = new_qp(.type = IBV_QPT_UD);
	for (group.raw[15] = 1; group.raw[15] <= 5; group.raw[15]++)
		expect_equal(ibv_attach_mcast(qps[0], &group, 0), group.raw[15] <= 4 ? 0 : ENOMEM);
	group.raw[15] = 1;
	expect_ok(ibv_attach_mcast(qps[1], &group, 0));
	expect_equal(ibv_attach_mcast(qps[2], &group, 0), ENOMEM);
}
