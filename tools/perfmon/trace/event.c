// SPDX-License-Identifier: GPL-2.0
/* The events spe/.../ and etm/.../. They take perf's names for units and terms too. */
#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "event.h"
#include "util.h"

#define DEFAULT_INTERVAL	4096
#define BLANKS			" \t"

const struct trace_unit trace_units[] = {
	{ TRACE_SPE, "spe", "arm_spe", PFM_PMC_SPE_CONTROL, 3 },
	{ TRACE_ETM, "etm", "cs_etm", PFM_PMC_ETM_CONTROL, TRACE_MAX_PMCS },
};

/* A bit of the control register, a register's whole value, or else an address range. */
static const struct term {
	enum trace_kind kind;
	const char *name;
	const char *alias;
	__u64 bit;
	unsigned int pmc;
	__u64 least, most;
} terms[] = {
	{ TRACE_SPE, "interval", "period", 0, PFM_PMC_SPE_INTERVAL, 1, PFM_SPE_MAX_INTERVAL },
	{ TRACE_SPE, "min_latency", "", 0, PFM_PMC_SPE_MIN_LATENCY, 0, PFM_SPE_MAX_LATENCY },
	{ TRACE_SPE, "jitter", "", .bit = PFM_SPE_JITTER },
	{ TRACE_SPE, "loads", "load_filter", .bit = PFM_SPE_LOADS },
	{ TRACE_SPE, "stores", "store_filter", .bit = PFM_SPE_STORES },
	{ TRACE_SPE, "branches", "branch_filter", .bit = PFM_SPE_BRANCHES },
	{ TRACE_SPE, "physical", "pa_enable", .bit = PFM_SPE_PHYSICAL },
	{ TRACE_SPE, "timestamp", "ts_enable", .bit = PFM_TRACE_TIMESTAMP },
	{ TRACE_SPE, "contextid", "", .bit = PFM_TRACE_CONTEXT_ID },
	{ TRACE_ETM, "range", "", .bit = 0 },
	{ TRACE_ETM, "timestamp", "", .bit = PFM_TRACE_TIMESTAMP },
	{ TRACE_ETM, "contextid", "", .bit = PFM_TRACE_CONTEXT_ID },
};

char *trace_unavailable(const struct trace_unit *unit)
{
	char reason[256];

	if (perfmon_read_line(reason, sizeof(reason), PERFMON_SYSFS "/trace/%s/unavailable",
			      unit->name))
		return xstrdup("it needs an arm64 kernel with perf events");
	return *reason ? xstrdup(reason) : NULL;
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isblank((unsigned char)end[-1]))
		*--end = '\0';
	return text + strspn(text, BLANKS);
}

static const struct term *find_term(const struct trace_event *event, const char *name)
{
	char *known = xstrdup(""), *longer;

	for (const struct term *term = terms; term < terms + ARRAY_SIZE(terms); term++) {
		if (term->kind != event->unit->kind)
			continue;
		if (!strcasecmp(name, term->name) || (*name && !strcasecmp(name, term->alias))) {
			free(known);
			return term;
		}
		longer = xasprintf("%s%s%s", known, *known ? ", " : "", term->name);
		free(known);
		known = longer;
	}
	die("unknown term '%s' in '%s'\nThe terms of %s are %s.", name, event->name,
	    event->unit->name, known);
}

static void add_range(struct trace_event *event, const char *text)
{
	char *dash, *rest;
	__u64 start = strtoull(text, &dash, 16), end;
	unsigned int n = 0;

	dash += strspn(dash, BLANKS);
	end = strtoull(dash + (*dash == '-'), &rest, 16);
	if (!isxdigit((unsigned char)*text) || *dash != '-' || *rest || end <= start ||
	    (start | end) % 2 || strchr(dash + 1, '-'))
		die("range takes even addresses, as in range=0x400000-0x401000, not '%s'", text);
	while (n < PFM_ETM_RANGES && event->pmcs[ETM_AT(PFM_PMC_ETM_SIZE(n))])
		n++;
	if (n == PFM_ETM_RANGES)
		die("'%s' has more than %d ranges", event->name, PFM_ETM_RANGES);
	event->pmcs[ETM_AT(PFM_PMC_ETM_START(n))] = start;
	event->pmcs[ETM_AT(PFM_PMC_ETM_SIZE(n))] = end - start;
}

