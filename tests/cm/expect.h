/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Assertions that the connection manager's unit tests share. */
#ifndef NONIC_TESTS_CM_EXPECT_H
#define NONIC_TESTS_CM_EXPECT_H

#include <setjmp.h>
#include <stdarg.h>

#include "tests/cm/caller.h"

#include <cmocka.h>

static inline struct rdma_ucm_event_resp expect_event(enum cm_event_type type, int status)
{
	const struct rdma_ucm_event_resp *event = caller_event();

	assert_non_null(event);
	assert_int_equal(event->event, type);
	assert_int_equal((int)event->status, status);
	return *event;
}

static inline struct cm_message decoded(const struct world_mad *mad)
{
	struct cm_message message;

	assert_true(cm_mad_decode(mad->bytes, sizeof(mad->bytes), &message));
	return message;
}

static inline struct world_mad expect_sent(enum cm_message_type type)
{
	struct world_mad mad;

	assert_true(world_take(&mad));
	assert_int_equal(decoded(&mad).type, type);
	return mad;
}

static inline void expect_quiet(void)
{
	assert_null(caller_event());
	assert_int_equal(world.sent_count, 0);
}

static inline int stop_world(void **state)
{
	world_stop();
	return 0;
}

#endif
