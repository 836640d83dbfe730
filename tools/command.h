/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The subcommands of nonic. Each is a file that registers itself with REGISTRY_ADD(commands). */
#ifndef NONIC_TOOLS_COMMAND_H
#define NONIC_TOOLS_COMMAND_H

#include <stdarg.h>
#include <stdio.h>

#include "device/config/options.h"
#include "util/basics.h"
#include "util/registry.h"

#define EXIT_USAGE 2

struct command {
	const char *name;
	int order; /* in the list of commands */
	const char *summary; /* a phrase for that list */
	const char *operands; /* for the usage line; NULL if it takes none */
	const char *description; /* optional; lines of up to 80 columns, each with its newline */
	unsigned int scopes; /* which of the shared options it takes; --fabric is implied */
	const struct command_option *options; /* optional; ends with a NULL name */
	bool wraps; /* its first operand ends the options */
	bool makes_nodes; /* as in struct option_parser */
	/* Gets the operands, with `config` and its options set. Returns the exit status. */
	int (*run)(int count, char **operands);
};

REGISTRY(commands, const struct command);

/* Has parsed the command line. */
extern struct option_parser command_parser;

/* Prints "nonic: " and one line on stderr, with control characters escaped. Returns 1. */
int complain(const char *format, ...) PRINTF_LIKE(1, 2);
void print_complaint(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* The same, with a pointer to the command's help. Returns EXIT_USAGE. */
int complain_of_usage(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * Writes somebody else's @text so that it cannot control a terminal, and returns its
 * width. If @out is NULL it only measures.
 */
int print_escaped(FILE *out, const char *text);

#endif
