// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An MPI job that checks every result of its point-to-point, collective and one-sided calls. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

/* In ints: inline, eager, and large enough for UCX's rendezvous protocol. */
static const int sizes[] = { 1, 500, 100000 };
#define SIZES (int)(sizeof(sizes) / sizeof(sizes[0]))
#define MOST 100000

static int rank, ranks, left, right;
static int *sent, *received;

static int pattern(int owner, int index)
{
	return owner * 1000003 + index;
}

static void expect(long actual, long expected, const char *what)
{
	if (actual == expected)
		return;
	fprintf(stderr, "rank %d: %s gave %ld, not %ld\n", rank, what, actual, expected);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Also spoils @data, so that the next check cannot pass on what this one left. */
static void expect_pattern(int *data, int owner, int first, int count, const char *what)
{
	for (int i = 0; i < count; i++) {
		expect(data[i], pattern(owner, first + i), what);
		data[i] = -1;
	}
}

static void point_to_point(int count)
{
	for (int distance = 1; distance < ranks; distance++) {
		int to = (rank + distance) % ranks, from = (rank + ranks - distance) % ranks;

		MPI_Sendrecv(sent, count, MPI_INT, to, 0, received, count, MPI_INT, from, 0,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		expect_pattern(received, from, 0, count, "MPI_Sendrecv");
	}
}

static void collectives(int count)
{
	int share = (count + ranks - 1) / ranks;

	MPI_Bcast(rank ? received : sent, count, MPI_INT, 0, MPI_COMM_WORLD);
	if (rank)
		expect_pattern(received, 0, 0, count, "MPI_Bcast");

	MPI_Allreduce(sent, received, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++)
		expect(received[i], pattern(ranks * (ranks - 1) / 2, i * ranks), "MPI_Allreduce");

	MPI_Alltoall(sent, share, MPI_INT, received, share, MPI_INT, MPI_COMM_WORLD);
	for (int from = 0; from < ranks; from++)
		expect_pattern(received + from * share, from, rank * share, share, "MPI_Alltoall");
}

static void put_and_get(int count)
{
	int *exposed = calloc(count, sizeof(int));
	MPI_Win window;

	MPI_Win_create(exposed, count * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
		       &window);
	MPI_Win_fence(0, window);
	MPI_Put(sent, count, MPI_INT, right, 0, count, MPI_INT, window);
	MPI_Win_fence(0, window);
	MPI_Get(received, count, MPI_INT, left, 0, count, MPI_INT, window);
	MPI_Win_fence(0, window);
	expect_pattern(exposed, left, 0, count, "MPI_Put");
	expect_pattern(received, (left + ranks - 1) % ranks, 0, count, "MPI_Get");
	MPI_Win_free(&window);
	free(exposed);
}

/* Each rank draws a ticket from rank 0, and no two may be the same. */
static void atomics(void)
{
	long counter = 0, one = 1, ticket, drawn;
	MPI_Win window;

	MPI_Win_create(&counter, sizeof(counter), sizeof(counter), MPI_INFO_NULL, MPI_COMM_WORLD,
		       &window);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	MPI_Fetch_and_op(&one, &ticket, MPI_LONG, 0, 0, MPI_SUM, window);
	MPI_Win_unlock(0, window);
	ticket = 1L << ticket;
	MPI_Allreduce(&ticket, &drawn, 1, MPI_LONG, MPI_BOR, MPI_COMM_WORLD);
	expect(drawn, (1L << ranks) - 1, "MPI_Fetch_and_op");
	MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	left = (rank + ranks - 1) % ranks;
	right = (rank + 1) % ranks;
	sent = calloc(MOST + ranks, sizeof(int));
	received = calloc(MOST + ranks, sizeof(int));
	for (int i = 0; i < MOST + ranks; i++)
		sent[i] = pattern(rank, i);

	for (int i = 0; i < SIZES; i++) {
		point_to_point(sizes[i]);
		collectives(sizes[i]);
		put_and_get(sizes[i]);
	}
	atomics();
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("%d ranks agree\n", ranks);
	MPI_Finalize();
	free(sent);
	free(received);
	return 0;
}
