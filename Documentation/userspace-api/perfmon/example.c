// SPDX-License-Identifier: GPL-2.0
/* The tutorial's program: what a command has used at each system call. */

#include <err.h>
#include <linux/perfmon.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static long base;

#define pfm(call, ...) ({						\
	long result = syscall(base + PFM_SYS_##call, __VA_ARGS__);	\
									\
	if (result < 0)							\
		err(1, #call);						\
	result;								\
})

static void find_calls(void)
{
	FILE *file = fopen("/sys/kernel/perfmon/syscall", "r");

	if (!file || fscanf(file, "%ld", &base) != 1)
		errx(1, "this kernel has no perfmon");
	fclose(file);
}

/* Returns with the command in the ptrace stop that follows its exec. */
static pid_t launch(char **command)
{
	pid_t child = fork();

	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	if (child < 0 || waitpid(child, NULL, 0) < 0)
		err(1, "launch");
	return child;
}

int main(int argc, char **argv)
{
	struct pfarg_pmr counts[] = {
		{ .reg_num = PFM_PMD_TASK_CLOCK },
		{ .reg_num = PFM_PMD_PAGE_FAULTS },
	};
	int fd, status, signal = 0;
	pid_t child;

	if (argc < 2)
		errx(2, "usage: %s COMMAND...", argv[0]);
	find_calls();
	child = launch(argv + 1);

	fd = pfm(CREATE, 0, NULL, NULL, NULL, (size_t)0);
	pfm(WRITE, fd, 0, PFM_RW_PMD, counts, sizeof(counts));
	pfm(ATTACH, fd, 0, child);
	pfm(SET_STATE, fd, 0, PFM_ST_START);

	do {
		ptrace(PTRACE_SYSCALL, child, NULL, signal);
		waitpid(child, &status, 0);
		signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		pfm(READ, fd, 0, PFM_RW_PMD, counts, sizeof(counts));
		printf("%10llu ns %4llu page faults%s\n", counts[0].reg_value, counts[1].reg_value,
		       counts[0].reg_flags & PFM_REGFL_STATUS ? " (not exact)" : "");
	} while (WIFSTOPPED(status));
	return 0;
}
