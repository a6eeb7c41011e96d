// SPDX-License-Identifier: GPL-2.0
/*
 * A file with no name goes away however pfm ends, even by SIGKILL. Some file
 * systems, such as NFS, have no such files. There the draft has a hidden name,
 * which pfm removes when it exits or gets a fatal signal.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "draft.h"
#include "util.h"

/* The folder is empty, or ends with a slash. */
static char *folder, *name;
static pid_t owner;

/* A child that has yet to exec shares our handlers, but the draft is not its own. */
static void remove_draft(void)
{
	if (name && getpid() == owner)
		unlink(name);
}

static void die_of_signal(int number)
{
	remove_draft();
	signal(number, SIG_DFL);
	raise(number);
}

static bool is_fatal(int number)
{
	static const int harmless[] = {
		SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH
	};
	struct sigaction action;

	for (size_t i = 0; i < ARRAY_SIZE(harmless); i++)
		if (number == harmless[i])
			return false;
	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_DFL;
}

static int open_named(mode_t mode)
{
	char *template = xasprintf("%s.pfm-XXXXXX", folder);
	mode_t mask = umask(0);
	sigset_t before;
	int fd;

	umask(mask);
	block_signals(&before);
	for (int number = 1; number < NSIG; number++)
		if (is_fatal(number))
			signal(number, die_of_signal);
	fd = mkostemp(template, O_CLOEXEC);
	if (fd >= 0) {
		name = template;
		fchmod(fd, mode & ~mask);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return fd;
}

int draft_open(const char *path, mode_t mode)
{
	char *itself;
	int fd = -1;

	folder = must(strndup(path, basename(path) - path));
	owner = getpid();
	atexit(remove_draft);

	itself = xasprintf("%s.", folder);
	/* An ordinary user can give such a file a name only by way of /proc. */
	if (!access(OWN_DESCRIPTORS, F_OK))
		fd = open(itself, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	free(itself);
	return fd >= 0 ? fd : open_named(mode);
}

const char *draft_path(int fd)
{
	char *source, *link;
	struct stat status;

	if (name || fstat(fd, &status))
		return name;
	source = xasprintf(OWN_DESCRIPTORS "/%d", fd);
	/* No other draft in this folder has the same inode. */
	link = xasprintf("%s.pfm-%d-%llu", folder, owner, (unsigned long long)status.st_ino);
	if (linkat(AT_FDCWD, source, AT_FDCWD, link, AT_SYMLINK_FOLLOW))
		free(link);
	else
		name = link;
	free(source);
	return name;
}

void draft_renamed(void)
{
	free(name);
	name = NULL;
}
