/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Each check tries the thing itself where it can, since many settings may stand in the way. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/datapath/state/fabric.h"
#include "tools/doctor.h"
#include "util/watchpoint.h"

#define ROCE_PORT 4791
#define MIB(bytes) ((unsigned long long)(bytes) >> 20)
/* The daemon needs several descriptors for each process. */
#define AMPLE_DESCRIPTORS 4096
/* At or below this, libibverbs prints a warning to all but root. */
#define MEMLOCK_WARNING 32768

/* A forked child has it at the same address. */
static char target_byte;

/* Returns the errno with which a sibling of @target fails to write to it, or 0. */
static int write_as_sibling(pid_t target)
{
	struct iovec byte = { &target_byte, 1 };
	pid_t writer = fork();
	int status;

	if (!writer)
		_exit(process_vm_writev(target, &byte, 1, &byte, 1, 0) == 1 ? 0 : errno);
	if (writer < 0 || waitpid(writer, &status, 0) < 0)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static int try_process_vm(void)
{
	int gate[2], error;
	pid_t target;

	if (pipe(gate))
		return errno;
	target = fork();
	if (!target) {
		close(gate[1]);
		_exit((int)read(gate[0], &target_byte, 1));
	}
	error = target < 0 ? errno : write_as_sibling(target);
	close(gate[0]);
	close(gate[1]);
	if (target > 0)
		waitpid(target, NULL, 0);
	return error;
}

static int try_memory_file(void)
{
	int fd = open("/proc/self/mem", O_RDWR | O_CLOEXEC), error;

	if (fd < 0)
		return errno;
	error = pwrite(fd, "", 1, (off_t)(uintptr_t)&target_byte) == 1 ? 0 : errno;
	close(fd);
	return error;
}

void check_peer_memory(void)
{
	int by_file = try_memory_file(), by_call = try_process_vm();

	if (by_file)
		doctor_report(by_call ? VERDICT_FAILED : VERDICT_WARNING,
			      "mount /proc, and allow a process to write to its own /proc/self/mem",
			      "/proc/self/mem: %s", strerror(by_file));
	else if (by_call)
		doctor_report(
			VERDICT_WARNING,
			"for more speed, 'sysctl kernel.yama.ptrace_scope=0', or allow the call in the seccomp profile",
			"process_vm_writev: %s; copies go through /proc/self/mem instead",
			strerror(by_call));
	else
		doctor_report(VERDICT_OK, NULL, "process_vm_writev and /proc/self/mem both work");
}

/* The tables are sparse, so their size is address space and not memory. */
static void map_tables(int fd)
{
	const size_t size = fabric_size;
	void *mapping;

	signal(SIGXFSZ, SIG_IGN);
	if (ftruncate(fd, (off_t)size)) {
		doctor_report(VERDICT_FAILED, "lift the limit on file sizes: 'ulimit -f unlimited'",
			      "cannot size a sparse memfd to %llu MiB: %s", MIB(size),
			      strerror(errno));
		return;
	}
	mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED) {
		doctor_report(
			VERDICT_FAILED, "lift the limit on address space: 'ulimit -v unlimited'",
			"cannot map %llu MiB of sparse tables: %s", MIB(size), strerror(errno));
		return;
	}
	munmap(mapping, size);
	doctor_report(VERDICT_OK, NULL, "a sparse memfd of %llu MiB can be mapped", MIB(size));
}

void check_shared_memory(void)
{
	int fd = memfd_create("nonic-doctor", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0) {
		doctor_report(VERDICT_FAILED, "allow memfd_create in the seccomp profile",
			      "memfd_create: %s", strerror(errno));
		return;
	}
	map_tables(fd);
	close(fd);
}

void check_limits(void)
{
	struct rlimit files = { 0 }, locked = { 0 };
	bool few_files, warned;

	getrlimit(RLIMIT_NOFILE, &files);
	getrlimit(RLIMIT_MEMLOCK, &locked);
	few_files = files.rlim_max < AMPLE_DESCRIPTORS;
	warned = geteuid() && locked.rlim_cur <= MEMLOCK_WARNING;
	if (few_files)
		doctor_report(
			VERDICT_WARNING,
			"raise 'nofile' in limits.conf, or the container's --ulimit",
			"the daemon can open only %llu files, which limits the processes of a fabric",
			(unsigned long long)files.rlim_max);
	if (warned)
		doctor_report(VERDICT_WARNING, "'ulimit -l 64' silences it",
			      "libibverbs will warn of RLIMIT_MEMLOCK, though nonic pins nothing");
	if (!few_files && !warned)
		doctor_report(VERDICT_OK, NULL,
			      "the daemon can open %llu files, and nothing is pinned",
			      (unsigned long long)files.rlim_max);
}

/* Reading the kernel's table, unlike a trial bind, cannot get in the way of a daemon. */
static bool table_has_port(const char *path)
{
	FILE *table = fopen(path, "re");
	bool found = false;
	char line[256];

	if (!table)
		return false;
	while (!found && fgets(line, sizeof(line), table)) {
		/* "SLOT: ADDRESS:PORT ..." */
		const char *slot_end = strchr(line, ':');
		const char *address_end = slot_end ? strchr(slot_end + 1, ':') : NULL;

		found = address_end && strtoul(address_end + 1, NULL, 16) == ROCE_PORT;
	}
	fclose(table);
	return found;
}

void check_port(void)
{
	if (table_has_port("/proc/net/udp") || table_has_port("/proc/net/udp6"))
		doctor_report(
			VERDICT_WARNING,
			"end the fabric that has --netdev, or Soft-RoCE ('rdma link delete rxe0; rmmod rdma_rxe')",
			"UDP port %d is taken, so no further fabric can use --netdev here",
			ROCE_PORT);
	else
		doctor_report(VERDICT_OK, NULL, "UDP port %d is free for --netdev", ROCE_PORT);
}

void check_watchpoints(void)
{
	static const char byte;
	int fd = watchpoint_open(0, (uintptr_t)&byte, HW_BREAKPOINT_RW, 0);

	if (fd < 0) {
		doctor_report(
			VERDICT_WARNING,
			errno == EACCES || errno == EPERM ?
				"set kernel.perf_event_paranoid to 2 or less; in a container, add --cap-add PERFMON" :
				NULL,
			"--strict cannot name a load of data that has yet to come: %s",
			strerror(errno));
		return;
	}
	close(fd);
	doctor_report(VERDICT_OK, NULL, "--strict can name a load of data that has yet to come");
}
