// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Puts strict mode's ops into each context that the program opens. */
#include <sched.h>

#include "preload/hooks/connection.h"
#include "preload/hooks/device.h"
#include "preload/verbs/strict/strict.h"

atomic_bool fabric_is_strict;
struct strict_wishes daemon_wishes;

static struct originals states = { sizeof(struct strict_state) };

struct strict_state *strict_state_add(const void *object)
{
	return originals_add(&states, object);
}

struct strict_state *strict_state_of(const void *object)
{
	return fabric_is_strict ? originals_of(&states, object) : NULL;
}

bool tell_daemon(int context_fd, struct strict_call *call)
{
	bool is_strict = false;
	int saved_errno = errno;

	if (context_fd >= 0)
		device_identify(context_fd, &call->inode);
	errno = saved_errno;
	daemon_call(&(struct control_call){ .type = STRICT_CALL,
					    .payload = call,
					    .payload_length = sizeof(*call),
					    .reply = &is_strict,
					    .reply_capacity = sizeof(is_strict) });
	return is_strict;
}

void release_requests(void)
{
	if (daemon_wishes.poll && atomic_exchange(&daemon_wishes.poll, 0))
		tell_daemon(-1, &(struct strict_call){ .kind = STRICT_POLLING });
}

bool strict_lock(struct strict_lock *lock, enum strict_verb verb)
{
	pthread_t self = pthread_self(), holder = 0;

	for (; !atomic_compare_exchange_strong(&lock->holder, &holder, self); holder = 0) {
		if (pthread_equal(holder, self)) {
			tell_daemon(-1, &(struct strict_call){ .kind = STRICT_REENTERED,
							       .count = verb });
			return false;
		}
		sched_yield();
	}
	return true;
}

static bool attach(const struct ibv_context *context)
{
	struct strict_call call = { .kind = STRICT_ATTACH, .address = (uintptr_t)&daemon_wishes };
	uint64_t inode;

	return device_identify(context->cmd_fd, &inode) == TOKEN_UVERBS && tell_daemon(-1, &call);
}

void strict_intercept(struct ibv_context *opened)
{
	struct verbs_context *context = opened && attach(opened) ? verbs_get_ctx(opened) : NULL;
	struct strict_state *state = context ? strict_state_add(opened) : NULL;
	struct verbs_context *saved;

	if (!state)
		return;
	fabric_is_strict = true;
	saved = &state->provided.context;
	REPLACE(context, saved, context.ops.poll_cq, strict_poll_cq);
	REPLACE(context, saved, context.ops.req_notify_cq, strict_req_notify_cq);
	REPLACE(context, saved, context.ops.post_send, strict_post_send);
	REPLACE(context, saved, context.ops.post_recv, strict_post_recv);
	REPLACE(context, saved, context.ops.post_srq_recv, strict_post_srq_recv);
	REPLACE(context, saved, create_wq, strict_create_wq);
	REPLACE(context, saved, create_cq_ex, strict_create_cq_ex);
	REPLACE(context, saved, create_qp_ex, strict_create_qp_ex);
}
