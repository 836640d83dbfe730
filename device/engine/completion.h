/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Writing CQEs, and the events that they raise. */
#ifndef NONIC_ENGINE_COMPLETION_H
#define NONIC_ENGINE_COMPLETION_H

#include "device/engine/transport.h"

/*
 * Locks the CQ for one completion. Gives DONE, BUSY or UNREACHABLE. A full CQ
 * overruns here, and then swallows its completions.
 */
enum verdict cq_take(struct cq *cq);

/* Commits the journal together with @cqe, sends an event if one is due, and unlocks. */
void cq_complete(struct cq *cq, struct nonic_cqe *cqe, bool solicited);

/* Makes the CQE at @position visible. Doing so twice is harmless. */
void cq_stamp(struct cq *cq, uint32_t position);

/* The rest is called with the lock held. */

/* Sends an event if the CQ is armed for such a completion, and moderation allows. */
void cq_signal(struct cq *cq, bool solicited);

/* Sends an event, and so answers every arming so far. */
void cq_fire(struct cq *cq);

void cq_break(struct cq *cq);

#endif
