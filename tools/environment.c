/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#include "tools/environment.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/command.h"
#include "tools/stacks.h"

#define PRELOAD "libnonic-preload.so"
#define TRACE_PRELOAD "libnonic-trace.so"
#define HEAP_PRELOAD "libnonic-heap.so"
#define HELGRIND_SUPPRESSIONS "helgrind.supp"
/* AddressSanitizer otherwise refuses to start behind any preloaded library. */
#define ASAN_LINK_ORDER "verify_asan_link_order=0"

typedef int (*setter)(const char *name, const char *value);

/* A variable that holds entries between colons. */
struct path_list {
	const char *name;
	FILE *out;
	char *text;
	size_t size;
};

static void list_begin(struct path_list *list, const char *name)
{
	*list = (struct path_list){ .name = name };
	list->out = open_memstream(&list->text, &list->size);
	if (!list->out)
		exit(complain("out of memory"));
}

static void list_add(struct path_list *list, const char *entry, size_t length)
{
	fprintf(list->out, "%s%.*s", ftell(list->out) ? ":" : "", (int)length, entry);
}

/* Adds the variable's present entries, but for those that contain @ours. */
static void list_inherit(struct path_list *list, const char *separators, const char *ours)
{
	for (const char *at = getenv(list->name); at && *at;) {
		size_t length = strcspn(at, separators);

		if (!memmem(at, length, ours, strlen(ours)))
			list_add(list, at, length);
		at += length + !!at[length];
	}
}

/* Without @set, the list is dropped. */
static int list_end(struct path_list *list, setter set)
{
	int error = 0;

	if (fclose(list->out))
		exit(complain("out of memory"));
	if (set && (list->size || getenv(list->name)))
		error = set(list->name, list->text);
	free(list->text);
	return error;
}

static int find_private_file(char path[PATH_MAX], const char *name)
{
	int error = private_path(path, name);

	if (!error && access(path, R_OK)) {
		error = errno;
		complain("%s: %s; the installation is incomplete", path, strerror(error));
	}
	return error;
}

/* LD_PRELOAD splits at spaces too, so under such a path the library is found by its name. */
static int add_preload(struct path_list *list, const char *name)
{
	char path[PATH_MAX];
	int error = find_private_file(path, name);
	const char *entry = strchr(path, ' ') ? name : path;

	if (!error)
		list_add(list, entry, strlen(entry));
	return error;
}

/*
 * nonic's libraries come first. Their hooks pass each call on to the next library, whereas an
 * allocator that defines mmap() and munmap() makes the system calls itself. The heap's is the very
 * first, so that the other's free() sees only glibc's blocks.
 */
static int set_preloads(setter set)
{
	struct path_list list;
	int error;

	list_begin(&list, "LD_PRELOAD");
	error = (config.shared_heap ? add_preload(&list, HEAP_PRELOAD) : 0)    ?:
			(config.trace ? add_preload(&list, TRACE_PRELOAD) : 0) ?:
			add_preload(&list, PRELOAD);
	list_inherit(&list, ": ", "libnonic-");
	return list_end(&list, error ? NULL : set) ?: error;
}

#define for_each_model(about, item)                           \
	for (const struct join_model *item = (about)->models; \
	     item < (about)->models + (about)->model_count; item++)

static bool uses_own_provider(const struct join_model *model)
{
	return *model->provider &&
	       (config.provider == CONFIG_PROVIDER_NONIC || !model->has_system_provider);
}

static int check_provider_choice(const struct join_reply *about)
{
	for_each_model(about, model)
		if (config.provider == CONFIG_PROVIDER_NONIC || model->has_system_provider)
			return 0;
	complain("--provider system: rdma-core has no provider for the %s model",
		 about->models[0].name);
	return EINVAL;
}

static int set_providers(const struct join_reply *about, setter set)
{
	char paths[JOIN_MAX_MODELS * PATH_MAX] = "", *end = paths;
	int error = check_provider_choice(about);

	for_each_model(about, model) {
		if (error || !uses_own_provider(model))
			continue;
		if (end != paths)
			*end++ = ':';
		error = find_private_file(end, model->provider);
		end += strlen(end);
	}
	return error ?: set("NONIC_PROVIDERS", paths);
}

