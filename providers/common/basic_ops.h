/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Operations that need nothing from a driver, for any provider's table. */
#ifndef NONIC_PROVIDERS_BASIC_OPS_H
#define NONIC_PROVIDERS_BASIC_OPS_H

#include "providers/common/verbs_driver.h"

int basic_query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		       struct ibv_device_attr_ex *attr, size_t attr_size);
int basic_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);

/* The extended form of what ibv_create_qp() was given. */
struct ibv_qp_init_attr_ex basic_extend_qp_attr(struct ibv_pd *pd,
						const struct ibv_qp_init_attr *attr);

#endif
