/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NONIC_PORTS_GIDS_H
#define NONIC_PORTS_GIDS_H

#include "device/ports/ports.h"

/* Brings an Ethernet port's table into line with the host. Returns whether it changed. */
bool gids_follow_host(struct nic_port *port);

#endif
