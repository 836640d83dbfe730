// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Connections a second through librdmacm, between two processes. One at a time, each is resolved,
 * given an RC QP on both sides, established, disconnected and destroyed.
 *
 *	nonic run -- connections [COUNT]
 */
#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/clock.h"

#define DEFAULT_COUNT 4000
#define TIMEOUT_MS 2000
#define LIMIT_S 120

static struct rdma_event_channel *channel;

static void check(int result, const char *call)
{
	if (result)
		err(1, "%s", call);
}

static struct rdma_cm_id *expect(enum rdma_cm_event_type type)
{
	for (;;) {
		struct rdma_cm_event *event;
		struct rdma_cm_id *id;
		bool expected;

		check(rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
		expected = event->event == type;
		if (!expected && event->event != RDMA_CM_EVENT_TIMEWAIT_EXIT)
			errx(1, "got %s, not %s", rdma_event_str(event->event),
			     rdma_event_str(type));
		id = event->id;
		rdma_ack_cm_event(event);
		if (expected)
			return id;
	}
}

static struct rdma_cm_id *create_id(void)
{
	struct rdma_cm_id *id;

	if (!channel)
		channel = rdma_create_event_channel();
	check(!channel, "rdma_create_event_channel");
	check(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), "rdma_create_id");
	return id;
}

/* As in a real program, connections share a PD and a CQ. */
static void create_qp(struct rdma_cm_id *id)
{
	static struct ibv_qp_init_attr attr = { .cap = { 16, 16, 1, 1 }, .qp_type = IBV_QPT_RC };
	static struct ibv_pd *pd;

	if (!pd) {
		pd = ibv_alloc_pd(id->verbs);
		attr.send_cq = attr.recv_cq = ibv_create_cq(id->verbs, 64, NULL, NULL, 0);
		check(!pd || !attr.send_cq, "creating a PD and a CQ");
	}
	check(rdma_create_qp(id, pd, &attr), "rdma_create_qp");
}

static void destroy(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
	check(rdma_destroy_id(id), "rdma_destroy_id");
}

/* Sends the listener's address down @report. */
static void serve(int report, unsigned long count)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct rdma_cm_id *listener = create_id();

	check(rdma_bind_addr(listener, (struct sockaddr *)&address), "rdma_bind_addr");
	check(rdma_listen(listener, 0), "rdma_listen");
	address.sin_port = rdma_get_src_port(listener);
	check(write(report, &address, sizeof(address)) != sizeof(address), "write");
	while (count--) {
		struct rdma_cm_id *id = expect(RDMA_CM_EVENT_CONNECT_REQUEST);

		create_qp(id);
		check(rdma_accept(id, NULL), "rdma_accept");
		expect(RDMA_CM_EVENT_ESTABLISHED);
		expect(RDMA_CM_EVENT_DISCONNECTED);
		check(rdma_disconnect(id), "rdma_disconnect");
		destroy(id);
	}
}

static void connect_once(struct sockaddr_in *server)
{
	struct rdma_cm_id *id = create_id();

	check(rdma_resolve_addr(id, NULL, (struct sockaddr *)server, TIMEOUT_MS),
	      "rdma_resolve_addr");
	expect(RDMA_CM_EVENT_ADDR_RESOLVED);
	check(rdma_resolve_route(id, TIMEOUT_MS), "rdma_resolve_route");
	expect(RDMA_CM_EVENT_ROUTE_RESOLVED);
	create_qp(id);
	check(rdma_connect(id, NULL), "rdma_connect");
	expect(RDMA_CM_EVENT_ESTABLISHED);
	check(rdma_disconnect(id), "rdma_disconnect");
	expect(RDMA_CM_EVENT_DISCONNECTED);
	destroy(id);
}

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : DEFAULT_COUNT;
	struct sockaddr_in server;
	int report[2], status;
	uint64_t start, end;
	pid_t child;

	if (argc > 2 || !count)
		errx(2, "usage: connections [COUNT]");
	check(pipe(report), "pipe");
	child = fork();
	check(child < 0, "fork");
	/* If either side fails, the other must not wait for it for ever. */
	alarm(LIMIT_S);
	/* One more than is timed: the first opens the device. */
	if (!child) {
		serve(report[1], count + 1);
		return 0;
	}
	close(report[1]);
	if (read(report[0], &server, sizeof(server)) != sizeof(server))
		errx(1, "the server did not start");
	connect_once(&server);

	start = now_ns();
	for (unsigned long i = 0; i < count; i++)
		connect_once(&server);
	end = now_ns();
	if (waitpid(child, &status, 0) != child || status)
		errx(1, "the server failed");
	printf("connections/s %.0f\n", (double)count * NS_PER_S / (double)(end - start));
	return 0;
}
