// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "array.h"
#include "filter.h"
#include "numbered.h"
#include "util.h"

/* The kernel keeps this much of a command's name. */
#define COMM_LENGTH	15
#define WHOLE_PERCENT	(100 * NSEC_PER_SEC)

struct thread_inside {
	/* The key of a tree of numbered.h, so it comes first. */
	__u32 tid;
	__u64 depth;
};

/* The end of a list's first name. A C++ name has commas of its own, inside brackets. */
static const char *end_of_name(const char *text)
{
	for (int depth = 0; *text && (*text != ',' || depth > 0); text++)
		depth += !!strchr("(<", *text) - !!strchr(")>", *text);
	return text;
}

static void parse_names(struct names *names, const char *option, const char *list)
{
	size_t before = names->nr;

	for (const char *start = list, *end; *start; start = end + !!*end) {
		size_t length;

		start += strspn(start, " \t");
		end = end_of_name(start);
		for (length = end - start; length && isspace((unsigned char)start[length - 1]);)
			length--;
		if (!length)
			continue;
		names->name = must(array_grow(names->name, names->nr, sizeof(*names->name)));
		names->name[names->nr++] = must(strndup(start, length));
	}
	if (names->nr == before)
		die_usage("%s takes a name, or several with commas between them", option);
}

/* A double would round the times that pfm script prints, so the digits are read one by one. */
static bool parse_bound(const char *text, struct time_bound *bound)
{
	__u64 unit = NSEC_PER_SEC;
	char *end;

	text += strspn(text, " ");
	if (!*text)
		return true;
	bound->kind = *text == '+' ? BOUND_FROM_START : BOUND_ABSOLUTE;
	text += *text == '+';
	if (!isdigit((unsigned char)text[*text == '.']) ||
	    __builtin_mul_overflow(strtoull(text, &end, 10), unit, &bound->value))
		return false;
	if (*end == '.')
		for (end++; isdigit((unsigned char)*end); end++)
			bound->value += (*end - '0') * (unit /= 10);
	if (*end == '%')
		bound->kind = BOUND_PERCENT;
	/* pfm script has a colon after each time. */
	end += *end && strchr("%s:", *end);
	return !end[strspn(end, " ")] &&
	       (bound->kind != BOUND_PERCENT || bound->value <= WHOLE_PERCENT);
}

/* perf also writes the second tenth of a recording as "10%-20%" and as "10%/2". */
static void parse_time(struct time_bound bounds[2], const char *text)
{
	char *second = xstrdup(text), *first = strsep(&second, ",-/");
	bool slice = second && text[strlen(first)] == '/', good;

	memset(bounds, 0, 2 * sizeof(*bounds));
	good = second && parse_bound(first, &bounds[0]);
	if (good && slice && bounds[0].kind == BOUND_PERCENT && bounds[0].value) {
		__u64 size = bounds[0].value;
		__u64 nth = parse_number("--time N%/", second, 1, WHOLE_PERCENT / size);

		bounds[0].value = (nth - 1) * size;
		bounds[1] = (struct time_bound){ BOUND_PERCENT, nth * size };
	} else if (!good || slice || !parse_bound(second, &bounds[1])) {
		die_usage("--time takes FROM,TO, as in 12.5,13 or +1,+2.5 or 50%%,100%%, not '%s'",
			  text);
	}
	if (bounds[0].kind && bounds[0].kind == bounds[1].kind && bounds[0].value > bounds[1].value)
		die_usage("--time %s ends before it begins", text);
	free(first);
}

bool filter_option(struct filter *filter, int option, const char *argument)
{
	switch (option) {
	case 'c':
		parse_names(&filter->comms, "--comms", argument);
		break;
	case 'd':
		parse_names(&filter->dsos, "--dsos", argument);
		break;
	case 'S':
		parse_names(&filter->symbols, "--symbols", argument);
		break;
	case OPTION_REGION:
		parse_names(&filter->regions, "--region", argument);
		break;
	case OPTION_PID:
		parse_ids(&filter->pids, argument, false, "--pid takes process IDs such as 12,34");
		break;
	case OPTION_TID:
		parse_ids(&filter->tids, argument, false, "--tid takes thread IDs such as 12,34");
		break;
	case 'C':
		parse_ids(&filter->cpus, argument, true, "-C takes CPUs such as 0,2-3");
		break;
	case OPTION_TIME:
		parse_time(filter->bounds, argument);
		break;
	default:
		return false;
	}
	filter->in_use = true;
	return true;
}

static int note_time(const struct record *record, void *arg)
{
	__u64 *times = arg;

	/* The recorder says that no window is open before it even starts the command. */
	if (record->type == DATA_RECORD_WINDOW && !times[0] && !record->window.open)
		return 0;
	times[0] = earlier_time(times[0], record->time);
	times[1] = MAX(times[1], record->time);
	return 0;
}

/* @times are the recording's first, and one past its last. */
static __u64 time_of(const struct time_bound *bound, const __u64 times[2])
{
	if (bound->kind == BOUND_PERCENT)
		return times[0] + (long double)(times[1] - times[0]) * bound->value / WHOLE_PERCENT;
	return bound->value + (bound->kind == BOUND_FROM_START ? times[0] : 0);
}

