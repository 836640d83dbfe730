// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Gives the engine its place in the daemon: in the loop, in each session, and on the socket. */
#include <sys/eventfd.h>

#include "device/daemon/daemon.h"
#include "device/daemon/request.h"
#include "device/engine/control.h"

static struct watch wake;

static void tell_process(uint32_t process, const char *reason)
{
	list_for_each(&sessions, struct session, session, link)
		if (session->process_id == process)
			session_tell(session, reason);
}

/* The engine is served before the next sleep in any case. */
static void woken(struct watch *watch, uint32_t events)
{
	eventfd_t count;

	eventfd_read(watch->fd, &count);
}

static int start(void)
{
	int error = engine_start();

	if (!error)
		error = watch_start(&wake, engine_wake_fd(), EPOLLIN, woken);
	if (error)
		return daemon_fail(error, "cannot make the fabric's shared memory");
	engine_set_teller(tell_process);
	return 0;
}

static const struct service engine_service = {
	.name = "engine",
	.order = SERVICE_FABRIC,
	.start = start,
};
REGISTRY_ADD(services, engine_service);

static uint64_t serve(uint64_t now)
{
	return engine_serve();
}

static const struct loop_hook engine_loop_hook = {
	.before_sleep = serve,
	.after_sleep = engine_awake,
	.last = true,
};
REGISTRY_ADD(loop_hooks, engine_loop_hook);

static int session_opened(struct session *session)
{
	int error = engine_add_process(session->mem_fd, session->identity_fd, &session->process_id);

	if (!error)
		session->process = &fabric->processes[id_slot(session->process_id)];
	return error;
}

static void session_closed(struct session *session)
{
	engine_remove_process(session->process_id);
	session->process = NULL;
	session->process_id = 0;
}

static const struct session_hook engine_session_hook = {
	.opened = session_opened,
	.closed = session_closed,
};
REGISTRY_ADD(session_hooks, engine_session_hook);

static int handle_fetch(struct request *request)
{
	struct control_fetch fetch = *(const struct control_fetch *)request->payload;
	struct engine_grant grant = { .fds = { -1, -1 } };
	int error;

	if (!request->session->process)
		return refuse(request, EPERM, "only a program has an engine");
	error = engine_grant(request->session->process_id, fetch.resource, fetch.id, &grant);
	for (size_t i = 0; !error && i < ARRAY_SIZE(grant.fds); i++) {
		fetch.has_fd[i] = grant.fds[i] >= 0;
		if (fetch.has_fd[i])
			error = request_reply_descriptor(request, grant.fds[i]);
	}
	fetch.process = grant.process;
	return error ? error : request_reply(request, &fetch, sizeof(fetch));
}

static const struct message_handler fetch_message = {
	.type = CONTROL_FETCH,
	.min_length = sizeof(struct control_fetch),
	.handle = handle_fetch,
};
REGISTRY_ADD(message_handlers, fetch_message);
