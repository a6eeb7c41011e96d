// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replace.h"
#include "util.h"

static char *final_path, *new_path;
static pid_t owner;

static void remove_new_file(void)
{
	if (new_path && getpid() == owner)
		unlink(new_path);
}

static int open_special(const char *path)
{
	/* Without O_NONBLOCK, a FIFO that has no reader would hang pfm. */
	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 || fcntl(fd, F_SETFL, 0))
		die("cannot write %s: %m", path);
	return fd;
}

/*
 * Replace what a link points to, not the link: it may be /dev/stdout. realpath()
 * knows nothing of fs.protected_symlinks, so it must arrive where stat() did.
 */
static char *behind_links(const char *path, const struct stat *reached)
{
	char *real = realpath(path, NULL);
	struct stat status;

	if (!real || lstat(real, &status) || !same_file(&status, reached))
		die("cannot write %s: the file has been moved or deleted", path);
	return real;
}

int replace_open(const char *path, mode_t mode)
{
	mode_t mask = umask(0);
	struct stat status;
	int fd;

	umask(mask);
	if (!*path)
		die_usage("the name of the output file is empty");
	if (stat(path, &status)) {
		if (errno != ENOENT)
			die("cannot write %s: %m", path);
		final_path = xstrdup(path);
	} else if (S_ISREG(status.st_mode)) {
		final_path = behind_links(path, &status);
	} else {
		return open_special(path);
	}
	new_path = xasprintf("%s.XXXXXX", final_path);
	fd = mkostemp(new_path, O_CLOEXEC);
	if (fd < 0)
		die("cannot create %s: %m", path);
	fchmod(fd, mode & ~mask);
	owner = getpid();
	atexit(remove_new_file);
	return fd;
}

void replace_commit(void)
{
	struct stat status;
	char *old_path;

	if (!new_path)
		return;
	old_path = xasprintf("%s.old", final_path);
	if (!stat(final_path, &status) && status.st_size) {
		if (rename(final_path, old_path))
			die("cannot keep the earlier file as %s: %m", old_path);
		warning("the earlier file is now %s", old_path);
	}
	if (rename(new_path, final_path))
		die("cannot create %s: %m", final_path);
	free(old_path);
	free(new_path);
	new_path = NULL;
}
