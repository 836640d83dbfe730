/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/datapath/queue/send_queue.h"

#include <inttypes.h>

#include "device/datapath/memory/keys.h"
#include "device/datapath/queue/nonic_format.h"
#include "device/datapath/state/lock.h"
#include "device/datapath/state/port.h"
#include "device/datapath/state/reasons.h"
#include "device/datapath/state/wakeup.h"

#define BIT(opcode) (1U << WR_##opcode)
#define UC_OPCODES (BIT(SEND) | BIT(WRITE) | BIT(BIND) | BIT(INVALIDATE) | BIT(NOP))
#define RC_OPCODES                                                                         \
	(UC_OPCODES | BIT(READ) | BIT(COMPARE_SWAP) | BIT(FETCH_ADD) | BIT(ATOMIC_WRITE) | \
	 BIT(FLUSH))
#define OPCODES_WITH_PAYLOAD (BIT(SEND) | BIT(WRITE) | BIT(TSO))

#define fail_wr(qp, wr, with, ...) (qp_note(qp, __VA_ARGS__), (wr)->status = (with))

static const uint16_t opcodes_of[] = {
	[QP_RC] = RC_OPCODES,
	[QP_UC] = UC_OPCODES,
	[QP_UD] = BIT(SEND) | BIT(NOP),
	[QP_RAW_PACKET] = BIT(SEND) | BIT(TSO) | BIT(NOP),
	[QP_XRC_INITIATOR] = RC_OPCODES,
	[QP_XRC_TARGET] = 0,
	[QP_DC_INITIATOR] = RC_OPCODES & ~(BIT(ATOMIC_WRITE) | BIT(FLUSH)),
	[QP_DC_TARGET] = 0,
	[QP_SRD] = BIT(SEND) | BIT(WRITE) | BIT(READ) | BIT(NOP),
};

static bool opcode_in(const struct send_wr *wr, uint32_t set)
{
	return set >> wr->opcode & 1;
}

static NOINLINE void check_other_opcode(struct qp *qp, struct send_wr *wr)
{
	const char *name = opcode_name(wr->opcode);

	wr->packets = 1;
	if (wr->inline_sges)
		fail_wr(qp, wr, WC_LOCAL_OPERATION_ERROR, "%s cannot be inline", name);
	else if (wr->opcode == WR_READ && wr->sge_count > fabric->max_read_sges)
		fail_wr(qp, wr, WC_LOCAL_OPERATION_ERROR, "READ has %u SGEs, and max_sge_rd is %u",
			wr->sge_count, fabric->max_read_sges);
	else if (wr->opcode == WR_READ)
		wr->packets = packet_count(qp, wr->length);
	else if (opcode_in(wr, BIT(COMPARE_SWAP) | BIT(FETCH_ADD)) &&
		 wr->length != sizeof(uint64_t))
		fail_wr(qp, wr, WC_LOCAL_LENGTH_ERROR, "%s needs 8 bytes, not %u", name,
			wr->length);
	else if (wr->opcode == WR_ATOMIC_WRITE)
		wr->length = sizeof(uint64_t);
	else if (wr->opcode == WR_FLUSH && wr->flush.length > UINT32_MAX)
		fail_wr(qp, wr, WC_LOCAL_LENGTH_ERROR, "FLUSH covers at most 4 GiB");
	else if (wr_is_local(wr))
		wr->packets = 0;
}

static NOINLINE void check_datagram(struct qp *qp, struct send_wr *wr)
{
	const struct address_vector *av = &wr->av;
	const struct port *port = &tables.ports[wr_port(qp, wr) % FABRIC_PORTS];

	if (wr->length > port->mtu)
		fail_wr(qp, wr, WC_LOCAL_LENGTH_ERROR,
			"a UD message of %u bytes exceeds the MTU of %u", wr->length, port->mtu);
	else if (av->is_global ? av->sgid_index >= PORT_GIDS : !port->infiniband)
		fail_wr(qp, wr, WC_LOCAL_OPERATION_ERROR,
			"the address vector has no GRH, or no valid source GID");
	if (wr->key & QKEY_OF_QP)
		wr->key = qp->settings.qkey;
	wr->av.sgid_index %= PORT_GIDS;
	wr->destination &= MULTICAST_QPN;
}

static NOINLINE void check_dynamic(struct qp *qp, struct send_wr *wr)
{
	wr->packets = packet_count(qp, wr->length);
	if (qp->type != QP_SRD)
		return;
	if (wr->flags & WR_INVALIDATES)
		fail_wr(qp, wr, WC_LOCAL_OPERATION_ERROR, "SRD has no SEND with invalidate");
	else if (wr->opcode == WR_SEND && wr->length > SRD_MAX_SEND)
		fail_wr(qp, wr, WC_LOCAL_LENGTH_ERROR,
			"an SRD SEND has %u bytes, and at most %u fit", wr->length, SRD_MAX_SEND);
}

static ALWAYS_INLINE void check_wr(struct qp *qp, struct send_wr *wr)
{
	uint64_t length = 0;

	if (unlikely(!opcode_in(wr, opcodes_of[qp->type]))) {
		fail_wr(qp, wr, WC_LOCAL_OPERATION_ERROR, "this kind of QP cannot run %s",
			opcode_name(wr->opcode));
		return;
	}
	for (uint32_t i = 0; i < wr->sge_count; i++)
		length += wr->sges[i].length;
	if (unlikely(length > fabric->max_message_size)) {
		fail_wr(qp, wr, WC_LOCAL_LENGTH_ERROR,
			"the message has %" PRIu64 " bytes, and max_msg_sz is %u", length,
			fabric->max_message_size);
		return;
	}
	wr->length = (uint32_t)length;
	if (unlikely(!opcode_in(wr, OPCODES_WITH_PAYLOAD))) {
		check_other_opcode(qp, wr);
	} else if (unlikely(wr->flags & WR_INVALIDATES) && !qp_is_reliable(qp)) {
		fail_wr(qp, wr, WC_LOCAL_OPERATION_ERROR,
			"only RC and XRC have a packet for SEND with invalidate");
	} else if (likely(qp_is_connected(qp))) {
		wr->packets = packet_count(qp, wr->length);
	} else if (qp_is_dynamic(qp)) {
		check_dynamic(qp, wr);
	} else {
		wr->packets = 1;
		if (qp->type == QP_UD)
			check_datagram(qp, wr);
	}
}

