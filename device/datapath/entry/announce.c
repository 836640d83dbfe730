// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/datapath/entry/announce.h"

#include <libdeflate.h>

#include "device/datapath/entry/caller.h"
#include "device/datapath/memory/keys.h"
#include "device/datapath/queue/send_queue.h"
#include "device/datapath/state/post_stream.h"
#include "ipc/stack_hash.h"

/* The copies of a longer payload take more time than the wait for the daemon. */
#define LONGEST_NOTED_SGE (16 << 10)

static bool digest_payload(const struct qp *qp, const struct send_wr *wr, uint32_t *digest)
{
	uint8_t bytes[LONGEST_NOTED_SGE];

	*digest = 0;
	keys_announce(KEYS_OF_REQUESTER, wr->sges, wr->sge_count);
	for (uint32_t i = 0; i < wr->sge_count; i++) {
		const struct sge *sge = &wr->sges[i];
		const struct key_use use = { sge->key, qp->pd, 0, sge->address, sge->length };
		struct span span;

		if (wr->inline_sges >> i & 1 || !sge->length)
			continue;
		if (sge->length > sizeof(bytes) || mr_resolve(&use, &span) != VERDICT_DONE ||
		    memory_gather(bytes, &span, 0, sge->length) != COPY_DONE)
			return false;
		*digest = libdeflate_crc32(*digest, bytes, sge->length);
	}
	return true;
}

/* False if some new WQE is left without a note. */
static bool leave_notes(struct post_stream *stream, const struct qp *qp)
{
	uint32_t posted = stream->position;
	struct send_wr wr;

	do {
		uint32_t tail = atomic_load_explicit(&stream->tail, memory_order_relaxed), digest;

		if (tail - stream->head >= POST_STREAM_NOTES ||
		    !sq_peek(qp, stream->position, &posted, &wr) ||
		    (wr.opcode != WR_SEND && wr.opcode != WR_WRITE) ||
		    !digest_payload(qp, &wr, &digest))
			return false;
		stream->unsignalled = qp->signals_all || wr.flags & (WR_SIGNALED | WR_AWAITED) ?
					      0 :
					      stream->unsignalled + 1;
		if (stream->unsignalled == stream->depth)
			return false;
		stream->notes[tail % POST_STREAM_NOTES] =
			(struct post_note){ qp_number(qp), wr.position, digest, fabric_time() };
		atomic_store_explicit(&stream->tail, tail + 1, memory_order_release);
		stream->position = wr.next;
	} while (stream->position != posted);
	return true;
}

static bool continue_stream(struct post_stream *stream, const struct qp *qp)
{
	uint64_t earlier = stream->stack;
	bool is_noted;

	stream->stack = stream->qpn && stream->qpn == qp_number(qp) ? hash_call_stack() : 0;
	if (!stream->stack || stream->stack != earlier || daemon_is_dead() || !caller_enter())
		return false;
	is_noted = leave_notes(stream, qp);
	caller.unreachable = false;
	caller_leave();
	return is_noted;
}

static void announce_inside(void *argument)
{
	struct post_stream *stream = &tables.post_streams[process_slot(attachment->process)];
	uint32_t doorbell = *(uint32_t *)argument;
	struct engine_grant nothing;

	/* A forked child has no id until it has entered the engine. */
	if (!attachment->process || atomic_exchange(&stream->busy, true)) {
		engine.host->fetch(ENGINE_POST, doorbell, &nothing);
		return;
	}
	if (!continue_stream(stream, &tables.qps[doorbell]))
		engine.host->fetch(ENGINE_POST_STREAM, doorbell, &nothing);
	stream->busy = false;
}

void announce_posts(uint32_t doorbell)
{
	if (doorbell < FIRST_SHARED_RQ)
		caller_run(announce_inside, &doorbell);
}
