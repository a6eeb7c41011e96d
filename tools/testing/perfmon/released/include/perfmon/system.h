/* SPDX-License-Identifier: GPL-2.0 */
/* What this machine offers, from /sys/kernel/perfmon. */
#ifndef PERFMON_SYSTEM_H
#define PERFMON_SYSTEM_H

#include <perfmon/error.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERFMON_SYSFS "/sys/kernel/perfmon"

/**
 * perfmon_available() - check that the kernel has perfmon
 * @err: why not
 *
 * Return: 0 or -ENOSYS.
 */
int perfmon_available(struct perfmon_error *err);

/**
 * perfmon_read_line() - read the first line of a file, without its newline
 * @text: where to; empty on failure
 * @size: bytes at @text
 * @format: as for printf(): the path
 * @...: its arguments
 *
 * Return: 0 or a negative errno.
 */
int perfmon_read_line(char *text, size_t size, const char *format, ...)
	PERFMON_ATTRIBUTE(__format__(__printf__, 3, 4));

/**
 * perfmon_sysfs_number() - read a number
 * @name: a file under PERFMON_SYSFS, such as "pmu_desc/counters_free"
 *
 * Return: the number or a negative errno.
 */
long long perfmon_sysfs_number(const char *name);

/**
 * perfmon_has_pmu() - whether there are hardware counters
 *
 * Return: false if only the software counters work.
 */
bool perfmon_has_pmu(void);

/**
 * perfmon_kernel_allowed() - whether the caller may monitor kernel mode
 *
 * Return: the kernel's answer.
 */
bool perfmon_kernel_allowed(void);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_SYSTEM_H */
