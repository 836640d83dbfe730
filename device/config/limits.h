/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The device limits by name, for --limit and for those who list them. */
#ifndef NONIC_CONFIG_LIMITS_H
#define NONIC_CONFIG_LIMITS_H

#include <stddef.h>

#include "device/config/config.h"

struct limit {
	const char *name;
	size_t offset;
	uint64_t least, most;
};

/* Ends with a NULL name. */
extern const struct limit limit_table[];

uint64_t limit_value(const struct config_limits *limits, const struct limit *limit);
void limits_init(struct config_limits *limits);

/* Applies "NAME=VALUE[,NAME=VALUE]...". Returns 0, or EINVAL and an explanation. */
int limits_parse(struct config_limits *limits, const char *text, char *error, size_t size);

/* Reads @length characters as a decimal or 0x number, times 2^10, 2^20 or 2^30 for K, M or G. */
bool parse_count(const char *text, size_t length, uint64_t *value);

#endif
