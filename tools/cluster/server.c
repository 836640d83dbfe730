// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The supervisor's end of remote.h. Each client gets a process, which moves to the node. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ipc/packet.h"
#include "tools/child.h"
#include "tools/cluster/cluster.h"
#include "tools/cluster/remote.h"
#include "tools/command.h"
#include "tools/environment.h"
#include "tools/program.h"

struct command_order {
	const struct remote_request *request;
	const int *streams;
	char **strings; /* up to a NULL */
	size_t string_count;
};

void server_stop(void)
{
	struct sockaddr_un address;
	int directory = remote_address(cluster.link.directory, &address);

	unlink(address.sun_path);
	close(directory);
}

int server_listen(int *fd)
{
	struct sockaddr_un address;
	int directory = remote_address(cluster.link.directory, &address), error = 0;
	struct stat status;

	/* A cluster that was killed has left its socket. */
	if (!lstat(address.sun_path, &status) && S_ISSOCK(status.st_mode))
		unlink(address.sun_path);
	*fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (*fd < 0 || bind(*fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(*fd, SOMAXCONN))
		error = complain("cannot listen on %s/" REMOTE_SOCKET_NAME ": %s",
				 cluster.link.directory, strerror(errno));
	close(directory);
	return error;
}

/* Returns -1 if there is no such node. */
static int find_node(const char *host, int caller)
{
	struct in_addr address = { 0 };

	if (!strcmp(host, "localhost") || !strcmp(host, "127.0.0.1"))
		return MAX_OF(caller, 0);
	inet_pton(AF_INET, host, &address);
	for (unsigned int node = 0; node < cluster.node_count; node++)
		for (unsigned int rail = 0; rail < cluster.rail_count; rail++)
			if (ntohl(address.s_addr) == node_address(node, rail))
				return (int)node;
	return node_named(host, cluster.node_count);
}

static bool choose_node(const char *host, pid_t client, struct remote_reply *reply, int *node)
{
	const struct node_faults *faults = &cluster.state.faults;
	int caller = node_of_process(client);

	*node = find_node(host, caller);
	if (*node < 0)
		snprintf(reply->refusal, sizeof(reply->refusal),
			 "there is no such node; the cluster has node1 to node%u",
			 cluster.node_count);
	else if (faults->crashed & NODE_BIT(*node))
		strcpy(reply->refusal, "it has crashed; 'nonic fault clear' boots it again");
	else if (caller >= 0 && (faults->cut_from[caller] & NODE_BIT(*node)))
		strcpy(reply->refusal, "a partition cuts it off");
	return !*reply->refusal;
}

static bool read_strings(int fd, struct command_order *order)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *text = size > 0 ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0) : NULL;

	if (size < 0 || text == MAP_FAILED || (size && text[size - 1]))
		return false;
	order->strings = calloc(size + 1, sizeof(char *));
	for (off_t at = 0; order->strings && at < size; at += (off_t)strlen(text + at) + 1)
		order->strings[order->string_count++] = text + at;
	return order->strings &&
	       order->string_count >= (size_t)order->request->word_count + !order->request->login;
}

static int adopt_surroundings(const struct command_order *order)
{
	char **rest = order->strings + order->request->word_count;
	const char *directory = (order->request->login ? getenv("HOME") : rest[0]) ?: "/";

	if (chdir(directory)) {
		complain("cannot enter %s: %s", directory, strerror(errno));
		/* sshd carries on in the root directory. */
		if (!order->request->login)
			return EXIT_FAILURE;
	}
	if (order->request->login)
		return environment_set("PWD", directory);
	environ = rest + 1;
	return nodes_set_environment();
}

