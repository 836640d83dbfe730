// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A request's buffers belong to the NIC. Their digest is taken at the post, and must be the same
 * whenever the request is about to be sent, before its last bytes leave, and as its completion is
 * polled.
 *
 * A program may learn from a reply that its message has arrived, and another request may write a
 * READ's buffer. So those changes count only if no data has left for the process in the meantime.
 */
#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>

#include "device/core/core.h"
#include "device/datapath/memory/keys.h"
#include "device/datapath/state/reasons.h"
#include "device/debug/strict/postings.h"

#define SMALLEST_PAGE_SIZE 4096
/* How long before a message leaves its bytes may have been read, as a NIC fetches ahead too. */
#define PREFETCH_NS (STRICT_HOLD_NS / 4)

enum digest_result {
	DIGEST_TAKEN,
	DIGEST_UNFINISHED,
	DIGEST_IMPOSSIBLE,
};

/* Counts departures of data. Where their process is not known, every process may have got them. */
static uint64_t tick, last_inbound_of_all;

static struct {
	uint64_t read_at;
	uint32_t process; /* 0 if none has been read */
	uint64_t address;
	uint8_t bytes[SMALLEST_PAGE_SIZE];
} last_page;

/* 0 unless digests may use last_page. */
static uint64_t sharing_since;

bool buffer_resolve(const struct buffer *buffer, struct span *span)
{
	const struct sge *sge = &buffer->sge;
	const struct key_use use = { sge->key, buffer->posting->history->qp->pd, 0, sge->address,
				     sge->length };

	return mr_resolve(&use, span) == VERDICT_DONE;
}

void buffers_share_pages(bool share)
{
	sharing_since = share ? now_ns() : 0;
}

/* As they were at some time after @since. NULL unless they lie in one page that takes a system call. */
static const uint8_t *find_in_last_page(const struct span *span, uint32_t offset, uint32_t length,
					uint64_t since)
{
	uint64_t address = span->address + offset, within = address % SMALLEST_PAGE_SIZE;
	struct span page = *span;

	if (!since || span->pointer || !span->process || within + length > SMALLEST_PAGE_SIZE)
		return NULL;
	page.address = address - within;
	page.length = SMALLEST_PAGE_SIZE;
	if (last_page.process != page.process || last_page.address != page.address ||
	    last_page.read_at <= since) {
		last_page.read_at = now_ns();
		last_page.address = page.address;
		last_page.process =
			memory_gather(last_page.bytes, &page, 0, page.length) ? 0 : page.process;
	}
	return last_page.process ? last_page.bytes + within : NULL;
}

bool digest_span(const struct span *span, uint32_t offset, uint32_t length, uint32_t *digest)
{
	const uint8_t *known = find_in_last_page(span, offset, length, sharing_since);
	static uint8_t piece[1 << 16];

	if (known) {
		*digest = libdeflate_crc32(*digest, known, length);
		return true;
	}
	for (uint32_t size; length; offset += size, length -= size) {
		size = MIN_OF(length, sizeof(piece));
		if (memory_gather(piece, span, offset, size) != COPY_DONE)
			return false;
		*digest = libdeflate_crc32(*digest, piece, size);
	}
	return true;
}

static enum digest_result continue_digest(struct posting *posting, uint32_t *budget)
{
	uint32_t skip = posting->covered;

	for (uint32_t i = 0; i < posting->buffer_count; i++) {
		const struct buffer *buffer = &posting->buffers[i];
		uint32_t done = MIN_OF(skip, buffer->sge.length), left = buffer->sge.length - done;
		uint32_t size = MIN_OF(left, *budget);
		struct span span;

		skip -= done;
		if (size && (!buffer_resolve(buffer, &span) ||
			     !digest_span(&span, done, size, &posting->partial)))
			return DIGEST_IMPOSSIBLE;
		posting->covered += size;
		*budget -= size;
		if (size < left)
			return DIGEST_UNFINISHED;
	}
	return DIGEST_TAKEN;
}

