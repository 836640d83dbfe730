// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where libmlx5's rings lie, and how long the daemon keeps their pages. rings.sh runs this. */
/* build: tests/behaviour/fixture/?*.c mlx5 ibverbs */
#include <glob.h>
#include <infiniband/mlx5dv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tests/daemon/daemon_pid.h"

#define CONTIGUOUS_PAGES (1 << 8)
#define MOST_OFFERED 16

/* Of the device's file that holds @address, or 0 if none does. */
static ino_t inode_at(const void *address)
{
	FILE *maps = made(fopen("/proc/self/maps", "r"));
	ino_t inode = 0;
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		char *rest, number[32];
		uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);

		if ((uintptr_t)address - start < end - start && strstr(rest, "nonic-mlx5-ring") &&
		    sscanf(rest, "%*s %*s %*s %31s", number) == 1)
			inode = strtoul(number, NULL, 10);
	}
	fclose(maps);
	return inode;
}

static bool daemon_holds(ino_t inode)
{
	struct stat status;
	bool found = false;
	char pattern[64];
	glob_t fds;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", find_daemon());
	expect_ok(glob(pattern, 0, NULL, &fds));
	for (size_t i = 0; i < fds.gl_pathc; i++)
		found |= !stat(fds.gl_pathv[i], &status) && S_ISREG(status.st_mode) &&
			 status.st_ino == inode;
	globfree(&fds);
	return found;
}

static ino_t inode_of_cq(struct ibv_cq *cq)
{
	struct mlx5dv_cq direct = { 0 };

	expect_ok(mlx5dv_init_obj(&(struct mlx5dv_obj){ .cq = { cq, &direct } }, MLX5DV_OBJ_CQ));
	return inode_at(direct.buf);
}

static ino_t inode_of_qp(struct ibv_qp *qp)
{
	struct mlx5dv_qp direct = { 0 };

	expect_ok(mlx5dv_init_obj(&(struct mlx5dv_obj){ .qp = { qp, &direct } }, MLX5DV_OBJ_QP));
	return inode_at(direct.sq.buf);
}

static ino_t inode_of_srq(struct ibv_srq *srq)
{
	struct mlx5dv_srq direct = { 0 };

	expect_ok(mlx5dv_init_obj(&(struct mlx5dv_obj){ .srq = { srq, &direct } }, MLX5DV_OBJ_SRQ));
	return inode_at(direct.buf);
}

SOLO(shared_pages_last_as_long_as_their_queue, .once = true)
{
	struct ibv_cq *cq = create_cq(16, NULL, 0);
	struct ibv_srq *srq = create_srq(16, 1);
	struct ibv_qp *qp = new_qp();
	const ino_t inodes[] = { inode_of_cq(cq), inode_of_srq(srq), inode_of_qp(qp) };

	for (size_t i = 0; i < ARRAY_SIZE(inodes); i++)
		expect(inodes[i] && daemon_holds(inodes[i]));
	expect_ok(ibv_destroy_cq(cq));
	expect_ok(ibv_destroy_srq(srq));
	expect_ok(ibv_destroy_qp(qp));
	for (size_t i = 0; i < ARRAY_SIZE(inodes); i++)
		expect(!daemon_holds(inodes[i]));
}

SOLO(shared_pages_go_when_a_resize_replaces_them, .once = true)
{
	struct ibv_cq *cq = create_cq(16, NULL, 0);
	ino_t inode = inode_of_cq(cq);

	for (int size = 100; size <= 400; size *= 2) {
		expect_ok(ibv_resize_cq(cq, size));
		expect(!daemon_holds(inode));
		inode = inode_of_cq(cq);
		expect(inode && daemon_holds(inode));
	}
	expect_ok(ibv_destroy_cq(cq));
	expect(!daemon_holds(inode));
}

static ino_t map_pages(struct ibv_context *context)
{
	void *pages = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, context->cmd_fd,
			   (off_t)CONTIGUOUS_PAGES * getpagesize());

	expect(pages != MAP_FAILED);
	return inode_at(pages);
}

/* As after creations that failed. */
SOLO(shared_pages_that_no_queue_takes_do_not_pile_up, .once = true)
{
	struct ibv_context *context = open_device();
	ino_t first = map_pages(context), last = 0;
	uint64_t deadline = now_ns() + PATIENCE_NS;

	expect(daemon_holds(first));
	for (int i = 0; i < MOST_OFFERED; i++)
		last = map_pages(context);
	expect(!daemon_holds(first) && daemon_holds(last));
	expect_ok(ibv_close_device(context));
	while (daemon_holds(last))
		expect(now_ns() < deadline);
}

/* Its fabric has fewer descriptors than this makes queues. */
PAIR(scarce_descriptors_leave_later_rings_on_the_heap, .once = true)
{
	struct ibv_cq *cq = NULL;

	for (int i = 0; i < 200; i++)
		cq = create_cq(16, NULL, 0);
	connect_pair(.receive_cq = cq);
	expect(!inode_of_cq(cq) && !inode_of_qp(me.qp));
	if (target_turn())
		post_receive(.id = 1, .length = 100);
	if (initiator_turn()) {
		fill(me.buffer, 100, 1);
		run(.length = 100);
	}
	if (target_turn()) {
		expect_completion(cq, 1, IBV_WC_SUCCESS);
		expect_pattern(me.buffer, 100, 1);
	}
}