static int become_command(const struct command_order *order)
{
	const struct remote_request *request = order->request;
	char *shell_words[] = { NULL, request->word_count ? "-c" : NULL, order->strings[0], NULL };
	int copies[REMOTE_STREAMS];

	if (request->terminal)
		setsid();
	else
		setpgid(0, 0);
	/* If the supervisor had a standard stream closed, one of these has its number. */
	for (int i = 0; i < REMOTE_STREAMS; i++)
		copies[i] = fcntl(order->streams[i], F_DUPFD_CLOEXEC, REMOTE_STREAMS);
	for (int i = 0; i < REMOTE_STREAMS; i++)
		dup2(copies[i], i);
	if (request->terminal)
		ioctl(STDIN_FILENO, TIOCSCTTY, 0);
	reset_signals();
	if (adopt_surroundings(order))
		return EXIT_CANNOT_PREPARE;
	shell_words[0] = remote_shell();
	order->strings[request->word_count] = NULL;
	return program_execute(request->by_shell || !request->word_count ? shell_words :
									   order->strings);
}

/* Returns the command's wait status. */
static int attend(int client, pid_t command)
{
	struct pollfd events[] = { { .fd = client, .events = POLLIN }, { .events = POLLIN } };
	struct signalfd_siginfo ignored;
	sigset_t exits;
	int ending, number;

	sigemptyset(&exits);
	sigaddset(&exits, SIGCHLD);
	events[1].fd = signalfd(-1, &exits, SFD_CLOEXEC | SFD_NONBLOCK);
	while (waitpid(command, &ending, WNOHANG) != command) {
		poll(events, ARRAY_SIZE(events), -1);
		while (read(events[1].fd, &ignored, sizeof(ignored)) > 0)
			continue;
		if (!events[0].revents)
			continue;
		if (recv(client, &number, sizeof(number), 0) != sizeof(number)) {
			number = SIGHUP;
			events[0].fd = -1;
		}
		/* It has no process group of its own at the very start. */
		if (kill(-command, number))
			kill(command, number);
	}
	return ending;
}

static void carry_out(int client, const struct packet *packet, struct remote_reply *reply)
{
	struct command_order order = { .request = (const void *)packet->payload,
				       .streams = packet->fds };
	struct ucred peer = peer_credentials(client);
	pid_t command;
	int node;

	if (peer.uid != geteuid()) {
		strcpy(reply->refusal, "the cluster is another user's");
		return;
	}
	if (packet->header.payload_length != sizeof(*order.request) ||
	    packet->fd_count != REMOTE_STREAMS + 1 ||
	    !memchr(order.request->host, '\0', sizeof(order.request->host)) ||
	    !read_strings(packet->fds[REMOTE_STREAMS], &order)) {
		strcpy(reply->refusal,
		       "the request is malformed: is the cluster of another build?");
	} else if (choose_node(order.request->host, peer.pid, reply, &node)) {
		command = place_enter(&cluster.nodes[node]) ? -1 : fork();
		if (!command)
			_exit(become_command(&order));
		close_descriptors(packet->fds, packet->fd_count);
		if (command < 0)
			strcpy(reply->refusal, "no process can be started there");
		else
			reply->ending = attend(client, command);
	}
	free(order.strings);
}

/*
 * Gets out of reach of the terminal that the cluster was started on, but stays in its session.
 * Linux may schedule each session as a group, and a rank that yields then seldom gives its CPU to
 * the rank of another node that it waits for.
 */
static void leave_terminal(void)
{
	int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	setpgid(0, 0);
	if (terminal < 0)
		return;
	ioctl(terminal, TIOCNOTTY);
	close(terminal);
}

void server_serve(int client)
{
	static _Alignas(PACKET_ALIGNMENT) char buffer[CONTROL_MAX_PACKET];
	struct remote_reply reply = { 0 };
	struct packet packet;

	if (fork())
		return;
	leave_terminal();
	if (!packet_receive(client, buffer, 0, &packet)) {
		carry_out(client, &packet, &reply);
		send(client, &reply, sizeof(reply), MSG_NOSIGNAL);
	}
	_exit(EXIT_SUCCESS);
}
