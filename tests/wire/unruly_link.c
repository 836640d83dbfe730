// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A cable between two new tap devices that duplicates and reorders frames, which nftables cannot.
 * On SIGTERM it prints how often it did each, and leaves.
 *
 * build: -O2
 */
#include <err.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_FRAME 9216
/* A frame that is held back lets up to this many pass, or waits for a pause of 1 ms. */
#define MAX_OVERTAKING 8

struct frame {
	char bytes[MAX_FRAME];
	ssize_t length;
};

struct direction {
	int from, to;
	struct frame held;
	long overtaking;
};

static volatile sig_atomic_t stopping;
static unsigned long duplicated, reordered;
static double probability;

static void stop(int signal)
{
	stopping = true;
}

static int open_tap(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TAP | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &request))
		err(1, "cannot make %s", name);
	return fd;
}

/* A tap that is down refuses the frame, and then it is lost. */
static bool pass(const struct direction *direction, const struct frame *frame)
{
	return write(direction->to, frame->bytes, frame->length) == frame->length;
}

static void release_held(struct direction *direction)
{
	if (direction->overtaking)
		pass(direction, &direction->held);
	direction->overtaking = 0;
}

static void carry(struct direction *direction)
{
	static struct frame frame;

	while ((frame.length = read(direction->from, frame.bytes, MAX_FRAME)) > 0) {
		if (!direction->overtaking && drand48() < probability) {
			direction->held = frame;
			direction->overtaking = 1 + lrand48() % MAX_OVERTAKING;
			reordered++;
			continue;
		}
		pass(direction, &frame);
		if (drand48() < probability)
			duplicated += pass(direction, &frame);
		if (direction->overtaking > 1)
			direction->overtaking--;
		else
			release_held(direction);
	}
}

int main(int argc, char **argv)
{
	static struct direction directions[2];
	struct pollfd taps[2];

	if (argc != 4)
		errx(2, "usage: %s TAP TAP PERCENT", argv[0]);
	probability = strtod(argv[3], NULL) / 100;
	for (int i = 0; i < 2; i++) {
		taps[i] = (struct pollfd){ .fd = open_tap(argv[1 + i]), .events = POLLIN };
		directions[i].from = directions[!i].to = taps[i].fd;
	}
	signal(SIGTERM, stop);
	while (!stopping) {
		bool holding = directions[0].overtaking || directions[1].overtaking;
		bool paused = poll(taps, 2, holding ? 1 : 100) == 0;

		for (int i = 0; i < 2; i++) {
			if (paused)
				release_held(&directions[i]);
			else if (taps[i].revents)
				carry(&directions[i]);
		}
	}
	printf("duplicated %lu reordered %lu\n", duplicated, reordered);
	return 0;
}
