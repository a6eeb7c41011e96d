// SPDX-License-Identifier: GPL-2.0
/*
 * The layout is perf's, so that each tool finds what the other has kept, and
 * "perf buildid-cache" manages it: the copy of a file is FOLDER/PATH/ID/elf, and
 * FOLDER/.build-id/ has a link to its folder. Files without a build ID, which perf
 * does not keep, have their links in FOLDER/.checksum/.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache.h"
#include "identity.h"
#include "util.h"

const char *cache_default_folder(void)
{
	const char *home = getenv("HOME");

	return getenv("PERF_BUILDID_DIR") ?: home && *home ? xasprintf("%s/.debug", home) : NULL;
}

static char *id_of(struct cache_key key)
{
	char text[BUILD_ID_TEXT];

	if (key.build_id->size)
		return xstrdup(build_id_text(key.build_id, text));
	if (key.file && key.file->status == DATA_FILE_READ)
		return xasprintf("%08x%016llx", key.file->checksum, key.file->modified);
	return NULL;
}

static char *link_of(const char *folder, struct cache_key key, const char *id)
{
	return xasprintf("%s/%s/%.2s/%s", folder, key.build_id->size ? ".build-id" : ".checksum",
			 id, id + 2);
}

char *cache_path(const char *folder, struct cache_key key, const char *part)
{
	char *id = folder ? id_of(key) : NULL, *link, *path;

	if (!id)
		return NULL;
	link = link_of(folder, key, id);
	path = xasprintf("%s/%s", link, part);
	free(link);
	free(id);
	return path;
}

/* Makes the folders that lead to @path. The files may be other people's, so they are private. */
static bool make_folders(char *path)
{
	bool made = true;

	for (char *slash = path; made && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		made = !mkdir(path, 0700) || errno == EEXIST;
	}
	return made;
}

/* The copy gets its name when it is whole. A link would change along with a file overwritten. */
static bool copy_file(int from, char *path)
{
	char *draft = xasprintf("%s.XXXXXX", path);
	int to = make_folders(path) ? mkostemp(draft, O_CLOEXEC) : -1, error;
	ssize_t sent = -1;
	off_t offset = 0;

	while (to >= 0 && (sent = sendfile(to, from, &offset, INT_MAX)) > 0)
		;
	error = sent ? errno : 0;
	if (to >= 0 && (close(to) || error || rename(draft, path))) {
		error = error ?: errno;
		unlink(draft);
	}
	free(draft);
	errno = error;
	return !error;
}

bool cache_add(const char *folder, struct cache_key key, const char *path, int fd)
{
	char *id = id_of(key), *link, *copy, *relative, *kept;
	bool added;

	if (!id)
		return true;
	kept = cache_path(folder, key, "elf");
	link = link_of(folder, key, id);
	copy = xasprintf("%s%s/%s/elf", folder, path, id);
	relative = xasprintf("../..%s/%s", path, id);
	added = !access(kept, R_OK);
	if (!added && copy_file(fd, copy) && make_folders(link)) {
		unlink(link);
		added = !symlink(relative, link) || errno == EEXIST;
	}
	free(relative);
	free(copy);
	free(link);
	free(kept);
	free(id);
	return added;
}
