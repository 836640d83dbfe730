/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The nonic command: finds the subcommand, parses its options, and prints help. */
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cluster/remote.h"
#include "tools/command.h"

struct option_parser command_parser = { .config = &config };

static const struct command *current;

int complain_of_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_complaint(format, arguments);
	va_end(arguments);
	fprintf(stderr, "Try 'nonic %s%s--help'.\n", current ? current->name : "",
		current ? " " : "");
	return EXIT_USAGE;
}

static bool listed_before(const struct command *a, const struct command *b)
{
	return a->order != b->order ? a->order < b->order : strcmp(a->name, b->name) < 0;
}

static const struct command *command_after(const struct command *previous)
{
	const struct command *next = NULL;

	registry_for_each(commands, command)
		if ((!previous || listed_before(previous, command)) &&
		    (!next || listed_before(command, next)))
			next = command;
	return next;
}

static void print_overview(FILE *out)
{
	fputs("Usage: nonic COMMAND [OPTION]...\n"
	      "RDMA with no NIC: gives unmodified verbs programs a software device.\n"
	      "\nCommands:\n",
	      out);
	for (const struct command *entry = command_after(NULL); entry; entry = command_after(entry))
		fprintf(out, "  %-10s%s\n", entry->name, entry->summary);
	fputs("\nFor example: nonic run -- ibv_devinfo\n"
	      "'nonic COMMAND --help' lists a command's options; 'nonic --version' gives the version.\n",
	      out);
}

static void print_command_help(void)
{
	printf("Usage: nonic %s [OPTION]...%s%s\n", current->name, current->operands ? " " : "",
	       current->operands ?: "");
	if (current->description)
		fputs(current->description, stdout);
	else
		puts(current->summary);
	puts("\nOptions:");
	options_print_help(stdout, &command_parser);
}

/* @words start with the command's name. */
static int run_command(char **words)
{
	command_parser.scopes = current->scopes | OPTION_NAME;
	command_parser.own = current->options;
	command_parser.wraps = current->wraps;
	command_parser.makes_nodes = current->makes_nodes;
	if (options_parse(&command_parser, words))
		return complain_of_usage("%s", command_parser.error);
	if (command_parser.wants_help) {
		print_command_help();
		return EXIT_SUCCESS;
	}
	if (command_parser.operand_count && !current->operands)
		return complain_of_usage("'nonic %s' takes no '%s'", current->name, words[1]);
	return current->run(command_parser.operand_count, words + 1);
}

static int dispatch(char **words)
{
	bool help =
		!strcmp(words[0], "help") || !strcmp(words[0], "--help") || !strcmp(words[0], "-h");
	const char *name = words[help];
	char *help_words[] = { words[help], "--help", NULL };

	if (!name) {
		print_overview(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(name, "--version")) {
		puts("nonic " NONIC_VERSION);
		return EXIT_SUCCESS;
	}
	registry_for_each(commands, command)
		if (!strcmp(command->name, name))
			current = command;
	if (!current)
		return complain_of_usage("there is no command '%s'", name);
	return run_command(help ? help_words : words);
}

int main(int argc, char **argv)
{
	int status;

	/* Whole lines, since several runs may share a terminal. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	setlocale(LC_CTYPE, "");
	config_init(&config);
	if (argc && !strcmp(basename(argv[0]), "ssh"))
		return ssh_main(argc, argv);
	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	status = dispatch(argv + 1);
	if (fflush(stdout) || ferror(stdout))
		return complain("cannot write the output: %s", strerror(errno));
	return status;
}
