/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* librdmacm's commands, as written to the first file of a world. Each returns its errno. */
#ifndef NONIC_TESTS_CM_CALLER_H
#define NONIC_TESTS_CM_CALLER_H

#include "tests/cm/world.h"

int caller_write(uint32_t command, const void *in, size_t size);

/* clang-format off */
#define CALL(command, type, ...) \
	caller_write(RDMA_USER_CM_CMD_##command, &(struct rdma_ucm_##type){ __VA_ARGS__ }, \
		     sizeof(struct rdma_ucm_##type))
/* clang-format on */

#define RESPONSE(type) ((const struct type *)(world.memory + WORLD_RESPONSE))

/* As rping asks. */
struct rdma_ucm_conn_param caller_parameters(uint32_t qpn);

uint32_t caller_create(uint16_t space);
int caller_bind(uint32_t id, const char *address, uint16_t port);
/* These abort on failure. The second leaves the REQ or SIDR_REQ sent. */
uint32_t caller_listen(uint16_t space, const char *address, uint16_t port, int backlog);
uint32_t caller_connect(uint16_t space, uint16_t from_port, const char *address, uint16_t port,
			uint32_t qpn);
int caller_accept(uint32_t id, uint32_t qpn);
/* Returns NULL if there is none. */
const struct rdma_ucm_event_resp *caller_event(void);

#endif
