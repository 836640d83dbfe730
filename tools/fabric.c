/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "tools/fabric.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/daemon/packet.h"
#include "tools/command.h"
#include "tools/spawn.h"
#include "util/clock.h"

/* How long another daemon may hold the directory without listening, as it starts or leaves. */
#define JOIN_PATIENCE (30 * NS_PER_S)
#define MAX_PAUSE_US 100000

static int connect_to_daemon(struct fabric_link *link)
{
	char reason[CONTROL_MAX_REASON] = "";
	int error = control_connect(link->directory, &link->socket, reason);

	if (error == ENOENT || error == ECONNREFUSED || error == ECONNRESET)
		return ESRCH;
	if (error)
		complain("cannot reach the fabric in %s: %s", link->directory,
			 *reason ? reason : strerror(error));
	if (error == EPROTO)
		complain("'nonic down --force' ends a fabric of another build");
	return error;
}

int fabric_try_open(struct fabric_link *link)
{
	return fabric_locate(link, false) ?: connect_to_daemon(link);
}

int fabric_open(struct fabric_link *link)
{
	int error = fabric_try_open(link);

	if (error == ESRCH)
		complain("no fabric is running in %s; 'nonic up' or 'nonic run' starts one",
			 link->directory);
	return error;
}

static void explain(const struct control_call *call, int error)
{
	if (*call->reason)
		complain("%s", call->reason);
	else if (error == ECONNRESET)
		complain("the fabric's daemon has gone");
	else
		complain("the fabric's daemon refused: %s", strerror(error));
}

int fabric_call(struct fabric_link *link, struct control_call *call)
{
	int error = control_call(link->socket, call);

	if (error)
		explain(call, error);
	return error;
}

void fabric_await_end(struct fabric_link *link)
{
	struct pollfd hangup = { .fd = link->socket, .events = POLLRDHUP };

	poll(&hangup, 1, (int)(JOIN_PATIENCE / NS_PER_MS));
	close(link->socket);
	link->socket = -1;
}

/* Returns 0 if there is no such process that this one can name. */
static pid_t connect_without_hello(struct fabric_link *link)
{
	char reason[CONTROL_MAX_REASON];
	struct sockaddr_un address;
	int directory;
	pid_t pid;

	if (fabric_directory_open(link->directory, O_PATH, &directory, reason))
		return 0;
	control_address(link->directory, directory, &address);
	link->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (link->socket < 0 ||
	    connect(link->socket, (const struct sockaddr *)&address, sizeof(address)) ||
	    !peer_is_same_user(link->socket, &pid))
		pid = 0;
	close(directory);
	return pid;
}

int fabric_terminate(struct fabric_link *link)
{
	pid_t daemon = connect_without_hello(link);

	if (daemon <= 0 || kill(daemon, SIGTERM)) {
		complain("cannot signal the daemon of %s, which is of another build",
			 link->directory);
		return ESRCH;
	}
	fabric_await_end(link);
	return 0;
}

int fabric_look(struct fabric_link *link)
{
	struct join_request look = { .flags = JOIN_LOOK };
	struct control_call call = {
		.type = TOOL_JOIN,
		.payload = &look,
		.payload_length = sizeof(look),
		.reply = &link->about,
		.reply_capacity = sizeof(link->about),
	};

	return fabric_call(link, &call);
}

static char *pack_join(size_t *length)
{
	struct join_request join = { .flags = config.capture || config.fault_count ? JOIN_ALTERS :
										     0 };
	char *payload = NULL;
	FILE *out = open_memstream(&payload, length);

	if (!out)
		return NULL;
	fwrite(&join, sizeof(join), 1, out);
	for (char **word = command_parser.fabric_words; *word; word++)
		fwrite(*word, strlen(*word) + 1, 1, out);
	fclose(out);
	return payload;
}

/* Returns ESRCH if this daemon is on its way out. */
static int ask_to_join(struct fabric_link *link)
{
	int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
	struct control_call call = {
		.type = TOOL_JOIN,
		.send_fds = &self,
		.send_fd_count = self >= 0,
		.reply = &link->about,
		.reply_capacity = sizeof(link->about),
	};
	char *payload = pack_join(&call.payload_length);
	int error;

	call.payload = payload;
	error = payload ? control_call(link->socket, &call) : ENOMEM;
	free(payload);
	if (self >= 0)
		close(self);
	if (error == ESTALE || error == ECONNRESET) {
		fabric_await_end(link);
		return ESRCH;
	}
	if (error == EEXIST) {
		complain("the options contradict the live fabric: %s", call.reason);
		complain("end it with 'nonic down', or start another with --fabric NAME");
	} else if (error) {
		explain(&call, error);
	}
	return error;
}

static int reach_or_start(struct fabric_link *link)
{
	uint64_t deadline = now_ns() + JOIN_PATIENCE;

	for (unsigned int pause_us = 0;; pause_us = MIN_OF(2 * pause_us + 500, MAX_PAUSE_US)) {
		int error = connect_to_daemon(link) ?: ask_to_join(link);

		if (error != ESRCH)
			return error;
		if (now_ns() > deadline) {
			complain("no daemon came up; %s/" DAEMON_LOG_NAME " may say why",
				 link->directory);
			return ETIMEDOUT;
		}
		usleep(pause_us);
		error = fabric_locate(link, true) ?: spawn_daemon(link->directory);
		if (error)
			return error;
	}
}

int fabric_join(struct fabric_link *link)
{
	int error = fabric_locate(link, true) ?: reach_or_start(link);

	if (error)
		return error;
	config.strict = link->about.strict;
	registry_for_each(run_hooks, hook) {
		error = hook->before ? hook->before(link) : 0;
		if (error)
			return error;
	}
	return 0;
}
