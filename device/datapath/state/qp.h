/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Queue pairs. */
#ifndef NONIC_DATAPATH_STATE_QP_H
#define NONIC_DATAPATH_STATE_QP_H

#include "device/datapath/state/connection.h"
#include "device/datapath/state/qp_settings.h"

/* What a requester is waiting for. */
enum requester_wait {
	WAIT_NONE,
	WAIT_RNR,
	WAIT_ACK,
};

struct requester {
	fabric_lock lock;
	uint32_t head; /* the position of the oldest WQE that is not complete */
	uint32_t posted; /* the position after the newest, as last read */
	uint32_t psn; /* of the oldest WQE's first packet */
	uint32_t offset; /* how far the local path has come with it */
	uint32_t outcome; /* its status + 1, once only its CQE is missing */
	uint8_t retries; /* used up, like rnr_retries */
	uint8_t rnr_retries;
	uint8_t wait; /* on the local path, until wait_ends */
	bool on_wire; /* its messages travel as packets */
	_Atomic bool missed; /* somebody rang while the lock was taken */
	bool draining;
	bool in_episode;
	uint32_t unreliable; /* 1 + the position of an unreliable WQE that is being sent, or 0 */
	uint64_t not_ready_since; /* the first of a run of RNR NAKs, or 0 */
	uint64_t first_unanswered; /* when the local path began to use up its retries */
	uint64_t wait_ends;
	uint64_t next_try; /* an RNR wait may be cut short, but no more often than this */
	_Atomic uint64_t due; /* when the daemon should step in, or NEVER */
	struct traffic sent;
	struct traffic read_in; /* the responses to its READs */
	uint32_t episode_position; /* of the WQE that opened the episode */
	uint32_t read_head; /* in read_ring. It moves to the cookie of each READ that completes */
	uint32_t format_state[FORMAT_STATE_WORDS];
};

/* A run of requests from a DC or SRD initiator to one target (transport/dynamic.h). */
struct episode {
	uint64_t id; /* greater than that of any earlier one of its QP number */
	uint64_t key;
	uint32_t first_psn;
	bool may_open; /* it is young: see DYNAMIC_IDLE_NS */
};

/* What the deferred SENDs of a UD QP have in common, so that no piece need carry it. */
struct datagram_path {
	struct address_vector av;
	uint32_t qkey;
	uint32_t port; /* the sender's, which may be destroyed while they wait */
};

/* The SENDs of a QP that wait in its peer's staging ring (deferral.h). Under the requester lock. */
struct deferral {
	uint32_t ticket; /* that the peer accepts; 0 if nothing may be staged */
	uint32_t peer; /* the number of the QP that they go to */
	uint32_t cq; /* its CQ, whose ring they wait in */
	bool in_flight; /* the WQEs from requester.head up to `next` have been staged */
	bool recalling; /* no more are to follow them */
	_Atomic bool awaited; /* a poll of the send CQ would help */
	_Atomic bool watched; /* the daemon looks at them from time to time */
	bool needs_credit;
	uint32_t next, offset, psn; /* of the next piece to stage */
	uint32_t signalled_end; /* past the last WQE staged that wants a CQE */
	uint32_t receive, receives_posted; /* positions in the peer's receive queue */
	uint64_t staged_end; /* the ring's position after the last piece */
	/* What the peer had done when it was last seen to move, and when that was. */
	uint64_t seen_ack, seen_head, seen_at;
	struct datagram_path path; /* UD: the one that the ticket is for */
};

struct responder {
	fabric_lock lock;
	uint32_t ticket; /* of the staged SENDs that it accepts, or 0 */
	uint32_t ticket_holder; /* the number of the QP that sends those */
	uint32_t rendezvous_begun;
	bool established;
	bool last_wqe_reported;
	struct traffic received;
	struct traffic read_out; /* its responses to READs */
	uint64_t bytes_from_nodes; /* other than its own, unless it is connected */
	struct datagram_path holders_path;
};

#define QP_WIRE_STATE_SIZE 256

