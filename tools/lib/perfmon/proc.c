// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <errno.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proc.h"

static int status_field(pid_t tid, const char *field, char *value, size_t size)
{
	size_t length = strlen(field);
	int ret = -ENOENT;
	char line[256];
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", tid);
	status = fopen(line, "re");
	if (!status)
		return -errno;
	while (ret && fgets(line, sizeof(line), status)) {
		if (strncmp(line, field, length) || line[length] != ':')
			continue;
		snprintf(value, size, "%s", line + length + strspn(line + length, ":\t "));
		ret = 0;
	}
	fclose(status);
	return ret;
}

long perfmon_status_number(pid_t tid, const char *field)
{
	char value[32];

	return status_field(tid, field, value, sizeof(value)) ?: atol(value);
}

unsigned long long perfmon_status_mask(pid_t tid, const char *field)
{
	char value[32];

	return status_field(tid, field, value, sizeof(value)) ? 0 : strtoull(value, NULL, 16);
}

bool perfmon_has_exited(pid_t tid)
{
	char state[32];

	return status_field(tid, "State", state, sizeof(state)) || strchr("ZX", *state);
}

bool perfmon_is_stuck(pid_t tid)
{
	char state[32];

	return !status_field(tid, "State", state, sizeof(state)) && *state == 'D';
}

bool perfmon_is_running(pid_t tid)
{
	char call[16];

	perfmon_read_line(call, sizeof(call), "/proc/%d/syscall", tid);
	return !strcmp(call, "running");
}
