/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "device/config/options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <net/if.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "device/config/limits.h"
#include "ipc/nodes.h"
#include "util/basics.h"

#define HELP_COLUMN 26
#define VALUE_TEXT_SIZE 64
#define MAX_OWN_OPTIONS 8

/* What getopt_long() returns, plus an index in the shared table or the command's. */
#define SHARED_OPTION 0x100
#define OWN_OPTION 0x200
#define OPERAND 1

enum option_type {
	TYPE_FLAG,
	TYPE_TEXT,
	TYPE_INTERFACE,
	TYPE_CHOICE, /* `value` lists them, in the order of their enum */
	TYPE_COUNT, /* from 1 to `most` */
	TYPE_LIMIT,
	TYPE_FAULT,
	TYPE_USER,
};

struct option_entry {
	const char *name;
	const char *value;
	enum option_scope scope;
	enum option_type type;
	size_t offset;
	const char *help;
	unsigned int most;
};

#define AT(member) offsetof(struct config, member)

static const struct option_entry option_table[] = {
	{ "fabric", "NAME", OPTION_NAME, TYPE_TEXT, AT(fabric),
	  "which fabric; with a '/' in it, its directory" },
	{ "devices", "N", OPTION_FABRIC, TYPE_COUNT, AT(devices),
	  "devices of each model, up to 8 (default 1)", CONFIG_MAX_DEVICES },
	{ "nodes", "N", OPTION_FABRIC, TYPE_COUNT, AT(nodes),
	  "node1 to nodeN, up to 64, each with those devices", MAX_NODES },
	{ "link-layer", "ethernet|infiniband", OPTION_FABRIC, TYPE_CHOICE, AT(link_layer),
	  "RoCE v2 (default), or LIDs on one host" },
	{ "model", "NAME,...", OPTION_FABRIC, TYPE_TEXT, AT(model),
	  "the NICs to pose as: nonic (default), efa, hns, mana or mlx5" },
	{ "netdev", "INTERFACE", OPTION_FABRIC, TYPE_INTERFACE, AT(netdev),
	  "reach other hosts through this interface" },
	{ "tap", "INTERFACE", OPTION_FABRIC, TYPE_INTERFACE, AT(tap),
	  "attach raw Ethernet to this existing tap device" },
	{ "limit", "NAME=VALUE", OPTION_FABRIC, TYPE_LIMIT, AT(limits),
	  "lower a device limit; may be repeated" },
	{ "strict", NULL, OPTION_FABRIC, TYPE_FLAG, AT(strict),
	  "do the worst that a NIC may, and report misuse" },
	{ "seed", "N", OPTION_FABRIC, TYPE_COUNT, AT(seed),
	  "with --strict, choose another order of requests", UINT32_MAX },
	{ "unlimited-memlock", NULL, OPTION_FABRIC, TYPE_FLAG, AT(unlimited_memlock),
	  "with --strict, pay no heed to RLIMIT_MEMLOCK" },
	{ "engine", "inline|daemon", OPTION_FABRIC, TYPE_CHOICE, AT(engine),
	  "who runs requests: the poster (default) or the daemon" },
	{ "allow-user", "NAME", OPTION_FABRIC, TYPE_USER, AT(allowed_users),
	  "admit and fully trust this user; may be repeated" },
	{ "capture", "FILE", OPTION_LIVE, TYPE_TEXT, AT(capture),
	  "write every packet to FILE, as pcapng" },
	{ "snap-length", "BYTES", OPTION_LIVE, TYPE_TEXT, AT(snap_length),
	  "with --capture, keep only this much of each packet" },
	{ "fault", "SPEC", OPTION_LIVE, TYPE_FAULT, AT(faults), "inject a fault; may be repeated" },
	{ "node", "NAME", OPTION_RUN, TYPE_TEXT, AT(node), "the node to run on (default node1)" },
	{ "provider", "nonic|system", OPTION_RUN, TYPE_CHOICE, AT(provider),
	  "whose provider drives the model (default nonic)" },
	{ "shared-heap", NULL, OPTION_RUN, TYPE_FLAG, AT(shared_heap),
	  "share page-aligned allocations, for faster copies" },
	{ "verbose", NULL, OPTION_RUN, TYPE_FLAG, AT(verbose),
	  "print the reason for each refusal and error completion" },
	{ "trace", NULL, OPTION_RUN, TYPE_FLAG, AT(trace),
	  "print every verb, work request and completion" },
	{ "suppressions", "FILE", OPTION_REPORT, TYPE_TEXT, AT(suppressions),
	  "with --strict, leave out the findings that FILE lists" },
	{ "findings", "FILE", OPTION_REPORT, TYPE_TEXT, AT(findings),
	  "with --strict, also write findings to FILE, as JSON" },
	{ NULL }
};

