/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A ConnectX's queue and match formats, as far as Verbs mode uses them. */
#ifndef NONIC_MLX5_QUEUES_H
#define NONIC_MLX5_QUEUES_H

#include <linux/types.h>

/* A send queue's positions count blocks, and a WQE is up to 64 segments. */
#define MLX5_BLOCK_SIZE 64U
#define MLX5_SEGMENT_SIZE 16U
#define MLX5_MAX_WQE_SIZE 1024U

/* Only the low 16 bits of each position count. An SRQ has only the first. */
struct mlx5_queue_record {
	__be32 receive;
	__be32 send;
};

/* In a UAR page. A QP rings with its WQE's first 8 bytes, and a CQ's number ends its arming. */
#define MLX5_CQ_DOORBELL 0x20
#define MLX5_SEND_DOORBELLS 0x800

enum mlx5_opcode {
	MLX5_OP_NOP = 0x00,
	MLX5_OP_SEND_INVALIDATE = 0x01,
	MLX5_OP_WRITE = 0x08,
	MLX5_OP_WRITE_IMMEDIATE = 0x09,
	MLX5_OP_SEND = 0x0a,
	MLX5_OP_SEND_IMMEDIATE = 0x0b,
	MLX5_OP_READ = 0x10,
	MLX5_OP_COMPARE_SWAP = 0x11,
	MLX5_OP_FETCH_ADD = 0x12,
	MLX5_OP_UMR = 0x25,
};

enum mlx5_send_flags {
	MLX5_SEND_SOLICITED = 0x02,
	MLX5_SEND_WANTS_CQE = 0x08,
	MLX5_SEND_FENCE = 0x80,
};

/*
 * A send WQE starts with this. Then come, as its QP and opcode need them: a segment that starts
 * with an XRC SRQ's number, an address or an Ethernet segment; a remote segment; an atomic
 * segment; and data segments.
 */
struct mlx5_control_segment {
	__u8 modifier;
	__u8 index[2];
	__u8 opcode;
	__u8 queue[3];
	__u8 segments;
	__u8 signature;
	__u8 reserved[2];
	__u8 flags;
	__be32 immediate;
};

struct mlx5_remote_segment {
	__be64 address;
	__be32 key;
	__be32 reserved;
};

struct mlx5_atomic_segment {
	__be64 operand;
	__be64 compare;
};

/* Without this bit in its `qpn`, an address ends after `lid`. */
#define MLX5_ADDRESS_IS_LONG 0x80000000U
#define MLX5_ADDRESS_HAS_GRH (1U << 30)
#define MLX5_ADDRESS_GID_SHIFT 20

struct mlx5_address {
	union {
		__be32 qkey;
		__be64 dc_key;
	};
	__be32 qpn;
	__u8 rate_and_sl; /* the rate above the SL, which on RoCE is shifted left by one */
	__u8 path_bits;
	__be16 lid;
	__u8 reserved1[4];
	__u8 mac[6];
	__u8 traffic_class;
	__u8 hop_limit;
	__be32 route; /* MLX5_ADDRESS_HAS_GRH, the source GID's index, and the flow label */
	__u8 gid[16];
};

#define MLX5_UMR_SETS_QPN (1U << 14)
#define MLX5_UMR_FREE 0x40

enum mlx5_umr_access {
	MLX5_UMR_REMOTE_READ = 1 << 4,
	MLX5_UMR_REMOTE_WRITE = 1 << 5,
	MLX5_UMR_REMOTE_ATOMIC = 1 << 6,
};

/*
 * Follows the control segment of a UMR, whose immediate is a window's key. Unless it frees the
 * window, a data segment follows, with the range of the MR.
 */
struct mlx5_umr {
	__u8 control[8];
	__be64 changes; /* only a type 2 window has MLX5_UMR_SETS_QPN */
	__u8 reserved0[32];
	__u8 state;
	__u8 reserved1;
	__u8 access;
	__u8 reserved2[4];
	__u8 key_tag; /* the low byte of the new key */
	__u8 reserved3[8];
	__be64 iova;
	__be64 length;
	__u8 reserved4[32];
};

/* An SRQ's WQEs form a list. Each starts with this, and data segments follow. */
struct mlx5_srq_link {
	__be16 reserved0;
	__be16 next_slot;
	__u8 reserved1[12];
};

#define MLX5_CHECKSUM_IP 0x40
#define MLX5_CHECKSUM_TRANSPORT 0x80
#define MLX5_INLINE_HEADER_MASK 0x3ffU
#define MLX5_INSERT_VLAN 0x8000U

struct mlx5_ethernet_segment {
	__be32 parser_offsets;
	__u8 checksums;
	__u8 parser_flags;
	__be16 mss;
	__be32 metadata;
	__be16 inline_length;
	__be16 vlan; /* or the start of the inline bytes, which run on into later segments */
};

/* In a send WQE's length: the bytes follow the length, padded to whole segments. */
#define MLX5_DATA_INLINE 0x80000000U

