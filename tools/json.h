/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef NONIC_TOOLS_JSON_H
#define NONIC_TOOLS_JSON_H

#include <jansson.h>

/* A JSON string of somebody else's @text. If that is not UTF-8, its other bytes become '?'. */
json_t *json_text(const char *text);

#endif