static int set_library_path(const struct join_reply *about, const char *private, setter set)
{
	const char *present = getenv("LD_LIBRARY_PATH");
	struct path_list list;

	list_begin(&list, "LD_LIBRARY_PATH");
	for_each_model(about, model) {
		if (!uses_own_provider(model) || !*model->provider_library_path)
			continue;
		list_add(&list, private, strlen(private));
		fprintf(list.out, "/%s", model->provider_library_path);
	}
	if (strchr(private, ' '))
		list_add(&list, private, strlen(private));
	if (!ftell(list.out) && !(present && strstr(present, private)))
		return list_end(&list, NULL);
	list_inherit(&list, ":", private);
	return list_end(&list, set);
}

static int set_sanitizer_options(setter set)
{
	struct path_list list;

	list_begin(&list, "ASAN_OPTIONS");
	list_add(&list, ASAN_LINK_ORDER, strlen(ASAN_LINK_ORDER));
	list_inherit(&list, ":", ASAN_LINK_ORDER);
	return list_end(&list, set);
}

/* valgrind splits its variable at spaces, and has no way to quote one. */
static int set_valgrind_options(const char *private, setter set)
{
	const char *present = getenv("VALGRIND_OPTS") ?: "";
	char *options;
	int error;

	if (strpbrk(private, " \t\n"))
		return 0;
	if (strstr(present, private))
		return set("VALGRIND_OPTS", present);
	if (asprintf(&options, "--suppressions=%s/" HELGRIND_SUPPRESSIONS "%s%s", private,
		     *present ? " " : "", present) < 0)
		exit(complain("out of memory"));
	error = set("VALGRIND_OPTS", options);
	free(options);
	return error;
}

static int set_users(const struct join_reply *about, setter set)
{
	char text[16 * (MAX_ALLOWED_USERS + 1)];
	int used;

	if (!about->allowed_user_count)
		return getenv(ENV_USERS) ? set(ENV_USERS, "") : 0;
	used = snprintf(text, sizeof(text), "%u", about->owner);
	for (unsigned int i = 0; i < MIN_OF(about->allowed_user_count, MAX_ALLOWED_USERS); i++)
		used += snprintf(text + used, sizeof(text) - used, " %u", about->allowed_users[i]);
	return set(ENV_USERS, text);
}

static int set_model_variables(const struct fabric_link *link, const struct join_model *model,
			       setter set)
{
	int error = 0;

	for (const char *entry = model->environment; *entry && !error; entry += strlen(entry) + 1) {
		char name[128], in_tree[PATH_MAX + sizeof(model->environment)];
		int length = (int)strcspn(entry, "=");
		const char *given = entry + length + !!entry[length];

		snprintf(name, sizeof(name), "%.*s", length, entry);
		snprintf(in_tree, sizeof(in_tree), "%s%s", link->node_directory, given);
		error = set(name, strncmp(given, "/sys", 4) ? getenv(name) ?: given : in_tree);
	}
	return error;
}

int environment_for_each(const struct fabric_link *link, setter set)
{
	char private[PATH_MAX];
	int error = private_path(private, "");

	if (!error && strchr(private, ':')) {
		complain("the dynamic loader cannot load from %s, whose name has a ':'", private);
		return EINVAL;
	}
	error = error ?: set_providers(&link->about, set);
	error = error ?: set_preloads(set);
	error = error ?: set_library_path(&link->about, private, set);
	error = error ?: set(ENV_DIRECTORY, link->node_directory);
	/* So that a nonic command in there means this fabric too. */
	error = error ?: set(ENV_FABRIC, link->directory);
	error = error ?: set_users(&link->about, set);
	if (config.verbose)
		error = error ?: set(ENV_VERBOSE, "1");
	error = error ?: set_sanitizer_options(set) ?: set_valgrind_options(private, set);
	for_each_model(&link->about, model)
		error = error ?: set_model_variables(link, model, set);
	return error ?: stacks_for_each(link, set);
}

int environment_set(const char *name, const char *value)
{
	if (!setenv(name, value, 1))
		return 0;
	complain("out of memory");
	return ENOMEM;
}

int environment_apply(const struct fabric_link *link)
{
	return environment_for_each(link, environment_set);
}
