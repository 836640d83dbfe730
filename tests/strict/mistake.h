/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A function with a mistake, unless it is told to be correct. It makes the cases NAME and NAME_twin. */
#ifndef NONIC_TESTS_STRICT_MISTAKE_H
#define NONIC_TESTS_STRICT_MISTAKE_H

#include "tests/behaviour/fixture/fixture.h"

/* srd_mistakes.c and dc_mistakes.c build the same cases for their transports. */
#ifdef OTHER_TRANSPORT
struct ibv_qp *open_on_transport(const struct qp_options *options);
void post_on_transport(const struct request *request);
void receive_on_transport(const struct request *request);

#undef connect_pair
#undef post
#undef post_receive
#undef run
#define connect_pair(...) AT(open_on_transport(QP_OPTIONS(__VA_ARGS__)))
#define post(...) AT(post_on_transport(REQUEST(__VA_ARGS__)))
#define post_receive(...) AT(receive_on_transport(REQUEST(__VA_ARGS__)))
#define run(...) AT(run_on_transport(REQUEST(__VA_ARGS__)))

static inline void run_on_transport(const struct request *request)
{
	post_on_transport(request);
	await_completion(request->qp->send_cq, request->id, request->status);
}
#endif

#define LENGTH 1000
#define INBOX 4096
#define OUTBOX 8192

#define MISTAKE(kind, name, ...)               \
	static void make_##name(bool correct); \
	kind(name, .once = true, __VA_ARGS__)  \
	{                                      \
		make_##name(false);            \
	}                                      \
	kind(name##_twin, __VA_ARGS__)         \
	{                                      \
		make_##name(true);             \
	}                                      \
	static void make_##name(bool correct)

static inline unsigned int fence_if(bool correct)
{
	return correct ? IBV_SEND_FENCE : 0;
}

#endif
