// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Joins the connection manager to the daemon: its device node above, and QP 1 below. */
#include <string.h>
#include <sys/sysmacros.h>

#include "device/cm/command.h"
#include "device/daemon/daemon.h"
#include "device/engine/gsi.h"

#define MISC_MAJOR 10
#define RDMA_CM_MINOR 58

static struct node node = { .name = "rdma_cm", .operations = &cm_file_operations };

void cm_transmit(const struct cm_peer *to, const uint8_t mad[CM_MAD_SIZE])
{
	/* A MAD that cannot be sent is as good as lost, and the protocol repeats it. */
	gsi_send(to->port->index, &to->av, mad);
}

static void receive_mad(const uint8_t mad[GSI_MAD_SIZE], const struct gsi_sender *sender)
{
	struct nic_port *port = nic_port_at(sender->port);
	struct cm_path back;
	struct cm_peer from;

	cm_path_init(&back, port, 0);
	if (port->infiniband) {
		const struct nic_port *other = nic_port_with_lid(sender->slid);

		if (!other)
			return;
		back.remote_lid = other->lid;
		back.remote_gid = other->gids[0].gid;
	} else {
		memcpy(&back.local_gid, sender->dgid, sizeof(back.local_gid));
		memcpy(&back.remote_gid, sender->sgid, sizeof(back.remote_gid));
		back.flow_label = sender->flow_label;
		back.traffic_class = sender->traffic_class;
	}
	if (cm_path_to_peer(&back, port, &from))
		cm_receive(&from, mad, GSI_MAD_SIZE);
}

static int start(void)
{
	int error = gsi_open(receive_mad);

	if (error)
		return daemon_fail(error, "cannot create QP 1");
	node.number = makedev(MISC_MAJOR, RDMA_CM_MINOR);
	return node_add(&node);
}

static void stop(void)
{
	node_remove(&node);
	cm_connections_clear();
}

static const struct service cm_service = {
	.name = "connection manager",
	.order = SERVICE_DEVICES + 10,
	.start = start,
	.stop = stop,
};
REGISTRY_ADD(services, cm_service);