struct config config;

void config_init(struct config *defaults)
{
	*defaults = (struct config){ .devices = 1, .model = "nonic" };
	limits_init(&defaults->limits);
}

PRINTF_LIKE(2, 3) static int reject(struct option_parser *parser, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(parser->error, sizeof(parser->error), format, arguments);
	va_end(arguments);
	return EINVAL;
}

/* Returns the length of choice number @index and points @name at it, or 0 past the last. */
static int choice_at(const struct option_entry *option, unsigned int index, const char **name)
{
	*name = option->value;
	for (; index; index--) {
		const char *bar = strchr(*name, '|');

		if (!bar)
			return 0;
		*name = bar + 1;
	}
	return (int)strcspn(*name, "|");
}

static int set_choice(struct option_parser *parser, const struct option_entry *option,
		      const char *value, unsigned int *member)
{
	const char *name;
	size_t length;

	for (unsigned int i = 0; (length = choice_at(option, i, &name)); i++) {
		if (strlen(value) != length || memcmp(value, name, length) != 0)
			continue;
		*member = i;
		if (option->offset == AT(engine))
			parser->wants_inline = i == CONFIG_ENGINE_INLINE;
		return 0;
	}
	return reject(parser, "--%s takes %s, not '%s'", option->name, option->value, value);
}

static int keep_fabric_words(struct option_parser *parser, char *const *words, unsigned int count)
{
	/* The last slot stays NULL. */
	if (parser->fabric_word_count + count >= OPTIONS_MAX_WORDS)
		return reject(parser, "too many options");
	for (unsigned int i = 0; i < count; i++)
		parser->fabric_words[parser->fabric_word_count++] = words[i];
	return 0;
}

static bool config_allows_user(const struct config *source, uid_t user)
{
	for (unsigned int i = 0; i < source->allowed_user_count; i++)
		if (source->allowed_users[i] == user)
			return true;
	return false;
}

static bool find_user(const char *name, uid_t *user)
{
	const struct passwd *entry;

	if (!name[strspn(name, "0123456789")]) {
		unsigned long long number = strtoull(name, NULL, 10);

		*user = (uid_t)number;
		return number < (uid_t)-1;
	}
	entry = getpwnam(name);
	if (entry)
		*user = entry->pw_uid;
	return entry;
}

static int allow_user(struct option_parser *parser, const char *name)
{
	struct config *target = parser->config;
	char *word;
	uid_t user = 0;

	if (!find_user(name, &user))
		return reject(parser, "--allow-user: there is no user '%s'", name);
	if (config_allows_user(target, user))
		return 0;
	if (target->allowed_user_count == MAX_ALLOWED_USERS)
		return reject(parser, "--allow-user can name at most %d users", MAX_ALLOWED_USERS);
	word = parser->user_words[target->allowed_user_count];
	snprintf(word, sizeof(parser->user_words[0]), "--allow-user=%u", user);
	target->allowed_users[target->allowed_user_count++] = user;
	return keep_fabric_words(parser, &word, 1);
}

static int set_value(struct option_parser *parser, const struct option_entry *option,
		     const char *value)
{
	struct config *target = parser->config;
	void *member = (char *)target + option->offset;
	uint64_t count;

	switch (option->type) {
	case TYPE_FLAG:
		*(bool *)member = true;
		return 0;
	case TYPE_INTERFACE:
		if (strlen(value) >= IF_NAMESIZE)
			return reject(parser, "--%s: '%s' is too long for an interface's name",
				      option->name, value);
		break;
	case TYPE_CHOICE:
		return set_choice(parser, option, value, member);
	case TYPE_COUNT:
		if (!parse_count(value, strlen(value), &count) || !count || count > option->most)
			return reject(parser, "--%s takes a number from 1 to %u, not '%s'",
				      option->name, option->most, value);
		*(unsigned int *)member = count;
		return 0;
	case TYPE_LIMIT:
		return limits_parse(member, value, parser->error, sizeof(parser->error));
	case TYPE_FAULT:
		if (target->fault_count == CONFIG_MAX_FAULTS)
			return reject(parser, "--fault can be given at most %d times",
				      CONFIG_MAX_FAULTS);
		target->faults[target->fault_count++] = value;
		return 0;
	case TYPE_USER:
		return allow_user(parser, value);
	default:
		break;
	}
	if (option->type == TYPE_INTERFACE &&
	    (parser->interfaces_given & 1U << (option - option_table)) &&
	    strcmp(*(const char **)member, value) != 0)
		return reject(parser, "--%s is given twice, and a fabric takes one interface",
			      option->name);
	if (option->type == TYPE_INTERFACE)
		parser->interfaces_given |= 1U << (option - option_table);
	if (option->offset == AT(capture) && target->capture)
		return reject(parser,
			      "--capture is given twice; 'nonic capture' adds a second file");
	*(const char **)member = value;
	return 0;
}

