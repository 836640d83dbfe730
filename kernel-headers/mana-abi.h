/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The Ethernet part of Linux's mana_ib ABI, which system headers before 6.2 lack. */
#ifndef NONIC_MANA_ABI_H
#define NONIC_MANA_ABI_H

#include <linux/types.h>

#define MANA_ABI_VERSION 1
#define MANA_DRIVER_ID 20 /* in enum rdma_driver_id */

/* Rings are aligned to this, and a work queue's is a power of two of these. */
#define MANA_PAGE_SIZE 4096

#define MANA_MAX_SEND_SGES 30
#define MANA_MAX_RECEIVE_SGES 15
#define MANA_TABLE_ENTRIES 64
#define MANA_HASH_KEY_SIZE 40
#define MANA_HASH_TOEPLITZ 1

/*
 * An Ethernet CQ serves one work queue. The two become hardware queues, and get
 * their ids, with the QP that uses them: a raw QP, or for a WQ an RSS QP.
 */

/* The first kernels knew only buf_addr. */
struct mana_ib_create_cq {
	__aligned_u64 buf_addr;
	__u16 flags; /* 1: the CQ is for RC QPs */
	__u16 reserved0;
	__u32 reserved1;
};

struct mana_ib_create_qp {
	__aligned_u64 sq_buf_addr;
	__u32 sq_buf_size;
	__u32 port;
};

struct mana_ib_create_qp_resp {
	__u32 sqid;
	__u32 cqid;
	__u32 tx_vp_offset;
	__u32 reserved;
};

struct mana_ib_create_wq {
	__aligned_u64 wq_buf_addr;
	__u32 wq_buf_size;
	__u32 reserved;
};

struct mana_ib_create_qp_rss {
	__aligned_u64 rx_hash_fields_mask; /* ignored */
	__u8 rx_hash_function;
	__u8 reserved[7];
	__u32 rx_hash_key_len;
	__u8 rx_hash_key[MANA_HASH_KEY_SIZE];
	__u32 port;
};

struct mana_ib_create_qp_rss_resp {
	__aligned_u64 num_entries;
	struct {
		__u32 cqid;
		__u32 wqid;
	} entries[MANA_TABLE_ENTRIES];
};

#endif
