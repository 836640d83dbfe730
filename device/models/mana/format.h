/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * MANA's queue format. format.c has GDMA, which is the framing of WQEs and CQEs and the doorbells.
 * format_ethernet.c, format_rc.c and format_ud.c have what its clients put in those.
 */
#ifndef NONIC_MODELS_MANA_FORMAT_H
#define NONIC_MODELS_MANA_FORMAT_H

#include "device/datapath/queue/ring_access.h"
#include "kernel-headers/mana-abi.h"
#include "kernel-headers/mana-ud.h"

/*
 * The words of format_state. The NIC has no doorbell records, so the trap keeps what each doorbell
 * says here, with no lock. The words marked "journalled" change only with a CQE.
 */
enum mana_work_queue_state {
	MANA_POSTED,
	MANA_ERROR_REPORTED, /* journalled */
	/* Only in a requester: */
	MANA_READS_POSTED,
	MANA_PSN_ARMED, /* under a count of armings, in the top byte */
	MANA_PSN_ANSWERED, /* journalled: the last MANA_PSN_ARMED that got its CQE */
};

enum mana_cq_state {
	MANA_CQ_DOORBELL, /* its upper half: a position and the arm bit */
	MANA_CQ_TAIL_AT_DOORBELL,
	MANA_CQ_ARMINGS,
	MANA_CQ_POSITION, /* journalled: of the next CQE, within one cycle of the owner bits */
	MANA_CQ_BEGUN, /* the same, but it moves before the program can see a CQE */
	MANA_CQ_ARMING_DUE, /* journalled: MANA_CQ_ARMINGS when a CQE last found the CQ armed */
};

/*
 * A QP's queues have its number for their id, plus their role. WQs share the ids of receive queues,
 * and take a role that no QP uses.
 */
#define MANA_ID_WQ 2
#define MANA_QPN_ALIGNMENT (1 << MANA_ID_ROLE_BITS)

static inline uint32_t mana_wq_id(uint32_t rq_index)
{
	return (rq_index - FIRST_SHARED_RQ) << MANA_ID_ROLE_BITS | MANA_ID_WQ;
}

/* A WQ receives once it is on a port. Returns its id. */
static inline uint32_t mana_start_wq(struct rq *rq, uint8_t port)
{
	rq->port = port;
	rq->strips_vlan = true;
	rq->state = RQ_READY;
	return mana_wq_id(rq_index(rq));
}

/* What every ring but an Ethernet CQ's must be. */
static inline bool mana_is_ring_size(uint64_t size)
{
	return size >= MANA_PAGE_SIZE && is_power_of_two(size);
}

static inline void mana_shape_ring(struct ring *ring, enum gdma_queue_kind kind, uint32_t size)
{
	bool of_cq = kind == GDMA_COMPLETION_QUEUE;

	ring->format = FORMAT_MANA;
	ring->stride = of_cq ? sizeof(struct gdma_cqe) : GDMA_WQE_UNIT;
	ring->entries = size / ring->stride;
	ring->position_shift = of_cq ? 0 : __builtin_ctz(GDMA_WQE_UNIT);
}

/* The NIC keeps addresses with their bytes reversed. */
static inline void mana_reverse(uint8_t *to, const uint8_t *from, size_t size)
{
	while (size--)
		to[size] = *from++;
}

/* Only Ethernet's queues carry on after an error. */
static inline bool mana_is_rnic(const struct ring *ring)
{
	return !ring->survives_errors;
}

/* A copy of a WQE, which its program can no longer change. */
struct gdma_wqe {
	struct gdma_wqe_header header;
	union {
		struct mana_tx_oob frame;
		struct mana_send_oob send;
		struct mana_read_oob read;
		struct mana_ud_oob datagram;
	} oob; /* a short one is followed by the first SGE */
	union {
		struct gdma_sge more_sges[MANA_MAX_SEND_SGES];
		uint32_t write_immediate;
	};
};

/* The bytes between its header and its SGEs. */
static inline uint32_t gdma_oob_size(const struct gdma_wqe *wqe)
{
	uint32_t words = wqe->header.oob_words & GDMA_OOB_WORDS_MASK;

	return words == MANA_IMMEDIATE_OOB_WORDS ? GDMA_LONG_OOB_SIZE + sizeof(struct gdma_sge) :
						   words * sizeof(uint32_t);
}

/* Says what is wrong with the WQE at @position, or gives NULL. It sets *@next in either case. */
const char *gdma_fetch(const struct ring *ring, uint32_t position, uint32_t posted,
		       uint32_t max_sges, struct gdma_wqe *wqe, uint32_t *next);
/* Translates its first @count SGEs, and returns how many of them have bytes. */
uint32_t gdma_translate_sges(const struct gdma_wqe *wqe, uint32_t count, struct sge *sges);

const char *mana_fetch_frame(const struct qp *qp, uint32_t posted, struct send_wr *wr);
void mana_describe_frame(const struct completion *wc, struct gdma_cqe *cqe);

const char *mana_fetch_request(const struct qp *qp, uint32_t posted, struct send_wr *wr);
bool mana_wants_progress(const struct qp *qp, uint32_t *cookie);
bool mana_omits_error(const struct cq *cq, const struct completion *wc);
/* Also journals what the CQE answers. */
void mana_describe_rc(const struct completion *wc, struct mana_rc_cqe *cqe);

/* The id that a QP's driver knows it by: its number, or 1 for a guest's GSI QP. */
uint32_t mana_qp_id(const struct qp *qp);
const char *mana_fetch_datagram(const struct qp *qp, uint32_t posted, struct send_wr *wr);
void mana_describe_datagram(const struct completion *wc, struct mana_ud_cqe *cqe);

#endif
