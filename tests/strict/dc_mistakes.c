// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The mistakes on a ConnectX's DC, for transports.sh. */
/* build: tests/strict/mistakes.c tests/strict/early_uses.c tests/mlx5/dc_rig.c test-fixture mlx5 ibverbs -DOTHER_TRANSPORT */
#include "tests/mlx5/dc_rig.h"
#include "tests/strict/mistake.h"

struct ibv_qp *open_on_transport(const struct qp_options *options)
{
	if (srq)
		return me.qp = new_dci();
	set_up();
	return me.qp;
}

void post_on_transport(const struct request *request)
{
	post_with_key(request, ACCESS_KEY);
}

void receive_on_transport(const struct request *request)
{
	struct request shared = *request;

	shared.srq = srq;
	expect_ok(submit_receive(&shared));
}