/* False if nothing is posted at @position. Else *@fault is NULL, or says what is wrong. */
static ALWAYS_INLINE bool translate(const struct qp *qp, uint32_t position, uint32_t *posted,
				    struct send_wr *wr, const char **fault)
{
	uint32_t head = qp->requester.head;

	wr->position = wr->next = position;
	if (position - head >= *posted - head) {
		if (unlikely(!qp->sq.entries))
			return false;
		*fault = "the doorbell record cannot be read";
		if (unlikely(!QUEUE_CALL(&qp->sq, sq_posted, qp, posted)))
			return true;
		if (position - head >= *posted - head)
			return false;
	}
	wr->inline_sges = 0;
	wr->cookie = wr->length = wr->packets = 0;
	wr->status = WC_SUCCESS;
	*fault = QUEUE_CALL(&qp->sq, fetch_send, qp, *posted, wr);
	return true;
}

/* Returns whether there is still a request to complete. */
static COLD bool take_fault(struct qp *qp, struct send_wr *wr, const char *fault)
{
	if (caller.unreachable)
		return false;
	if (wr->next != wr->position) {
		fail_wr(qp, wr, wr->status ?: WC_LOCAL_OPERATION_ERROR,
			"the send WQE at position %u is malformed: %s", wr->position, fault);
		wr->opcode = WR_UNKNOWN;
		wr->flags = 0;
		wr->sge_count = 0;
		return true;
	}
	qp->requester.posted = wr->position;
	if (qp_state(qp) != QP_ERROR) {
		qp_note(qp, "the send queue is corrupt: %s", fault);
		qp_tell(qp, WC_FATAL_ERROR);
		qp_enter_error_with(qp, EVENT_QP_FATAL);
	}
	return false;
}

bool sq_fetch(struct qp *qp, uint32_t position, struct send_wr *wr)
{
	const char *fault;

	if (!translate(qp, position, &qp->requester.posted, wr, &fault))
		return false;
	if (unlikely(fault))
		return take_fault(qp, wr, fault);
	check_wr(qp, wr);
	return true;
}

bool sq_peek(const struct qp *qp, uint32_t position, uint32_t *posted, struct send_wr *wr)
{
	const char *fault;

	if (!translate(qp, position, posted, wr, &fault))
		return false;
	if (fault)
		wr->sge_count = 0;
	return wr->next != position;
}

/* A NIC has no use for the lkey of a READ or an atomic until the answer comes. */
static COLD void fail_key(struct qp *qp, struct send_wr *wr, const struct key_use *use)
{
	key_explain(*use, opcode_name(wr->opcode));
	qp_note(qp, "%s", refusal());
	if (opcode_in(wr, OPCODES_WITH_PAYLOAD)) {
		wr->status = WC_LOCAL_PROTECTION_ERROR;
		return;
	}
	wr->refuses_answer = true;
	wr->local.spans[0] = span_of_buffer(NULL, wr->length);
	wr->local.count = 1;
}

enum verdict wr_resolve(struct qp *qp, struct send_wr *wr)
{
	uint32_t access = opcode_in(wr, OPCODES_WITH_PAYLOAD) ? 0 : ACCESS_LOCAL_WRITE;
	uint32_t count = unlikely(wr->status) ? 0 : wr->sge_count;
	struct span *span = wr->local.spans;

	wr->local.count = 0;
	wr->refuses_answer = false;
	if (wr->inline_sges + 1 != UINT64_C(1) << count)
		keys_announce(KEYS_OF_REQUESTER, wr->sges, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct sge *sge = &wr->sges[i];
		const struct key_use use = { sge->key, qp->pd, access, sge->address, sge->length };
		enum verdict verdict;

		if (wr->inline_sges >> i & 1) {
			*span++ = span_of_buffer(wr->inline_bytes + sge->address, sge->length);
			continue;
		}
		if (unlikely(!sge->length))
			continue;
		verdict = mr_resolve(&use, span++);
		if (unlikely(verdict == VERDICT_ACCESS_ERROR)) {
			fail_key(qp, wr, &use);
			return VERDICT_DONE;
		}
		if (unlikely(verdict))
			return verdict;
	}
	wr->local.count = (uint32_t)(span - wr->local.spans);
	return VERDICT_DONE;
}

enum verdict wr_run_local(struct qp *qp, struct send_wr *wr)
{
	struct key *window;
	enum verdict verdict = VERDICT_DONE;

	if (wr->opcode == WR_BIND) {
		verdict = mw_bind(qp, &wr->bind, wr->flags & WR_TYPE_1_BIND);
	} else if (wr->opcode == WR_INVALIDATE) {
		verdict = mw_take_to_invalidate(qp, qp->pd, wr->immediate, &window);
		if (!verdict) {
			window->mr_key = 0;
			lock_release(&window->lock);
		}
	}
	if (verdict == VERDICT_ACCESS_ERROR)
		fail_wr(qp, wr, WC_BIND_ERROR, "%s", refusal());
	return verdict == VERDICT_BUSY ? VERDICT_BUSY : VERDICT_DONE;
}
