// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection domains and memory regions. */
#include "providers/mana/mana.h"

static struct ibv_pd *mana_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = basic_alloc_pd(context, sizeof(struct mana_pd));

	if (pd)
		container_of(pd, struct mana_pd, ibv_pd)->port = 1;
	return pd;
}

static struct ibv_pd *mana_alloc_parent_domain(struct ibv_context *context,
					       struct ibv_parent_domain_init_attr *attr)
{
	struct mana_pd *pd;

	if (!attr->pd)
		return verbs_fail(refuse(EINVAL, "a parent domain needs a protection domain"));
	if (attr->td || attr->comp_mask & ~IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		return verbs_fail(refuse(EOPNOTSUPP, "a MANA parent domain only names a port"));
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;
	pd->ibv_pd = *attr->pd;
	pd->is_parent = true;
	pd->port = attr->comp_mask ? (uintptr_t)attr->pd_context : mana_port_of(attr->pd);
	return &pd->ibv_pd;
}

static int mana_dealloc_pd(struct ibv_pd *ibv_pd)
{
	struct mana_pd *pd = container_of(ibv_pd, struct mana_pd, ibv_pd);
	int error = pd->is_parent ? 0 : verbs_destroyed(ibv_cmd_dealloc_pd(ibv_pd));

	if (!error)
		free(pd);
	return error;
}

static struct ibv_mr *mana_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
				  int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp resp = {};
	struct ibv_reg_mr cmd = {};

	if (!mr)
		return NULL;
	return verbs_made(mr, ibv_cmd_reg_mr(pd, address, length, iova, access, mr, &cmd,
					     sizeof(cmd), &resp, sizeof(resp)));
}

static int mana_dereg_mr(struct verbs_mr *mr)
{
	int error = verbs_destroyed(ibv_cmd_dereg_mr(mr));

	if (!error)
		free(mr);
	return error;
}

const struct verbs_context_ops mana_memory_ops = {
	.alloc_parent_domain = mana_alloc_parent_domain,
	.alloc_pd = mana_alloc_pd,
	.dealloc_pd = mana_dealloc_pd,
	.dereg_mr = mana_dereg_mr,
	.reg_mr = mana_reg_mr,
};
