// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdma_cm as a program sees it through librdmacm. behaviour.sh runs it on each kind of fabric. */
/* build: tests/cm/endpoints.c cmocka rdmacm ibverbs */
#include <fcntl.h>
#include <infiniband/ib.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cm/endpoints.h"
#include "util/basics.h"

#define LOOPBACK "127.0.0.1"
#define PORT 7000
#define REJ_NO_LISTENER 8
#define REJ_CONSUMER 28

static struct rdma_cm_id *listener, *client, *server;

static void connect_over(enum rdma_port_space space, const char *own, const char *target)
{
	listener = listen_at(space, address(own, 0));
	client = start_connecting(space, address(target, port_of(listener)));
	server = accept_connection();
}

static void set_option(struct rdma_cm_id *id, int name, int value)
{
	assert_ok(rdma_set_option(id, RDMA_OPTION_ID, name, &value, sizeof(value)));
}

static struct ibv_qp_attr query_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	assert_int_equal(ibv_query_qp(id->qp, &attr, IBV_QP_AV | IBV_QP_TIMEOUT, &init), 0);
	return attr;
}

static bool is_roce(struct rdma_cm_id *id)
{
	struct ibv_port_attr port;

	assert_int_equal(ibv_query_port(id->verbs, id->port_num, &port), 0);
	return port.link_layer == IBV_LINK_LAYER_ETHERNET;
}

