/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The commands that librdmacm writes to /dev/infiniband/rdma_cm. */
#ifndef NONIC_CM_COMMAND_H
#define NONIC_CM_COMMAND_H

#include "device/cm/id.h"

extern const struct file_operations cm_file_operations;

/* query.c: the three views of an id, with sizes that older libraries cut short. */
void cm_query_route(const struct cm_id *id, struct rdma_ucm_query_route_resp *response);
void cm_query_address(const struct cm_id *id, bool as_gids,
		      struct rdma_ucm_query_addr_resp *response);
void cm_query_path(const struct cm_id *id, struct ib_path_rec_data *path);

#endif
