/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Both ends of a connection in one thread, through librdmacm, with every step asserted. */
#ifndef NONIC_TESTS_CM_ENDPOINTS_H
#define NONIC_TESTS_CM_ENDPOINTS_H

#include <errno.h>
#include <rdma/rdma_cma.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>

#include <cmocka.h>

#define assert_ok(call) assert_int_equal((call) ? errno : 0, 0)
#define assert_refused(call, error) assert_int_equal((call) ? errno : 0, error)

/* The channels of the two sides, new for each test. */
extern struct rdma_event_channel *client_channel, *server_channel;

/* A copy of the last event that expect() took, and of its private data. */
extern struct rdma_cm_event last_event;

int open_channels(void **state);
/* Also destroys the ids that these helpers made, and their QPs. */
int close_channels(void **state);

/* Valid until the second call after this one. */
struct sockaddr *address(const char *host, uint16_t port);
uint16_t port_of(struct rdma_cm_id *id);

struct rdma_cm_id *create_id(struct rdma_event_channel *channel, enum rdma_port_space space);
void destroy_id(struct rdma_cm_id *id);
void create_qp(struct rdma_cm_id *id);

bool is_readable(struct rdma_event_channel *channel, int timeout_ms);
/* Returns the event's id. */
struct rdma_cm_id *expect(struct rdma_event_channel *channel, enum rdma_cm_event_type type,
			  int status);

struct rdma_cm_id *listen_at(enum rdma_port_space space, const struct sockaddr *own);
/* Resolves the route and creates a QP. */
void resolve(struct rdma_cm_id *id, const struct sockaddr *server);
struct rdma_cm_id *start_connecting(enum rdma_port_space space, const struct sockaddr *server);
/* Returns the server's end. */
struct rdma_cm_id *accept_connection(void);

/* Sends one message and checks it. For UD, @service is where to. */
void exchange(struct rdma_cm_id *from, struct rdma_cm_id *to, struct rdma_ud_param *service);

#endif
