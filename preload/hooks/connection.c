// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A connection carries one request at a time, and a request may wait long: for a
 * process that a debugger has stopped, or for another thread of this one to leave the
 * engine. So a thread that finds the connections busy opens another to the same session.
 */
#include "preload/hooks/connection.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "ipc/packet.h"
#include "preload/hooks/checkers.h"
#include "preload/hooks/engine.h"
#include "preload/hooks/guard.h"
#include "preload/hooks/process.h"
#include "preload/hooks/settings.h"
#include "preload/hooks/watch.h"

/* The rest are for urgent requests alone. */
#define ORDINARY_CONNECTIONS (MAX_CONNECTIONS - 2)
#define PAUSE_NS 50000
/* /proc/self is the main thread's, which may have exited. */
#define OWN_MEMORY "/proc/thread-self/mem"
#define OWN_MAPS "/proc/thread-self/maps"

struct connection {
	struct control_link link;
	void *_Atomic buffer;
};

/* The descriptors that a new session is opened with. */
struct introduction {
	struct control_hello hello;
	int fds[CONTROL_MAX_DESCRIPTORS];
	unsigned int fd_count;
};

static struct connection connections[MAX_CONNECTIONS];

/* While a child held the parent's sockets, the daemon would not see the parent's exec. */
static void leave_parents_session(void)
{
	int saved_errno = errno;

	for (size_t i = 0; i < MAX_CONNECTIONS; i++)
		guard_drop(&connections[i].link.fd);
	errno = saved_errno;
}

static void after_fork_in_child(void)
{
	struct process_state *state = process_state();

	leave_parents_session();
	memset(state, 0, sizeof(*state));
	state->pid = getpid();
	watch_after_fork();
}

static void adopt_process(struct process_state *state)
{
	static bool handles_forks;

	pthread_mutex_lock(&state->connecting);
	if (!state->pid) {
		leave_parents_session();
		if (!handles_forks)
			handles_forks = !pthread_atfork(NULL, NULL, after_fork_in_child);
		state->pid = getpid();
	}
	pthread_mutex_unlock(&state->connecting);
}

/* Any of these may be refused, and the daemon does without. Lack of room is an error. */
static int enclose(struct introduction *introduction, uint32_t flag, long fd)
{
	if (fd < 0)
		return errno == EMFILE || errno == ENFILE ? errno : 0;
	introduction->hello.flags |= flag;
	introduction->fds[introduction->fd_count++] = (int)fd;
	return 0;
}

static long open_own(const char *path, int flags)
{
	return syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0);
}

/*
 * A process that has changed its user is undumpable, and may not open its own memory. It is made
 * dumpable for that one call only if its new user is admitted, who gets this descriptor anyway.
 */
static long open_memory(void)
{
	long fd = open_own(OWN_MEMORY, O_RDWR);

	if (fd < 0 && errno == EACCES && user_is_admitted() && prctl(PR_GET_DUMPABLE) != 1) {
		prctl(PR_SET_DUMPABLE, 1);
		fd = open_own(OWN_MEMORY, O_RDWR);
		prctl(PR_SET_DUMPABLE, 0);
	}
	if (fd >= 0)
		guard_mark((int)fd);
	return fd;
}

/*
 * The main thread's maps file lasts as long as the process, but is empty if it is opened after that
 * thread has exited. The thread's executable cannot be found then either.
 */
