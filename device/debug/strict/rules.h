/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The rules that strict mode holds programs to. The nonic command links this table too. */
#ifndef NONIC_DEBUG_STRICT_RULES_H
#define NONIC_DEBUG_STRICT_RULES_H

#include <stdbool.h>

enum strict_rule_id {
	RULE_SEND_BUFFER_CHANGED,
	RULE_MR_IN_USE,
	RULE_CQ_OVERRUN,
	RULE_NEVER_SIGNALLED,
	RULE_MISSING_FENCE,
	RULE_READ_BUFFER_USED,
	RULE_FLAG_OVERTAKES_DATA,
	RULE_EARLY_LOAD,
	RULE_STALE_MR,
	RULE_CANNOT_PIN,
	RULE_MEMLOCK_LIMIT,
	RULE_TOO_MANY_READS,
	RULE_INLINE_WITHOUT_ROOM,
	RULE_SLEEP_WITH_COMPLETIONS,
	RULE_UNBALANCED_POLL,
	RULE_QUEUE_REENTERED,
	RULE_UNACKNOWLEDGED_EVENTS,
	RULE_RECEIVE_POSTED_LATE,
	RULE_NEVER_DISCONNECTED,
	RULE_CHANNEL_ACROSS_FORK,
	RULE_LEAK,
	STRICT_RULES
};

struct strict_rule {
	/* Users write it in suppressions, so it stays once it has been released. */
	const char *name;
	/* What a program must do, as one sentence with no full stop. */
	const char *statement;
	/* It is reported, and is no reason to fail the run. */
	bool is_warning;
};

extern const struct strict_rule strict_rules[STRICT_RULES];

#endif
