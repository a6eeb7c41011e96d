/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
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

#define PERFMON_PMU_NAME_SIZE	64

/**
 * perfmon_pmu_name() - name one of the machine's PMUs
 * @id: its ID. There is a PMU for each type of core, and they count from 0.
 * @name: receives perf's name for it, which is also that of its folder in
 *	``/sys/kernel/perfmon/pmus``
 * @size: bytes at @name; ``PERFMON_PMU_NAME_SIZE`` is enough
 *
 * Return: the number of PMUs; -ENOENT if there is no such PMU, or the kernel is
 * too old to list them; or -ERANGE if @size is too small.
 */
int perfmon_pmu_name(unsigned int id, char *name, size_t size);

/**
 * perfmon_kernel_allowed() - whether the caller may monitor kernel mode
 *
 * Return: the kernel's answer.
 */
bool perfmon_kernel_allowed(void);

/**
 * perfmon_tracefs_path() - find tracefs, which names and describes the tracepoints
 * @path: receives the folder where it is mounted
 * @size: bytes at @path
 * @err: the failure
 *
 * Return: 0; -ENOENT if it is not mounted; -EACCES if the caller may not read it; or
 * -ERANGE if @size is too small.
 */
int perfmon_tracefs_path(char *path, size_t size, struct perfmon_error *err);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_SYSTEM_H */