static void every_kind_of_address_connects(void **state)
{
	static const char *const pairs[][2] = {
		{ LOOPBACK, LOOPBACK },	  { "0.0.0.0", LOOPBACK }, { "0.0.0.0", "127.0.1.1" },
		{ "0.0.0.0", "0.0.0.0" }, { "::", LOOPBACK },	   { "::", "::1" },
		{ "::1", "::1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		connect_over(RDMA_PS_TCP, pairs[i][0], pairs[i][1]);
		assert_memory_equal(rdma_get_peer_addr(server), rdma_get_local_addr(client),
				    sizeof(struct sockaddr_in6));
		assert_memory_equal(rdma_get_peer_addr(client), rdma_get_local_addr(server),
				    sizeof(struct sockaddr_in6));
		exchange(client, server, NULL);
		exchange(server, client, NULL);
		close_channels(state);
		open_channels(state);
	}
}

/* libfabric takes a device for proof that every peer can be reached at this address. */
static void loopback_names_no_device(void **state)
{
	assert_null(listen_at(RDMA_PS_TCP, address(LOOPBACK, 0))->verbs);
	assert_null(listen_at(RDMA_PS_TCP, address("127.0.1.1", 0))->verbs);
	assert_null(listen_at(RDMA_PS_UDP, address("::1", 0))->verbs);
}

static void a_gid_is_an_address(void **state)
{
	struct sockaddr_ib own = { .sib_family = AF_IB, .sib_pkey = 0xffff };
	struct rdma_cm_id *probe = create_id(client_channel, RDMA_PS_TCP);
	char data[92] = "all of a REQ's private data";

	resolve(probe, address(LOOPBACK, 0));
	memcpy(&own.sib_addr, &probe->route.addr.addr.ibaddr.sgid, sizeof(own.sib_addr));
	own.sib_sid = htobe64(RDMA_IB_IP_PS_TCP + PORT);
	own.sib_sid_mask = UINT64_MAX;
	listener = listen_at(RDMA_PS_IB, (struct sockaddr *)&own);
	client = create_id(client_channel, RDMA_PS_TCP);
	resolve(client, (struct sockaddr *)&own);
	assert_ok(rdma_connect(client, &(struct rdma_conn_param){ data, sizeof(data) }));
	server = expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_memory_equal(last_event.param.conn.private_data, data, sizeof(data));
	create_qp(server);
	assert_ok(rdma_accept(server, NULL));
	expect(client_channel, RDMA_CM_EVENT_ESTABLISHED, 0);
	exchange(client, server, NULL);
}

static void a_shared_address_selects_the_first_device_and_a_gid_its_own(void **state)
{
	struct sockaddr_ib own = { .sib_family = AF_IB, .sib_pkey = 0xffff };
	struct ibv_context **devices;
	int count;

	connect_over(RDMA_PS_TCP, LOOPBACK, LOOPBACK);
	assert_string_equal(client->verbs->device->name, "nonic0");
	assert_string_equal(server->verbs->device->name, "nonic0");

	devices = rdma_get_devices(&count);
	own.sib_sid = htobe64(RDMA_IB_IP_PS_TCP);
	own.sib_sid_mask = htobe64(RDMA_IB_IP_PS_MASK);
	for (int i = 0; i < count; i++) {
		struct rdma_cm_id *id = create_id(server_channel, RDMA_PS_TCP);

		assert_int_equal(ibv_query_gid(devices[i], 1, 0, (void *)&own.sib_addr), 0);
		assert_ok(rdma_bind_addr(id, (struct sockaddr *)&own));
		assert_ptr_equal(id->verbs, devices[i]);
	}
	rdma_free_devices(devices);
}

static void parameters_and_private_data_cross_over(void **state)
{
	uint8_t data[197];
	struct rdma_conn_param param = { data,
					 57,
					 .responder_resources = 2,
					 .initiator_depth = 3,
					 .retry_count = 5,
					 .rnr_retry_count = 4 };

	for (size_t i = 0; i < sizeof(data); i++)
		data[i] = i + 1;
	listener = listen_at(RDMA_PS_TCP, address(LOOPBACK, PORT));
	client = create_id(client_channel, RDMA_PS_TCP);
	resolve(client, address(LOOPBACK, PORT));
	assert_refused(rdma_connect(client, &param), EINVAL);
	param.private_data_len = 56;
	assert_ok(rdma_connect(client, &param));

	server = expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_ptr_equal(last_event.listen_id, listener);
	assert_memory_equal(last_event.param.conn.private_data, data, 56);
	assert_int_equal(last_event.param.conn.responder_resources, 3);
	assert_int_equal(last_event.param.conn.initiator_depth, 2);
	assert_int_equal(last_event.param.conn.qp_num, client->qp->qp_num);
	create_qp(server);
	param = (struct rdma_conn_param){ data, 196, 1, 2, .rnr_retry_count = 6 };
	assert_ok(rdma_accept(server, &param));

	expect(client_channel, RDMA_CM_EVENT_ESTABLISHED, 0);
	assert_memory_equal(last_event.param.conn.private_data, data, 196);
	assert_int_equal(query_qp(client).max_rd_atomic, 1);
	assert_int_equal(query_qp(client).max_dest_rd_atomic, 2);
	assert_int_equal(query_qp(client).rnr_retry, 6);
	assert_int_equal(query_qp(server).rnr_retry, 4);
	assert_int_equal(query_qp(server).retry_cnt, 5);
}

static void each_side_may_ask_for_its_devices_most(void **state)
{
	struct rdma_conn_param param;
	struct ibv_device_attr device;

	listener = listen_at(RDMA_PS_TCP, address(LOOPBACK, PORT));
	start_connecting(RDMA_PS_TCP, address(LOOPBACK, PORT));
	server = expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_int_equal(ibv_query_device(server->verbs, &device), 0);
	param = last_event.param.conn;
	param.initiator_depth = device.max_qp_init_rd_atom;
	create_qp(server);
	assert_ok(rdma_accept(server, &param));
	expect(client_channel, RDMA_CM_EVENT_ESTABLISHED, 0);
}

static void options_reach_the_qp(void **state)
{
	uint8_t tos = 0x68, timeout = 12;

	listener = listen_at(RDMA_PS_TCP, address(LOOPBACK, PORT));
	client = create_id(client_channel, RDMA_PS_TCP);
	assert_refused(rdma_set_option(client, RDMA_OPTION_ID, 99, &tos, 1), ENOSYS);
	assert_refused(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &tos, 1),
		       EINVAL);
	assert_ok(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
	assert_ok(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	resolve(client, address(LOOPBACK, PORT));
	assert_ok(rdma_connect(client, NULL));
	server = accept_connection();
	assert_int_equal(query_qp(client).timeout, timeout);
	assert_int_equal(query_qp(server).ah_attr.grh.traffic_class, is_roce(server) ? tos : 0);
}

static void a_program_may_supply_the_path(void **state)
{
	struct ibv_path_data data = {
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = { .mtu = IBV_MTU_512, .packetlifetime = 16, .pkey = 0xffff },
	};
	struct ibv_port_attr port;

	listener = listen_at(RDMA_PS_TCP, address(LOOPBACK, PORT));
	client = create_id(client_channel, RDMA_PS_TCP);
	assert_ok(rdma_resolve_addr(client, NULL, address(LOOPBACK, PORT), 1000));
	expect(client_channel, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	assert_int_equal(ibv_query_port(client->verbs, client->port_num, &port), 0);
	data.path.sgid = client->route.addr.addr.ibaddr.sgid;
	data.path.dgid = client->route.addr.addr.ibaddr.dgid;
	data.path.slid = data.path.dlid = htons(port.lid);
	assert_ok(
		rdma_set_option(client, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data)));
	expect(client_channel, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
	create_qp(client);
	assert_ok(rdma_connect(client, NULL));
	server = accept_connection();
	assert_int_equal(query_qp(server).path_mtu, IBV_MTU_512);
	exchange(client, server, NULL);
}

static void a_disconnect_reaches_both_sides(void **state)
{
	connect_over(RDMA_PS_TCP, LOOPBACK, LOOPBACK);
	assert_ok(rdma_disconnect(server));
	expect(client_channel, RDMA_CM_EVENT_DISCONNECTED, 0);
	assert_ok(rdma_disconnect(client));
	expect(server_channel, RDMA_CM_EVENT_DISCONNECTED, 0);
	assert_ok(rdma_disconnect(server));
	expect(server_channel, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
}

/* More than QP 1 has receives. They have QP numbers but no QPs, as a program may choose. */
#define CROWD 2200

static void connect_a_crowd(void)
{
	open_channels(NULL);
	for (uint32_t i = 0; i < CROWD; i++) {
		assert_ok(rdma_create_id(client_channel, &client, NULL, RDMA_PS_TCP));
		assert_ok(rdma_resolve_addr(client, NULL, address(LOOPBACK, PORT), 1000));
		expect(client_channel, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
		assert_ok(rdma_resolve_route(client, 1000));
		expect(client_channel, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
		assert_ok(rdma_connect(client, &(struct rdma_conn_param){ .qp_num = 100 + i }));
		expect(client_channel, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
		assert_ok(rdma_establish(client));
	}
}

static unsigned long datagrams_dropped(void)
{
	FILE *file = fopen("/sys/class/infiniband/nonic0/ports/1/hw_counters/out_of_buffer", "re");
	char text[32];

	assert_true(file && fgets(text, sizeof(text), file));
	fclose(file);
	return strtoul(text, NULL, 10);
}

static void a_crowd_that_dies_at_once_loses_no_message(void **state)
{
	unsigned long dropped = datagrams_dropped();
	struct rdma_cm_event *event;
	pid_t crowd;

	listen_at(RDMA_PS_TCP, address(LOOPBACK, PORT));
	crowd = fork();
	assert_true(crowd >= 0);
	if (!crowd) {
		connect_a_crowd();
		_exit(pause());
	}
	for (uint32_t i = 0; i < CROWD; i++) {
		assert_ok(rdma_get_cm_event(server_channel, &event));
		assert_int_equal(event->event, RDMA_CM_EVENT_CONNECT_REQUEST);
		assert_ok(rdma_accept(event->id, &(struct rdma_conn_param){ .qp_num = 10000 + i }));
		rdma_ack_cm_event(event);
		expect(server_channel, RDMA_CM_EVENT_ESTABLISHED, 0);
	}
	assert_ok(kill(crowd, SIGKILL));
	assert_int_equal(waitpid(crowd, NULL, 0), crowd);
	for (uint32_t i = 0; i < CROWD; i++)
		assert_ok(rdma_destroy_id(expect(server_channel, RDMA_CM_EVENT_DISCONNECTED, 0)));
	assert_int_equal(datagrams_dropped(), dropped);
}

static void a_rejection_carries_its_private_data(void **state)
{
	listener = listen_at(RDMA_PS_TCP, address(LOOPBACK, PORT));
	start_connecting(RDMA_PS_TCP, address(LOOPBACK, PORT));
	server = expect(server_channel, RDMA_CM_EVENT_CONNECT_REQUEST, 0);
	assert_ok(rdma_reject(server, "busy", 5));
	expect(client_channel, RDMA_CM_EVENT_REJECTED, REJ_CONSUMER);
	assert_string_equal(last_event.param.conn.private_data, "busy");
}

static void only_the_right_listener_answers(void **state)
{
	listen_at(RDMA_PS_UDP, address(LOOPBACK, PORT));
	listener = create_id(server_channel, RDMA_PS_TCP);
	set_option(listener, RDMA_OPTION_ID_AFONLY, 1);
	assert_ok(rdma_bind_addr(listener, address("::", PORT)));
	assert_ok(rdma_listen(listener, 1));
	start_connecting(RDMA_PS_TCP, address(LOOPBACK, PORT));
	expect(client_channel, RDMA_CM_EVENT_REJECTED, REJ_CONSUMER);
	start_connecting(RDMA_PS_TCP, address(LOOPBACK, PORT + 1));
	expect(client_channel, RDMA_CM_EVENT_REJECTED, REJ_NO_LISTENER);
	start_connecting(RDMA_PS_UDP, address(LOOPBACK, PORT + 1));
	expect(client_channel, RDMA_CM_EVENT_UNREACHABLE, 1);
	assert_false(is_readable(server_channel, 0));
}

/* The fabric has no --netdev, so nothing is sent. */
static void no_route_fails_the_call(void **state)
{
	client = create_id(client_channel, RDMA_PS_TCP);
	assert_refused(rdma_bind_addr(client, address("203.0.113.1", 0)), EADDRNOTAVAIL);
	assert_refused(rdma_resolve_addr(client, NULL, address("203.0.113.1", PORT), 1000),
		       ENETUNREACH);
	resolve(client, address(LOOPBACK, PORT));
}

static void a_port_has_one_holder_and_is_free_at_once(void **state)
{
	struct rdma_cm_id *other = create_id(server_channel, RDMA_PS_TCP);
	uint16_t port;

	connect_over(RDMA_PS_TCP, LOOPBACK, LOOPBACK);
	port = port_of(listener);
	assert_refused(rdma_bind_addr(other, address(LOOPBACK, port)), EADDRNOTAVAIL);
	assert_refused(rdma_bind_addr(other, address("0.0.0.0", port)), EADDRNOTAVAIL);
	destroy_id(listener);
	assert_ok(rdma_bind_addr(other, address(LOOPBACK, port)));
	exchange(client, server, NULL);
}

static void a_shared_port_cannot_listen(void **state)
{
	struct rdma_cm_id *ids[2];

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		ids[i] = create_id(server_channel, RDMA_PS_TCP);
		set_option(ids[i], RDMA_OPTION_ID_REUSEADDR, 1);
		assert_ok(rdma_bind_addr(ids[i], address(LOOPBACK, PORT)));
	}
	assert_refused(rdma_listen(ids[0], 1), EADDRNOTAVAIL);
	destroy_id(ids[1]);
	assert_ok(rdma_listen(ids[0], 1));
}

static void a_datagram_service_is_found(void **state)
{
	connect_over(RDMA_PS_UDP, "0.0.0.0", LOOPBACK);
	assert_int_equal(last_event.param.ud.qp_num, server->qp->qp_num);
	assert_int_equal(last_event.param.ud.qkey, RDMA_UDP_QKEY);
	exchange(client, server, &last_event.param.ud);
}

static struct rdma_cm_id *join(const char *own, const char *group, uint32_t how)
{
	struct rdma_cm_id *id = create_id(client_channel, RDMA_PS_UDP);
	struct rdma_cm_join_mc_attr_ex attr = {
		.comp_mask = RDMA_CM_JOIN_MC_ATTR_ADDRESS | RDMA_CM_JOIN_MC_ATTR_JOIN_FLAGS,
		.join_flags = how,
	};

	attr.addr = address(group, 0);
	assert_ok(rdma_resolve_addr(id, address(own, 0), attr.addr, 1000));
	expect(client_channel, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	create_qp(id);
	assert_ok(rdma_join_multicast_ex(id, &attr, NULL));
	return expect(client_channel, RDMA_CM_EVENT_MULTICAST_JOIN, 0);
}

static void a_group_reaches_its_member(void **state)
{
	static const char *const groups[][2] = { { LOOPBACK, "239.1.2.3" },
						 { "::1", "ff0e::123" } };

	/* RoCE has only the first. */
	for (size_t i = 0; i < ARRAY_SIZE(groups) && !(i && is_roce(server)); i++) {
		server = join(groups[i][0], groups[i][1], RDMA_MC_JOIN_FLAG_FULLMEMBER);
		client = join(groups[i][0], groups[i][1], RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER);
		exchange(client, server, &last_event.param.ud);
		assert_ok(rdma_leave_multicast(server, address(groups[i][1], 0)));
		assert_ok(rdma_leave_multicast(client, address(groups[i][1], 0)));
	}
	assert_refused(
		rdma_join_multicast(server, address(is_roce(server) ? "::" : "::1", 0), NULL),
		EINVAL);
	/* Leaving takes back the event of the join, which would otherwise point at freed memory. */
	assert_ok(rdma_join_multicast(server, address("239.0.0.5", 0), NULL));
	assert_ok(rdma_leave_multicast(server, address("239.0.0.5", 0)));
	assert_false(is_readable(client_channel, 0));
}

static struct rdma_cm_id *id_with_one_event(void)
{
	struct rdma_cm_id *id = create_id(client_channel, RDMA_PS_TCP);

	assert_ok(rdma_resolve_addr(id, NULL, address(LOOPBACK, PORT), 1000));
	return id;
}

static void a_channel_is_readable_exactly_while_events_wait(void **state)
{
	struct epoll_event ready = { .events = EPOLLIN };
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	struct rdma_cm_event *event;

	assert_ok(epoll_ctl(epoll, EPOLL_CTL_ADD, client_channel->fd, &ready));
	assert_ok(fcntl(client_channel->fd, F_SETFL, O_NONBLOCK));
	assert_refused(rdma_get_cm_event(client_channel, &event), EAGAIN);
	id_with_one_event();
	id_with_one_event();
	for (int i = 0; i < 2; i++) {
		assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 1);
		expect(client_channel, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	}
	assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 0);
	destroy_id(id_with_one_event());
	assert_int_equal(epoll_wait(epoll, &ready, 1, 0), 0);
	assert_refused(rdma_get_cm_event(client_channel, &event), EAGAIN);
	close(epoll);
}

static void an_id_migrates_with_its_events(void **state)
{
	client = id_with_one_event();
	assert_ok(rdma_migrate_id(client, server_channel));
	assert_false(is_readable(client_channel, 0));
	assert_ptr_equal(expect(server_channel, RDMA_CM_EVENT_ADDR_RESOLVED, 0), client);
	assert_ok(rdma_migrate_id(client, NULL));
	assert_ok(rdma_resolve_route(client, 1000));
	assert_int_equal(client->route.num_paths, 1);
}

/* librdmacm does not free the event of a thread that is cancelled while it waits. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
	return "leak:rdma_get_cm_event\n";
}

__attribute__((visibility("default"))) const char *__lsan_default_options(void);
const char *__lsan_default_options(void)
{
	return "print_suppressions=0";
}

/* AddressSanitizer does not clear its marks from the frame of a thread that is cancelled. */
__attribute__((no_sanitize_address)) static void *wait_for_event(void *channel)
{
	struct rdma_cm_event *event;

	return rdma_get_cm_event(channel, &event) ? NULL : event;
}

static void a_waiting_thread_holds_up_no_other(void **state)
{
	pthread_t waiter, cancelled;
	void *result;

	assert_int_equal(pthread_create(&waiter, NULL, wait_for_event, client_channel), 0);
	assert_int_equal(pthread_create(&cancelled, NULL, wait_for_event, server_channel), 0);
	usleep(10000);
	pthread_cancel(cancelled);
	pthread_join(cancelled, &result);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	client = id_with_one_event();
	pthread_join(waiter, &result);
	assert_ptr_equal(((struct rdma_cm_event *)result)->id, client);
	rdma_ack_cm_event(result);
}

static _Atomic pid_t waiter_tid;

static void *say_who_and_wait(void *channel)
{
	waiter_tid = gettid();
	return wait_for_event(channel);
}

static bool waiter_is_asleep(void)
{
	char path[64], state = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", waiter_tid);
	file = fopen(path, "r");
	if (!file)
		return false;
	assert_int_equal(fscanf(file, "%*d (%*[^)]) %c", &state), 1);
	fclose(file);
	return state == 'S';
}

/* The byte in the channel's pipe stands for an event whose id is destroyed before it is read. */
static void closing_the_channel_does_not_fail_a_wait(void **state)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	pthread_t waiter;
	char path[32];
	void *result;
	int writer;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", channel->fd);
	writer = open(path, O_WRONLY);
	assert_int_equal(pthread_create(&waiter, NULL, say_who_and_wait, channel), 0);
	while (!waiter_is_asleep())
		usleep(1000);
	close(channel->fd);
	assert_int_equal(write(writer, "", 1), 1);
	usleep(50000);
	pthread_cancel(waiter);
	pthread_join(waiter, &result);
	assert_ptr_equal(result, PTHREAD_CANCELED);
	close(writer);
	free(channel);
}

/* The bug of a program that closes its channel too early must show, as it does on Linux. */
static void a_wait_on_a_closed_channel_fails(void **state)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_event *event;

	close(channel->fd);
	assert_int_equal(rdma_get_cm_event(channel, &event), -1);
	assert_int_equal(errno, EBADF);
	free(channel);
}

static void ignore(int signal)
{
}

static void a_signal_interrupts_the_wait(void **state)
{
	struct itimerval often = { { 0, 10000 }, { 0, 10000 } };
	struct rdma_cm_event *event;

	assert_ok(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL));
	assert_ok(setitimer(ITIMER_REAL, &often, NULL));
	assert_refused(rdma_get_cm_event(client_channel, &event), EINTR);
	assert_ok(setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));
}

/* librdmacm lets go of a context only once its last id is gone and its device has left the list. */
static void a_failed_device_is_removed_and_comes_back(void **state)
{
	connect_over(RDMA_PS_TCP, "0.0.0.0", LOOPBACK);
	assert_int_equal(system("nonic fault add device-fatal >/dev/null"), 0);
	assert_ptr_equal(expect(client_channel, RDMA_CM_EVENT_DEVICE_REMOVAL, 0), client);
	assert_ptr_equal(expect(server_channel, RDMA_CM_EVENT_DEVICE_REMOVAL, 0), server);
	assert_refused(rdma_notify(client, IBV_EVENT_COMM_EST), ENXIO);
	destroy_id(client);
	destroy_id(server);
	client = start_connecting(RDMA_PS_TCP, address(LOOPBACK, port_of(listener)));
	exchange(client, accept_connection(), NULL);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_channels, close_channels)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_kind_of_address_connects),
		TEST(loopback_names_no_device),
		TEST(a_gid_is_an_address),
		TEST(a_shared_address_selects_the_first_device_and_a_gid_its_own),
		TEST(parameters_and_private_data_cross_over),
		TEST(each_side_may_ask_for_its_devices_most),
		TEST(options_reach_the_qp),
		TEST(a_program_may_supply_the_path),
		TEST(a_disconnect_reaches_both_sides),
		TEST(a_crowd_that_dies_at_once_loses_no_message),
		TEST(a_rejection_carries_its_private_data),
		TEST(only_the_right_listener_answers),
		TEST(no_route_fails_the_call),
		TEST(a_port_has_one_holder_and_is_free_at_once),
		TEST(a_shared_port_cannot_listen),
		TEST(a_datagram_service_is_found),
		TEST(a_group_reaches_its_member),
		TEST(a_channel_is_readable_exactly_while_events_wait),
		TEST(an_id_migrates_with_its_events),
		TEST(a_waiting_thread_holds_up_no_other),
		TEST(closing_the_channel_does_not_fail_a_wait),
		TEST(a_wait_on_a_closed_channel_fails),
		TEST(a_signal_interrupts_the_wait),
		TEST(a_failed_device_is_removed_and_comes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
