// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "device/debug/strict/rules.h"

const struct strict_rule strict_rules[STRICT_RULES] = {
	[RULE_SEND_BUFFER_CHANGED] = {
		"send-buffer-changed",
		"a buffer that is not sent inline belongs to the NIC until its request completes",
	},
	[RULE_MR_IN_USE] = {
		"mr-in-use",
		"an MR stays registered until every request that names it has completed",
	},
	[RULE_CQ_OVERRUN] = {
		"cq-overrun",
		"a CQ has room for every completion that can arrive before it is polled",
	},
	[RULE_NEVER_SIGNALLED] = {
		"never-signalled",
		"an unsignalled request keeps its slot until a later completion has been polled",
	},
	[RULE_MISSING_FENCE] = {
		"missing-fence",
		"only a fence makes a request wait for the READs and atomics before it",
	},
	[RULE_READ_BUFFER_USED] = {
		"read-buffer-used",
		"the buffer of a READ or an atomic belongs to the NIC until that completes",
	},
	[RULE_FLAG_OVERTAKES_DATA] = {
		"flag-overtakes-data",
		"nothing orders two QPs, nor SRD's requests, so a flag follows its data on one ordered QP, or after its completion",
	},
	[RULE_EARLY_LOAD] = {
		"early-load",
		"a load before the data has come sees the old bytes, which only a program that polls or samples them can use",
		.is_warning = true,
	},
	[RULE_STALE_MR] = {
		"stale-mr",
		"an MR keeps the pages that it was registered with, so memory is deregistered before it is given up",
	},
	[RULE_CANNOT_PIN] = {
		"cannot-pin",
		"an MR needs pages that Linux can pin for the long term",
		.is_warning = true,
	},
	[RULE_MEMLOCK_LIMIT] = {
		"memlock-limit",
		"the MRs of a process fit in its RLIMIT_MEMLOCK",
		.is_warning = true,
	},
	[RULE_TOO_MANY_READS] = {
		"too-many-reads",
		"a QP has no more READs and atomics in flight than its peer's max_dest_rd_atomic",
	},
	[RULE_INLINE_WITHOUT_ROOM] = {
		"inline-without-room",
		"a NIC need not take more inline data than the QP asked for",
	},
	[RULE_SLEEP_WITH_COMPLETIONS] = {
		"sleep-with-completions",
		"only a completion that comes after the arming raises an event, so a CQ is drained between arming and sleeping",
	},
	[RULE_UNBALANCED_POLL] = {
		"unbalanced-poll",
		"ibv_end_poll follows each ibv_start_poll that succeeds, and no other",
	},
	[RULE_QUEUE_REENTERED] = {
		"queue-reentered",
		"a provider holds a queue's lock during a call, so a signal handler leaves that queue alone",
	},
	[RULE_UNACKNOWLEDGED_EVENTS] = {
		"unacknowledged-events",
		"each event that has been read is acknowledged before its object is destroyed",
	},
	[RULE_RECEIVE_POSTED_LATE] = {
		"receive-posted-late",
		"a receive is posted before its peer can post the message",
	},
	[RULE_NEVER_DISCONNECTED] = {
		"never-disconnected",
		"both sides of a connection call rdma_disconnect, or destroy their id",
	},
	[RULE_CHANNEL_ACROSS_FORK] = {
		"channel-across-fork",
		"an rdma_cm channel serves only the process that opened it",
		.is_warning = true,
	},
	[RULE_LEAK] = {
		"leak",
		"a program destroys its objects before it closes their device",
		.is_warning = true,
	},
};
