/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* nonic doctor. */
#include "tools/doctor.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "providers/compat/releases.h"
#include "tools/command.h"
#include "tools/fabric.h"

#define SELFTEST "nonic-selftest"
#define VERBS_SONAME "libibverbs.so.1"

static const char *subject;
static enum verdict worst;

static void print_indented(const char *label, const char *text)
{
	printf("%-9s%-15s%s", "", "", label);
	print_escaped(stdout, text);
	putchar('\n');
}

void doctor_report(enum verdict verdict, const char *remedy, const char *format, ...)
{
	static const char *const words[] = { "ok", "warning", "FAILED" };
	char line[PATH_MAX + 256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	printf("%-9s%-15s", words[verdict], subject);
	print_escaped(stdout, line);
	putchar('\n');
	if (remedy)
		print_indented("to mend: ", remedy);
	fflush(stdout);
	worst = MAX_OF(worst, verdict);
}

static void check_installation(void)
{
	static const char *const files[] = { "nonicd",
					     "libnonic-preload.so",
					     "libnonic-engine.so",
					     "libnonic-trace.so",
					     "nonic-reporter",
					     "libnonic.so.1",
					     SELFTEST };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (private_path(path, files[i]) || access(path, R_OK)) {
			doctor_report(VERDICT_FAILED,
				      "install nonic again; bin/ and lib/nonic/ must move together",
				      "%s is missing", path);
			return;
		}
	}
	private_path(path, "");
	doctor_report(VERDICT_OK, NULL, "nonic " NONIC_VERSION " in %s", path);
}

/* The file is named libibverbs.so.1.MINOR.RELEASE.PATCH. Returns 0 if it is not. */
static unsigned long release_in_name(const char *path)
{
	const char *version = strstr(strrchr(path, '/'), VERBS_SONAME ".");
	const char *release = version ? strchr(version + sizeof(VERBS_SONAME), '.') : NULL;

	return release ? strtoul(release + 1, NULL, 10) : 0;
}

static void check_libibverbs(void)
{
	void *library = dlopen(VERBS_SONAME, RTLD_LAZY | RTLD_LOCAL);
	char path[PATH_MAX], remedy[128];
	unsigned long release;
	struct link_map *map;

	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) || !realpath(map->l_name, path)) {
		doctor_report(VERDICT_FAILED, "install libibverbs1 (Debian) or libibverbs (Fedora)",
			      "%s", dlerror() ?: "cannot find the file of " VERBS_SONAME);
		return;
	}
	release = release_in_name(path);
	snprintf(remedy, sizeof(remedy), "if the transfer fails, use a release from %d to %d",
		 VERBS_OLDEST_RELEASE, VERBS_NEWEST_RELEASE);
	/* The provider judges by the layout, which a later release may well have kept. */
	if (release >= VERBS_OLDEST_RELEASE && release <= VERBS_NEWEST_RELEASE)
		doctor_report(VERDICT_OK, NULL, "release %lu, %s", release, path);
	else if (release)
		doctor_report(VERDICT_WARNING, remedy, "nonic does not know release %lu, %s",
			      release, path);
	else
		doctor_report(VERDICT_WARNING, remedy, "cannot tell the release of %s", path);
}

static void check_directory(void)
{
	struct fabric_link link = { 0 };
	int error = fabric_try_open(&link);

	if (!error) {
		if (fabric_report_write_failures(&link))
			doctor_report(VERDICT_WARNING, "make room on that disk",
				      "the one in %s has failed to write a file", link.directory);
		else
			doctor_report(VERDICT_OK, NULL, "one is running in %s", link.directory);
		close(link.socket);
	} else if (error == ESRCH) {
		doctor_report(VERDICT_OK, NULL, "none is running; it would be in %s",
			      link.directory);
	} else {
		doctor_report(VERDICT_FAILED,
			      error == EPROTO || error == ETIMEDOUT ?
				      "end it with 'nonic down --force'" :
				      "choose another place with --fabric PATH or XDG_RUNTIME_DIR",
			      "it cannot be used: %s", strerror(error));
	}
}

/* Runs this command again, with its output going to @output. Returns the wait status. */
static int run_nonic(char *const *words, int output)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		dup2(output, STDOUT_FILENO);
		dup2(output, STDERR_FILENO);
		execv("/proc/self/exe", words);
		_exit(EXIT_FAILURE);
	}
	if (child > 0)
		waitpid(child, &status, 0);
	return status;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void report_failed_transfer(int status, FILE *output)
{
	char line[512];

	if (WIFSIGNALED(status))
		doctor_report(VERDICT_FAILED, NULL, "the test program ended with: %s",
			      strsignal(WTERMSIG(status)));
	else
		doctor_report(VERDICT_FAILED, NULL, "the test program could not finish");
	rewind(output);
	while (fgets(line, sizeof(line), output)) {
		line[strcspn(line, "\n")] = '\0';
		print_indented("", line);
	}
	print_indented("to mend: ", "see to what the lines above name, starting with the first");
}

/* On a fabric of its own, so that a live one's options and faults play no part. */
static void check_transfer(void)
{
	char directory[PATH_MAX], program[PATH_MAX];
	char *run[] = { "nonic", "run", "--verbose", "--fabric", directory, program, NULL };
	char *down[] = { "nonic", "down", "--force", "--fabric", directory, NULL };
	FILE *output = tmpfile();
	int status;

	snprintf(directory, sizeof(directory), "%s/nonic-doctor.XXXXXX",
		 getenv("TMPDIR") ?: "/tmp");
	if (!output || private_path(program, SELFTEST) || !mkdtemp(directory)) {
		doctor_report(VERDICT_FAILED,
			      "make /tmp, or the directory that TMPDIR names, writable",
			      "cannot make temporary files: %s", strerror(errno));
		if (output)
			fclose(output);
		return;
	}
	status = run_nonic(run, fileno(output));
	run_nonic(down, fileno(output));
	nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	if (status)
		report_failed_transfer(status, output);
	else
		doctor_report(VERDICT_OK, NULL, "a WRITE, a SEND and a READ between two processes");
	fclose(output);
}

static int examine(int count, char **operands)
{
	static const struct {
		const char *subject;
		void (*run)(void);
	} checks[] = {
		{ "installation", check_installation },
		{ "libibverbs", check_libibverbs },
		{ "peer memory", check_peer_memory },
		{ "shared memory", check_shared_memory },
		{ "limits", check_limits },
		{ "wire", check_port },
		{ "watchpoints", check_watchpoints },
		{ "fabric", check_directory },
		{ "transfer", check_transfer },
	};

	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		subject = checks[i].subject;
		checks[i].run();
	}
	return worst == VERDICT_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
}

static const struct command doctor_command = {
	.name = "doctor",
	.order = 90,
	.summary = "check what could stop nonic on this machine",
	.description =
		"Checks what nonic needs, runs a transfer between two processes, and says how\n"
		"to mend each failure. The exit status is 1 if a check has failed.\n",
	.run = examine,
};
REGISTRY_ADD(commands, doctor_command);
