// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Many QPs, regions and processes, and running out. Times are printed, at a
 * tenth of the size and at the whole, and are not judged. NONIC_TEST_COUNT is
 * the size in percent. daemon.sh runs these.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/behaviour/fixture/fixture.h"

#define IDLE_QP_LIMIT (16 * 1024)
#define PROCESS_LIMIT (1024 * 1024)

static struct child {
	pid_t pid;
	int line;
	struct ibv_qp *qp;
} * children;
static size_t child_count;

static size_t scaled(size_t full)
{
	return full * repetitions(100) / 100;
}

/* In bytes. Shared pages are divided among the processes that have touched them. */
static long proportional_set_size(pid_t process)
{
	char path[64], line[128];
	long kibibytes = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/smaps_rollup", process);
	file = made(fopen(path, "re"));
	while (fgets(line, sizeof(line), file) && sscanf(line, "Pss: %ld", &kibibytes) != 1)
		;
	fclose(file);
	expect(kibibytes >= 0);
	return kibibytes * 1024;
}

struct meter {
	uint64_t time;
	long memory;
};

static struct meter read_meter(void)
{
	const char *daemon = getenv("NONIC_TEST_DAEMON");
	struct meter meter = { now_ns() };

	expect(daemon);
	meter.memory = proportional_set_size(getpid()) + proportional_set_size(atoi(daemon));
	for (size_t i = 0; i < child_count; i++)
		meter.memory += proportional_set_size(children[i].pid);
	return meter;
}

/* Returns the bytes that each of @count things has cost since @start. */
static long report(const char *things, size_t count, struct meter start)
{
	struct meter now = read_meter();
	long bytes = (now.memory - start.memory) / (long)count;

	printf("  %zu %s: %.1f us and %ld bytes each\n", count, things,
	       (double)(now.time - start.time) / NS_PER_US / count, bytes);
	return bytes;
}

static void report_latency(size_t idle)
{
	uint64_t best = UINT64_MAX;

	for (int batch = 0; batch < 20; batch++) {
		uint64_t start = now_ns();

		for (int i = 0; i < 200; i++) {
			post_receive(.offset = 8, .length = 8);
			run(.length = 8);
			expect_received(0, 8);
		}
		best = MIN_OF(best, now_ns() - start);
	}
	printf("  a SEND beside %zu idle QPs: %.0f ns\n", idle, best / 200.0);
}

SOLO(connected_qps, .once = true)
{
	const struct qp_options *small =
		QP_OPTIONS(.send_depth = 4, .receive_depth = 4, .sges = 1, .inline_size = 0);
	size_t count = scaled(65536) & ~1UL, tenth = count / 20 * 2;
	struct ibv_qp **qps = made(calloc(count, sizeof(*qps)));
	struct meter start;

	connect_pair();
	report_latency(0);
	start = read_meter();
	for (size_t i = 0; i < count; i += 2) {
		if (i == tenth)
			report("QPs", i, start);
		for (int end = 0; end < 2; end++)
			qps[i + end] = made(try_create_qp(small));
		for (int end = 0; end < 2; end++)
			bring_up(qps[i + end], qps[i + !end]->qp_num, small);
	}
	for (size_t i = 0; i < count; i++) {
		post_receive(.qp = qps[i ^ 1], .id = i, .offset = 8, .length = 8);
		run(.qp = qps[i], .length = 8);
		expect_equal(expect_received(i, 8).qp_num, qps[i ^ 1]->qp_num);
	}
	expect(report("QPs", count, start) <= IDLE_QP_LIMIT);
	report_latency(count);
	for (size_t i = 0; i < count; i++)
		expect_ok(ibv_destroy_qp(qps[i]));
}

SOLO(regions, .once = true)
{
	size_t count = scaled(1000000);
	uint64_t *words = memset(allocate(8 * count), 0, 8 * count);
	uint32_t *keys = memset(allocate(4 * count), 0, 4 * count);
	struct meter start = read_meter();

	for (size_t i = 0; i < count; i++) {
		if (i == count / 10)
			report("MRs", i, start);
		keys[i] = made(ibv_reg_mr(me.pd, &words[i], 8, FULL_ACCESS))->rkey;
	}
	report("MRs", count, start);
	connect_pair();
	peer.address = (uintptr_t)words;
	for (size_t i = 0; i < count; i += 97) {
		run(FETCH_ADD, .rkey = keys[i], .remote = 8 * i, .compare_add = i + 1);
		expect_equal(words[i], i + 1);
	}
	run(FETCH_ADD, .rkey = keys[0], .remote = 8, .status = IBV_WC_REM_ACCESS_ERR);
}

