// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* From addresses to a device and a path. */
#include "device/cm/id.h"

/* The first port that has @gid, or for the wildcard and loopback GIDs any port; active if one is. */
static struct nic_port *port_with_gid(const struct in6_addr *gid, unsigned int *gid_index)
{
	bool any = IN6_IS_ADDR_UNSPECIFIED(gid) || IN6_IS_ADDR_LOOPBACK(gid);
	struct nic_port *found = NULL;

	for_each_nic_port(port) {
		int index = any ? 0 : nic_port_find_gid(port, gid);

		if (index < 0 || (found && port->state != NIC_PORT_ACTIVE))
			continue;
		found = port;
		*gid_index = index;
		if (port->state == NIC_PORT_ACTIVE)
			break;
	}
	return found;
}

static void attach(struct cm_id *id, const struct nic_route *route)
{
	id->port = route->port;
	cm_path_init(&id->path, route->port, route->gid_index);
}

int cm_id_attach(struct request *request, struct cm_id *id, const struct cm_address *address)
{
	struct nic_route route = {};
	int error;

	if (address->family == AF_IB) {
		route.port = port_with_gid(&address->host, &route.gid_index);
		error = route.port ? 0 : ENODEV;
	} else {
		error = nic_route_bind(&address->host, &route);
	}
	if (error)
		return refuse(request, error, "rdma_cm cannot bind to %s: %s",
			      cm_address_text(address).text,
			      error == ENODEV ? "no device of the fabric has that address" :
						"it is not an address of this host");
	attach(id, &route);
	return 0;
}

/* The GIDs of a packet are of one IP version. */
static bool has_gid_beside(const struct cm_id *id, const struct in6_addr *gid)
{
	return nic_port_find_gid(id->port, gid) >= 0 &&
	       IN6_IS_ADDR_V4MAPPED(gid) == IN6_IS_ADDR_V4MAPPED(&id->path.local_gid);
}

static int resolve_ip(struct cm_id *id, const char **why)
{
	const struct in6_addr *destination = &id->destination.host;
	bool bound = !cm_address_is_wildcard(&id->source);
	struct nic_route route;
	int error;

	error = nic_route_resolve(bound ? &id->source.host : NULL, destination, &route, why);
	if (error)
		return error;
	/* The library has already opened the device that the id was bound to. */
	if (!id->port)
		attach(id, &route);
	id->source.host = route.source;

	/* A local address that is no GID is reached at the source's own. */
	if (!id->port->infiniband && (!route.local || has_gid_beside(id, destination)))
		id->path.remote_gid = *destination;
	return 0;
}

/* InfiniBand ports are found by GID. A RoCE GID is an IP address. */
static int resolve_gid(struct cm_id *id, const char **why)
{
	struct nic_route route = {};

	if (!nic_port_at(0)->infiniband && !IN6_IS_ADDR_LOOPBACK(&id->destination.host))
		return resolve_ip(id, why);

	route.port = port_with_gid(&id->destination.host, &route.gid_index);
	if (!route.port) {
		*why = "no port of the fabric has that GID";
		return ENODEV;
	}
	if (!id->port)
		attach(id, &route);
	id->source.host = id->path.local_gid;
	if (route.port->infiniband) {
		id->path.remote_gid = route.port->gids[route.gid_index].gid;
		id->path.remote_lid = route.port->lid;
	}
	return 0;
}

static int bind_for(struct request *request, struct cm_id *id, const struct cm_address *source,
		    const struct cm_address *destination)
{
	struct cm_address own;

	if (id->state != CM_ID_IDLE)
		source = &id->source;
	if (source && source->family != destination->family)
		return refuse(request, EINVAL, "rdma_cm cannot reach %s from %s, of another family",
			      cm_address_text(destination).text, cm_address_text(source).text);
	if (id->state != CM_ID_IDLE)
		return 0;
	if (source)
		return cm_id_bind(request, id, source);
	cm_address_set_wildcard(&own, destination->family);
	own.space = destination->space;
	own.scope_id = destination->scope_id;
	return cm_id_bind(request, id, &own);
}

int cm_id_resolve_address(struct request *request, struct cm_id *id,
			  const struct cm_address *source, const struct cm_address *destination)
{
	const char *why = NULL;
	int error;

	if (id->state != CM_ID_IDLE && id->state != CM_ID_ADDR_BOUND)
		return cm_id_refuse_state(request, id, "resolve an address");
	error = bind_for(request, id, source, destination);
	if (error)
		return error;

	id->destination = *destination;
	id->destination.space = id->source.space;
	if (cm_address_is_wildcard(destination)) {
		if (cm_address_is_wildcard(&id->source))
			cm_address_set_loopback(&id->destination);
		else
			id->destination.host = id->source.host;
	}

	error = destination->family == AF_IB ? resolve_gid(id, &why) : resolve_ip(id, &why);
	if (error) {
		cm_event_fail(id, CM_EVENT_ADDR_ERROR, -error, "rdma_cm cannot reach %s: %s",
			      cm_address_text(destination).text, why);
		return 0;
	}
	id->state = CM_ID_ADDR_RESOLVED;
	cm_event_raise(id, CM_EVENT_ADDR_RESOLVED, 0);
	return 0;
}

static void route_resolved(struct cm_id *id)
{
	id->has_route = true;
	id->state = CM_ID_ROUTE_RESOLVED;
	cm_event_raise(id, CM_EVENT_ROUTE_RESOLVED, 0);
}

int cm_id_resolve_route(struct request *request, struct cm_id *id)
{
	struct cm_path *path = &id->path;

	if (id->state != CM_ID_ADDR_RESOLVED)
		return cm_id_refuse_state(request, id, "resolve a route");

	path->mtu = mtu_code(id->port->active_mtu);
	if (id->ack_timeout_set)
		path->ack_timeout = id->ack_timeout;
	if (!id->port->infiniband) {
		path->traffic_class = id->type_of_service;
		/* Linux's rule. The label picks the UDP source port, and so spreads flows. */
		path->flow_label = (id->source.port * 31U + id->destination.port) & 0xfffff;
	}
	route_resolved(id);
	return 0;
}

int cm_id_set_route(struct request *request, struct cm_id *id, const struct cm_path_record *record)
{
	struct cm_path path;

	if (id->state != CM_ID_ADDR_RESOLVED)
		return cm_id_refuse_state(request, id, "take a route");
	cm_path_from_record(&path, record);
	if (nic_port_find_gid(id->port, &path.local_gid) < 0)
		return refuse(request, EINVAL, "the path's source GID is not one of %s's",
			      id->port->nic->name);
	id->path = path;
	route_resolved(id);
	return 0;
}

int cm_id_peer(struct request *request, const struct cm_id *id, const struct cm_path *path,
	       struct cm_peer *peer)
{
	if (cm_path_to_peer(path, id->port, peer))
		return 0;
	return refuse(request, EADDRNOTAVAIL, "%s has lost the address %s", id->port->nic->name,
		      cm_address_text(&id->source).text);
}
