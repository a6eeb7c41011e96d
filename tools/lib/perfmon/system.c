// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

int perfmon_read_line(char *text, size_t size, const char *format, ...)
{
	char path[PATH_MAX];
	ssize_t length;
	va_list args;
	int fd;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	text[0] = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	length = read(fd, text, size - 1);
	if (length < 0)
		length = -errno;
	close(fd);
	if (length < 0)
		return length;
	text[length] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return 0;
}

long long perfmon_sysfs_number(const char *name)
{
	char text[32], *end;
	long long number;
	int ret;

	ret = perfmon_read_line(text, sizeof(text), PERFMON_SYSFS "/%s", name);
	if (ret)
		return ret;
	number = strtoll(text, &end, 0);
	return end == text || *end || number < 0 ? -EINVAL : number;
}

int perfmon_available(struct perfmon_error *err)
{
	long base = perfmon_syscall_base();

	if (base > 0)
		return 0;
	if (base != -ENOENT)
		return perfmon_fail(err, ENOSYS, "cannot read " PERFMON_SYSFS "/syscall: %s",
				    strerror(-base));
	if (access("/sys/kernel", F_OK))
		return perfmon_fail(err, ENOSYS,
				    "sysfs is not mounted, so perfmon cannot be found\n"
				    "Run 'mount -t sysfs none /sys'.");
	return perfmon_fail(err, ENOSYS,
			    "this kernel has no perfmon: there is no " PERFMON_SYSFS "/syscall\n"
			    "Boot a kernel built with CONFIG_PERFMON=y, and without perfmon=off.");
}

bool perfmon_has_pmu(void)
{
	char backend[32];

	return !perfmon_read_line(backend, sizeof(backend), PERFMON_SYSFS "/pmu_desc/backend") &&
	       strcmp(backend, "none");
}

/* Asks the kernel, since capabilities, lockdown and LSMs all have a say. */
bool perfmon_kernel_allowed(void)
{
	struct pfarg_pmr pmc = {
		.reg_num = PFM_PMC_TASK_CLOCK,
		.reg_value = PFM_TASK_CLOCK_KERNEL,
	};
	int fd = perfmon_sys_create(PFM_FL_CLOEXEC, NULL, NULL, NULL, 0), ret;

	if (fd < 0)
		return false;
	ret = perfmon_sys_write(fd, 0, PFM_RW_PMC, &pmc, sizeof(pmc));
	close(fd);
	return !ret;
}
