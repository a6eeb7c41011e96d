// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perf_event.h>
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/user_read.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "measure.h"
#include "verdict.h"

/* Runs of each length: enough to call a count right, and what it takes to call one wrong. */
#define MIN_RUNS	3
#define MAX_RUNS	25
/* Runs that are thrown away because their counters were shared, before giving up. */
#define MAX_SPOILT	25

/* What read() gives for the perf_event. */
struct perf_reading {
	__u64 value, time_enabled, time_running;
};

int open_on_self(const struct perfmon_events *events, const struct pfm_ring_arg *ring,
		 struct perfmon_error *err)
{
	int fd = perfmon_context_create(0, ring, err), ret;

	if (fd < 0)
		return fd;
	ret = perfmon_context_program(fd, events, err) ?: perfmon_attach_self(fd, err);
	if (ret)
		close(fd);
	return ret ?: fd;
}

void close_on_self(int fd)
{
	perfmon_sys_attach(fd, 0, PFM_NO_TARGET);
	close(fd);
}

static int fail_spoilt(struct perfmon_error *err)
{
	return perfmon_fail(err, EBUSY, "others had the counters for some of the time");
}

static int set_state(int fd, int state, struct perfmon_error *err)
{
	int ret = perfmon_sys_set_state(fd, 0, state);

	return ret ? perfmon_fail(err, -ret, "cannot start or stop a context: %m") : 0;
}

static int count_by_call(const struct measurement *m, int fd, unsigned long length, __u64 *values,
			 struct perfmon_error *err)
{
	struct perfmon_count counts[MAX_VALUES];
	int ret = set_state(fd, PFM_ST_START, err);

	if (ret)
		return ret;
	m->work(length);
	ret = set_state(fd, PFM_ST_STOP, err) ?:
	      perfmon_context_read(fd, 0, &m->events, counts, err);
	for (size_t e = 0; e < m->events.nr && !ret; e++) {
		values[e] = counts[e].value;
		ret = counts[e].flags ? fail_spoilt(err) : 0;
	}
	return ret;
}

/* The reader would quietly make the system call where the page offers no counter. */
static int read_in_user_mode(const struct perfmon_reader *reader, const struct pfarg_pmd_attr *pmd,
			     uint64_t *value, struct perfmon_error *err)
{
	int ret = perfmon_reader_read(reader, pmd->reg_set, pmd->reg_num, 1, value);

	if (ret < 0)
		return perfmon_fail(err, -ret, "cannot read the counter: %m");
	if (ret)
		return fail_spoilt(err);
	if (reader->page->live_set != pmd->reg_set + 1U || !reader->page->pmds[pmd->reg_num].index)
		return perfmon_fail(err, EBUSY, "the reader had to make the system call");
	return 0;
}

static int count_in_user_mode(const struct measurement *m, int fd, unsigned long length,
			      __u64 *value, struct perfmon_error *err)
{
	const struct pfarg_pmd_attr *pmd = &m->events.event->pmd;
	struct perfmon_reader reader;
	uint64_t before = 0, after = 0;
	int ret = perfmon_reader_open(&reader, fd);

	if (ret == -EACCES)
		return perfmon_fail(err, EACCES, "%s forbids it",
				    access("/proc/sys/kernel/perf_user_access", F_OK) ?
				    "perf's setting 'rdpmc'" : "kernel.perf_user_access");
	if (ret)
		return perfmon_fail(err, -ret, "cannot map the context's page: %m");
	ret = set_state(fd, PFM_ST_START, err) ?: read_in_user_mode(&reader, pmd, &before, err);
	if (!ret) {
		m->work(length);
		ret = read_in_user_mode(&reader, pmd, &after, err);
	}
	*value = after - before;
	perfmon_reader_close(&reader);
	return ret;
}

static int count_with_perfmon(const struct measurement *m, unsigned long length, __u64 *values,
			      struct perfmon_error *err)
{
	int fd = open_on_self(&m->events, NULL, err), ret;

	if (fd < 0)
		return fd;
	ret = m->user_read ? count_in_user_mode(m, fd, length, values, err) :
			     count_by_call(m, fd, length, values, err);
	close_on_self(fd);
	return ret;
}

static int switch_perf(int fd, unsigned long request, struct perf_reading *reading,
		       struct perfmon_error *err)
{
	if (!ioctl(fd, request, 0) && read(fd, reading, sizeof(*reading)) == sizeof(*reading))
		return 0;
	return perfmon_fail(err, EIO, "cannot control or read a perf_event");
}

static int run_once(const struct measurement *m, unsigned long length, __u64 *values,
		    struct perfmon_error *err)
{
	struct perf_reading before = {}, after = {};
	int ret = m->perf_fd ? switch_perf(m->perf_fd, PERF_EVENT_IOC_ENABLE, &before, err) : 0;

	if (ret)
		return ret;
	if (m->events.nr)
		ret = count_with_perfmon(m, length, values, err);
	else
		m->work(length);
	if (!m->perf_fd)
		return ret;

	ret = switch_perf(m->perf_fd, PERF_EVENT_IOC_DISABLE, &after, err) ?: ret;
	values[m->events.nr] = after.value - before.value;
	if (!ret && after.time_enabled - after.time_running !=
		    before.time_enabled - before.time_running)
		return fail_spoilt(err);
	return ret;
}

bool is_right(const struct measurement *m)
{
	for (size_t i = 0; i < m->nr; i++)
		if (m->difference[i] < m->low || m->difference[i] > m->high)
			return false;
	return true;
}

int measure(struct measurement *m, struct perfmon_error *err)
{
	__u64 least[2][MAX_VALUES], values[2][MAX_VALUES];
	unsigned int spoilt = 0;

	memset(least, 0xff, sizeof(least));
	m->nr = m->events.nr + !!m->perf_fd;
	m->runs = 0;
	while (m->runs < MIN_RUNS || (m->runs < MAX_RUNS && !is_right(m))) {
		int ret = check_time(err) ?: run_once(m, SHORT_LENGTH, values[0], err) ?:
			  run_once(m, SHORT_LENGTH + LENGTH, values[1], err);

		if (ret == -EBUSY && ++spoilt < MAX_SPOILT)
			continue;
		if (ret)
			return ret;
		m->runs++;
		for (size_t i = 0; i < m->nr; i++) {
			least[0][i] = MIN(least[0][i], values[0][i]);
			least[1][i] = MIN(least[1][i], values[1][i]);
			m->difference[i] = least[1][i] - least[0][i];
		}
	}
	return 0;
}
