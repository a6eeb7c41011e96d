/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* What the library's files share and do not export. */
#ifndef PERFMON_INTERNAL_H
#define PERFMON_INTERNAL_H

#include <linux/types.h>
#include <perfmon/error.h>
#include <stdbool.h>
#include <stddef.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define __hidden		__attribute__((__visibility__("hidden")))

/* The number of the first system call, or a negative errno. */
__hidden long perfmon_syscall_base(void);

/* Cuts the white space off both ends of @text. */
__hidden char *perfmon_trim(char *text);
/* Copies as much of @text as fits, in lower case. Returns whether that was all. */
__hidden bool perfmon_copy_lower(char *copy, size_t size, const char *text);
/* Reads a decimal number, or a hexadecimal one after "0x". Returns what follows, or NULL. */
__hidden const char *perfmon_parse_number(const char *text, __u64 *value);

/* Failures that several calls can meet. Each returns the negative errno. */
__hidden int perfmon_fail_as(struct perfmon_error *err, const struct perfmon_error *same);
__hidden int perfmon_fail_memory(struct perfmon_error *err);
__hidden int perfmon_fail_size(struct perfmon_error *err, const char *name, size_t size);
__hidden int perfmon_fail_no_pmu(struct perfmon_error *err, const char *event);
__hidden int perfmon_fail_busy(struct perfmon_error *err, const char *what);
__hidden int perfmon_fail_no_fit(struct perfmon_error *err, const char *where);
__hidden int perfmon_fail_kernel_mode(struct perfmon_error *err, const char *event);
__hidden int perfmon_fail_paranoid(struct perfmon_error *err, const char *what, int level,
				   const char *alternative);

#endif /* PERFMON_INTERNAL_H */
