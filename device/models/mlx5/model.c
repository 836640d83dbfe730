// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the device says it is: its identity, capabilities and contexts. */
#include <string.h>
#include <unistd.h>

#include "device/models/mlx5/mlx5.h"

#define LOG_UAR_SIZE 12
#define MELLANOX_OUI 0x02c9
#define CLOCK_KHZ 1000000
#define MAX_COMPRESSED_CQES 64

/* libmlx5 asks for up to twice what its program does, in a power of two less one. */
static uint32_t most_srq_entries(void)
{
	return MIN_OF(round_up_power_of_two(config.limits.max_srq_wr + 2) / 2, MLX5_MAX_ENTRIES);
}

static int query_device(struct uverbs_command *command, struct ib_uverbs_ex_query_device_resp *attr)
{
	struct mlx5_ib_query_device_resp response = {
		.response_length =
			MIN_OF(sizeof(response), uverbs_attr_room(command, UVERBS_ATTR_UHW_OUT)),
		.rss_caps = { RSS_ALL_FIELDS, MLX5_RX_HASH_FUNC_TOEPLITZ },
		.cqe_comp_caps = { MAX_COMPRESSED_CQES, MLX5_MINI_CQE_FORMATS },
		.flags = MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_COMP |
			 MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_PAD,
	};

	attr->base.vendor_id = MELLANOX_OUI;
	attr->base.max_sge = MIN_OF(attr->base.max_sge, MLX5_MAX_SGES);
	attr->base.max_sge_rd = MIN_OF(attr->base.max_sge_rd, MLX5_MAX_SGES);
	attr->base.max_srq_sge = MIN_OF(attr->base.max_srq_sge, MLX5_MAX_SGES + 1);
	attr->base.max_qp_wr = MIN_OF(attr->base.max_qp_wr, MLX5_MAX_ENTRIES);
	attr->base.max_srq_wr = most_srq_entries() - 1;
	attr->timestamp_mask = UINT64_MAX;
	attr->hca_core_clock = CLOCK_KHZ;
	uverbs_driver_respond(command, &response, sizeof(response));
	return 0;
}

/*
 * With no static UARs, libmlx5 allocates them one by one, which import depends on. With no
 * BlueFlame registers, it and UCX ring by one 64-bit store, which the trap can decode.
 */
static void answer_context(struct uverbs_command *command, uint16_t id)
{
	struct mlx5_ib_alloc_ucontext_resp response = {
		.qp_tab_size = FABRIC_QPS,
		.cache_line_size = sizeof(struct mlx5_cqe),
		.max_sq_desc_sz = MLX5_MAX_WQE_SIZE,
		.max_rq_desc_sz = 1 << MLX5_MAX_RECEIVE_WQE_SHIFT,
		.max_send_wqebb = MLX5_MAX_ENTRIES,
		.max_recv_wr = MLX5_MAX_ENTRIES,
		.max_srq_recv_wr = most_srq_entries(),
		.num_ports = 1,
		.comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET,
		.clock_info_versions = 1 << MLX5_IB_CLOCK_INFO_V1,
		.response_length = MIN_OF(sizeof(response), uverbs_attr_room(command, id)),
		.cqe_version = 1,
		.cmds_supp_uhw =
			MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.eth_min_inline = MLX5_USER_INLINE_MODE_NONE,
		.log_uar_size = LOG_UAR_SIZE,
		.num_uars_per_page = getpagesize() >> LOG_UAR_SIZE,
	};

	uverbs_attr_store(command, id, &response, sizeof(response));
}

static int open_context(struct uverbs_command *command)
{
	struct mlx5_ib_alloc_ucontext_req_v2 cmd;
	int error = uverbs_driver_input(command, &cmd, sizeof(cmd), 0, 0);

	if (error)
		return error;
	if (cmd.flags)
		return uverbs_refuse(command, EOPNOTSUPP,
				     "DevX is not modelled; libmlx5 and DPDK go on without it");
	if (!(cmd.lib_caps & MLX5_LIB_CAP_DYN_UAR) || !cmd.max_cqe_version)
		return uverbs_refuse(command, EOPNOTSUPP,
				     "libmlx5 must know dynamic UARs and CQE version 1");
	answer_context(command, UVERBS_ATTR_UHW_OUT);
	return 0;
}

static int query_context(struct uverbs_command *command)
{
	answer_context(command, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX);
	return 0;
}

static const struct uverbs_attr_spec query_context_attrs[] = {
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, ROOM),
	{ 0 },
};
UVERBS_DECLARE(uverbs_methods, query_context_extension, .object = UVERBS_OBJECT_DEVICE,
	       .method = UVERBS_METHOD_QUERY_CONTEXT, .attrs = query_context_attrs,
	       .driver = &mlx5_driver);

/* libmlx5 tries this for each context and QP, and takes a failure in its stride. */
static int ask_firmware(struct uverbs_command *command)
{
	return EOPNOTSUPP;
}

static const struct uverbs_attr_spec firmware_attrs[] = {
	UVERBS_ATTR(MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, BYTES),
	UVERBS_ATTR(MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, ROOM),
	{ 0 },
};
UVERBS_METHOD(MLX5_IB_OBJECT_DEVX, MLX5_IB_METHOD_DEVX_OTHER, "devx_general_cmd", ask_firmware,
	      firmware_attrs, .driver = &mlx5_driver);

