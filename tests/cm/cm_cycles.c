// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connections back to back on one port, every twentieth from a client that is then killed.
 *
 *	cm_cycles COUNT
 */
/* build: tests/cm/endpoints.c cmocka rdmacm ibverbs */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cm/endpoints.h"

#define LOOPBACK "127.0.0.1"
#define PORT 7000
#define KILL_EVERY 20

static unsigned long count;

static int run_victim(void)
{
	open_channels(NULL);
	start_connecting(RDMA_PS_TCP, address(LOOPBACK, PORT));
	expect(client_channel, RDMA_CM_EVENT_ESTABLISHED, 0);
	return pause();
}

static void orderly_cycle(void)
{
	struct rdma_cm_id *client = start_connecting(RDMA_PS_TCP, address(LOOPBACK, PORT));
	struct rdma_cm_id *server = accept_connection();

	exchange(client, server, NULL);
	assert_ok(rdma_disconnect(client));
	expect(server_channel, RDMA_CM_EVENT_DISCONNECTED, 0);
	destroy_id(server);
	expect(client_channel, RDMA_CM_EVENT_DISCONNECTED, 0);
	destroy_id(client);
}

static void fatal_cycle(void)
{
	struct rdma_cm_id *server;
	pid_t victim = fork();

	assert_true(victim >= 0);
	if (!victim)
		_exit(execl("/proc/self/exe", "cm_cycles", "victim", NULL));
	server = expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	create_qp(server);
	assert_ok(rdma_accept(server, NULL));
	expect(server_channel, RDMA_CM_EVENT_ESTABLISHED, 0);
	assert_ok(kill(victim, SIGKILL));
	assert_ptr_equal(expect(server_channel, RDMA_CM_EVENT_DISCONNECTED, 0), server);
	destroy_id(server);
	assert_int_equal(waitpid(victim, NULL, 0), victim);
}

static void cycles(void **state)
{
	for (unsigned long i = 1; i <= count; i++) {
		struct rdma_cm_id *listener = listen_at(RDMA_PS_TCP, address(LOOPBACK, PORT));

		if (i % KILL_EVERY)
			orderly_cycle();
		else
			fatal_cycle();
		destroy_id(listener);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(cycles, open_channels, close_channels),
	};

	if (argc != 2)
		return 2;
	if (strcmp(argv[1], "victim") == 0)
		return run_victim();
	count = strtoul(argv[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
