// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads the daemon's stream to its end, and gives the run its verdict. See reporter.h. */
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/command.h"
#include "tools/reporter/finding.h"
#include "tools/reporter/reporter.h"

static struct finding *findings;
static size_t finding_count, finding_room;

void *must(void *allocated)
{
	if (!allocated)
		exit(complain("out of memory"));
	return allocated;
}

static bool read_snapshot(FILE *stream, struct stack *stack)
{
	struct thread_snapshot *snapshot = must(malloc(stack->site.snapshot_size));
	bool is_whole = fread(snapshot, stack->site.snapshot_size, 1, stream);

	if (is_whole)
		unwind_snapshot(stack, snapshot);
	free(snapshot);
	return is_whole;
}

static bool read_stack(FILE *stream, struct stack *stack)
{
	if (!fread(&stack->site, sizeof(stack->site), 1, stream))
		return false;
	if (stack->site.snapshot_size)
		return read_snapshot(stream, stack);
	for (uint32_t i = 0; i < stack->site.depth; i++) {
		struct frame_record frame;
		char module[2 * PATH_MAX];

		if (!fread(&frame, sizeof(frame), 1, stream) ||
		    frame.path_length >= sizeof(module) ||
		    fread(module, 1, frame.path_length, stream) != frame.path_length)
			return false;
		module[frame.path_length] = '\0';
		symbols_add_frames(stack, module, frame.offset);
	}
	return true;
}

static bool read_finding(FILE *stream, const struct finding_record *record)
{
	struct finding *finding;

	if (record->rule >= STRICT_RULES || record->site_count > FINDING_MAX_SITES)
		return false;
	if (finding_count == finding_room) {
		finding_room = 2 * finding_room + 1;
		findings = must(reallocarray(findings, finding_room, sizeof(*findings)));
	}
	finding = &findings[finding_count];
	*finding = (struct finding){ .record = *record, .rule = &strict_rules[record->rule] };
	finding->record.count = 1;
	for (uint32_t i = 0; i < record->site_count; i++)
		if (!read_stack(stream, &finding->stacks[i]))
			return false;
	finding_count++;
	finding->suppressed_by = suppressions_match(finding);
	if (!finding->suppressed_by)
		print_finding(finding);
	return true;
}

/* False if the stream is cut short. */
static bool read_findings(FILE *stream)
{
	struct finding_record record;

	while (fread(&record, sizeof(record), 1, stream)) {
		if (record.type == FINDINGS_COMPLETE)
			return true;
		if (record.type == FINDING_NEW && !read_finding(stream, &record))
			return false;
		if (record.type == FINDINGS_NOTICE) {
			complain("strict: %s[%d]: %s", record.program, record.pid, record.text);
			fflush(stderr);
		}
		if (record.type == FINDING_COUNT && record.number < finding_count)
			findings[record.number].record.count = record.count;
	}
	return false;
}

/* The run may exit on this word, and its output has to be whole by then. */
static bool tell_run(int run, char word)
{
	fflush(stderr);
	return write(run, &word, sizeof(word)) == sizeof(word);
}

static int report(const char *suppressions, const char *json_path, FILE *stream, int run)
{
	FILE *json = NULL;
	bool passed;

	if (*suppressions && !suppressions_read(suppressions))
		return EXIT_FAILURE;
	if (*json_path) {
		json = fopen(json_path, "we");
		if (!json)
			return complain("cannot write %s: %s", json_path, strerror(errno));
	}
	tell_run(run, REPORTER_READY);

	passed = read_findings(stream);
	if (!passed)
		complain("strict: the fabric has ended, and findings may be missing");
	passed &= !print_summary(findings, finding_count);
	if (json && (!write_json(json, findings, finding_count) || fclose(json))) {
		complain("cannot write %s: %s", json_path, strerror(errno));
		passed = false;
	}
	return !tell_run(run, passed ? REPORTER_PASSED : REPORTER_FAILED);
}

static int descriptor(const char *number)
{
	return (int)strtol(number, NULL, 10);
}

int main(int argc, char **argv)
{
	static char lines[1 << 16];
	FILE *stream = argc == 5 ? fdopen(descriptor(argv[3]), "r") : NULL;

	setvbuf(stderr, lines, _IOFBF, sizeof(lines));
	setlocale(LC_CTYPE, "");
	if (!stream)
		return complain(REPORTER_PROGRAM " is for 'nonic run --strict' to start");
	return report(argv[1], argv[2], stream, descriptor(argv[4]));
}