static int alloc_pd(struct uverbs_command *command, struct uverbs_pd *pd)
{
	struct mlx5_ib_alloc_pd_resp response = { .pdn = pd->number };

	uverbs_driver_respond(command, &response, sizeof(response));
	return 0;
}

static int query_pd(struct uverbs_command *command)
{
	struct uverbs_pd *pd;
	int error =
		uverbs_object_find(command, &uverbs_pd_type, *(const uint32_t *)command->in, &pd);

	if (!error)
		*(uint32_t *)command->out = pd->number;
	return error;
}

static const struct uverbs_attr_spec query_pd_attrs[] = {
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_PD_HANDLE, HANDLE, .size = sizeof(uint32_t)),
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_PD_RESP_PDN, RESULT, .size = sizeof(uint32_t)),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_PD, MLX5_IB_METHOD_PD_QUERY, "import_pd", query_pd, query_pd_attrs,
	      UVERBS_IN(uint32_t), UVERBS_OUT(uint32_t), .driver = &mlx5_driver);

/* All that it could say concerns the embedded switch, and so no flag is set outside switchdev mode. */
static int query_port(struct uverbs_command *command)
{
	const struct mlx5_ib_uapi_query_port answer = { 0 };
	struct nic_port *port;
	int error = uverbs_find_port(command, *(const uint32_t *)command->in, &port);

	if (!error)
		uverbs_attr_store(command, MLX5_IB_ATTR_QUERY_PORT, &answer, sizeof(answer));
	return error;
}

static const struct uverbs_attr_spec query_port_attrs[] = {
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_PORT_PORT_NUM, NUMBER, .size = sizeof(uint32_t)),
	UVERBS_ATTR(MLX5_IB_ATTR_QUERY_PORT, ROOM),
	{ 0 },
};
UVERBS_METHOD(UVERBS_OBJECT_DEVICE, MLX5_IB_METHOD_QUERY_PORT, "mlx5dv_query_port", query_port,
	      query_port_attrs, UVERBS_IN(uint32_t), .driver = &mlx5_driver);

/* The engine goes by the GID, so the MAC address only has to be there. */
static int create_ah(struct uverbs_command *command, struct uverbs_object *ah,
		     const struct uverbs_pd *pd, const struct address_vector *av)
{
	struct mlx5_ib_create_ah_resp response = { .response_length = sizeof(response) };

	memcpy(response.dmac, nic_port(command->context->device->nic, av->port)->mac,
	       sizeof(response.dmac));
	uverbs_driver_respond(command, &response, sizeof(response));
	return 0;
}

const struct uverbs_driver mlx5_driver = {
	.format = FORMAT_MLX5,
	.features = UVERBS_HAS_RDMA | UVERBS_HAS_XRC | UVERBS_HAS_WINDOWS | UVERBS_HAS_ODP |
		    UVERBS_HAS_DEVICE_MEMORY | UVERBS_HAS_CQ_MODERATION | UVERBS_HAS_EMPTY_SRQS,
	.qp_flags =
		IB_UVERBS_QP_CREATE_BLOCK_MULTICAST_LOOPBACK | IB_UVERBS_QP_CREATE_CVLAN_STRIPPING,
	.query_device = query_device,
	.open_context = open_context,
	.query_context = query_context,
	.close_context = mlx5_free_ring_pages,
	.mmap = mlx5_map,
	.alloc_pd = alloc_pd,
	.create_ah = create_ah,
	.answer_dm = mlx5_answer_dm,
	.describe_cq = mlx5_describe_cq,
	.answer_cq = mlx5_answer_cq,
	.resize_cq = mlx5_resize_cq,
	.move_cqes = mlx5_move_cqes,
	.answer_resize_cq = mlx5_hand_over_ring_pages,
	.describe_srq = mlx5_describe_srq,
	.answer_srq = mlx5_answer_srq,
	.describe_wq = mlx5_describe_wq,
	.answer_wq = mlx5_answer_wq,
	.modify_wq = mlx5_modify_wq,
	.driver_qp_type = mlx5_driver_qp_type,
	.answer_modify_qp = mlx5_answer_modify_qp,
	.describe_qp = mlx5_describe_qp,
	.answer_qp = mlx5_answer_qp,
	.describe_flow = mlx5_describe_flow,
};

static const char *const environment[] = {
	"SYSFS_PCI_DEVICES=/sys/bus/pci/devices",
	/* See ring_pages.c. */
	"MLX_CQ_ALLOC_TYPE=PREFER_CONTIG",
	"MLX_QP_ALLOC_TYPE=PREFER_CONTIG",
	"MLX_SRQ_ALLOC_TYPE=PREFER_CONTIG",
	"MLX_RWQ_ALLOC_TYPE=PREFER_CONTIG",
	NULL,
};

static const struct model mlx5 = {
	.name = "mlx5",
	.device_prefix = "mlx5_",
	.port_count = 1,
	.pci_vendor = 0x15b3,
	.pci_device = 0x1017,
	.pci_subsystem_vendor = 0x15b3,
	.pci_subsystem_device = 0x0007,
	.pci_driver = "mlx5_core",
	.firmware = "16.35.1012",
	.driver_id = RDMA_DRIVER_MLX5,
	.abi_version = MLX5_IB_UVERBS_ABI_VERSION,
	.has_system_provider = true,
	.netdev_prefix = "noniceth",
	.environment = environment,
	.driver = &mlx5_driver,
};
REGISTRY_ADD(models, mlx5);
