/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Who keeps the fabric alive, and with which options a run may join it.
 *
 * A run execs its program, which inherits the run's connection and so holds the
 * daemon. A program may close descriptors that it does not know, so the daemon
 * also watches the run's process.
 */
#include "device/config/membership.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device/config/options.h"
#include "device/daemon/daemon.h"
#include "device/daemon/request.h"
#include "device/ports/ports.h"

struct run {
	struct list link;
	struct session *session;
	struct watch exit; /* its fd is -1 once the process has gone, or if there is no pidfd */
};

static struct list runs = LIST_INITIALIZER(runs);
static bool kept, altered, leaving;

bool fabric_is_kept(void)
{
	return kept;
}

void fabric_mark_altered(void)
{
	altered = true;
}

static void run_exited(struct watch *watch, uint32_t events)
{
	watch_stop(watch);
	close(watch->fd);
	watch->fd = -1;
	daemon_release();
}

static void run_free(struct run *run)
{
	if (run->exit.fd >= 0)
		run_exited(&run->exit, 0);
	list_remove(&run->link);
	session_put(run->session);
	free(run);
}

static int run_add(struct request *request)
{
	struct run *run = calloc(1, sizeof(*run));

	if (!run)
		return refuse(request, ENOMEM, "the daemon is out of memory");
	if (request->fd_count && !watch_start(&run->exit, request->fds[0], EPOLLIN, run_exited)) {
		request->fds[0] = -1;
		daemon_hold();
	} else {
		run->exit.fd = -1;
	}
	run->session = session_get(request->session);
	list_append(&runs, &run->link);
	return 0;
}

/* Also forgets the runs that have ended. */
static bool fabric_is_in_use(void)
{
	list_for_each_safe(&runs, struct run, run, link)
		if (run->exit.fd < 0 && run->session->closed)
			run_free(run);
	return !list_is_empty(&runs) || !list_is_empty(&sessions);
}

static void leave(void)
{
	leaving = true;
	daemon_quit();
}

/* Applies the request's options on top of @wanted, whose strings then point into it. */
static int apply_words(struct request *request, struct config *wanted)
{
	struct option_parser parser = { .config = wanted, .scopes = OPTION_FABRIC };
	const struct join_request *join = request->payload;
	const char *end = (const char *)join + request->payload_length;
	char *words[OPTIONS_MAX_WORDS] = { NULL };
	unsigned int count = 0;

	for (const char *word = join->words; word < end; word += strlen(word) + 1) {
		if (count == OPTIONS_MAX_WORDS - 1 || !memchr(word, '\0', end - word))
			return refuse(request, EINVAL, "the list of options is malformed");
		words[count++] = (char *)word;
	}
	if (options_parse(&parser, words))
		return refuse(request, EEXIST, "%s", parser.error);
	return 0;
}

/*
 * A run accepts whatever it does not mention from a fabric that somebody wants.
 * One that merely lingers must be just what the run would have started.
 */
static int check_options(struct request *request)
{
	bool lingering = !fabric_is_in_use() && !kept;
	char difference[CONTROL_MAX_REASON];
	struct config wanted = config;
	bool differs;
	int error;

	if (lingering)
		config_init(&wanted);
	error = apply_words(request, &wanted);
	if (error)
		return error;
	differs = options_differ(&config, &wanted, difference, sizeof(difference));
	if (lingering && (differs || altered)) {
		leave();
		return ESTALE;
	}
	return differs ? refuse(request, EEXIST, "%s", difference) : 0;
}

static int reply_to_join(struct request *request)
{
	const struct model *model = nic_at(0)->model;
	struct join_reply reply = {
		.strict = config.strict,
		.kept = kept,
		.has_system_provider = model->has_system_provider,
	};
	size_t used = 0;

	snprintf(reply.model, sizeof(reply.model), "%s", model->name);
	snprintf(reply.provider, sizeof(reply.provider), "%s", model->provider ?: "");
	snprintf(reply.provider_library_path, sizeof(reply.provider_library_path), "%s",
		 model->provider_library_path ?: "");
	for (const char *const *entry = model->environment; entry && *entry; entry++) {
		size_t size = strlen(*entry) + 1;

		if (used + size >= sizeof(reply.environment))
			return refuse(request, E2BIG, "the model's environment is too large");
		memcpy(reply.environment + used, *entry, size);
		used += size;
	}
	return request_reply(request, &reply, sizeof(reply));
}

static int handle_join(struct request *request)
{
	const struct join_request *join = request->payload;
	int error;

	if (leaving)
		return ESTALE;
	if (join->flags & JOIN_LOOK)
		return reply_to_join(request);
	error = check_options(request) ?: reply_to_join(request) ?: run_add(request);
	if (!error && (join->flags & JOIN_ALTERS))
		altered = true;
	return error;
}

static int handle_keep(struct request *request)
{
	if (!kept)
		daemon_hold();
	kept = true;
	return 0;
}

static int handle_down(struct request *request)
{
	const uint32_t *force = request->payload;
	uint32_t leaves = *force || !fabric_is_in_use();

	if (kept)
		daemon_release();
	kept = false;
	altered = true;
	if (leaves)
		leave();
	return request_reply(request, &leaves, sizeof(leaves));
}

static void membership_stop(void)
{
	list_for_each_safe(&runs, struct run, run, link)
		run_free(run);
}

static const struct message_handler join_handler = { TOOL_JOIN, sizeof(struct join_request),
						     handle_join };
static const struct message_handler keep_handler = { TOOL_KEEP, 0, handle_keep };
static const struct message_handler down_handler = { TOOL_DOWN, sizeof(uint32_t), handle_down };
REGISTRY_ADD(message_handlers, join_handler);
REGISTRY_ADD(message_handlers, keep_handler);
REGISTRY_ADD(message_handlers, down_handler);

static const struct service membership_service = {
	.name = "membership",
	.order = SERVICE_DISCOVERY,
	.stop = membership_stop,
};
REGISTRY_ADD(services, membership_service);