struct qp {
	/*
	 * Set by the daemon under both locks. Engines may also move `state` to an error, and with each
	 * episode they point a dynamic initiator's path, `sgid` and `remote` at its target.
	 */
	OWN_BLOCK _Atomic uint32_t qpn; /* its index under a generation; 0: free */
	_Atomic uint32_t state;
	uint8_t type;
	bool signals_all;
	bool blocks_loopback; /* of its own multicasts */
	bool remote; /* its peer is on another fabric */
	uint8_t peer_node; /* if it is connected; its own node unless the path leads to another */
	_Atomic bool cut; /* from that node, by a partition; the daemon sets it with no lock */
	bool abandoned; /* destroyed, but a stopped thread still has its responder lock */
	uint8_t room_in_cqe; /* SENDs of up to this many bytes are received in their CQE */
	uint32_t context;
	uint32_t process; /* that created it, and hears of its errors */
	uint32_t pd;
	uint32_t xrcd;
	uint32_t send_cq;
	uint32_t receive_cq;
	uint32_t rq; /* its own, an SRQ, or 0 */
	struct ring sq; /* no entries: it has no send queue */
	struct qp_settings settings;
	uint8_t sgid[16]; /* of a connected QP, as it was when the path was set */
	struct ring read_ring; /* if it has entries, the SGEs of READs lie here and not in `sq` */
	uint32_t dynamic; /* the connection of a dynamic initiator */
	uint64_t access_key; /* of a DCT */

	OWN_BLOCK struct requester requester;
	struct deferral deferral;
	/* The peer stores its ticket << 32 | the PSN that it expects, as it places deferred SENDs. */
	OWN_BLOCK _Atomic uint64_t deferral_ack;
	OWN_BLOCK struct responder responder;
	struct connection connection; /* from the peer of a connected QP */

	struct episode episode; /* the latest. Under the requester lock, and never zeroed */
	_Atomic uint32_t events;
	/* The last error, or the last reason for dropping a request. */
	_Atomic uint32_t reason_state;
	uint32_t last_status;
	char reason[REASON_SIZE];
	uint32_t traced_until; /* past the last position that --trace has printed */

	/* The wire's own. Zeroed at creation and at reset. */
	OWN_BLOCK uint64_t wire_state[QP_WIRE_STATE_SIZE / 8];
};

static inline uint32_t qp_index(const struct qp *qp)
{
	return (uint32_t)(qp - tables.qps);
}

/* The QP that @qpn would name. It does only if its `qpn` agrees, which a lock keeps so. */
static inline struct qp *qp_slot(uint32_t qpn)
{
	return &tables.qps[qpn % FABRIC_QPS];
}

static inline uint32_t qp_number(const struct qp *qp)
{
	return atomic_load_explicit(&qp->qpn, memory_order_relaxed);
}

/* The table is sparse, and a stranger's numbers are not to fill it in. */
static inline bool qpn_is_in_table(uint32_t qpn)
{
	return qpn && qp_index(qp_slot(qpn)) <
			      atomic_load_explicit(&fabric->qp_extent, memory_order_relaxed);
}

static inline enum qp_state qp_state(const struct qp *qp)
{
	return atomic_load_explicit(&qp->state, memory_order_relaxed);
}

static inline bool qp_can_receive(const struct qp *qp)
{
	enum qp_state state = qp_state(qp);

	return state >= QP_RTR && state <= QP_SQE;
}

static inline bool qp_is_reliable(const struct qp *qp)
{
	return qp->type == QP_RC || qp->type >= QP_XRC_INITIATOR;
}

static inline bool qp_is_cut(const struct qp *qp)
{
	return atomic_load_explicit(&qp->cut, memory_order_relaxed);
}

/* It has one peer, which ibv_modify_qp names. */
static inline bool qp_is_connected(const struct qp *qp)
{
	const uint32_t types = 1 << QP_RC | 1 << QP_UC | 1 << QP_XRC_INITIATOR | 1 << QP_XRC_TARGET;

	return types >> qp->type % 32 & 1;
}

/* It is reliable, and each WQE names its peer (transport/dynamic.h). */
static inline bool qp_is_dynamic(const struct qp *qp)
{
	return qp->type >= QP_DC_INITIATOR;
}

static inline bool qp_is_datagram(const struct qp *qp)
{
	return qp->type == QP_UD || qp->type == QP_RAW_PACKET;
}

#endif
