/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The objects that libibverbs shares with its providers and does not declare in public. */
#ifndef NONIC_PROVIDERS_VERBS_OBJECTS_H
#define NONIC_PROVIDERS_VERBS_OBJECTS_H

#include <infiniband/verbs.h>
#include <stdbool.h>

/* What the public header of an older release lacks. */
#define VERBS_WR_FLUSH 14
#define VERBS_WR_ATOMIC_WRITE 15
#define VERBS_WC_FLUSH 8
#define VERBS_WC_ATOMIC_WRITE 9
#define VERBS_QP_EX_WITH_FLUSH (1 << 11)
#define VERBS_QP_EX_WITH_ATOMIC_WRITE (1 << 12)

enum verbs_mr_init_mask {
	VERBS_MR_INIT_IOVA = 1 << 0,
	VERBS_MR_INIT_ADDRESS = 1 << 1,
	VERBS_MR_INIT_BUFFER = 1 << 5, /* from ibv_alloc_buf(), and within the address range */
};

/* The start of struct ibv_mr_init_attr. */
struct verbs_mr_init_attr {
	size_t length;
	int access;
	uint64_t comp_mask;
	uint64_t iova;
	void *address;
};

enum verbs_match_kind {
	VERBS_MATCH_END = 0,
	VERBS_MATCH_PATTERN = 2,
	VERBS_MATCH_DRIVER_ID = 3,
};

struct verbs_match_ent {
	void *driver_data;
	union {
		const char *pattern;
		uint64_t driver_id;
	};
	uint16_t vendor;
	uint16_t device;
	uint8_t kind;
};

struct verbs_device;
struct verbs_sysfs_dev;

/* A struct verbs_context of the size that the loaded library gives it. */
struct verbs_library_context;

struct verbs_device_ops {
	const char *name;
	uint32_t match_min_abi_version;
	uint32_t match_max_abi_version;
	const struct verbs_match_ent *match_table;
	const struct verbs_device_ops **static_providers;
	bool (*match_device)(struct verbs_sysfs_dev *sysfs);
	/* Both own @cmd_fd, and close it if they fail. */
	struct verbs_library_context *(*alloc_context)(struct ibv_device *device, int cmd_fd,
						       void *private_data);
	struct verbs_library_context *(*import_context)(struct ibv_device *device, int cmd_fd);
	struct verbs_device *(*alloc_device)(struct verbs_sysfs_dev *sysfs);
	void (*uninit_device)(struct verbs_device *device);
};

struct verbs_device {
	struct ibv_device device;
	const struct verbs_device_ops *ops;
	int refcount;
	void *links[2];
	struct verbs_sysfs_dev *sysfs;
	uint64_t core_support;
};

/* The library's context grows at the front, and always ends in struct ibv_context. */
struct verbs_context_room {
	uint64_t front[128];
	struct ibv_context context;
};

enum verbs_mr_type {
	VERBS_MR_ORDINARY,
	VERBS_MR_NULL,
	VERBS_MR_IMPORTED,
};

struct verbs_mr {
	struct ibv_mr ibv_mr;
	enum verbs_mr_type mr_type;
	int access;
};

struct verbs_cq {
	union {
		struct ibv_cq cq;
		struct ibv_cq_ex cq_ex;
	};
};

struct verbs_xrcd {
	struct ibv_xrcd xrcd;
	uint32_t comp_mask;
	uint32_t handle;
};

struct verbs_srq {
	struct ibv_srq srq;
	enum ibv_srq_type srq_type;
	struct verbs_xrcd *xrcd;
	struct ibv_cq *cq;
	uint32_t srq_num;
};

/* The library keeps a mask and an XRC domain behind its own struct ibv_qp_ex, which grows. */
struct verbs_qp {
	union {
		struct ibv_qp qp;
		struct ibv_qp_ex qp_ex;
		uint32_t words[104];
	};
};

/* The members of struct ibv_qp_ex after wr_abort. A library may know none, one or both. */
struct verbs_qp_late_ops {
	void (*wr_atomic_write)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr,
				const void *value);
	void (*wr_flush)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t remote_addr, size_t length,
			 uint8_t type, uint8_t level);
};

struct verbs_dm {
	struct ibv_dm dm;
	uint32_t handle;
};

struct verbs_counters {
	struct ibv_counters counters;
	uint32_t handle;
};

#endif
