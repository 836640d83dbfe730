/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The engine's own work requests and completions. A queue's format translates them from its WQEs
 * and to its CQEs (queue_ops.h). They are private copies, which no program can change.
 */
#ifndef NONIC_DATAPATH_QUEUE_WR_H
#define NONIC_DATAPATH_QUEUE_WR_H

#include "device/datapath/memory/memory.h"
#include "device/datapath/state/address.h"
#include "device/datapath/state/frame_flags.h"

enum wr_flags {
	WR_SIGNALED = 1 << 0,
	WR_FENCE = 1 << 1,
	WR_SOLICITED = 1 << 2,
	WR_AWAITED = 1 << 3, /* signalled, on a queue that reports progress and gives it no CQE */
	WR_IMMEDIATE = 1 << 4, /* SEND and WRITE */
	WR_INVALIDATES = 1 << 5, /* SEND */
	WR_CHECKSUM = 1 << 6, /* raw packets: fill in the IP, TCP and UDP checksums */
	WR_TYPE_1_BIND = 1 << 7,
};

/* A format fills in from `next` to `inline_bytes`, leaving alone what the opcode does not use. */
struct send_wr {
	uint32_t position;
	uint32_t next; /* the position of the following WQE */
	uint32_t cookie; /* the format's own, which comes back in the completion */
	uint8_t opcode; /* enum wr_opcode */
	uint8_t flags; /* enum wr_flags */
	uint16_t sge_count;
	uint32_t immediate; /* big-endian data, or the key to invalidate */
	uint32_t destination; /* UD: the QP's number. XRC: the SRQ's */
	uint32_t key; /* the rkey, or the Q_Key */
	union {
		struct {
			uint64_t address;
			uint64_t operand; /* what an atomic swaps in, adds or writes */
			uint64_t compare;
		} remote;
		struct {
			uint64_t address;
			uint64_t length;
			uint8_t type; /* enum ibv_placement_type */
			uint8_t level; /* enum ibv_selectivity_level */
		} flush;
		struct mw_bind bind;
		struct {
			uint16_t mss;
			uint16_t header_length; /* of a TSO */
			uint16_t vlan; /* a tag to insert, with FRAME_VLAN */
			uint16_t frame; /* enum frame_flags: the offloads that it asks for */
		} ethernet;
		struct address_vector av;
	};
	/* Where a DC or SRD request goes. */
	struct {
		struct address_vector av;
		uint32_t qpn;
		uint64_t key; /* the DCT's access key, or the Q_Key */
	} target;
	uint64_t inline_sges; /* bit i: the address of SGE i is an offset into inline_bytes */
	struct sge sges[MAX_SGES + 1];
	alignas(uint64_t) uint8_t inline_bytes[MAX_INLINE];

	uint32_t length; /* of the message */
	uint32_t packets; /* the PSNs that it takes */
	enum wc_status status; /* if not SUCCESS, it fails once it is the oldest */
	bool refuses_answer; /* a READ or atomic with a bad lkey: it fails once it is answered */
	struct span_list local; /* where its SGEs lead: see wr_resolve() */
};

/* The next SGE of @wr is the @length bytes at @offset in its inline_bytes. */
static inline void wr_add_inline(struct send_wr *wr, uint32_t offset, uint32_t length)
{
	wr->inline_sges |= UINT64_C(1) << wr->sge_count;
	wr->sges[wr->sge_count++] = (struct sge){ offset, length };
}

/* It sends nothing, and runs when it is the oldest WQE. */
static inline bool wr_is_local(const struct send_wr *wr)
{
	return wr->opcode == WR_BIND || wr->opcode == WR_INVALIDATE || wr->opcode == WR_NOP;
}

struct recv_wr {
	struct rq *rq;
	struct cq *cq;
	uint32_t id; /* as its completion names it: its position, or in an SRQ its slot */
	uint32_t next, next_slot; /* the queue's head and head_slot once it is taken */
	uint32_t sge_count;
	struct sge sges[MAX_SGES];
};

enum tag_opcode {
	TAG_ADD,
	TAG_DELETE,
	TAG_SYNC,
};

/* An operation on the list of a tag-matching SRQ. */
struct tag_op {
	uint8_t opcode; /* enum tag_opcode */
	bool signalled;
	bool has_count;
	uint32_t slot, handle;
	uint32_t unexpected_count;
	uint64_t tag, mask;
	struct sge sge;
};

/* What a completion of a tag-matching SRQ is about. */
enum wc_tm_kind {
	WC_TM_NONE,
	WC_TM_OP, /* its id is the position of a struct tag_op */
	WC_TM_TAGGED, /* its id is the slot of a tagged buffer */
	WC_TM_UNEXPECTED,
	WC_TM_NO_TAG,
};

enum wc_tm_flags {
	WC_TM_NEEDS_SYNC = 1 << 0,
	WC_TM_MATCH = 1 << 1,
	WC_TM_DATA_VALID = 1 << 2,
};

enum wc_flags {
	WC_IMMEDIATE = 1 << 0,
	WC_INVALIDATED = 1 << 1,
	WC_GRH = 1 << 2,
	WC_CHECKSUM_OK = 1 << 3,
	WC_RECEIVE = 1 << 4, /* else it is a send's, and also retires every earlier WQE */
	WC_FRAME = 1 << 5, /* it received a raw packet */
	WC_PROGRESS = 1 << 6, /* of no one WQE: every request up to the PSN in `id` is complete */
	WC_PAYLOAD =
		1 << 7, /* its CQE carries the message, for the provider to copy to the buffers */
};

#define MAX_PAYLOAD_IN_CQE 32

/* On RoCE, ConnectX reports the kind of packet where the SL would be, and UCX relies on it. */
#define SL_ROCE_V2_IPV6 1
#define SL_ROCE_V2_IPV4 2

struct completion {
	uint8_t opcode; /* enum wr_opcode. A receive has that of the request that took it */
	uint8_t flags; /* enum wc_flags */
	uint8_t status; /* enum wc_status */
	uint8_t sl;
	uint32_t qpn; /* or the number of a WQ */
	uint32_t tag; /* of its queue's ring */
	uint32_t id; /* of a receive, or the position of a send */
	uint32_t cookie;
	uint32_t length;
	uint32_t immediate; /* big-endian data, or the key that was invalidated */
	uint32_t source_qpn;
	uint32_t flow_tag; /* on QP 1, the port that received it */
	uint16_t slid;
	uint8_t tm_kind; /* enum wc_tm_kind */
	uint8_t tm_flags; /* enum wc_tm_flags */
	struct {
		uint8_t flags; /* enum frame_flags. With VLAN, a tag was stripped into cvlan */
		uint8_t hash_fields; /* enum rss_field: what went into rss_hash */
		uint16_t cvlan;
		uint32_t rss_hash;
	} frame;
	uint64_t timestamp; /* if the CQ has timestamps */
	const uint8_t *sgid; /* of the sender, if it came to a QP that has many */
	union {
		const struct tm_headers *matched; /* with WC_TM_MATCH */
		const uint8_t *payload; /* with WC_PAYLOAD */
	};
};

#endif