static void echo(void)
{
	connect_pair();
	post_receive(.length = 8);
	meet();
	expect_received(0, 8);
	run(.length = 8);
}

static void join_children(void)
{
	int status;

	while (wait(&status) > 0)
		expect_ok(status);
}

/* Otherwise each child would be larger than the last, and that is what would be measured. */
static void close_inherited_lines(void)
{
	for (size_t i = 0; i < child_count; i++)
		close(children[i].line);
}

SOLO(processes, .once = true)
{
	size_t count = scaled(256);
	struct meter start = read_meter();

	children = made(calloc(count, sizeof(*children)));
	expect_ok(pthread_atfork(NULL, NULL, close_inherited_lines));
	for (; child_count < count; child_count++) {
		struct child *child = &children[child_count];

		if (child_count && child_count == count / 10)
			report("processes", child_count, start);
		child->pid = fork_target(echo);
		child->qp = connect_pair();
		child->line = use_line(-1);
	}
	expect(report("processes", count, start) <= PROCESS_LIMIT);
	for (size_t i = 0; i < count; i++) {
		use_line(children[i].line);
		meet();
		fill(me.buffer, 8, i);
		post_receive(.qp = children[i].qp, .id = i, .offset = 8, .length = 8);
		run(.qp = children[i].qp, .length = 8);
		expect_received(i, 8);
		expect_pattern(me.buffer + 8, 8, i);
	}
	use_line(-1);
	join_children();
}

PAIR(longest_message, .once = true)
{
	const size_t size = scaled(1UL << 31), step = 1 << 20;
	struct ibv_mr *mr = register_memory(size, FULL_ACCESS);
	uint8_t *memory = mr->addr;

	connect_pair();
	if (target_turn())
		post_receive(.mr = mr, .length = size);
	if (initiator_turn()) {
		for (size_t at = size; at >= step; at -= step)
			fill(memory + at - 4096, 4096, at / step);
		run(.mr = mr, .length = size);
	}
	if (target_turn()) {
		expect_received(0, size);
		for (size_t at = size; at >= step; at -= step) {
			expect_blank(memory + at - step, step - 4096);
			expect_pattern(memory + at - 4096, 4096, at / step);
		}
	}
}

/* With timeouts of microseconds, which a process that waits for a CPU must not trip. */
static void converse(void)
{
	size_t count = scaled(20000);

	connect_pair(.timeout = 1, .retry_count = 0);
	for (size_t i = 0; i < count; i++) {
		uint32_t length = i * 37 % 3000;

		post_receive(.id = i, .offset = 4096, .length = 4096);
		fill(me.buffer, length, i);
		post(FETCH_ADD, .offset = 8192, .remote = 8200, .compare_add = 1,
		     .unsignalled = true);
		run(.id = i, .length = length);
		expect_received(i, length);
		expect_pattern(me.buffer + 4096, length, i);
	}
	meet();
	expect_equal(*(uint64_t *)(me.buffer + 8200), count);
}

static void converse_with_a_child(void)
{
	me.is_target = false;
	fork_target(converse);
	converse();
	join_children();
}

SOLO(eight_busy_processes, .once = true)
{
	for (int pair = 0; pair < 4; pair++) {
		fork_target(converse_with_a_child);
		leave_target();
	}
	join_children();
}

/* Makes QPs and channels until @resource runs out, and then shows that nothing is broken. */
static void run_out_of(int resource, rlim_t limit)
{
	struct rlimit usual, tight;
	int error = 0;

	connect_pair();
	run(WRITE, .length = 8);
	expect_ok(getrlimit(resource, &usual));
	tight = (struct rlimit){ limit, usual.rlim_max };
	expect_ok(setrlimit(resource, &tight));
	for (int i = 0; i < 10000 && !error; i++)
		if (!try_new_qp(.send_depth = 16384) || !ibv_create_comp_channel(me.context))
			error = errno;
	expect(error == ENOMEM || (resource == RLIMIT_NOFILE && error == EMFILE));
	run(WRITE, .length = 8);
	expect_ok(setrlimit(resource, &usual));
	connect_pair(.send_depth = 16384);
	run(WRITE, .length = 8);
}

SOLO(out_of_descriptors, .once = true)
{
	run_out_of(RLIMIT_NOFILE, 40);
}

SOLO(out_of_address_space, .once = true)
{
	run_out_of(RLIMIT_AS, 1 << 20);
}

SOLO(out_of_file_size, .once = true)
{
	run_out_of(RLIMIT_FSIZE, 4096);
}