/* With a length of 0, this key ends a receive WQE. With any other key, that length means 2 GiB. */
#define MLX5_END_KEY 0x100

struct mlx5_data_segment {
	__be32 length;
	__be32 key;
	__be64 address;
};

#define MLX5_ARM_SOLICITED (1U << 24)
#define MLX5_ARM_SEQUENCE_SHIFT 28

struct mlx5_cq_record {
	__be32 consumed;
	__be32 arm; /* a sequence number of two bits, MLX5_ARM_SOLICITED and a position */
};

enum mlx5_cqe_opcode {
	MLX5_CQE_SENT = 0,
	MLX5_CQE_WRITTEN = 1,
	MLX5_CQE_RECEIVED = 2,
	MLX5_CQE_RECEIVED_IMMEDIATE = 3,
	MLX5_CQE_RECEIVED_INVALIDATE = 4,
	MLX5_CQE_RESIZED = 5,
	MLX5_CQE_SEND_ERROR = 13,
	MLX5_CQE_RECEIVE_ERROR = 14,
};

enum mlx5_cqe_headers {
	MLX5_CQE_VLAN_STRIPPED = 1 << 0,
	MLX5_CQE_IPV6 = 1 << 2,
	MLX5_CQE_IPV4 = 1 << 3,
	MLX5_CQE_TCP = 1 << 4,
	MLX5_CQE_UDP = 1 << 5,
	MLX5_CQE_FRAGMENT = 1 << 7,
	MLX5_CQE_L2_OK = 1 << 8,
	MLX5_CQE_L3_OK = 1 << 9,
	MLX5_CQE_L4_OK = 1 << 10,
};

enum mlx5_hash_type {
	MLX5_HASHED_IPV4 = 1 << 2,
	MLX5_HASHED_IPV6 = 2 << 2,
	MLX5_HASHED_TCP = 1 << 6,
	MLX5_HASHED_UDP = 2 << 6,
};

enum mlx5_syndrome {
	MLX5_SYNDROME_LENGTH = 1,
	MLX5_SYNDROME_OPERATION = 2,
	MLX5_SYNDROME_PROTECTION = 4,
	MLX5_SYNDROME_FLUSHED = 5,
	MLX5_SYNDROME_BIND = 6,
	MLX5_SYNDROME_BAD_RESPONSE = 0x10,
	MLX5_SYNDROME_ACCESS = 0x11,
	MLX5_SYNDROME_REMOTE_REQUEST = 0x12,
	MLX5_SYNDROME_REMOTE_ACCESS = 0x13,
	MLX5_SYNDROME_REMOTE_OPERATION = 0x14,
	MLX5_SYNDROME_RETRIES = 0x15,
	MLX5_SYNDROME_RNR_RETRIES = 0x16,
	MLX5_SYNDROME_ABORTED = 0x22,
	MLX5_SYNDROME_OTHER = 0xff,
};

#define MLX5_CQE_HAS_GRH (1U << 28)

/* With this bit in `ownership`, the message takes the place of the fields before `user_index`. */
#define MLX5_CQE_HAS_PAYLOAD 0x04
#define MLX5_CQE_PAYLOAD_SIZE 32

/* An entry of 128 bytes has this as its second half. */
struct mlx5_cqe {
	__u8 reserved0[12];
	__be32 hash;
	__u8 hash_type;
	__u8 reserved1[5];
	__be16 source_lid;
	__be32 source; /* MLX5_CQE_HAS_GRH, the SL << 24, and the QP number */
	__be16 headers;
	__be16 vlan;
	__be32 user_index;
	__be32 immediate;
	__u8 reserved2[4];
	__be32 length;
	union {
		__be64 timestamp;
		struct {
			__u8 reserved3[7];
			__u8 syndrome;
		};
	};
	__be32 queue; /* the WQE's opcode above the queue's number, or a received frame's flow tag */
	__be16 position;
	__u8 signature;
	__u8 ownership; /* the opcode << 4, and the parity of the lap. Stored last */
};

#define MLX5_FLOW_TAG_MASK 0xffffffU

enum mlx5_match_flags {
	MLX5_MATCH_IP_VERSION_SHIFT = 1,
	MLX5_MATCH_IP_VERSION = 0xf << MLX5_MATCH_IP_VERSION_SHIFT,
	MLX5_MATCH_FRAGMENT = 1 << 5,
	MLX5_MATCH_SVLAN = 1 << 6,
	MLX5_MATCH_CVLAN = 1 << 7,
};

/* The start of a matcher's mask and of a flow's value: the outer headers. */
struct mlx5_match {
	__u8 source_mac[6];
	__be16 ether_type;
	__u8 destination_mac[6];
	__be16 vlan;
	__u8 protocol;
	__u8 traffic_class;
	__u8 flags;
	__u8 tcp_flags;
	__be16 tcp_ports[2]; /* source first */
	__u8 checks[3];
	__u8 hop_limit;
	__be16 udp_ports[2];
	__u8 source_ip[16]; /* an IPv4 address takes the last four bytes */
	__u8 destination_ip[16];
};

#endif
