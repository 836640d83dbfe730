// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Verbs that the build's libibverbs may lack, for the runs under newer releases. */
/* build: dl */
#include <dlfcn.h>

#include "tests/behaviour/fixture/fixture.h"

/* struct ibv_mr_init_attr, and the bits of its mask. */
struct region_attr {
	size_t length;
	int access;
	uint64_t comp_mask, iova;
	void *address;
	int fd;
	uint64_t rest[8];
};

enum {
	WITH_IOVA = 1,
	WITH_ADDRESS = 2
};

/* The key of @mr must reach its first byte at @iova. */
static void expect_region_at(const struct ibv_mr *mr, uint64_t iova)
{
	connect_pair();
	peer.address = iova;
	fill(me.buffer, 100, mr->rkey);
	run(WRITE, .length = 100, .rkey = mr->rkey);
	expect_pattern(mr->addr, 100, mr->rkey);
}

SOLO(reg_mr_ex_takes_an_address_and_an_iova, .once = true)
{
	struct ibv_mr *(*reg_mr_ex)(struct ibv_pd *, struct region_attr *) =
		dlsym(RTLD_DEFAULT, "ibv_reg_mr_ex");
	struct region_attr attr = { 1024, FULL_ACCESS, WITH_ADDRESS, 0x7000400, me.buffer + 1024 };

	if (!reg_mr_ex)
		skip("libibverbs is older than 59");
	expect_region_at(made(reg_mr_ex(me.pd, &attr)), (uintptr_t)attr.address);
	attr.comp_mask |= WITH_IOVA;
	expect_region_at(made(reg_mr_ex(me.pd, &attr)), attr.iova);
	attr.comp_mask = WITH_IOVA;
	expect_refused(reg_mr_ex(me.pd, &attr), EINVAL);
}

SOLO(a_buffer_from_the_library_can_be_registered, .once = true)
{
	void *(*alloc_buf)(struct ibv_pd *, size_t, void **) = dlsym(RTLD_DEFAULT, "ibv_alloc_buf");
	struct ibv_mr *(*reg_buf_mr)(struct ibv_pd *, void *, void *, size_t, int) =
		dlsym(RTLD_DEFAULT, "ibv_reg_buf_mr");
	void *buffer, *address;

	if (!alloc_buf || !reg_buf_mr)
		skip("libibverbs is older than 64");
	address = made(alloc_buf(me.pd, 4096, &buffer));
	expect_region_at(made(reg_buf_mr(me.pd, buffer, address, 4096, FULL_ACCESS)),
			 (uintptr_t)address);
}
