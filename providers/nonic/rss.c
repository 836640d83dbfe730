// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Indirection tables and hash QPs. */
#include <string.h>

#include "kernel-headers/nonic-ethernet-abi.h"
#include "providers/nonic/nonic.h"

static struct ibv_rwq_ind_table *nonic_create_table(struct ibv_context *context,
						    struct ibv_rwq_ind_table_init_attr *attr)
{
	return basic_create_table(context, attr, sizeof(struct ibv_rwq_ind_table));
}

int nonic_create_hash_qp(struct nonic_qp *qp, struct ibv_context *context,
			 struct ibv_qp_init_attr_ex *attr)
{
	const struct ibv_rx_hash_conf *hash = &attr->rx_hash_conf;
	struct {
		struct ibv_create_qp_ex core;
		struct nonic_create_hash_qp_cmd driver;
	} cmd = { .driver = { .fields = hash->rx_hash_fields_mask,
			      .function = hash->rx_hash_function,
			      .key_length = hash->rx_hash_key ? hash->rx_hash_key_len : 0 } };
	VERBS_RESPONSE(ib_uverbs_ex_create_qp_resp, struct nonic_create_queue_resp) resp = {};

	if (attr->qp_type != IBV_QPT_RAW_PACKET)
		return refuse(EOPNOTSUPP, "only a raw packet QP can be a hash QP");
	if (cmd.driver.key_length == NONIC_RSS_KEY_SIZE)
		memcpy(cmd.driver.key, hash->rx_hash_key, NONIC_RSS_KEY_SIZE);
	return verbs_cmd_create_qp(context, &qp->verbs, attr, &cmd.core, sizeof(cmd), &resp,
				   sizeof(resp));
}

static const struct verbs_context_ops rss_ops = {
	.create_rwq_ind_table = nonic_create_table,
	.destroy_rwq_ind_table = basic_destroy_table,
};
REGISTRY_ADD(provider_ops, rss_ops);
