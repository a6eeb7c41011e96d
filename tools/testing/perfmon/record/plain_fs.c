// SPDX-License-Identifier: GPL-2.0
/* For LD_PRELOAD: every file system lacks O_TMPFILE and RENAME_NOREPLACE, as NFS does. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

int open(const char *path, int flags, ...)
{
	mode_t mode = 0;
	va_list args;

	if ((flags & O_TMPFILE) == O_TMPFILE) {
		errno = EOPNOTSUPP;
		return -1;
	}
	va_start(args, flags);
	if (flags & O_CREAT)
		mode = va_arg(args, mode_t);
	va_end(args);
	return openat(AT_FDCWD, path, flags, mode);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned int flags)
{
	errno = EINVAL;
	return -1;
}
