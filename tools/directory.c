/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where a fabric's directory is, and where this tree's private files are. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/command.h"
#include "tools/fabric.h"

/* Under `unshare -r` every user is root, so names use the uid outside the namespace. */
static unsigned long outer_uid(void)
{
	unsigned long uid = geteuid();
	FILE *map = fopen("/proc/self/uid_map", "re");
	char line[128];

	if (!map)
		return uid;
	while (fgets(line, sizeof(line), map)) {
		char *at = line;
		unsigned long inside = strtoul(at, &at, 10);
		unsigned long outside = strtoul(at, &at, 10);

		if (uid >= inside && uid - inside < strtoul(at, &at, 10)) {
			uid = outside + (uid - inside);
			break;
		}
	}
	fclose(map);
	return uid;
}

static int check_fits(int length, const char *path)
{
	if (length < PATH_MAX)
		return 0;
	complain("the path %.60s... is too long", path);
	return ENAMETOOLONG;
}

/* Another user who made @path first could read the fabric, or pose as it. */
static int secure_directory(const char *path, bool create)
{
	struct stat status;
	int error;

	if ((create && mkdir(path, S_IRWXU) && errno != EEXIST) || lstat(path, &status)) {
		error = errno;
		if (error == ENOENT && !create)
			return 0;
		complain("cannot use the directory %s: %s", path, strerror(error));
		return error;
	}
	if (!S_ISDIR(status.st_mode))
		complain("%s is not a directory", path);
	else if (status.st_uid != geteuid())
		complain(
			"%s belongs to another user (uid %u); choose a directory with --fabric PATH",
			path, status.st_uid);
	else if (status.st_mode & (S_IRWXG | S_IRWXO))
		complain("other users can enter %s; a fabric's directory needs 'chmod 700'", path);
	else
		return 0;
	return EACCES;
}

/* su and sudo may leave XDG_RUNTIME_DIR pointing at another user's. */
static int user_directory(char path[PATH_MAX], bool create)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	struct stat status;
	int length;

	if (runtime && runtime[0] == '/' && !stat(runtime, &status) && status.st_uid == geteuid())
		length = snprintf(path, PATH_MAX, "%s/nonic", runtime);
	else
		length = snprintf(path, PATH_MAX, "/tmp/nonic-%lu", outer_uid());
	return check_fits(length, path) ?: secure_directory(path, create);
}

static int named_directory(char path[PATH_MAX], const char *name, bool create)
{
	struct stat network = { 0 };
	char base[PATH_MAX];
	int error;

	if (name && (!strcmp(name, ".") || !strcmp(name, ".."))) {
		complain("'%s' cannot name a fabric; for a directory, write '%s/'", name, name);
		return EINVAL;
	}
	error = user_directory(base, create);
	if (error)
		return error;
	if (name)
		return check_fits(snprintf(path, PATH_MAX, "%s/%s", base, name), path);
	stat("/proc/self/ns/net", &network);
	return check_fits(
		snprintf(path, PATH_MAX, "%s/default.%lu", base, (unsigned long)network.st_ino),
		path);
}

static const char *nonempty_variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

int fabric_locate(struct fabric_link *link, bool create)
{
	const char *name = config.fabric			 ?:
				   nonempty_variable(ENV_FABRIC) ?:
								   nonempty_variable(ENV_DIRECTORY);
	char path[PATH_MAX];
	int error;

	if (name && strchr(name, '/'))
		error = check_fits(snprintf(path, sizeof(path), "%s", name), path);
	else
		error = named_directory(path, name, create);
	error = error ?: secure_directory(path, create);
	if (!error && !realpath(path, link->directory))
		memcpy(link->directory, path, sizeof(path));
	return error;
}

int private_path(char path[PATH_MAX], const char *name)
{
	char root[PATH_MAX];

	if (!realpath("/proc/self/exe", root)) {
		int error = errno;

		complain("cannot find this program through /proc/self/exe: %s", strerror(error));
		return error;
	}
	for (int level = 0; level < 2; level++) {
		char *slash = strrchr(root, '/');

		if (slash)
			*slash = '\0';
	}
	return check_fits(
		snprintf(path, PATH_MAX, "%s/lib/nonic%s%s", root, *name ? "/" : "", name), path);
}
