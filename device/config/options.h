/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The table of options behind struct config. */
#ifndef NONIC_CONFIG_OPTIONS_H
#define NONIC_CONFIG_OPTIONS_H

#include <stddef.h>
#include <stdio.h>

#include "device/config/config.h"

#define OPTIONS_MAX_WORDS 128
#define OPTIONS_MAX_ERROR 256

enum option_scope {
	OPTION_NAME = 1 << 0, /* says which fabric */
	OPTION_FABRIC = 1 << 1, /* is fixed while the fabric lives */
	OPTION_LIVE = 1 << 2, /* can be applied to a live fabric */
	OPTION_RUN = 1 << 3, /* concerns one run's processes */
	OPTION_REPORT = 1 << 4, /* needs a command that stays with its program */
};

/* An option of one command alone. It sets either @flag or, if it takes a value, @text. */
struct command_option {
	const char *name;
	const char *value; /* what the help calls it */
	const char *help;
	bool *flag;
	const char **text;
};

/* Zero it, then set the first five members. */
struct option_parser {
	struct config *config;
	unsigned int scopes;
	const struct command_option *own; /* optional; ends with a NULL name */
	bool wraps; /* the first operand ends the options */
	bool makes_nodes; /* which take no interface, so the help lists none */

	int operand_count;
	bool wants_help;
	/* The words that held options of OPTION_FABRIC, for a daemon to parse again. */
	char *fabric_words[OPTIONS_MAX_WORDS];
	unsigned int fabric_word_count;
	/* Users go there by number: the daemon must not wait for a name service. */
	char user_words[MAX_ALLOWED_USERS][32];
	char error[OPTIONS_MAX_ERROR];
	bool wants_inline;
	unsigned int interfaces_given; /* a bit for each option that names one */
};

void config_init(struct config *defaults);

/*
 * Applies the options among @words, which like argv start with a name and end in NULL, and moves
 * the operands to follow that name. Returns 0, or EINVAL and sets `error`.
 */
int options_parse(struct option_parser *parser, char **words);

/* Sets the global `config` from the daemon's @words. Prints an error on stderr. */
int options_parse_daemon(char **words);

/* Whether the two fabrics differ. If so, says how @live is not what is @wanted. */
bool options_differ(const struct config *live, const struct config *wanted, char *text,
		    size_t size);

void options_print_help(FILE *out, const struct option_parser *parser);

#endif
