/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How a check reports a finding: the rule, the sites in the program that it concerns, and what
 * happened.
 *
 *	strict_report(RULE_MR_IN_USE,
 *		      SITES(site_of_call("it was deregistered"), site_of_send(qp, position),
 *			    site_of_key(key)),
 *		      "MR %#x is deregistered while ...", key);
 *
 * Put the site of the mistake first: the finding is charged to the first site that has a process.
 * A finding with the rule and the stacks of an earlier one is only counted, so a check need not
 * remember what it has reported.
 */
#ifndef NONIC_DEBUG_STRICT_FINDINGS_H
#define NONIC_DEBUG_STRICT_FINDINGS_H

#include "device/debug/strict/rules.h"
#include "ipc/findings.h"
#include "util/basics.h"

struct call_stack;
struct cq;
struct qp;
struct rq;
struct session;
struct thread_snapshot;
struct uverbs_context;
struct uverbs_object;

/*
 * A call that a program has made. It is a plain value, which a check may keep for a later finding,
 * beyond the end of the object and of the process. One with no stack is not printed.
 */
struct site {
	const struct call_stack *stack; /* NULL if it is not known */
	uint64_t session; /* its id, or 0 */
	int32_t pid;
	char program[16];
	char what[60]; /* "QP 17 was created" */
	const struct thread_snapshot *snapshot; /* see site_of_load() */
};

struct sites {
	struct site at[FINDING_MAX_SITES];
};

#define SITES(...) (&(const struct sites){ { __VA_ARGS__ } })

/*
 * The call whose request the daemon is serving: a verb, a post, an munmap(), or any other message
 * from a program. The words say what it did: "the pages were unmapped".
 */
struct site site_of_call(const char *format, ...) PRINTF_LIKE(1, 2);

/* An earlier call, of which the stack was kept. Both may be NULL. */
struct site site_at(const struct session *session, const struct call_stack *stack,
		    const char *format, ...) PRINTF_LIKE(3, 4);

/* A process, where no call of it is known. @session may be NULL. */
struct site site_of_process(const struct session *session);

/* A load that a watchpoint has caught. The site lasts only as long as @thread. */
struct site site_of_load(const struct session *session, const struct thread_snapshot *thread);

/* The post of the WQE at @position, until its slot is used again. */
struct site site_of_send(const struct qp *qp, uint32_t position);
struct site site_of_send_from(const struct qp *qp, const struct call_stack *stack);
const struct call_stack *stack_of_send(const struct qp *qp, uint32_t position);
/* The post of the receive at @position of its queue. */
struct site site_of_receive(const struct rq *rq, uint32_t position);

/* The creation of an object. Each takes NULL, or a key that names nothing. */
struct site site_of_object(const struct uverbs_object *object);
struct site site_of_qp(const struct qp *qp);
struct site site_of_cq(const struct cq *cq);
struct site site_of_key(uint32_t key);

/* The requests of @qp from the last noted up to @until come from @stack. */
void sites_note_sends(const struct qp *qp, uint32_t until, const struct call_stack *stack);
/* The transport has made two WQEs change places. */
void sites_swap_sends(const struct qp *qp, uint32_t one, uint32_t other);
/* The next receives of the queue with @handle come from the call that is being served. */
int sites_note_receiving(const struct uverbs_context *context, uint32_t handle);
/* Their positions start again. */
void sites_forget_receives(const struct rq *rq);
void sites_forget_qp(const struct qp *qp);

/* Tells the run that the process descends from, or every run if that is not known. */
void strict_report(enum strict_rule_id rule, const struct sites *sites, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Says what cannot be checked in a process. A run hears only the first such notice. */
void strict_notice(const struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
