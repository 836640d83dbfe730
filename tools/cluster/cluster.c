// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* nonic cluster, and the supervisor that it starts. */
#include "tools/cluster/cluster.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/child.h"
#include "tools/cluster/remote.h"
#include "tools/command.h"
#include "tools/program.h"

struct cluster cluster;

static bool expect_traffic;
/* To the command, its child is the supervisor. To the supervisor, it is the user's program. */
static struct child child;
/* The program's wait status, in memory that both share: an init process cannot die of a signal. */
static int *program_ending;
/* Readable when the faults have changed. */
static int fault_news = -1;

static int ask_for_state(struct nodes_state *state, bool subscribe)
{
	struct control_call call = { .type = TOOL_NODES,
				     .send_fds = &fault_news,
				     .send_fd_count = subscribe,
				     .reply = state,
				     .reply_capacity = sizeof(*state) };

	return fabric_call(&cluster.link, &call);
}

static int follow_crashes(unsigned int node, const struct nodes_state *now)
{
	bool down = cluster.state.faults.crashed & NODE_BIT(node);
	int error = 0;

	if (!down && now->crashes[node] != cluster.state.crashes[node]) {
		/* Unplugged first, so that its peers get no FIN. */
		error = network_set_cables(node, false);
		nodes_kill_processes(NODE_BIT(node));
		down = true;
	}
	if (down && !(now->faults.crashed & NODE_BIT(node)))
		error = error ?: node_reboot(node) ?: network_set_cables(node, true);
	return error;
}

static int follow_faults(bool subscribe)
{
	struct nodes_state now;
	int error = ask_for_state(&now, subscribe);

	if (error)
		return error;
	for (unsigned int node = 0; node < cluster.node_count; node++) {
		uint64_t cut = now.faults.cut_from[node];

		for (unsigned int peer = 0; peer < cluster.node_count; peer++)
			if ((cut ^ cluster.state.faults.cut_from[node]) & NODE_BIT(peer))
				error = network_set_cut(node, peer, cut & NODE_BIT(peer)) ?: error;
		error = follow_crashes(node, &now) ?: error;
	}
	cluster.state = now;
	return error;
}

static int start_fabric(void)
{
	static char directory[PATH_MAX + sizeof("/fabric")];
	int error;

	snprintf(directory, sizeof(directory), "%s/fabric", cluster.directory);
	config.fabric = config.fabric ?: directory;
	error = fabric_join(&cluster.link);
	cluster.link.is_cluster = true;
	cluster.node_count = cluster.link.about.node_count;
	cluster.rail_count = cluster.link.about.rail_count;
	return error;
}

/* The daemon removes its files, which matters where --fabric has put them outside. */
static void end_fabric(void)
{
	const uint32_t force = 1;
	uint32_t leaves;
	struct control_call down = { .type = TOOL_DOWN,
				     .payload = &force,
				     .payload_length = sizeof(force),
				     .reply = &leaves,
				     .reply_capacity = sizeof(leaves) };

	if (!control_call(cluster.link.socket, &down))
		fabric_await_end(&cluster.link);
}

static int become_program(char **words, const char *directory, int directory_fd)
{
	if (place_enter(&cluster.nodes[cluster.link.node]))
		return EXIT_CANNOT_PREPARE;
	/* The descriptor has the hub's mounts below it, but needs no right to follow the path. */
	if (chdir(directory) && fchdir(directory_fd)) {
		complain("cannot enter %s: %s", directory, strerror(errno));
		return EXIT_CANNOT_PREPARE;
	}
	program_check(words[0]);
	child_restore_signals(&child);
	return program_execute(words);
}

/* Returns whether the program has ended. The supervisor also inherits every orphan. */
static bool take_signal(int signals)
{
	struct signalfd_siginfo caught;
	bool ended = false;
	int ending;

	if (read(signals, &caught, sizeof(caught)) == sizeof(caught))
		child_pass_signal(&child, (int)caught.ssi_signo, caught.ssi_code,
				  (pid_t)caught.ssi_pid);
	for (pid_t pid; (pid = waitpid(-1, &ending, WNOHANG)) > 0;) {
		if (pid == child.pid)
			*program_ending = ending;
		ended |= pid == child.pid;
	}
	return ended;
}

static void serve_until_program_ends(int listener, int signals)
{
	struct pollfd events[] = { { .fd = signals, .events = POLLIN },
				   { .fd = listener, .events = POLLIN },
				   { .fd = fault_news, .events = POLLIN } };

	while (!take_signal(signals)) {
		int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		eventfd_t news;

		/* After accepting, so that a client meets every fault that was added before it came. */
		if (!eventfd_read(fault_news, &news))
			follow_faults(false);
		if (client >= 0) {
			server_serve(client);
			close(client);
		}
		poll(events, ARRAY_SIZE(events), -1);
	}
}

