/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * nonic's own queue format, kernel-headers/nonic-queues.h. The engine calls these directly, through
 * QUEUE_CALL(), so that they inline into a post and a poll.
 */
#ifndef NONIC_DATAPATH_QUEUE_NONIC_FORMAT_H
#define NONIC_DATAPATH_QUEUE_NONIC_FORMAT_H

#include "device/datapath/queue/queue_ops.h"
#include "kernel-headers/nonic-queues.h"
#include "util/tsan.h"

#define QUEUE_CALL(ring, op, ...)                                           \
	(likely((ring)->format == FORMAT_NONIC) ? nonic_##op(__VA_ARGS__) : \
						  ops_of(ring)->op(__VA_ARGS__))

bool nonic_sq_posted(const struct qp *qp, uint32_t *posted);
const char *nonic_fetch_send(const struct qp *qp, uint32_t posted, struct send_wr *wr);
bool nonic_rq_posted(const struct rq *rq, uint32_t *posted);
const char *nonic_fetch_receive(uint32_t posted, struct recv_wr *wr);
struct cqe_stamp nonic_write_cqe(struct cq *cq, const struct completion *wc);

/* The id and the first SGE of the next receive, if there is one and it can be read in place. */
bool nonic_peek_receive(struct rq *rq, uint32_t *id, struct sge *sge);

static inline uint64_t nonic_offset_of(const struct ring *ring, uint32_t position)
{
	return (uint64_t)(position & (ring->entries - 1)) * ring->stride;
}

/* A WQE that the doorbell record has counted. @memory is this process's mapping of @ring. */
static inline const void *nonic_entry_at(const struct ring *ring, const uint8_t *memory,
					 uint32_t position)
{
	/* The poster releases the record at its own mapping, which ThreadSanitizer takes for other memory. */
	if (ring->record.process == caller.process)
		tsan_acquire(ring->record.address + offsetof(struct nonic_queue_record, posted));
	return memory + nonic_offset_of(ring, position);
}

#endif