static void list_options(const struct option_parser *parser, struct option *list)
{
	*list++ = (struct option){ "help", no_argument, NULL, 'h' };
	for (int i = 0; option_table[i].name; i++)
		if (option_table[i].scope & parser->scopes)
			*list++ = (struct option){ option_table[i].name, !!option_table[i].value,
						   NULL, SHARED_OPTION + i };
	for (int i = 0; parser->own && parser->own[i].name; i++)
		*list++ = (struct option){ parser->own[i].name, !!parser->own[i].value, NULL,
					   OWN_OPTION + i };
}

/* getopt_long() has found the option @code in the first @count of @words. */
static int apply_option(struct option_parser *parser, int code, char **words, int count)
{
	const struct command_option *own =
		code >= OWN_OPTION ? &parser->own[code - OWN_OPTION] : NULL;
	const struct option_entry *shared = own ? NULL : &option_table[code - SHARED_OPTION];
	const char *name = own ? own->name : shared->name;
	const char *wanted = own ? own->value : shared->value;

	/* An abbreviation would stop working when an option is added. */
	if (strcspn(words[0] + strlen("--"), "=") != strlen(name))
		return reject(parser, "unknown option '%s'", words[0]);
	if (wanted && (!optarg || !*optarg || (count == 2 && !strcmp(optarg, "--"))))
		return reject(parser, "--%s needs a value: %s", name, wanted);
	if (own && wanted)
		*own->text = optarg;
	else if (own)
		*own->flag = true;
	else if (shared->scope == OPTION_FABRIC && shared->type != TYPE_USER)
		return keep_fabric_words(parser, words, count) ?: set_value(parser, shared, optarg);
	return own ? 0 : set_value(parser, shared, optarg);
}

/* Checks the options against each other, and applies what they imply. */
static int reconcile(struct option_parser *parser)
{
	struct config *target = parser->config;

	if (target->strict && parser->wants_inline)
		return reject(parser,
			      "--strict runs requests late, which --engine inline does not");
	if (!target->strict && (target->seed || target->unlimited_memlock))
		return reject(parser, "--%s goes with --strict",
			      target->seed ? "seed" : "unlimited-memlock");
	if (target->snap_length && !target->capture)
		return reject(parser, "--snap-length goes with --capture");
	if (target->strict)
		target->engine = CONFIG_ENGINE_DAEMON;
	if (target->link_layer == CONFIG_LINK_INFINIBAND && (target->netdev || target->tap))
		return reject(parser,
			      "--link-layer infiniband stays on one host, and takes no --%s",
			      target->netdev ? "netdev" : "tap");
	if (target->nodes && (target->netdev || target->tap))
		return reject(parser, "nodes have a network of their own, and take no --%s",
			      target->netdev ? "netdev" : "tap");
	target->limits.max_sge_rd = MIN_OF(target->limits.max_sge_rd, target->limits.max_sge);
	return 0;
}

int options_parse(struct option_parser *parser, char **words)
{
	struct option list[ARRAY_SIZE(option_table) + MAX_OWN_OPTIONS + 1] = { 0 };
	int count = 0, code;

	while (words[count])
		count++;
	list_options(parser, list);
	parser->operand_count = 0;
	optind = 0;
	for (int at = 1;
	     (code = getopt_long(count, words, parser->wraps ? "+:h" : "-:h", list, NULL)) != -1;
	     at = optind) {
		parser->wants_help = code == 'h';
		if (parser->wants_help)
			return 0;
		if (code == '?')
			return reject(parser, "unknown option '%s'", words[at]);
		if (code == OPERAND)
			words[++parser->operand_count] = optarg;
		else if (apply_option(parser, code == ':' ? optopt : code, words + at, optind - at))
			return EINVAL;
	}
	while (optind < count)
		words[++parser->operand_count] = words[optind++];
	words[parser->operand_count + 1] = NULL;
	return reconcile(parser);
}