void filter_start(struct filter *filter, struct reader *reader)
{
	const struct time_bound *bounds = filter->bounds;
	__u64 times[2] = {};

	if (MAX(bounds[0].kind, bounds[1].kind) > BOUND_ABSOLUTE &&
	    reader_walk(reader, note_time, times))
		die("out of memory");
	times[1]++;
	filter->from = time_of(&bounds[0], times);
	/* A record whose time the user has copied is included. Parts in percent do not overlap. */
	filter->to = time_of(&bounds[1], times) + (bounds[1].kind != BOUND_PERCENT);
	if (!bounds[1].kind)
		filter->to = ~0ULL;
}

bool filter_is_region_edge(const struct filter *filter, const struct record *record)
{
	const struct perfmon_record_payload *payload = &record->payload;

	if (record->type != PFM_RECORD_USER_EVENT ||
	    (payload->type != PFM_EVENT_REGION_BEGIN && payload->type != PFM_EVENT_REGION_END))
		return false;
	for (size_t i = 0; i < filter->regions.nr; i++)
		if (strlen(filter->regions.name[i]) == payload->size &&
		    !memcmp(filter->regions.name[i], payload->bytes, payload->size))
			return true;
	return false;
}

void filter_update(struct filter *filter, const struct record *record)
{
	bool edge = filter->regions.nr && filter_is_region_edge(filter, record);
	struct thread_inside *thread;

	if (edge && record->payload.type == PFM_EVENT_REGION_BEGIN) {
		thread = numbered_get(&filter->inside, record->tid, sizeof(*thread));
		thread->depth++;
	} else if (edge || record->type == PERF_RECORD_EXIT) {
		thread = numbered_find(&filter->inside, record->tid);
		if (thread && (!edge || !--thread->depth)) {
			numbered_remove(&filter->inside, thread);
			free(thread);
		}
	}
}

void filter_end(struct filter *filter)
{
	tdestroy(filter->inside, free);
	filter->inside = NULL;
}

static bool has_id(const struct perfmon_ids *ids, __u32 id)
{
	return !ids->nr || perfmon_ids_has(ids, id);
}

bool filter_thread(const struct filter *filter, struct machine *machine, __u32 pid, __u32 tid)
{
	bool named = !filter->comms.nr;

	for (size_t i = 0; !named && i < filter->comms.nr; i++)
		named = !strncmp(filter->comms.name[i], machine_comm(machine, tid), COMM_LENGTH);
	return named && has_id(&filter->pids, pid) && has_id(&filter->tids, tid);
}

bool filter_cpu(const struct filter *filter, __u32 cpu)
{
	return has_id(&filter->cpus, cpu);
}

bool filter_region(const struct filter *filter, __u32 tid)
{
	return !filter->regions.nr || numbered_find(&filter->inside, tid);
}

bool filter_frame(const struct filter *filter, const struct frame *frame)
{
	bool in_object = !filter->dsos.nr, in_function = !filter->symbols.nr;

	for (size_t i = 0; !in_object && i < filter->dsos.nr; i++)
		in_object = !strcmp(basename(filter->dsos.name[i]), frame->object);
	for (size_t i = 0; !in_function && i < filter->symbols.nr; i++) {
		const char *name = filter->symbols.name[i];

		in_function = !strcmp(name, frame->function) || !strcmp(name, frame->brief);
	}
	return in_object && in_function;
}

bool filter_span(const struct filter *filter, __u64 *from, __u64 *to)
{
	*from = MAX(*from, filter->from);
	*to = MIN(*to, filter->to);
	return *from < *to;
}

static bool origin_passes(const struct filter *filter, struct machine *machine,
			  const struct record *record)
{
	return filter_cpu(filter, record->cpu) &&
	       filter_thread(filter, machine, record->pid, record->tid) &&
	       (filter_region(filter, record->tid) || filter_is_region_edge(filter, record));
}

bool filter_record(const struct filter *filter, struct machine *machine,
		   const struct record *record)
{
	return !filter->in_use || (record->time >= filter->from && record->time < filter->to &&
				   origin_passes(filter, machine, record));
}

/* A sample in an inlined function is also in the function that has that code. */
static bool address_passes(const struct filter *filter, struct machine *machine,
			   const struct record *sample)
{
	const struct frame *frame;

	if (!filter_needs_address(filter))
		return true;
	machine_locate(machine, sample);
	for (frame = machine->stack; frame->inlined && !filter_frame(filter, frame);)
		frame++;
	return filter_frame(filter, frame);
}

bool filter_sample(struct filter *filter, struct machine *machine, struct record *sample)
{
	__u64 to = sample->time, from = to - MIN(to, sample->sample.period);
	bool passes;

	if (data_is_wait(sample->event) && filter->bounds[0].kind + filter->bounds[1].kind) {
		passes = filter_span(filter, &from, &to) && origin_passes(filter, machine, sample);
		sample->sample.period = to - from;
		sample->time = to;
	} else {
		passes = filter_record(filter, machine, sample);
	}
	passes = passes && address_passes(filter, machine, sample);
	filter->samples_seen++;
	filter->samples_passed += passes;
	return passes;
}
