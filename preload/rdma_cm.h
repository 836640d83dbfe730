/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NONIC_PRELOAD_RDMA_CM_H
#define NONIC_PRELOAD_RDMA_CM_H

#include "util/compiler.h"

/* A write() to an rdma_cm channel. Returns an errno. */
int rdma_cm_write(int fd, uint64_t inode, const void *data, size_t length);

#endif