static void add_term(struct trace_event *event, char *text)
{
	const struct term *term = find_term(event, trim(strsep(&text, "=")));
	const char *value = text ? trim(text) : term->bit ? "1" : "";

	event->ids_chosen |= term->bit == PFM_TRACE_CONTEXT_ID;
	if (term->pmc)
		event->pmcs[term->pmc - event->unit->first_pmc] =
			parse_number(term->name, value, term->least, term->most);
	else if (!term->bit)
		add_range(event, value);
	else if (parse_number(term->name, value, 0, 1))
		event->pmcs[0] |= term->bit;
	else
		event->pmcs[0] &= ~term->bit;
}

static void set_modes(struct trace_event *event, const char *modes)
{
	modes += *modes == ':';
	if (modes[strspn(modes, "uk")])
		die("unsupported modifier '%s' in '%s'\nTrace takes u, k or both.", modes,
		    event->name);
	if (strchr(modes, 'k'))
		event->pmcs[0] |= PFM_TRACE_KERNEL;
	if (strchr(modes, 'u') || !*modes)
		event->pmcs[0] |= PFM_TRACE_USER;
}

/* @rest is what follows the unit's name. */
static void parse(struct trace_event *event, char *rest)
{
	char *list = NULL, *term;

	/* perf needs SPE's timestamps to know what was mapped at each sample. */
	if (event->unit->kind == TRACE_SPE)
		event->pmcs[0] = PFM_TRACE_TIMESTAMP;
	if (*rest == '/') {
		rest++;
		list = strsep(&rest, "/");
		if (!rest)
			die("'%s' lacks its closing slash", event->name);
	}
	while ((term = strsep(&list, ",")))
		if (*trim(term))
			add_term(event, term);
	set_modes(event, rest);
}

static bool is_named(const char *text, size_t length, const char *name)
{
	return length == strlen(name) && !strncasecmp(text, name, length);
}

/* Whichever of perf's PMUs for SPE is named, all are used. */
static size_t without_number(const char *text, size_t length)
{
	size_t stem = length;

	while (stem && isdigit((unsigned char)text[stem - 1]))
		stem--;
	return stem && stem < length && text[stem - 1] == '_' ? stem - 1 : length;
}

static bool take_if_trace(struct trace_event *event, char *text)
{
	size_t length = strcspn(text, "/:");

	for (size_t i = 0; i < ARRAY_SIZE(trace_units); i++) {
		const struct trace_unit *unit = &trace_units[i];
		size_t stem = unit->kind == TRACE_SPE ? without_number(text, length) : length;

		if (!is_named(text, length, unit->name) && !is_named(text, stem, unit->pmu))
			continue;
		if (event->unit)
			die("a recording has one trace, not both '%s' and '%s'", event->name, text);
		event->unit = unit;
		event->name = xstrdup(text);
		parse(event, text + length);
		return true;
	}
	return false;
}

char *trace_take_event(struct trace_event *event, const char *list)
{
	char *others = xcalloc(1, strlen(list) + 1), *end = others;
	bool taken = false, first = true;

	for (const char *rest = list; rest;) {
		const char *start = rest, *item;
		size_t length;
		char *one;

		item = perfmon_events_split(&rest, &length);
		one = must(strndup(item, length));
		if (take_if_trace(event, one)) {
			taken = true;
		} else {
			/* The others keep their spacing, because messages quote the list. */
			if (!first)
				*end++ = ',';
			end = mempcpy(end, start, (rest ? rest - 1 : strchr(start, '\0')) - start);
			first = false;
		}
		free(one);
	}
	if (!taken || *trim(others))
		return others;
	free(others);
	return NULL;
}

/* The control register goes last, so that each refusal is of one register. */
static int write_pmcs(const struct trace_event *event, int fd)
{
	struct pfarg_pmr pmrs[TRACE_MAX_PMCS] = {};
	unsigned int nr = event->unit->nr_pmcs;

	for (unsigned int i = 0; i < nr; i++) {
		pmrs[nr - 1 - i].reg_num = event->unit->first_pmc + i;
		pmrs[nr - 1 - i].reg_value = event->pmcs[i];
	}
	return perfmon_sys_write(fd, 0, PFM_RW_PMC, pmrs, nr * sizeof(*pmrs));
}