static void report_change(const struct posting *posting)
{
	const struct qp *qp = posting->history->qp;
	const struct sge *first = &posting->buffers->sge;

	strict_report(posting_is_answered(posting) ? RULE_READ_BUFFER_USED :
						     RULE_SEND_BUFFER_CHANGED,
		      SITES(site_of_posting(posting), site_of_qp(qp)),
		      "the buffer of a %s on QP %u, %u bytes at %#" PRIx64
		      ", has changed between its post and %s",
		      opcode_name(posting->opcode), qp_number(qp), posting->length, first->address,
		      posting->finished ? "the poll of its completion" : "its completion");
}

/* Keeps the first digest, and compares later ones with it. */
static bool take_digest(struct posting *posting, uint32_t *budget)
{
	enum digest_result result = continue_digest(posting, budget);
	uint32_t digest = posting->partial;

	if (result == DIGEST_UNFINISHED)
		return false;
	posting->partial = posting->covered = 0;
	if (result == DIGEST_IMPOSSIBLE) {
		posting->digest_state = NO_DIGEST;
	} else if (posting->digest_state != HAS_DIGEST) {
		posting->digest_state = HAS_DIGEST;
		posting->digest = digest;
	} else if (digest != posting->digest) {
		posting->digest_state = NO_DIGEST;
		report_change(posting);
	}
	return true;
}

static bool has_had_inbound(const struct posting *posting)
{
	return MAX_OF(posting->history->program->last_inbound, last_inbound_of_all) >
	       posting->last_tick;
}

/* A protocol over UD may take a message that has crossed its own for the reply, as UCX's does. */
static bool is_datagram(const struct posting *posting)
{
	return posting->history->qp->type == QP_UD;
}

bool buffers_note(struct posting *posting, uint32_t *budget)
{
	if (is_datagram(posting) && engine_cq_fill(&tables.cqs[posting->history->qp->receive_cq]))
		posting->digest_state = NO_DIGEST;
	if (!posting->covered)
		posting->last_tick = tick;
	return posting->digest_state != DIGEST_AT_POST || take_digest(posting, budget);
}

void buffers_take_note(struct posting *posting, uint32_t digest)
{
	posting->last_tick = tick;
	if (posting->digest_state == DIGEST_AT_POST) {
		posting->digest_state = HAS_DIGEST;
		posting->digest = digest;
	}
}

/* If a short payload is as it was posted, @wr sends the copy that shows so, and reads none itself. */
static bool prefetch(const struct posting *posting, struct send_wr *wr, uint64_t now)
{
	struct span *span = wr->local.spans;
	const uint8_t *bytes;

	if (posting->digest_state != HAS_DIGEST || posting_is_answered(posting) || wr->status ||
	    wr->inline_sges || wr->local.count != 1 || span->length > sizeof(wr->inline_bytes))
		return false;
	bytes = find_in_last_page(span, 0, span->length,
				  MAX_OF(posting->posted_at, now - PREFETCH_NS));
	if (!bytes || libdeflate_crc32(0, bytes, span->length) != posting->digest)
		return false;
	*span = span_of_buffer(memcpy(wr->inline_bytes, bytes, span->length), span->length);
	return true;
}

bool buffers_check(struct posting *posting, struct send_wr *wr, uint64_t now, uint32_t *budget)
{
	if ((posting_is_answered(posting) || is_datagram(posting)) && has_had_inbound(posting))
		posting->digest_state = NO_DIGEST;
	return posting->digest_state == NO_DIGEST || prefetch(posting, wr, now) ||
	       take_digest(posting, budget);
}

void buffers_note_departure(struct posting *posting, const struct send_wr *wr)
{
	const struct qp *qp = posting->history->qp, *peer = peer_of(qp, wr);
	/* An XRC target's receives may be another process's. */
	struct program *target =
		peer && peer->type != QP_XRC_TARGET ? program_of(peer->process) : NULL;

	posting->last_tick = ++tick;
	if (posting_is_answered(posting)) {
		posting->history->program->last_inbound = tick;
		posting->digest_state = NO_DIGEST;
	}
	if (posting->opcode == WR_READ || wr_is_local(wr) || qp->remote)
		return;
	*(target ? &target->last_inbound : &last_inbound_of_all) = tick;
}

bool buffers_check_polled(struct posting *posting, uint32_t *budget)
{
	return posting->digest_state == NO_DIGEST || has_had_inbound(posting) ||
	       take_digest(posting, budget);
}
