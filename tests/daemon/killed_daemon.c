// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the preload makes of the descriptors of a daemon that has been killed. */
/* test: quick -- --brief */
/* build: tests/behaviour/fixture/?*.c ibverbs rdmacm */
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "tests/behaviour/fixture/fixture.h"

static pid_t find_daemon(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	socklen_t length = sizeof(struct ucred);
	struct ucred daemon;

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/control",
		 getenv("NONIC_DIRECTORY"));
	expect_ok(connect(fd, (struct sockaddr *)&address, sizeof(address)));
	expect_ok(getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &length));
	expect(daemon.pid > 1);
	close(fd);
	return daemon.pid;
}

SOLO(one_fatal_event_then_errors_and_a_clean_teardown, .once = true)
{
	struct rdma_event_channel *channel = made(rdma_create_event_channel());
	struct pollfd events = { .fd = me.context->async_fd, .events = POLLIN };
	struct rdma_cm_event *cm_event;
	struct ibv_async_event event;
	struct rdma_cm_id *id;

	expect_ok(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	expect_ok(kill(find_daemon(), SIGKILL));

	expect_equal(poll(&events, 1, -1), 1);
	expect(events.revents & POLLIN);
	expect_event(IBV_EVENT_DEVICE_FATAL, NULL);
	expect(ibv_get_async_event(me.context, &event) && errno == EIO);

	expect(rdma_get_cm_event(channel, &cm_event) && errno == ENODEV);
	expect(rdma_listen(id, 1) && errno == EIO);
	expect_ok(rdma_destroy_id(id));
	rdma_destroy_event_channel(channel);
	expect_ok(ibv_close_device(me.context));
	expect_ok(system("nonic run -- ibv_devinfo | grep -q PORT_ACTIVE"));
}
