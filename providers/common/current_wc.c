// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "providers/common/current_wc.h"
#include "util/clock.h"

#define DEFINE_READER(name, type, member)      \
	static type name(struct ibv_cq_ex *cq) \
	{                                      \
		return current_wc(cq)->member; \
	}

DEFINE_READER(read_opcode, enum ibv_wc_opcode, wc.opcode)
DEFINE_READER(read_vendor_err, uint32_t, wc.vendor_err)
DEFINE_READER(read_wc_flags, unsigned int, wc.wc_flags)
DEFINE_READER(read_byte_len, uint32_t, wc.byte_len)
DEFINE_READER(read_imm_data, __be32, wc.imm_data)
DEFINE_READER(read_qp_num, uint32_t, wc.qp_num)
DEFINE_READER(read_src_qp, uint32_t, wc.src_qp)
DEFINE_READER(read_slid, uint32_t, wc.slid)
DEFINE_READER(read_sl, uint8_t, wc.sl)
DEFINE_READER(read_dlid_path_bits, uint8_t, wc.dlid_path_bits)
DEFINE_READER(read_completion_ts, uint64_t, timestamp)
DEFINE_READER(read_cvlan, uint16_t, cvlan)
DEFINE_READER(read_flow_tag, uint32_t, flow_tag)

static uint64_t read_completion_wallclock_ns(struct ibv_cq_ex *cq)
{
	uint64_t age = now_ns() - current_wc(cq)->timestamp;

	return clock_read_ns(CLOCK_REALTIME) - age;
}

void attach_wc_readers(struct ibv_cq_ex *cq, uint64_t wc_flags)
{
	cq->read_opcode = read_opcode;
	cq->read_vendor_err = read_vendor_err;
	cq->read_wc_flags = read_wc_flags;
	if (wc_flags & IBV_WC_EX_WITH_BYTE_LEN)
		cq->read_byte_len = read_byte_len;
	if (wc_flags & IBV_WC_EX_WITH_IMM)
		cq->read_imm_data = read_imm_data;
	if (wc_flags & IBV_WC_EX_WITH_QP_NUM)
		cq->read_qp_num = read_qp_num;
	if (wc_flags & IBV_WC_EX_WITH_SRC_QP)
		cq->read_src_qp = read_src_qp;
	if (wc_flags & IBV_WC_EX_WITH_SLID)
		cq->read_slid = read_slid;
	if (wc_flags & IBV_WC_EX_WITH_SL)
		cq->read_sl = read_sl;
	if (wc_flags & IBV_WC_EX_WITH_DLID_PATH_BITS)
		cq->read_dlid_path_bits = read_dlid_path_bits;
	if (wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)
		cq->read_completion_ts = read_completion_ts;
	if (wc_flags & IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)
		cq->read_completion_wallclock_ns = read_completion_wallclock_ns;
	if (wc_flags & IBV_WC_EX_WITH_CVLAN)
		cq->read_cvlan = read_cvlan;
	if (wc_flags & IBV_WC_EX_WITH_FLOW_TAG)
		cq->read_flow_tag = read_flow_tag;
}
