/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A kind of NIC that the device can pose as. Each registers itself with REGISTRY_ADD(models). */
#ifndef NONIC_PORTS_MODEL_H
#define NONIC_PORTS_MODEL_H

#include <stdbool.h>
#include <stdint.h>

#include "util/registry.h"

struct guest_function;
struct uverbs_driver;

struct model {
	const char *name; /* as --model takes it */
	const char *device_prefix; /* the index follows: "nonic" gives nonic0, "mlx5_" mlx5_0 */
	unsigned int port_count; /* of each device, at most NIC_MAX_PORTS */
	bool ethernet_only; /* refuses --link-layer infiniband */
	/* To programs its link is neither InfiniBand nor RoCE: one GID, no interface, no rdma_cm. */
	bool has_own_network;

	uint16_t pci_vendor, pci_device;
	uint16_t pci_subsystem_vendor, pci_subsystem_device;
	const char *pci_driver; /* the kernel module that the `driver` link names */
	const char *firmware; /* the version, as sysfs and netlink spell it */

	uint32_t driver_id; /* enum rdma_driver_id */
	uint32_t abi_version;

	/* The file of this tree's provider, relative to lib/nonic, or NULL if the system's serves. */
	const char *provider;
	/* Goes in front of LD_LIBRARY_PATH with that provider, relative to lib/nonic; or NULL. */
	const char *provider_library_path;
	/* Whether rdma-core has a provider for it, so that --provider system makes sense. */
	bool has_system_provider;

	/*
	 * If set, each port has a network interface that exists only in sysfs and in
	 * netlink answers, and is named by this prefix and the port's index.
	 */
	const char *netdev_prefix;

	/*
	 * "NAME=VALUE", up to a NULL. A value that starts with "/sys" is moved into the tree. Any other
	 * is a default, which gives way to the user's own.
	 */
	const char *const *environment;

	const struct uverbs_driver *driver;
	const struct guest_function *function; /* for virtual machines, or NULL */
};

REGISTRY(models, const struct model);

/* Those that --model names, in its order and up to a NULL. */
extern const struct model *fabric_models[];

/* Fills in fabric_models. A failure has been logged. */
int models_choose(void);

#endif
