/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A libperfmon function that fails returns a negative errno. If it takes a
 * struct perfmon_error, it also says there what went wrong and what to do.
 */
#ifndef PERFMON_ERROR_H
#define PERFMON_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

#define PERFMON_ATTRIBUTE(...) __attribute__((__VA_ARGS__))

/**
 * struct perfmon_error - a failure, in words for the user
 * @code: a positive errno
 * @cause: what went wrong
 * @remedy: what to do about it; may be empty, or several lines
 */
struct perfmon_error {
	int code;
	char cause[512];
	char remedy[512];
};

/**
 * perfmon_fail() - describe a failure
 * @err: where to
 * @code: a positive errno
 * @format: as for printf(): the cause. What follows a newline is the remedy.
 * @...: its arguments
 *
 * Return: -@code.
 */
int perfmon_fail(struct perfmon_error *err, int code, const char *format, ...)
	PERFMON_ATTRIBUTE(__format__(__printf__, 3, 4));

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_ERROR_H */
