/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Strict mode's share of the verbs. A poll only reads memory, and a provider rounds up what it is
 * asked for, so no device can see some mistakes. These hooks wrap the ops of each context on a strict
 * fabric, whichever provider made it, and leave the judging to the daemon.
 */
#ifndef NONIC_PRELOAD_VERBS_STRICT_STRICT_H
#define NONIC_PRELOAD_VERBS_STRICT_STRICT_H

#include <infiniband/verbs.h>
#include <stdatomic.h>

#include "ipc/strict_calls.h"
#include "preload/verbs/originals.h"

/* Unlike a mutex, it knows at every instant whether a signal handler has interrupted its holder. */
struct strict_lock {
	_Atomic pthread_t holder;
};

/* False if this thread holds it already, which is then reported as a mistake in @verb. */
bool strict_lock(struct strict_lock *lock, enum strict_verb verb);

static inline void strict_unlock(struct strict_lock *lock)
{
	lock->holder = 0;
}

struct cq_state {
	/* Held from a poll until the daemon has heard of it, so that it hears of them in order. */
	struct strict_lock polling;
	_Atomic pthread_t in_batch; /* the thread between ibv_start_poll() and ibv_end_poll() */
	_Atomic pthread_t armed_by; /* 0 once a poll has drained it, or its event has come */
	atomic_bool drained, polled_since_arming;
	atomic_uint events_read;
	/* Copies, for a thread that goes to sleep while another destroys the CQ. */
	int context_fd, channel_fd;
	uint32_t handle;
};

/* It serves the next object at the same address too, so a destroy clears what must not last. */
struct strict_state {
	/* The functions that strict mode has replaced. Those of faults and checkers come on top. */
	union {
		struct verbs_context context;
		struct ibv_cq_ex cq;
		struct ibv_qp_ex qp;
		struct ibv_wq wq;
	} provided;
	struct cq_state cq;
	bool limits_inline;
	uint32_t inline_asked;
	struct strict_lock receiving;
	_Atomic uint64_t receive_stack; /* the hash of the one that the daemon has, or 0 */
};

/* Does nothing unless the fabric is strict. @opened may be NULL. */
void strict_intercept(struct ibv_context *opened);

/* Whether some context has been intercepted. */
extern atomic_bool fabric_is_strict;
extern struct strict_wishes daemon_wishes;

/* As originals_add() and originals_of(). */
struct strict_state *strict_state_add(const void *object);
struct strict_state *strict_state_of(const void *object);

static inline const struct verbs_context *provided_for(const struct ibv_context *context)
{
	return &strict_state_of(context)->provided.context;
}

/* STRICT_ATTACH gives whether the fabric is strict. @context_fd is for calls on a CQ, else -1. */
bool tell_daemon(int context_fd, struct strict_call *call);

/* Runs the requests that the daemon is holding back until this process polls. */
void release_requests(void);

/* The ops that take the place of the provider's. */
int strict_poll_cq(struct ibv_cq *cq, int wanted, struct ibv_wc *wc);
struct ibv_cq_ex *strict_create_cq_ex(struct ibv_context *context,
				      struct ibv_cq_init_attr_ex *attr);
int strict_req_notify_cq(struct ibv_cq *cq, int solicited_only);
int strict_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int strict_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
int strict_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);
struct ibv_wq *strict_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr);
struct ibv_qp *strict_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);

#endif
