/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The one transport: what a request means, whichever way it travels.
 *
 * A requester fetches a work request and cuts it into requests. On
 * the wire each is one packet; on the local path each stands for many, with the
 * same PSNs. The responder checks and executes a request and gives a verdict,
 * which the wire sends back as an ACK or NAK and the local path acts on at once.
 */
#ifndef NONIC_DATAPATH_TRANSPORT_TRANSPORT_H
#define NONIC_DATAPATH_TRANSPORT_TRANSPORT_H

#include "device/datapath/queue/observer.h"
#include "device/datapath/queue/send_queue.h"
#include "device/datapath/state/port.h"
#include "device/datapath/state/reasons.h"
#include "device/datapath/state/wakeup.h"

#define SMALLEST_MTU 256

/* What the network headers say of a request. */
struct route {
	const uint8_t *sgid; /* 16 bytes each, IPv4 as ::ffff:a.b.c.d */
	const uint8_t *dgid;
	const uint8_t *grh; /* UD: the 40 bytes as received, or NULL to have them made up */
	const struct address_vector *av; /* the sender's, on the local path; else NULL */
	uint32_t source_qpn; /* known on UD, and on the local path; else 0 */
	uint16_t slid;
	uint8_t sl;
};

enum request_flags {
	REQUEST_FIRST = 1 << 0,
	REQUEST_LAST = 1 << 1,
	/* These go with LAST only, and have the values of enum wr_flags. */
	REQUEST_SOLICITED = WR_SOLICITED,
	REQUEST_IMMEDIATE = WR_IMMEDIATE,
	REQUEST_INVALIDATE = WR_INVALIDATES,
};

struct ib_request {
	uint8_t opcode; /* enum wr_opcode, up to FLUSH */
	uint8_t flags; /* all but SEND and WRITE are both FIRST and LAST */
	uint8_t type; /* the sender's enum qp_type */
	uint8_t flush_type, flush_level;
	uint32_t dest_qpn;
	uint32_t psn;
	uint32_t length; /* of its payload, or of what a READ asks for */
	uint32_t mtu; /* the payload of each packet but the last, or 0 if it is one packet */
	uint32_t immediate; /* big-endian data, or the key to invalidate */
	uint32_t key; /* the rkey, or the Q_Key */
	uint32_t srq; /* XRC */
	uint32_t remote_length; /* the RETH's: all of a WRITE (with FIRST), READ or FLUSH */
	uint64_t address;
	uint64_t operand, compare; /* an atomic write's operand is its 8 bytes as they lie */
	/* The payload. For a READ, where to put the data, or NULL only to check it. */
	const struct span *spans;
	uint32_t offset; /* into those spans */
	struct route route;
};

/* How far @a is ahead of @b, or negative if it lies in the half before. */
static inline int32_t psn_distance(uint32_t a, uint32_t b)
{
	return (int32_t)((a - b) << 8) >> 8;
}

/*
 * Responder. Hold qp->responder.lock, as LOCK_RESPONDER. The expected PSN, the
 * MSN and the RNR timer for an answer are in the connection and qp->settings.
 */

/*
 * For connected QPs. Checks the QP's number, state and type, the addresses, the
 * PSN and the packet's size, and counts what it refuses. @original receives
 * what an atomic found.
 */
enum verdict responder_receive(struct qp *qp, const struct ib_request *request, uint64_t *original);

/*
 * For a SEND that is next in sequence, on a connection that has passed those checks. It refuses
 * nothing: any verdict but DONE leaves the QP as it was, for the request to come again.
 */
enum verdict responder_try_send(struct qp *qp, const struct ib_request *request);

/* The same by receive_plain(), for a whole message with those enum request_flags. */
bool responder_try_plain_send(struct qp *qp, const uint8_t *bytes, uint32_t length, uint8_t flags,
			      uint32_t immediate);

/* Whether it would execute a WRITE of one packet, its PSN aside, and where. It changes nothing. */
bool responder_allows_write(struct qp *qp, const struct ib_request *request, struct span *target);

/* Copies @length bytes of a READ that was accepted, from @address, checking its key again. */
enum verdict responder_read(struct qp *qp, struct connection *connection, uint32_t srq,
			    uint32_t key, uint64_t address, uint32_t length, const struct span *to);

/*
 * Fails the QP for a fault that only the wire can see, such as too many READs in
 * flight. Give the reason by qp_note() first. Returns @verdict.
 */
enum verdict responder_refuse(struct qp *qp, enum verdict verdict);

/*
 * Delivers a UD request to its QP or its multicast group, taking the locks
 * itself. Gives DONE, DROPPED, BUSY, UNREACHABLE or BAD_SPANS. *@member starts
 * at 0, and lets a second call resume a multicast where the first left off.
 */
enum verdict datagram_deliver(const struct ib_request *request, uint32_t *member);

/* The same for one QP, whose responder lock is held. */
enum verdict datagram_receive(struct qp *qp, const struct ib_request *request);

/*
 * The same by receive_plain(), for a payload in one buffer of the engine's, whose GRH is to be made
 * up. BUSY means that it is left to datagram_receive().
 */
enum verdict datagram_try_short(struct qp *qp, const struct ib_request *request);

/*
 * Delivers a raw packet to the QP or WQ with that doorbell, taking the locks
 * itself. @wc brings flags, flow_tag and frame, and is otherwise zero.
 * Gives the same verdicts; a frame with no buffer or too long for it is counted.
 */
