// SPDX-License-Identifier: GPL-2.0
/* pfm: finds the command and runs it. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "util.h"

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
};

static int cmd_help(int argc, char **argv);
static int cmd_version(int argc, char **argv);

static const struct command commands[] = {
	{ "stat", cmd_stat, "count events in a command, in running threads or on CPUs" },
	{ "record", cmd_record, "sample a program, and write perf.data" },
	{ "report", cmd_report, "show the profile or the regions in a recording" },
	{ "script", cmd_script, "print the records of a recording in time order" },
	{ "top", cmd_top, "show the profile of running programs, as they run" },
	{ "diff", cmd_diff, "compare the profiles in two recordings" },
	{ "mark", cmd_mark, "put a note in the recordings that watch this process" },
	{ "list", cmd_list, "list the events or the kernel's markers" },
	{ "info", cmd_info, "say what the PMU has, what is free and what is allowed" },
	{ "check", cmd_check, "test that this machine counts and samples correctly" },
	{ "version", cmd_version, "print the version of pfm" },
	{ "help", cmd_help, "print this, or the options of a command" },
};

static void usage(FILE *to)
{
	fputs("Usage: pfm COMMAND [OPTION]...\n\n", to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\n'pfm COMMAND --help' lists the options of a command.\n", to);
}

static const struct command *find(const char *name)
{
	if (!strcmp(name, "-h") || !strcmp(name, "--help"))
		name = "help";
	if (!strcmp(name, "-v") || !strcmp(name, "--version"))
		name = "version";
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	die_usage("'%s' is not a command", name);
}

static int run(const struct command *command, int argc, char **argv)
{
	/* A recording keeps the command line, which starts with this. */
	argv[0] = xasprintf("pfm %s", command->name);
	command_name = argv[0];
	return command->run(argc, argv);
}

static int cmd_help(int argc, char **argv)
{
	char option[] = "--help", *ask[] = { NULL, option, NULL };

	command_name = "pfm";
	if (argc > 1 && find(argv[1])->run != cmd_help)
		return run(find(argv[1]), 2, ask);
	usage(stdout);
	return EXIT_SUCCESS;
}

static int cmd_version(int argc, char **argv)
{
	puts("pfm " PFM_VERSION);
	return EXIT_SUCCESS;
}

/*
 * If pfm starts with stderr closed, the next file that it opens becomes stderr and
 * gets the messages. The stand-ins fail every read and write as a closed descriptor
 * does, and are closed again for the monitored command.
 */
static void occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) != fd)
			die("cannot reserve descriptor %d: %m", fd);
}

int main(int argc, char **argv)
{
	int status;

	occupy_standard_descriptors();
	stdout = open_stream(STDOUT_FILENO);
	if (argc < 2) {
		usage(stderr);
		return EXIT_USAGE;
	}
	status = run(find(argv[1]), argc - 1, argv + 1);
	close_output(stdout, "standard output");
	return status;
}