int options_parse_daemon(char **words)
{
	struct option_parser parser = { .config = &config, .scopes = OPTION_FABRIC };
	int error;

	config_init(&config);
	error = options_parse(&parser, words);
	if (error)
		fprintf(stderr, "%s\n", parser.error);
	return error;
}

/* Spells the setting as a user would: "--devices 2", "--strict" or "no --tap". */
static void describe(const struct option_entry *option, const struct config *source,
		     char text[VALUE_TEXT_SIZE])
{
	const void *member = (const char *)source + option->offset;
	const char *value;
	int length;

	switch (option->type) {
	case TYPE_FLAG:
		snprintf(text, VALUE_TEXT_SIZE, "%s--%s", *(const bool *)member ? "" : "no ",
			 option->name);
		return;
	case TYPE_CHOICE:
		length = choice_at(option, *(const unsigned int *)member, &value);
		snprintf(text, VALUE_TEXT_SIZE, "--%s %.*s", option->name, length, value);
		return;
	case TYPE_COUNT:
		snprintf(text, VALUE_TEXT_SIZE,
			 *(const unsigned int *)member ? "--%s %u" : "no --%s", option->name,
			 *(const unsigned int *)member);
		return;
	default:
		value = *(const char *const *)member;
		if (value)
			snprintf(text, VALUE_TEXT_SIZE, "--%s %s", option->name, value);
		else
			snprintf(text, VALUE_TEXT_SIZE, "no --%s", option->name);
	}
}

static bool limits_differ(const struct config_limits *live, const struct config_limits *wanted,
			  char *text, size_t size)
{
	for (const struct limit *limit = limit_table; limit->name; limit++) {
		uint64_t has = limit_value(live, limit), wants = limit_value(wanted, limit);

		if (has == wants)
			continue;
		snprintf(text, size, "it has %s=%" PRIu64 ", and this asks for --limit %s=%" PRIu64,
			 limit->name, has, limit->name, wants);
		return true;
	}
	return false;
}

static bool users_differ(const struct config *live, const struct config *wanted, char *text,
			 size_t size)
{
	for (unsigned int i = 0; i < wanted->allowed_user_count; i++) {
		if (config_allows_user(live, wanted->allowed_users[i]))
			continue;
		snprintf(text, size, "it was started without --allow-user %u",
			 wanted->allowed_users[i]);
		return true;
	}
	if (live->allowed_user_count == wanted->allowed_user_count)
		return false;
	snprintf(text, size, "it has more --allow-user options");
	return true;
}

bool options_differ(const struct config *live, const struct config *wanted, char *text, size_t size)
{
	for (const struct option_entry *option = option_table; option->name; option++) {
		char has[VALUE_TEXT_SIZE], wants[VALUE_TEXT_SIZE];

		if (option->scope != OPTION_FABRIC || option->type == TYPE_LIMIT ||
		    option->type == TYPE_USER)
			continue;
		describe(option, live, has);
		describe(option, wanted, wants);
		if (strcmp(has, wants) != 0) {
			snprintf(text, size, "it has %s, and this asks for %s", has, wants);
			return true;
		}
	}
	return users_differ(live, wanted, text, size) ||
	       limits_differ(&live->limits, &wanted->limits, text, size);
}

static void print_help_line(FILE *out, const char *name, const char *value, const char *help)
{
	int column = fprintf(out, "  --%s%s%s", name, value ? " " : "", value ? value : "");

	if (column > HELP_COLUMN - 2) {
		fputc('\n', out);
		column = 0;
	}
	fprintf(out, "%*s%s\n", HELP_COLUMN - column, "", help);
}

void options_print_help(FILE *out, const struct option_parser *parser)
{
	for (const struct command_option *own = parser->own; own && own->name; own++)
		print_help_line(out, own->name, own->value, own->help);
	for (const struct option_entry *option = option_table; option->name; option++)
		if (option->scope & parser->scopes &&
		    !(parser->makes_nodes && option->type == TYPE_INTERFACE))
			print_help_line(out, option->name, option->value, option->help);
	if (!(parser->scopes & OPTION_FABRIC))
		return;
	fputs("\nLimits, with their defaults:\n", out);
	for (const struct limit *limit = limit_table; limit->name; limit++) {
		int width = fprintf(out, "  %s=%" PRIu64, limit->name, limit->most);

		if ((limit - limit_table) % 2 || !limit[1].name)
			fputc('\n', out);
		else
			fprintf(out, "%*s", 38 - width, "");
	}
}