enum verdict frame_deliver(uint32_t doorbell, const struct span *frame, uint32_t length,
			   struct completion *wc);

/*
 * Requester. Hold qp->requester.lock, as LOCK_REQUESTER.
 */

/* Fills in the request for @length bytes of @wr from @offset, but for its PSN. */
void wr_request(const struct qp *qp, const struct send_wr *wr, uint32_t offset, uint32_t length,
		struct ib_request *request);

/* The route from a UD QP on that port, along @av. It needs no lock. */
struct route datagram_route(uint32_t qpn, uint32_t port_index, const struct address_vector *av);

/* Notes the thread's refusal as the reason that an unreliable message was lost. It needs no lock. */
void requester_note_loss(struct qp *qp, enum wr_opcode opcode, uint32_t dest_qpn) COLD;

static inline bool requester_wants_wire(const struct qp *qp)
{
	return qp->remote || atomic_load_explicit(&fabric->packets_only, memory_order_relaxed);
}

/* Whether the wire may begin another message, or only finish those that it has begun. */
static inline bool requester_may_start(const struct qp *qp)
{
	return qp_state(qp) == QP_RTS && requester_wants_wire(qp);
}

/* Call it between wr_resolve() and a WQE's first packet: see observer.admit. */
static inline uint64_t requester_admit(struct qp *qp, struct send_wr *wr)
{
	return unlikely(engine.observer) ? engine.observer->admit(qp, wr) : 0;
}

/*
 * Completes the oldest WQE, which @wr has read, with success, and advances
 * requester.head and requester.psn. False if its CQ is busy: try again soon.
 */
bool requester_complete(struct qp *qp, const struct send_wr *wr);

/* The oldest WQEs of a send queue, of which only the last can want a CQE. */
struct wr_run {
	uint32_t last, next; /* the positions of that one, and of the following */
	uint32_t length; /* of its message */
	uint32_t packets; /* of them all */
	bool signalled;
	uint8_t opcode; /* of the last, like the cookie */
	uint32_t cookie;
};

/* The same for several WQEs, but it counts no traffic. */
bool requester_complete_run(struct qp *qp, const struct wr_run *run);

/*
 * Fails the oldest WQE with @status, and the QP with it unless its queue survives errors. Give the
 * reason by qp_note() first.
 */
void requester_fail(struct qp *qp, enum wc_status status);

static inline bool requester_has_failed(const struct qp *qp)
{
	return qp->requester.outcome > WC_SUCCESS + 1;
}

/* The last step of that: moves the QP to ERROR, or an unreliable one to SQE. */
void requester_stop(struct qp *qp);

/* Completes all that is posted, with FLUSHED. False if some is left. */
bool requester_flush(struct qp *qp);

/* The status that a fatal NAK gives. */
enum wc_status verdict_status(enum verdict verdict);

#define RNR_RETRY_FOR_EVER 7

/* Each uses up one retry. False if none was left: the QP has then failed. */
bool requester_retry(struct qp *qp);
bool requester_retry_rnr(struct qp *qp, uint8_t timer);

/* The least wait that an RNR NAK with @timer asks for. */
uint64_t rnr_delay_ns(uint8_t timer);

/* The peer has acknowledged something new. */
static inline void requester_refill_retries(struct qp *qp)
{
	qp->requester.retries = 0;
	qp->requester.rnr_retries = 0;
	qp->requester.not_ready_since = 0;
}

/*
 * When to try again after an RNR NAK. @timer is only the least wait, so a QP that retries for ever
 * slows down. @rq is the queue that it waits for, if that is on this fabric.
 */
uint64_t requester_rnr_deadline(struct qp *qp, uint8_t timer, struct rq *rq, uint64_t now);

/* The local ACK timeout that the QP asks for, or NEVER. */
uint64_t ack_timeout_ns(const struct qp *qp);

/* The path has nothing to do until the daemon runs it. */
#define NEEDS_DAEMON 0

/*
 * Ends a turn of either path, which is to run again at @due: NEVER, a time, AT_ONCE if a poll could
 * go on with it now, or NEEDS_DAEMON. Flushes a QP that has failed, and sees that the rest gets
 * done. Returns true if work is left that a poll could continue.
 */
bool requester_end_turn(struct qp *qp, uint64_t due);

/* For a QP that is draining, once it has no message under way. */
void requester_drained(struct qp *qp);

static inline bool qp_is_sending(const struct qp *qp)
{
	return qp_state(qp) == QP_RTS || qp_state(qp) == QP_SQD;
}

/* A port that is up and has the address that @route leads to: @preferred if it is one. Else NULL. */
const struct port *port_addressed(const struct route *route, uint32_t preferred);

/* Whether @gid is an address of this fabric. */
bool gid_is_local(const uint8_t *gid);

static inline bool gid_is_ipv4(const uint8_t *gid)
{
	static const uint8_t prefix[12] = { [10] = 0xff, [11] = 0xff };

	return !__builtin_memcmp(gid, prefix, sizeof(prefix));
}

static inline bool gid_is_multicast(const uint8_t *gid)
{
	return gid[0] == 0xff || (gid_is_ipv4(gid) && (gid[12] & 0xf0) == 0xe0);
}

#endif