void trace_program(const struct trace_event *event, int fd)
{
	int err = -write_pmcs(event, fd);

	if (err == EACCES)
		die("no permission for '%s', which shows the kernel or physical addresses\n%s",
		    event->name,
		    "Run as root or with CAP_PERFMON, or set kernel.perf_event_paranoid to 1.");
	if (err == EOPNOTSUPP)
		die("'%s' needs a kernel with CONFIG_PID_IN_CONTEXTIDR", event->name);
	if (err)
		die("cannot program '%s': %s", event->name, strerror(err));
}

__u32 trace_ring_flags(const struct trace_event *event)
{
	if (event->keep)
		return PFM_RING_AUX_OVERWRITE | PFM_RING_CRASH;
	return event->unit && event->unit->kind == TRACE_ETM ? PFM_RING_CRASH : 0;
}

/* The recording's header says whether there are IDs, so find out before it is written. */
static int try_on_a_context(const struct trace_event *event)
{
	const struct pfm_ring_arg ring = {
		.data_size = getpagesize(),
		.sample_type = PERF_SAMPLE_TID,
		.aux_size = 2 * getpagesize(),
	};
	struct perfmon_error err;
	int fd = perfmon_context_create(0, &ring, &err), ret;

	if (fd < 0)
		die_error(&err);
	ret = write_pmcs(event, fd);
	close(fd);
	return ret;
}

static void add_context_ids_if_allowed(struct trace_event *event)
{
	event->pmcs[0] |= PFM_TRACE_CONTEXT_ID;
	if (try_on_a_context(event))
		event->pmcs[0] &= ~PFM_TRACE_CONTEXT_ID;
}

static void settle_context_ids(struct trace_event *event)
{
	if (try_on_a_context(event) == -EXDEV) {
		warning("recording without context IDs, which are the host's thread IDs\n%s%s",
			"They need CAP_PERFMON in the root PID namespace. ",
			"The trace is attributed to threads all the same.");
		event->pmcs[0] &= ~PFM_TRACE_CONTEXT_ID;
	}
}

static void settle_interval(struct trace_event *event, __u64 period, const glob_t *pmus)
{
	__u64 *interval = &event->pmcs[SPE_AT(PFM_PMC_SPE_INTERVAL)];
	__u64 wanted = *interval ?: period ?: DEFAULT_INTERVAL, least = PFM_SPE_INTERVAL_STEP;
	char text[32];

	for (char **pmu = pmus->gl_pathv; *pmu; pmu++)
		if (!perfmon_read_line(text, sizeof(text), "%s/caps/min_interval", *pmu))
			least = MAX(least, strtoull(text, NULL, 10));
	if (wanted < least || wanted > PFM_SPE_MAX_INTERVAL)
		die("this machine's SPE takes an interval from %llu to %u, not %llu", least,
		    PFM_SPE_MAX_INTERVAL, wanted);
	*interval = wanted - wanted % PFM_SPE_INTERVAL_STEP;
	if (*interval != wanted)
		warning("rounding SPE's interval down to %llu, a multiple of %d", *interval,
			PFM_SPE_INTERVAL_STEP);
}

void trace_settle(struct trace_event *event, __u64 period)
{
	struct perfmon_error err;
	char *reason, *pattern;
	glob_t pmus;

	if (perfmon_available(&err))
		die_error(&err);
	reason = trace_unavailable(event->unit);
	if (reason)
		die("cannot record '%s': %s", event->name, reason);

	pattern = xasprintf(PERF_PMUS "/%s*", event->unit->pmu);
	if (glob(pattern, 0, NULL, &pmus))
		die("cannot record '%s': there is no %s", event->name, pattern);
	event->pmu = xstrdup(basename(pmus.gl_pathv[0]));
	if (event->unit->kind == TRACE_SPE)
		settle_interval(event, period, &pmus);
	globfree(&pmus);
	free(pattern);
	if (event->pmcs[0] & PFM_TRACE_CONTEXT_ID)
		settle_context_ids(event);
	else if (event->many_threads && !event->ids_chosen)
		add_context_ids_if_allowed(event);
}
