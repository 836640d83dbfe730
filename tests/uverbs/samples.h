/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sound objects, made by the write commands that libibverbs uses only on old kernels. */
#ifndef NONIC_TESTS_UVERBS_SAMPLES_H
#define NONIC_TESTS_UVERBS_SAMPLES_H

#include "kernel-headers/nonic-abi.h"
#include "tests/uverbs/rig.h"

#define BYTES(object) ((struct uverbs_bytes){ &(object), sizeof(object) })
#define NO_BYTES ((struct uverbs_bytes){ NULL, 0 })
#define WRITE(id, in, driver_in, out) \
	rig_write(IB_USER_VERBS_CMD_##id, BYTES(in), driver_in, &(out), sizeof(out))

static const struct nonic_create_cq_cmd sample_cq_rings = { { 0x100000, 16, 16 }, 0x110000 };
static const struct nonic_create_qp_cmd sample_qp_rings = {
	{ 0x200000, 0x210000, 8, 128 },
	{ 0x220000, 0x230000, 0, 8, 2 },
};
static const struct nonic_create_rq_cmd sample_srq_rings = { { 0x300000, 0x310000, 0x320000, 8,
							       2 } };

/* Each returns the handle, or UVERBS_NONE. */
static inline uint32_t sample_pd(void)
{
	struct ib_uverbs_alloc_pd in = { 0 };
	struct ib_uverbs_alloc_pd_resp out = { 0 };

	return WRITE(ALLOC_PD, in, NO_BYTES, out) ? UVERBS_NONE : out.pd_handle;
}

static inline uint32_t sample_mr(uint32_t pd)
{
	struct ib_uverbs_reg_mr in = { .start = 0x400000,
				       .length = 4096,
				       .hca_va = 0x400000,
				       .pd_handle = pd,
				       .access_flags = IB_UVERBS_ACCESS_LOCAL_WRITE };
	struct ib_uverbs_reg_mr_resp out = { 0 };

	return WRITE(REG_MR, in, NO_BYTES, out) ? UVERBS_NONE : out.mr_handle;
}

static inline uint32_t sample_cq(void)
{
	struct ib_uverbs_create_cq in = { .user_handle = 1, .cqe = 16, .comp_channel = -1 };
	struct ib_uverbs_create_cq_resp out = { 0 };

	return WRITE(CREATE_CQ, in, BYTES(sample_cq_rings), out) ? UVERBS_NONE : out.cq_handle;
}

static inline uint32_t sample_srq(uint32_t pd)
{
	struct ib_uverbs_create_srq in = {
		.user_handle = 2, .pd_handle = pd, .max_wr = 8, .max_sge = 2
	};
	struct ib_uverbs_create_srq_resp out = { 0 };

	return WRITE(CREATE_SRQ, in, BYTES(sample_srq_rings), out) ? UVERBS_NONE : out.srq_handle;
}

static inline uint32_t sample_qp(uint32_t pd, uint32_t cq, uint8_t type)
{
	struct ib_uverbs_create_qp in = { .user_handle = 3,
					  .pd_handle = pd,
					  .send_cq_handle = cq,
					  .recv_cq_handle = cq,
					  .max_send_wr = 8,
					  .max_recv_wr = 7,
					  .max_send_sge = 3,
					  .max_recv_sge = 2,
					  .sq_sig_all = 1,
					  .qp_type = type };
	struct ib_uverbs_create_qp_resp out = { 0 };

	return WRITE(CREATE_QP, in, BYTES(sample_qp_rings), out) ? UVERBS_NONE : out.qp_handle;
}

#endif
