/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Prints what the verbs say of each device's first port, as JSON. */
/* build: ibverbs jansson */
#include <arpa/inet.h>
#include <infiniband/verbs.h>
#include <jansson.h>
#include <stdio.h>

static json_t *describe_gids(struct ibv_context *context, int length)
{
	json_t *gids = json_array();

	for (int i = 0; i < length; i++) {
		char text[INET6_ADDRSTRLEN];
		struct ibv_gid_entry entry;

		if (ibv_query_gid_ex(context, 1, i, &entry, 0))
			json_array_append_new(gids, json_null());
		else
			json_array_append_new(
				gids,
				json_pack("{s:s, s:i, s:i}", "gid",
					  inet_ntop(AF_INET6, &entry.gid, text, sizeof(text)),
					  "type", entry.gid_type, "ifindex", entry.ndev_ifindex));
	}
	return gids;
}

static json_t *describe(struct ibv_device *device)
{
	struct ibv_context *context = ibv_open_device(device);
	struct ibv_device_attr attr;
	struct ibv_port_attr port;
	json_t *description;
	char guid[17];
	__be16 pkey;

	if (!context || ibv_query_device(context, &attr) || ibv_query_port(context, 1, &port) ||
	    ibv_query_pkey(context, 1, 0, &pkey) || attr.node_guid != ibv_get_device_guid(device))
		return NULL;
	snprintf(guid, sizeof(guid), "%016llx", (unsigned long long)be64toh(attr.node_guid));
	description = json_pack(
		"{s:s, s:i, s:s, s:s, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:i, s:b, s:o}",
		"name", device->name, "index", ibv_get_device_index(device), "guid", guid,
		"firmware", attr.fw_ver, "state", port.state, "phys_state", port.phys_state, "lid",
		port.lid, "sm_lid", port.sm_lid, "link_layer", port.link_layer, "mtu",
		128 << port.active_mtu, "width", port.active_width, "speed", port.active_speed,
		"capabilities", port.port_cap_flags, "pkey", ntohs(pkey), "fork_safe",
		ibv_is_fork_initialized() == IBV_FORK_UNNEEDED, "gids",
		describe_gids(context, port.gid_tbl_len));
	ibv_close_device(context);
	return description;
}

int main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	json_t *all = json_array();
	int failed = !devices;

	for (int i = 0; !failed && devices[i]; i++)
		failed = json_array_append_new(all, describe(devices[i]));
	if (failed)
		perror("describing the devices");
	else
		json_dumpf(all, stdout, 0);
	json_decref(all);
	if (devices)
		ibv_free_device_list(devices);
	return !!failed;
}