/* The keyboard's signals are not passed on, so one that came before the program would be lost. */
static bool was_interrupted(void)
{
	struct sigaction action;
	sigset_t pending;

	sigpending(&pending);
	sigaction(SIGINT, NULL, &action);
	if (sigismember(&pending, SIGINT) != 1 || sigismember(&child.inherited_mask, SIGINT) ||
	    action.sa_handler == SIG_IGN)
		return false;
	*program_ending = W_EXITCODE(0, SIGINT);
	return true;
}

static int judge_traffic(int status)
{
	struct nodes_state state;

	if (!expect_traffic)
		return status;
	if (ask_for_state(&state, false))
		return status ?: EXIT_FAILURE;
	if (state.bytes_between) {
		complain("%" PRIu64 " bytes of RDMA payload passed between nodes",
			 state.bytes_between);
		return status;
	}
	complain("--expect-traffic: no RDMA payload passed between two nodes");
	return status ?: EXIT_FAILURE;
}

static int run_on_nodes(char **words)
{
	int directory_fd = open(".", O_PATH | O_CLOEXEC), listener, status;
	int signals = signalfd(-1, &child.passed, SFD_CLOEXEC | SFD_NONBLOCK);
	char directory[PATH_MAX];

	if (!getcwd(directory, sizeof(directory)))
		directory[0] = '\0';
	fault_news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (signals < 0 || fault_news < 0) {
		complain("cannot supervise the cluster: %s", strerror(errno));
		return EXIT_CANNOT_PREPARE;
	}
	if (nodes_make() || nodes_set_environment() || follow_faults(true) ||
	    server_listen(&listener))
		return EXIT_CANNOT_PREPARE;
	if (!was_interrupted() && !child_fork(&child))
		_exit(become_program(words, directory, directory_fd));
	if (child.pid > 0)
		serve_until_program_ends(listener, signals);
	server_stop();
	faults_end(&cluster.link);
	nodes_kill_processes(UINT64_MAX);
	status = child.pid < 0 ? EXIT_CANNOT_PREPARE : child_exit_status(*program_ending);
	return judge_traffic(strict_end(&cluster.link, capture_end(status)));
}

static int supervise(char **words)
{
	int status = EXIT_CANNOT_PREPARE;

	if (!hub_mount() && !start_fabric())
		status = run_on_nodes(words);
	if (cluster.node_count)
		end_fabric();
	return status;
}

/* The daemon must be in the cluster's namespaces, so a live one will not do. */
static int check_fabric_is_free(void)
{
	struct fabric_link link = { 0 };
	int error = config.fabric ? fabric_try_open(&link) : ESRCH;

	if (!error)
		complain("a fabric is already running in %s; a cluster starts its own",
			 link.directory);
	return error != ESRCH;
}

static int run_cluster(int count, char **words)
{
	bool foreground = tcgetpgrp(STDIN_FILENO) == getpgrp();
	char *shell[] = { remote_shell(), NULL };
	int ending;

	if (!config.nodes &&
	    options_parse(&command_parser, (char *[]){ "cluster", "--nodes=2", NULL }))
		return complain_of_usage("%s", command_parser.error);
	program_ending = mmap(NULL, sizeof(*program_ending), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (program_ending == MAP_FAILED)
		return complain("out of memory");
	if (check_fabric_is_free() || cluster_directory(cluster.directory) || isolation_begin())
		return EXIT_CANNOT_PREPARE;
	child_block_signals(&child);
	if (child_fork(&child) < 0)
		return EXIT_CANNOT_PREPARE;
	if (!child.pid)
		_exit(supervise(count ? words : shell));
	ending = child_wait(&child);
	/* A shell in there cannot name our process group, to hand the terminal back. */
	if (foreground && kill(-tcgetpgrp(STDIN_FILENO), 0) && errno == ESRCH) {
		signal(SIGTTOU, SIG_IGN);
		tcsetpgrp(STDIN_FILENO, getpgrp());
	}
	child_share_fate(WIFSIGNALED(ending) ? ending : *program_ending);
	/* Not by exit(): a handler could not fork, now that the PID namespace has ended. */
	_exit(child_exit_status(ending));
}

static const struct command_option cluster_options[] = {
	{ "expect-traffic", NULL, "fail unless RDMA payload passed between two nodes",
	  &expect_traffic },
	{ NULL }
};

static const struct command cluster_command = {
	.name = "cluster",
	.order = 11,
	.summary = "run a program on a cluster of hosts that is made for it",
	.operands = "[--] [PROGRAM [ARGUMENT]...]",
	.description =
		"Makes the hosts node1 to nodeN (2 unless --nodes says), and runs PROGRAM, or a\n"
		"shell, on node1. They share your files, and reach each other by name over TCP,\n"
		"RDMA and ssh. $NONIC_HOSTFILE lists them. All of it ends with PROGRAM.\n",
	.scopes = OPTION_FABRIC | OPTION_LIVE | OPTION_RUN | OPTION_REPORT,
	.options = cluster_options,
	.wraps = true,
	.makes_nodes = true,
	.run = run_cluster,
};
REGISTRY_ADD(commands, cluster_command);
