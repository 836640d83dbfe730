/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What a model adds to the uverbs core, as a kernel driver does.
 *
 * To create a queue, the core checks the standard part of the command and fills
 * in what it can of the engine's description, the format of its rings included. describe_*() reads the driver's
 * part (uverbs_driver_input), finds the rings (uverbs_locate) and completes the
 * description. It may fail or return RETRY, and may raise the sizes in the object
 * to those that it grants. Once the engine has the queue, answer_*() gives the
 * driver's response (uverbs_driver_respond), and cannot fail.
 *
 * A hook that is NULL does nothing, or if it is a describe_*() or resize_*() of a
 * queue, makes the verb give EOPNOTSUPP. A driver's own methods are declared with
 * UVERBS_METHOD(..., .driver = &it).
 */
#ifndef NONIC_UVERBS_DRIVER_H
#define NONIC_UVERBS_DRIVER_H

#include "device/uverbs/objects.h"

struct file_mapping;
struct uverbs_flow_plan;
struct uverbs_wq;

/* What the core can do for a driver, and then advertises. */
enum uverbs_feature {
	UVERBS_HAS_RDMA = 1 << 0, /* RC, UC and UD QPs, AHs, multicast and atomics */
	UVERBS_HAS_XRC = 1 << 1,
	UVERBS_HAS_WINDOWS = 1 << 2,
	UVERBS_HAS_ODP = 1 << 3,
	UVERBS_HAS_DEVICE_MEMORY = 1 << 4,
	UVERBS_HAS_CQ_MODERATION = 1 << 5,
	UVERBS_HAS_EMPTY_SRQS = 1 << 6, /* max_wr may be 0 */
	UVERBS_HAS_FLUSH = 1 << 7, /* and atomic writes */
	UVERBS_HAS_TAG_MATCHING = 1 << 8,
};

struct uverbs_driver {
	enum queue_format format;
	struct numbering numbering;
	uint32_t features;
	uint32_t qp_flags; /* the enum ib_uverbs_qp_create_flags that it accepts */

	/* Amends the standard answer, and adds its own. */
	int (*query_device)(struct uverbs_command *command,
			    struct ib_uverbs_ex_query_device_resp *attr);
	void (*query_port)(struct ib_uverbs_query_port_resp *attr);
	/* Sets context->driver_data, and answers. close_context() follows only a success. */
	int (*open_context)(struct uverbs_command *command);
	int (*query_context)(struct uverbs_command *command);
	void (*close_context)(struct uverbs_context *context);
	int (*mmap)(struct uverbs_context *context, struct request *request,
		    struct file_mapping *mapping);

	int (*alloc_pd)(struct uverbs_command *command, struct uverbs_pd *pd);
	/* Before the memory is allocated. It may refuse. */
	int (*answer_dm)(struct uverbs_command *command, const struct uverbs_dm *dm);
	/* Before the range is looked at. It may change the MR's kind. */
	int (*describe_mr)(struct uverbs_command *command, struct mr_description *mr);

	int (*describe_cq)(struct uverbs_command *command, struct uverbs_cq *cq,
			   struct cq_description *description);
	void (*answer_cq)(struct uverbs_command *command, struct uverbs_cq *cq);
	/* Changes the description's ring and capacity. move_cqes() is for engine_cq_resize(). */
	int (*resize_cq)(struct uverbs_command *command, struct uverbs_cq *cq, uint32_t cqe,
			 struct cq_description *description);
	int (*move_cqes)(struct cq *cq, const struct ring *ring, uint32_t unpolled);
	void (*answer_resize_cq)(const struct uverbs_command *command);

	int (*describe_srq)(struct uverbs_command *command, struct uverbs_srq *srq,
			    struct rq_description *description);
	void (*answer_srq)(struct uverbs_command *command, struct uverbs_srq *srq);
	int (*resize_srq)(struct uverbs_command *command, struct uverbs_srq *srq, uint32_t max_wr,
			  struct ring *ring);

	int (*describe_wq)(struct uverbs_command *command, struct uverbs_wq *wq,
			   struct rq_description *description);
	void (*answer_wq)(struct uverbs_command *command, struct uverbs_wq *wq);
	/* Reads the driver's part before the WQ changes. */
	int (*modify_wq)(struct uverbs_command *command, struct uverbs_wq *wq);
	/* Reads the driver's part of CREATE_FLOW. Without it there are no flows or counters. */
	int (*describe_flow)(struct uverbs_command *command, struct uverbs_flow_plan *plan);

	/* Which type IB_QPT_DRIVER stands for. It may read the driver's part, and refuse. */
	int (*driver_qp_type)(struct uverbs_command *command, enum qp_type *type);
	int (*describe_qp)(struct uverbs_command *command, struct uverbs_qp *qp,
			   struct qp_description *description);
	void (*answer_qp)(struct uverbs_command *command, struct uverbs_qp *qp);
	/* Each may refuse the verb, before the core looks at its attributes. */
	int (*check_modify_qp)(struct uverbs_command *command, const struct uverbs_qp *qp,
			       const struct ib_uverbs_modify_qp *in);
	int (*check_query_qp)(struct uverbs_command *command);
	void (*answer_modify_qp)(struct uverbs_command *command, const struct uverbs_qp *qp);

	/* Answers, or refuses. @av is the program's address, once resolved. */
	int (*create_ah)(struct uverbs_command *command, struct uverbs_object *ah,
			 const struct uverbs_pd *pd, const struct address_vector *av);

	/* Before each attempt to destroy an object of any type. Returns 0 or RETRY. */
	int (*stop)(struct uverbs_object *object);
	/* Frees object->driver_data, if set, once the object is destroyed or its creation fails. */
	void (*release)(struct uverbs_object *object);
};

#endif
