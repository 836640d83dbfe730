/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the engine asks of the two parts that move packets: the RoCE link in
 * device/wire, and the Ethernet switch in device/engine/ethernet. Calls that
 * name a QP hold its requester lock. In the daemon, both parts may use the
 * transport at any time; elsewhere, only inside these calls.
 */
#ifndef NONIC_ENGINE_LINK_H
#define NONIC_ENGINE_LINK_H

#include "device/engine/transport.h"

/* A connected QP's messages travel as packets from now on, from requester.head and .psn. */
void link_start(struct qp *qp);

/*
 * Sends what it can for a QP in RTS or SQD, and acts on expired timers. Returns
 * when to run it again: NEVER; a time; AT_ONCE if a poll could go on with it
 * now; or LINK_NEEDS_DAEMON.
 */
uint64_t link_run(struct qp *qp);

#define LINK_NEEDS_DAEMON 0

/* The QP is about to be reset or destroyed. Both its locks are held. */
void link_stop(struct qp *qp);

/* Whether every message that the link began for @qp is complete. */
bool link_is_idle(const struct qp *qp);

/*
 * Sends one UD request: to another host if link_open, and under packets_only to
 * this fabric as well, where it ends in datagram_deliver(). Otherwise the engine
 * serves this fabric's members of a multicast, and the link must not loop it
 * back. Gives DONE (even if it is lost), BUSY, UNREACHABLE or BAD_SPANS.
 */
enum verdict link_send_datagram(struct qp *qp, const struct work *work,
				const struct ib_request *request);

/* Sets the thread's refusal, for a request to @dgid on another host while the link is closed. */
void link_explain_closed(const uint8_t *dgid) COLD;

/* Receives packets, holding no lock. Pollers call it while link_open and not daemon_only. */
void link_poll(void);

/* This process may stop polling, so the daemon should receive. */
void link_stop_polling(void);

/* Whoever holds packets up now may be dead or stopped, and not just waiting for a CPU. */
void link_doubt_holders(void);

/*
 * Switches one raw packet WQE, which is resolved. Gives DONE (perhaps with
 * work->status set), BUSY, UNREACHABLE or BAD_SPANS. requester.offset is 0 for a
 * new WQE and is otherwise the switch's, to resume where it left off.
 */
enum verdict ethernet_send(struct qp *qp, struct work *work);

#endif
