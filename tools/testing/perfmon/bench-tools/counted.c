// SPDX-License-Identifier: GPL-2.0
/* counted NAME COMMAND...: runs a command between two calls that the emulator watches for. */

#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Both sides turn their hooks off a second after their last use, and that counts too. */
#define AFTERMATH	3

char trace_name[64];

static __attribute__((noipa)) void trace_begin(void)
{
}

static __attribute__((noipa)) void trace_end(void)
{
}

int main(int argc, char **argv)
{
	int status;
	pid_t child;

	if (argc < 3)
		errx(2, "usage: counted NAME COMMAND...");
	snprintf(trace_name, sizeof(trace_name), "%s", argv[1]);

	sleep(AFTERMATH);
	trace_begin();
	if (posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ) ||
	    waitpid(child, &status, 0) != child || status)
		errx(1, "%s failed", argv[1]);
	sleep(AFTERMATH);
	trace_end();
	return 0;
}
