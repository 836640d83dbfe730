// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Protection, parent, thread and XRC domains. The device knows only the first and the last. */
#include "providers/nonic/nonic.h"

#define PARENT_DOMAIN_MASK \
	(IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS | IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)

struct nonic_td {
	struct ibv_td ibv_td;
	unsigned int users;
};

static struct nonic_pd *to_nonic_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct nonic_pd, ibv_pd);
}

static void count_user(unsigned int *users, int change)
{
	__atomic_fetch_add(users, change, __ATOMIC_ACQ_REL);
}

bool nonic_pd_is_parent(struct ibv_pd *pd)
{
	return pd && to_nonic_pd(pd)->wrapped;
}

void nonic_pd_hold(struct ibv_pd *pd)
{
	if (nonic_pd_is_parent(pd))
		count_user(&to_nonic_pd(pd)->users, 1);
}

void nonic_pd_release(struct ibv_pd *pd)
{
	if (nonic_pd_is_parent(pd))
		count_user(&to_nonic_pd(pd)->users, -1);
}

bool nonic_pd_has_one_thread(struct ibv_pd *pd)
{
	return pd && to_nonic_pd(pd)->td;
}

const struct ring_allocator *nonic_pd_allocator(struct ibv_pd *pd)
{
	return pd && to_nonic_pd(pd)->allocator.alloc ? &to_nonic_pd(pd)->allocator : NULL;
}

static struct ibv_pd *nonic_import_pd(struct ibv_context *context, uint32_t handle)
{
	struct ibv_command_buffer query;
	struct nonic_pd *pd;
	int error;

	verbs_method_init(&query, UVERBS_OBJECT_PD, NONIC_METHOD_PD_QUERY);
	verbs_method_add_handle(&query, NONIC_ATTR_PD_QUERY_HANDLE, handle);
	error = execute_ioctl(context, &query);
	if (error)
		return verbs_fail(error);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;
	pd->ibv_pd = (struct ibv_pd){ .context = context, .handle = handle };
	return &pd->ibv_pd;
}

static void nonic_unimport_pd(struct ibv_pd *pd)
{
	free(to_nonic_pd(pd));
}

static struct ibv_pd *nonic_alloc_pd(struct ibv_context *context)
{
	return basic_alloc_pd(context, sizeof(struct nonic_pd));
}

static int check_parent_domain(const struct ibv_parent_domain_init_attr *attr)
{
	if (!attr->pd)
		return refuse(EINVAL, "a parent domain needs a protection domain");
	if (attr->comp_mask & ~PARENT_DOMAIN_MASK)
		return refuse(EINVAL, "parent domain: unknown bits in comp_mask %#x",
			      attr->comp_mask);
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS &&
	    !(attr->alloc && attr->free))
		return refuse(EINVAL, "a parent domain's allocator needs both alloc and free");
	return 0;
}

static struct ibv_pd *nonic_alloc_parent_domain(struct ibv_context *context,
						struct ibv_parent_domain_init_attr *attr)
{
	int error = check_parent_domain(attr);
	struct nonic_pd *pd;

	if (error)
		return verbs_fail(error);
	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;

	pd->ibv_pd = *attr->pd;
	pd->wrapped = to_nonic_pd(attr->pd);
	count_user(&pd->wrapped->users, 1);
	if (attr->td) {
		pd->td = container_of(attr->td, struct nonic_td, ibv_td);
		count_user(&pd->td->users, 1);
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS)
		pd->allocator = (struct ring_allocator){ attr->alloc, attr->free, &pd->ibv_pd };
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->allocator.context = attr->pd_context;
	return &pd->ibv_pd;
}

static int nonic_dealloc_pd(struct ibv_pd *ibv_pd)
{
	struct nonic_pd *pd = to_nonic_pd(ibv_pd);
	unsigned int users = observe(&pd->users);

	if (users)
		return refuse(EBUSY, "%s domain %u is still used by %u objects",
			      pd->wrapped ? "the parent domain of protection" : "protection",
			      ibv_pd->handle, users);
	if (pd->wrapped) {
		count_user(&pd->wrapped->users, -1);
		if (pd->td)
			count_user(&pd->td->users, -1);
	} else {
		int error = verbs_destroyed(ibv_cmd_dealloc_pd(ibv_pd));

		if (error)
			return error;
	}
	free(pd);
	return 0;
}

static struct ibv_td *nonic_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct nonic_td *td;

	if (attr->comp_mask)
		return verbs_fail(refuse(EINVAL, "thread domain: unknown bits in comp_mask %#x",
					 attr->comp_mask));
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->ibv_td.context = context;
	return &td->ibv_td;
}

static int nonic_dealloc_td(struct ibv_td *ibv_td)
{
	struct nonic_td *td = container_of(ibv_td, struct nonic_td, ibv_td);

	if (observe(&td->users))
		return refuse(EBUSY, "the thread domain is still used by a parent domain");
	free(td);
	return 0;
}

static struct ibv_xrcd *nonic_open_xrcd(struct ibv_context *context,
					struct ibv_xrcd_init_attr *attr)
{
	struct verbs_xrcd *xrcd = calloc(1, sizeof(*xrcd));
	struct ib_uverbs_open_xrcd_resp resp = {};
	struct ibv_open_xrcd cmd = {};

	if (!xrcd)
		return NULL;
	return verbs_made(xrcd, ibv_cmd_open_xrcd(context, xrcd, sizeof(*xrcd), attr, &cmd,
						  sizeof(cmd), &resp, sizeof(resp)));
}

static int nonic_close_xrcd(struct ibv_xrcd *ibv_xrcd)
{
	struct verbs_xrcd *xrcd = container_of(ibv_xrcd, struct verbs_xrcd, xrcd);
	int error = verbs_destroyed(ibv_cmd_close_xrcd(xrcd));

	if (!error)
		free(xrcd);
	return error;
}

static const struct verbs_context_ops domain_ops = {
	.alloc_parent_domain = nonic_alloc_parent_domain,
	.alloc_pd = nonic_alloc_pd,
	.alloc_td = nonic_alloc_td,
	.close_xrcd = nonic_close_xrcd,
	.dealloc_pd = nonic_dealloc_pd,
	.dealloc_td = nonic_dealloc_td,
	.import_pd = nonic_import_pd,
	.open_xrcd = nonic_open_xrcd,
	.unimport_pd = nonic_unimport_pd,
};
REGISTRY_ADD(provider_ops, domain_ops);
