/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Operations that need nothing from a driver, for any provider's table. */
#ifndef NONIC_PROVIDERS_BASIC_OPS_H
#define NONIC_PROVIDERS_BASIC_OPS_H

#include "providers/common/verbs_driver.h"

int basic_query_device(struct ibv_context *context, const struct ibv_query_device_ex_input *input,
		       struct ibv_device_attr_ex *attr, size_t attr_size);
int basic_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);

int basic_query_limits(struct ibv_context *context, struct ibv_device_attr *limits);

/* Each returns the start of @size zeroed bytes, for free(), or else NULL and errno. */
struct ibv_pd *basic_alloc_pd(struct ibv_context *context, size_t size);
struct ibv_rwq_ind_table *basic_create_table(struct ibv_context *context,
					     struct ibv_rwq_ind_table_init_attr *attr, size_t size);
int basic_destroy_table(struct ibv_rwq_ind_table *table);

/* ibv_create_qp(), by way of a provider's extended form. */
struct ibv_qp *basic_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr,
			       struct ibv_qp *(*create)(struct ibv_context *context,
							struct ibv_qp_init_attr_ex *attr));

#endif
