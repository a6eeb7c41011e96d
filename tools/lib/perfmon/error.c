// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <perfmon/error.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int perfmon_fail(struct perfmon_error *err, int code, const char *format, ...)
{
	char text[sizeof(err->cause) + sizeof(err->remedy)], *remedy = text;
	va_list args;

	/* So that %m describes @code. */
	errno = code;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	err->code = code;
	snprintf(err->cause, sizeof(err->cause), "%s", strsep(&remedy, "\n"));
	snprintf(err->remedy, sizeof(err->remedy), "%s", remedy ?: "");
	return -code;
}
