/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A short cut through the local path for the commonest requests: an RC SEND, WRITE
 * or READ with one buffer, in one piece, on a connection that has just worked.
 *
 * It remembers that the transport's checks of the connection have passed, and
 * repeats only those that depend on the request. It decides no refusal: at the
 * first surprise it stops, having changed nothing, and the transport takes over.
 */
#ifndef NONIC_ENGINE_EXPRESS_H
#define NONIC_ENGINE_EXPRESS_H

#include "device/engine/fabric.h"

/*
 * Call it when @peer has executed a request of @qp, holding both their locks.
 * A change to either QP, or a run of the transport that leaves work, undoes it.
 */
static inline void express_vouch(struct qp *qp, struct qp *peer)
{
	if (qp->type == QP_RC && qp->settings.mtu_shift == peer->settings.mtu_shift &&
	    !(fabric->without & WITHOUT_EXPRESS)) {
		qp->requester.vouched = true;
		peer->responder.vouched_qpn = qp_number(qp);
	}
}

/* Hold the requester lock. True if it has run all that is posted. */
bool express_run(struct qp *qp);

#endif
