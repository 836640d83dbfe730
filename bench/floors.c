// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What the machine itself allows between two processes on two CPUs. Latencies
 * are printed in microseconds, one way but for "socket"; bandwidths in MiB/s.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/measure.h"

#define BATCHES 201
#define BATCH_NS (100 * NS_PER_US)
#define STREAM_BYTES (UINT64_C(2) << 30)
#define LINES_APART 256
#define RING_SIZE (1U << 20)
#define RING_HEADER 64

/* One side's part in a round trip. Side 0 starts it. */
typedef void turn_fn(int side, uint8_t turn);

static pid_t peer;
static uint8_t *memory;
static int descriptors[2];

static uint8_t *allocate(size_t size, int sharing)
{
	uint8_t *block = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	if (block == MAP_FAILED)
		err(1, "mmap");
	return memset(block, 0, size);
}

/* Returns the side. The child ends with its parent. */
static int split(void)
{
	pid_t child;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	child = fork();
	if (child < 0)
		err(1, "fork");
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	peer = child ?: getppid();
	pin_to_cpu(!!child); /* the side that works has the CPU of perftest's client */
	return !child;
}

static void await_byte(const uint8_t *byte, uint8_t value)
{
	while (__atomic_load_n(byte, __ATOMIC_ACQUIRE) != value)
		;
}

static void line_turn(int side, uint8_t turn)
{
	if (side)
		await_byte(memory + LINES_APART, turn);
	__atomic_store_n(memory + (side ? 0 : LINES_APART), turn, __ATOMIC_RELEASE);
	if (!side)
		await_byte(memory, turn);
}

static void write_turn(int side, uint8_t turn)
{
	uint8_t message[8] = { [7] = turn };
	const struct iovec local = { message, 8 }, remote[] = { { memory, 7 }, { memory + 7, 1 } };

	if (side)
		await_byte(memory + 7, turn);
	if (process_vm_writev(peer, &local, 1, remote, 2, 0) != 8)
		err(1, "process_vm_writev");
	if (!side)
		await_byte(memory + 7, turn);
}

static void exchange_words(int side, int out, int in)
{
	uint64_t word = 1;

	if ((side && read(in, &word, 8) != 8) || write(out, &word, 8) != 8 ||
	    (!side && read(in, &word, 8) != 8))
		err(1, "ping-pong");
}

static void eventfd_turn(int side, uint8_t turn)
{
	exchange_words(side, descriptors[!side], descriptors[side]);
}

static void socket_turn(int side, uint8_t turn)
{
	exchange_words(side, descriptors[side], descriptors[side]);
}

static double round_trip_us(turn_fn *take_turn)
{
	double samples[BATCHES];
	uint8_t turn = 0;

	if (split())
		for (;;)
			take_turn(1, ++turn);
	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t start = now_ns(), elapsed;
		int count = 0;

		do {
			for (int i = 0; i < 32; i++, count++)
				take_turn(0, ++turn);
			elapsed = now_ns() - start;
		} while (elapsed < BATCH_NS);
		samples[batch] = (double)elapsed / count / NS_PER_US;
	}
	return median(samples, BATCHES);
}

static double mib_per_second_since(uint64_t start)
{
	return (double)(STREAM_BYTES >> 20) * NS_PER_S / (double)(now_ns() - start);
}

/* The same buffers are used again and again, as perftest does. A canary is a first range, of a byte. */
static double stream_mib(const char *how, size_t size)
{
	struct iovec local[] = { { allocate(1, MAP_PRIVATE), 1 },
				 { allocate(size, MAP_PRIVATE), size } };
	struct iovec remote[] = { { allocate(1, MAP_PRIVATE), 1 },
				  { allocate(size, MAP_PRIVATE), size } };
	bool copies = !strcmp(how, "memcpy"), reads = !strcmp(how, "readv");
	size_t canary = !strcmp(how, "canary-writev");
	uint64_t start;

	if (split())
		for (;;)
			pause();
	memset(local[1].iov_base, 1, size);
	memset(remote[1].iov_base, 1, size);
	start = now_ns();
	for (uint64_t moved = 0; moved < STREAM_BYTES; moved += size) {
		if (copies)
			memcpy(remote[1].iov_base, local[1].iov_base, size);
		else if ((reads ? process_vm_readv : process_vm_writev)(
				 peer, &local[!canary], 1 + canary, &remote[!canary], 1 + canary,
				 0) != (ssize_t)(size + canary))
			err(1, "%s", how);
		__asm__ volatile("" : : "r"(remote[1].iov_base) : "memory");
	}
	return mib_per_second_since(start);
}

/* One side copies each message into a shared ring and stamps it, and the other copies it out. */
static double ring_mib(size_t size)
{
	const size_t stride = RING_HEADER + align_up(size, RING_HEADER),
		     slots = RING_SIZE / stride + 1;
	uint8_t *ring = allocate(slots * stride, MAP_SHARED), *buffer = allocate(size, MAP_PRIVATE);
	uint64_t *taken = (uint64_t *)allocate(sizeof(*taken), MAP_SHARED), known_taken = 0;
	int side = split();
	uint64_t start = now_ns();

	memset(buffer, 1, size);
	for (uint64_t count = 0; side || count * size < STREAM_BYTES; count++) {
		uint8_t *slot = ring + count % slots * stride, lap = (uint8_t)(count / slots + 1);

		if (side) {
			await_byte(slot, lap);
			memcpy(buffer, slot + RING_HEADER, size);
			__atomic_store_n(taken, count + 1, __ATOMIC_RELEASE);
			continue;
		}
		while (count - known_taken == slots)
			known_taken = __atomic_load_n(taken, __ATOMIC_ACQUIRE);
		memcpy(slot + RING_HEADER, buffer, size);
		__atomic_store_n(slot, lap, __ATOMIC_RELEASE);
	}
	return mib_per_second_since(start);
}

static double measure(const char *what, const char *size)
{
	if (!strcmp(what, "line")) {
		memory = allocate((size_t)2 * LINES_APART, MAP_SHARED);
		return round_trip_us(line_turn) / 2;
	}
	if (!strcmp(what, "write-latency")) {
		memory = allocate(8, MAP_PRIVATE);
		return round_trip_us(write_turn) / 2;
	}
	if (!strcmp(what, "eventfd")) {
		descriptors[0] = eventfd(0, 0);
		descriptors[1] = eventfd(0, 0);
		return round_trip_us(eventfd_turn) / 2;
	}
	if (!strcmp(what, "socket")) {
		if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, descriptors))
			err(1, "socketpair");
		return round_trip_us(socket_turn);
	}
	if (size && strtol(size, NULL, 10) > 0 &&
	    (!strcmp(what, "memcpy") || !strcmp(what, "writev") || !strcmp(what, "readv") ||
	     !strcmp(what, "canary-writev")))
		return stream_mib(what, strtoul(size, NULL, 10));
	if (size && strtol(size, NULL, 10) > 0 && !strcmp(what, "ring"))
		return ring_mib(strtoul(size, NULL, 10));
	errx(2, "usage: floors line|write-latency|eventfd|socket, "
		"or memcpy|ring|writev|canary-writev|readv SIZE");
}

int main(int argc, char **argv)
{
	printf("%f\n", measure(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : NULL));
	kill(peer, SIGKILL);
	waitpid(peer, NULL, 0);
	return 0;
}
