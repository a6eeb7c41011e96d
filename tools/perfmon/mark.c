// SPDX-License-Identifier: GPL-2.0
/* pfm mark: a user event from a shell script. */
#include <argz.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "util.h"

static const char help[] =
	"Usage: pfm mark [--] TEXT...\n"
	"Put TEXT in the recordings of 'pfm record --user-events' that watch this\n"
	"process. If none does, nothing happens.\n";

static const struct option long_options[] = {
	{ "help", no_argument, NULL, 'h' },
	{}
};

int cmd_mark(int argc, char **argv)
{
	struct perfmon_error err;
	size_t size;
	char *text;
	int ret;

	next_option(argc, argv, "h", long_options, help);
	if (optind == argc)
		die_usage("give the text of the mark");
	if (argz_create(argv + optind, &text, &size))
		die("out of memory");
	argz_stringify(text, size, ' ');
	size = strlen(text);
	if (size > PFM_EVENT_MAX_SIZE)
		die("the text has %zu bytes, and the limit is %d", size, PFM_EVENT_MAX_SIZE);
	if (perfmon_available(&err))
		die_error(&err);

	ret = perfmon_sys_event(0, PFM_EVENT_MARK, text, size);
	if (ret)
		die("cannot emit the mark: %s", strerror(-ret));
	free(text);
	return EXIT_SUCCESS;
}
