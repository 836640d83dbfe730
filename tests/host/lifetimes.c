// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An MR lives as long as its pages and its context do, and nothing outlives what it served. */
/* test: quick asan */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/host/stale.h"

static void expect_success_of(pid_t child)
{
	int status;

	expect_equal(waitpid(child, &status, 0), child);
	expect_ok(status);
}

/*
 * The registrant leaves, and its child goes on
 */

static void *(*share_memory)(void);

static void *share_anonymous(void)
{
	return mmap(NULL, RANGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void *share_memfd(void)
{
	me.shared_memory = true;
	return allocate(RANGE);
}

static void *share_segment(void)
{
	int id = shmget(IPC_PRIVATE, RANGE, 0600);
	void *memory = shmat(id, NULL, 0);

	expect_ok(shmctl(id, IPC_RMID, NULL));
	return memory;
}

static void register_and_daemonise(void)
{
	struct ibv_mr *mr = register_range(share_memory());

	connect_pair();
	share_region(mr);
	if (fork())
		return;
	meet();
	meet();
	expect_pattern(mr->addr, RANGE, 1);
	meet();
}

SOLO(shared_pages_outlive_their_registrant, .once = true)
{
	void *(*const kinds[])(void) = { share_anonymous, share_segment, share_memfd };

	fill(me.buffer, RANGE, 1);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		pid_t registrant;

		share_memory = kinds[i];
		registrant = fork_target(register_and_daemonise);
		connect_pair();
		share_region(me.mr);
		expect_success_of(registrant);
		meet();
		run(WRITE, .length = RANGE);
		meet();
		meet();
		leave_target();
	}
}

/*
 * The target calls exec
 */

/* Clear of what the kernel and the sanitizers map. */
#define FIXED_ADDRESS ((void *)0x30000000)
#define WRITER_VARIABLE "NONIC_TEST_STOPPED_WRITER"

/* The new program has its memory where the old one had, and lets the old one's writer go on. */
static __attribute__((constructor)) void act_as_new_program(void)
{
	pid_t writer = atoi(getenv(WRITER_VARIABLE) ?: "0");

	if (writer <= 0)
		return;
	map_anew(FIXED_ADDRESS);
	expect_ok(kill(writer, SIGCONT));
	expect_success_of(writer);
	expect_blank(FIXED_ADDRESS, RANGE);
	_exit(0);
}

static void write_until_it_fails(void)
{
	connect_pair(IMPATIENT);
	share_region(me.mr);
	fill(me.buffer, RANGE, 1);
	do
		post(WRITE, .length = 4096);
	while (next_completion(me.send_cq).status == IBV_WC_SUCCESS);
}

static void exec_under_a_writer(void)
{
	struct ibv_mr *mr = register_range(map_anew(FIXED_ADDRESS));
	pid_t writer = fork_target(write_until_it_fails);
	char number[16];

	connect_pair();
	share_region(mr);
	while (!*(volatile uint8_t *)FIXED_ADDRESS)
		usleep(20);
	expect_ok(kill(writer, SIGSTOP));
	expect_equal(waitpid(writer, NULL, WUNTRACED), writer);
	snprintf(number, sizeof(number), "%d", writer);
	expect_ok(setenv(WRITER_VARIABLE, number, 1));
	execl("/proc/self/exe", "host", NULL);
	fail("exec failed");
}

SOLO(no_write_reaches_the_next_program, .once = true)
{
	for (uint64_t round = repetitions(30); round--;) {
		expect_success_of(fork_target(exec_under_a_writer));
		leave_target();
	}
}

/*
 * Descriptors and mappings
 */

static size_t count_descriptors(void)
{
	glob_t found;
	size_t count;

	expect_ok(glob("/proc/self/fd/*", 0, NULL, &found));
	count = found.gl_pathc;
	globfree(&found);
	return count;
}

static size_t count_shared_mappings(void)
{
	FILE *maps = made(fopen("/proc/self/maps", "r"));
	char line[512], rights[8];
	size_t count = 0;

	while (fgets(line, sizeof(line), maps))
		count += sscanf(line, "%*s %7s", rights) == 1 && rights[3] == 's';
	fclose(maps);
	return count;
}

/* A client makes its server reach a memfd, private memory, a staging ring and a channel. */
static void act_as_client(void)
{
	me.receive_cq = create_cq(4, made(ibv_create_comp_channel(me.context)), 0);
	connect_pair();
	share_region(register_range(share_memfd()));
	for (int i = 0; i < 3; i++)
		post_receive(.length = 8);
	expect_ok(ibv_req_notify_cq(me.receive_cq, 0));
	meet();
	meet();
}

static pid_t serve_client(void)
{
	pid_t client = fork_target(act_as_client);

	connect_pair();
	share_region(me.mr);
	meet();
	run(WRITE, .length = RANGE);
	for (int i = 0; i < 3; i++)
		run(.length = 8);
	return client;
}

static void serve_and_forget_client(void)
{
	pid_t client = serve_client();

	meet();
	expect_success_of(client);
	leave_target();
	expect_ok(ibv_destroy_qp(me.qp));
}

SOLO(nothing_of_a_client_outlives_it, .once = true)
{
	uint64_t deadline = now_ns() + PATIENCE_NS;
	size_t descriptors, mappings;

	/* The first leaves what belongs to our own CQ and context. */
	serve_and_forget_client();
	descriptors = count_descriptors();
	mappings = count_shared_mappings();
	for (int i = 0; i < 10; i++)
		serve_and_forget_client();
	/* The daemon hears of an exit in its own time, and a program lets go in its next verb. */
	while (count_descriptors() > descriptors || count_shared_mappings() > mappings) {
		if (now_ns() > deadline)
			fail("%zu descriptors and %zu mappings have become %zu and %zu",
			     descriptors, mappings, count_descriptors(), count_shared_mappings());
		expect_empty(me.send_cq);
	}
}

SOLO(descriptors_do_not_grow_with_the_clients, .once = true)
{
	size_t with_twenty = 0;

	for (int clients = 1; clients <= 40; clients++) {
		serve_client();
		/* The client stays for as long as its socket does. */
		use_line(-1);
		if (clients == 20)
			with_twenty = count_descriptors() - clients;
	}
	expect(count_descriptors() - 40 <= with_twenty);
}

/* Puts @victim in the place of each descriptor of a process's memory, unseen by libc. */
static void replace_memory_descriptors(int victim)
{
	char path[32], target[64];

	for (int fd = 3; fd < 256; fd++) {
		ssize_t length;

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		length = readlink(path, target, sizeof(target));
		if (fd != victim && length > 4 && !memcmp(target + length - 4, "/mem", 4))
			expect_equal(syscall(SYS_dup3, victim, fd, 0), fd);
	}
}

PAIR(no_write_follows_a_replaced_descriptor)
{
	connect_pair();
	if (initiator_turn()) {
		fill(me.buffer, 8, 1);
		run(WRITE, .length = 8);
		replace_memory_descriptors(open("/proc/self/mem", O_RDWR));
		run(WRITE, .length = 8, .remote = 8);
	}
	if (target_turn())
		expect_pattern(me.buffer + 8, 8, 1);
}