static long open_maps(struct process_state *state)
{
	int fd = (int)open_own("/proc/self/maps", O_RDONLY);
	char byte;

	if (fd >= 0 && syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", &byte, 1) == 1)
		return fd;
	close_descriptors(&fd, 1);
	fd = (int)open_own(OWN_MAPS, O_RDONLY);
	state->lacks_main_thread = fd >= 0;
	return fd;
}

/* A peer learns from its SO_PEERCRED what this process's id is in the peer's own namespace. */
static int open_identity(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	close_descriptors(&ends[1], 1);
	return ends[0];
}

/*
 * A page at an address that no other program has mapped, or 0. The kernel by itself leaves the
 * second quarter of an address space empty.
 */
static uint64_t map_canary(void)
{
	uint64_t address, quarter = round_up_power_of_two((uintptr_t)&address / 4);
	long page;

	if (syscall(SYS_getrandom, &address, sizeof(address), GRND_NONBLOCK) != sizeof(address))
		return 0;
	address = align_up(quarter + address % quarter, (uint64_t)getpagesize());
	page = syscall(SYS_mmap, address, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0L);
	if ((uint64_t)page == address && !syscall(SYS_madvise, page, 1, MADV_DONTFORK))
		return address;
	if (page != -1)
		syscall(SYS_munmap, page, 1);
	return 0;
}

static int introduce(struct process_state *state, struct introduction *introduction)
{
	const struct settings *wanted = settings();
	bool has_stderr = wanted->verbose && syscall(SYS_fcntl, STDERR_FILENO, F_GETFD) >= 0;
	struct control_hello *hello = &introduction->hello;
	int error;

	hello->pid = getpid();
	hello->canary = state->canary = state->canary ?: map_canary();
	hello->checker = checker();
	hello->shadow_offset = checker_shadow_offset();
	snprintf(hello->name, sizeof(hello->name), "%s", program_invocation_short_name);
	hello->flags = HELLO_PROGRAM | (wanted->verbose ? HELLO_VERBOSE : 0) |
		       (wanted->without_procmap_query ? HELLO_WITHOUT_PROCMAP_QUERY : 0) |
		       (wanted->without_populate ? HELLO_WITHOUT_POPULATE : 0);

	error = enclose(introduction, HELLO_MEM_FD, open_memory());
	if (!error)
		error = enclose(introduction, HELLO_MAPS_FD, open_maps(state));
	if (!error && !wanted->without_pidfd)
		error = enclose(introduction, HELLO_PIDFD, syscall(SYS_pidfd_open, hello->pid, 0));
	if (!error)
		error = enclose(introduction, HELLO_IDENTITY_FD, open_identity());
	if (!error && has_stderr)
		error = enclose(introduction, HELLO_STDERR_FD,
				syscall(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
	return error;
}

static int open_link(struct process_state *state, struct control_link *link, char *reason)
{
	struct introduction introduction = { .hello.session = state->session };
	int error = state->session ? 0 : introduce(state, &introduction);

	if (!error)
		error = control_link_open(link, settings()->directory, &introduction.hello,
					  introduction.fds, introduction.fd_count, reason);
	close_descriptors(introduction.fds, introduction.fd_count);
	if (error)
		return error;
	if (!state->session && !(introduction.hello.flags & HELLO_MEM_FD))
		warn_user("RDMA cannot reach this process's private memory, as it cannot open "
			  "/proc/self/mem: is it undumpable, or is /proc missing?");
	state->session = introduction.hello.session;
	return 0;
}

/* The program would only say that it found no device, so that much is printed unasked, once. */
static int explain_failure(const struct process_state *state, int error, char *reason)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;

	if (error == EMFILE || error == ENFILE) {
		snprintf(reason, CONTROL_MAX_REASON, "this process has no free descriptor");
		return error;
	}
	if (!state->session && !settings()->verbose && reason[0] &&
	    !atomic_flag_test_and_set(&warned))
		warn_user("%s", reason);
	return error == ENOMEM || error == EACCES ? error : EIO;
}

static int connect_to_daemon(struct process_state *state, struct connection *connection,
			     char *reason)
{
	struct control_link *link = &connection->link;
	int error;

	link->buffer = map_once(&connection->buffer, CONTROL_MAX_PACKET, 0);
	if (!link->buffer)
		return ENOMEM;
	pthread_mutex_lock(&state->connecting);
	error = open_link(state, link, reason);
	if (!state->session && (error == ENOENT || error == ECONNREFUSED)) {
		control_await_successor(settings()->directory);
		error = open_link(state, link, reason);
	}
	if (error)
		error = explain_failure(state, error, reason);
	else
		reason[0] = '\0';
	pthread_mutex_unlock(&state->connecting);
	if (error)
		return error;

	error = guard_keep(&link->fd);
	if (error)
		close_descriptors(&link->fd, 1);
	return error;
}

static size_t claim_connection(struct process_state *state, size_t limit)
{
	const struct timespec pause = { .tv_nsec = PAUSE_NS };

	for (;;) {
		for (size_t i = 0; i < limit; i++)
			if (!atomic_exchange(&state->busy[i], true))
				return i;
		syscall(SYS_nanosleep, &pause, NULL);
	}
}

/* Leaves the connection claimed only if it is open. */
static int acquire(struct process_state *state, size_t limit, size_t *index, char *reason)
{
	int error = 0;

	*index = claim_connection(state, limit);
	if (!guard_holds(&connections[*index].link.fd)) {
		guard_drop(&connections[*index].link.fd);
		error = connect_to_daemon(state, &connections[*index], reason);
	}
	if (error)
		state->busy[*index] = false;
	return error;
}

/* See struct control_io. */
static int call_with_maps(struct control_link *link, struct control_call *call)
{
	int fd = (int)open_own(OWN_MAPS, O_RDONLY), error;

	call->send_fds = &fd;
	call->send_fd_count = fd >= 0;
	error = control_link_call(link, call);
	call->send_fds = NULL;
	call->send_fd_count = 0;
	close_descriptors(&fd, 1);
	return error;
}

static int exchange(struct process_state *state, size_t index, struct control_call *call)
{
	struct control_link *link = &connections[index].link;
	bool needs_maps = state->lacks_main_thread &&
			  (call->type == CONTROL_IOCTL || call->type == CONTROL_WRITE);
	int error = needs_maps ? call_with_maps(link, call) : control_link_call(link, call);
	uint64_t entry_point_at = link->entry_point_at;

	state->busy[index] = false;
	if (!error && entry_point_at)
		engine_store_entry_point((void *)(uintptr_t)entry_point_at);
	if (!error && call->watch.serial)
		watch_pages(&call->watch);
	if (error != ECONNRESET)
		return error;
	snprintf(call->reason, sizeof(call->reason), "the fabric's daemon has gone");
	return EIO;
}

static int call_within(size_t limit, struct control_call *call)
{
	struct process_state *state = process_state();
	size_t index;
	int error;

	if (!state)
		return ENOMEM;
	if (!state->pid)
		adopt_process(state);
	if (!settings()->directory[0] || process_is_borrowed())
		return EIO;

	error = acquire(state, limit, &index, call->reason);
	/* With no room for another connection, a request that can wait takes its turn on the first. */
	if (error && index && limit == ORDINARY_CONNECTIONS)
		error = acquire(state, 1, &index, call->reason);
	return error ?: exchange(state, index, call);
}

static int call_and_report(size_t limit, struct control_call *call)
{
	int saved_errno = errno;
	int error;

	checker_ignore_begin();
	error = call_within(limit, call);
	checker_ignore_end();
	if (call->reason[0] && settings()->verbose)
		warn_user("%s", call->reason);
	errno = saved_errno;
	return error;
}

int daemon_call(struct control_call *call)
{
	return call_and_report(ORDINARY_CONNECTIONS, call);
}

int daemon_call_urgently(struct control_call *call)
{
	return call_and_report(MAX_CONNECTIONS, call);
}

void daemon_connect(void)
{
	struct process_state *state = process_state();
	char reason[CONTROL_MAX_REASON] = "";
	int saved_errno = errno;
	size_t index;

	if (!acquire(state, ORDINARY_CONNECTIONS, &index, reason))
		state->busy[index] = false;
	errno = saved_errno;
}
