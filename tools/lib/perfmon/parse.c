// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * Lists of events:
 *
 *	list	= item { "," item }
 *	item	= event | "{" event { "," event } "}" [ modes ]
 *	event	= name [ modes ] | pmu "/" name "/" [ letters | modes ]
 *	modes	= ":" letters
 *	letters	= ( "u" | "k" | "G" | "H" ) ...
 *
 * Blanks around the parts are ignored. A comma between two slashes is part of
 * the name, as in "pmu/a=1,b=2/".
 */
#include <errno.h>
#include <perfmon/context.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "encoding.h"
#include "pmus.h"

#define MODE_USER	0x1
#define MODE_KERNEL	0x2
#define MODE_GUEST	0x4
#define MODE_HOST	0x8
#define PRIVILEGE_MODES	(MODE_USER | MODE_KERNEL)
#define MACHINE_MODES	(MODE_GUEST | MODE_HOST)
/* perf's "h" is another modifier than "H", so only the first two go in either case. */
#define OUR_MODIFIERS	"ukUKGH "
/* All that perf has. */
#define PERF_MODIFIERS	"ukhIGHpPSDWebR"

struct parser {
	struct perfmon_events *list;
	struct perfmon_error *err;
	const char *text;
	/* A context that is never attached, to ask the kernel about an event. */
	int scratch;
	/* The PMU that its set is for. */
	int scratch_pmu;
	bool kernel_allowed;
	/* An event that names no PMU is added for each. */
	bool per_pmu;
	/* These are read when an event first needs them. */
	bool has_encoding, has_pmus;
	const struct encoding *encoding;
	struct pmu_list pmus;
};

/* One event as it was written. */
struct spelling {
	/* NULL if it names no PMU. */
	const char *pmu;
	const char *name;
	unsigned int modes;
	bool grouped;
};

static int fail_syntax(struct parser *parser, const char *fault)
{
	return perfmon_fail(parser->err, EINVAL, "%s in the event list '%.200s'\n"
			    "A list looks like cycles:u,{instructions,branches},task-clock.",
			    fault, parser->text);
}

static int fail_modifier(struct parser *parser, const char *name, const char *modifier)
{
	return perfmon_fail(parser->err, EINVAL, "'%.200s': unsupported modifier '%.20s'\n"
			    "The modifiers are :u for user mode, :k for kernel mode, and :GH to count guests too.",
			    name, modifier);
}

static const struct pmu_list *pmus_of(struct parser *parser)
{
	if (!parser->has_pmus)
		perfmon_pmus_read(&parser->pmus);
	parser->has_pmus = true;
	return &parser->pmus;
}

static const struct encoding *encoding_of(struct parser *parser)
{
	if (!parser->has_encoding)
		parser->encoding = perfmon_encoding();
	parser->has_encoding = true;
	return parser->encoding;
}

/* Returns the next item of the parser's own copy of the text, and ends it with a NUL. */
static char *cut_item(const char **rest)
{
	size_t length;
	char *item = (char *)perfmon_events_split(rest, &length);

	item[length] = '\0';
	return item;
}

static bool are_modes(const char *letters)
{
	return !letters[strspn(letters, OUR_MODIFIERS)];
}

static unsigned int modes_of(const char *letters)
{
	return (strpbrk(letters, "uU") ? MODE_USER : 0) |
	       (strpbrk(letters, "kK") ? MODE_KERNEL : 0) |
	       (strchr(letters, 'G') ? MODE_GUEST : 0) | (strchr(letters, 'H') ? MODE_HOST : 0);
}

/* Cuts the modes off the end of @name. */
static unsigned int take_modes(char *name)
{
	unsigned int modes = 0;
	char *colon;

	while ((colon = strrchr(name, ':')) && colon[1] && are_modes(colon + 1)) {
		modes |= modes_of(colon + 1);
		*colon = '\0';
		perfmon_trim(name);
	}
	return modes;
}

/* Takes @text apart, which changes it. */
static int read_spelling(struct parser *parser, char *text, struct spelling *spelling)
{
	char *name, *letters;

	spelling->modes = take_modes(text);
	spelling->name = text;
	if (strpbrk(text, "{}"))
		return fail_syntax(parser, "a stray brace");
	if (!*text)
		return fail_syntax(parser, "a modifier with no event");
	name = strchr(text, '/');
	if (!name)
		return strpbrk(text, " \t") ? fail_syntax(parser, "a blank with no comma") : 0;

	letters = strchr(name + 1, '/');
	if (!letters)
		return fail_syntax(parser, "a PMU's event with no closing slash");
	if (!are_modes(letters + 1))
		return fail_modifier(parser, text, letters + 1);
	*name++ = '\0';
	*letters++ = '\0';
	name = perfmon_trim(name);
	/* Some releases of perf print the modes inside the slashes. */
	spelling->modes |= modes_of(letters) | take_modes(name);
	spelling->pmu = perfmon_trim(text);
	spelling->name = name;
	return *name ? 0 : fail_syntax(parser, "a PMU with no event");
}

/* Returns the ID of the PMU that the event names. */
static int find_pmu(struct parser *parser, const struct spelling *spelling)
{
	char names[PFM_MAX_PMUS * (PERFMON_PMU_NAME_SIZE + 2)] = "", *end = names;
	const struct pmu_list *pmus = pmus_of(parser);

	for (unsigned int id = 0; id < pmus->nr; id++) {
		if (!strcasecmp(spelling->pmu, pmus->name[id]))
			return id;
		end += sprintf(end, "%s%s", id ? ", " : "", pmus->name[id]);
	}
	return perfmon_fail(parser->err, ENOENT,
			    "event '%.100s/%.200s/': perfmon has no PMU called '%.100s'\n%s%s.",
			    spelling->pmu, spelling->name, spelling->pmu,
			    pmus->nr ? "It has " : "Give a name from 'pfm list'", names);
}

static struct perfmon_event new_event(const struct parser *parser, const struct spelling *spelling)
{
	unsigned int modes = spelling->modes & PRIVILEGE_MODES;

	return (struct perfmon_event){
		.user = modes != MODE_KERNEL,
		.kernel = modes ? modes & MODE_KERNEL : parser->kernel_allowed,
		.grouped = spelling->grouped,
	};
}

static char *full_name(const char *pmu, const char *name, unsigned int modes)
{
	static const char * const privilege[] = { "", "u", "k", "uk" };
	const char *machine = modes & MODE_GUEST ? "GH" : modes & MODE_HOST ? "H" : "";
	char *text;

	return asprintf(&text, "%s%s%s%s%s%s", pmu ?: "", pmu ? "/" : "", name,
			pmu ? "/" : modes ? ":" : "", privilege[modes & PRIVILEGE_MODES],
			machine) < 0 ? NULL : text;
}

static int ask_kernel(struct parser *parser, const struct perfmon_event *event)
{
	int pmu = perfmon_event_pmu(event), ret = 0;

	if (pmu != parser->scratch_pmu)
		ret = perfmon_renew_set(parser->scratch, 0, pmu, false, parser->err);
	parser->scratch_pmu = pmu;
	return ret ?: perfmon_write_pmc(parser->scratch, event, 0, event->pmd.reg_num, parser->err);
}

/* Adds the event if the kernel accepts it. This takes @name, which may be NULL. */
static int append_event(struct parser *parser, struct perfmon_event *event, char *name)
{
	struct perfmon_events *list = parser->list;
	struct perfmon_event *grown = reallocarray(list->event, list->nr + 1, sizeof(*grown));
	int ret;

	list->event = grown ?: list->event;
	event->name = name;
	event->pmd.reg_smpl_eventid = list->nr + 1;
	if (!grown || !name)
		ret = perfmon_fail_memory(parser->err);
	else if (list->nr == PERFMON_MAX_EVENTS)
		ret = perfmon_fail(parser->err, E2BIG, "more than %d events", PERFMON_MAX_EVENTS);
	else
		ret = ask_kernel(parser, event);
	if (ret)
		free(name);
	else
		list->event[list->nr++] = *event;
	return ret;
}

/* As in perf, the task clock's modes say where it samples, not what it counts. */
static int add_software(struct parser *parser, const struct spelling *spelling,
			struct perfmon_event *event)
{
	bool clock = event->pmd.reg_num == PFM_PMD_TASK_CLOCK;
	unsigned int modes = spelling->modes;

	if (spelling->pmu || modes & MACHINE_MODES)
		return perfmon_fail(parser->err, EINVAL,
				    "'%s' is a software event, so it takes no %s", spelling->name,
				    spelling->pmu ? "PMU" : ":G or :H");
	if (modes == MODE_KERNEL || (modes == MODE_USER && !clock))
		return perfmon_fail(parser->err, EINVAL, "'%s' cannot be limited to %s mode\n"
				    "Leave out the modifier: it needs no permission.",
				    spelling->name, modes == MODE_USER ? "user" : "kernel");
	if (!clock)
		event->kernel = true;
	else if (event->kernel)
		event->pmc = PFM_TASK_CLOCK_KERNEL;
	else if (modes == MODE_USER)
		event->pmc = PFM_TASK_CLOCK_USER_ONLY;
	return append_event(parser, event, full_name(NULL, spelling->name, modes));
}

/* Adds the event for the PMU @id, which may be PERFMON_ANY_PMU. Returns 1 if it is portable. */
static int add_hardware(struct parser *parser, const struct spelling *spelling, int id)
{
	struct lookup lookup = { .name = spelling->name, .encoding = encoding_of(parser) };
	struct perfmon_event event = new_event(parser, spelling);
	const char *colon = strrchr(spelling->name, ':');
	unsigned int modes = spelling->modes;
	int ret;

	if (id != PERFMON_ANY_PMU) {
		lookup.pmu = pmus_of(parser)->name[id];
		lookup.mixed = pmus_of(parser)->nr > 1;
	}
	ret = perfmon_name_find(&lookup, &event, parser->err);
	if (ret && colon && !colon[1 + strspn(colon + 1, PERF_MODIFIERS)])
		return fail_modifier(parser, spelling->name, colon);
	if (ret)
		return ret;
	if ((modes & MACHINE_MODES) == MODE_GUEST)
		return perfmon_fail(parser->err, EINVAL,
				    "'%.200s': perfmon cannot count guests without their host\n"
				    "Use :GH for both, and subtract the count of :H.",
				    spelling->name);

	event.pmc = lookup.encoding->pmc(&event);
	event.pmd.reg_reserved[EVENT_WORD_PMU] = lookup.mixed ? id + 1 : 0;
	event.pmd.reg_reserved[EVENT_WORD_FLAGS] = modes & MODE_GUEST ? PERFMON_EVENT_GUEST : 0;
	if (!(modes & PRIVILEGE_MODES) && !parser->kernel_allowed && !event.kernel)
		modes |= MODE_USER;
	return append_event(parser, &event, full_name(lookup.pmu, spelling->name, modes)) ?:
	       lookup.portable;
}

static int add_per_pmu(struct parser *parser, struct spelling spelling, bool in_group)
{
	struct perfmon_events *list = parser->list;
	unsigned int nr = pmus_of(parser)->nr, nr_portable = 0;
	size_t first = list->nr;

	for (unsigned int id = 0; id < nr; id++) {
		int ret = add_hardware(parser, &spelling, id);

		if (ret < 0 && ret != -EOPNOTSUPP)
			return ret;
		nr_portable += ret > 0;
		spelling.grouped |= in_group && ret >= 0;
	}
	for (size_t i = first; i < list->nr && nr_portable == nr; i++)
		list->event[i].pmd.reg_reserved[EVENT_WORD_FLAGS] |= PERFMON_EVENT_PART;
	/* If every PMU lacks it, the last one's reason has been given. */
	return list->nr > first ? 0 : -EOPNOTSUPP;
}

/* What the events between a pair of braces share. */
struct group {
	unsigned int modes;
	/* The position of its first event in the list. */
	size_t first;
};

static int parse_event(struct parser *parser, char *text, const struct group *group)
{
	struct spelling spelling = { .grouped = group && parser->list->nr > group->first };
	int ret = read_spelling(parser, text, &spelling), id = PERFMON_ANY_PMU;
	struct perfmon_event event;

	if (ret)
		return ret;
	if (group && !(spelling.modes & PRIVILEGE_MODES))
		spelling.modes |= group->modes & PRIVILEGE_MODES;
	if (group && !(spelling.modes & MACHINE_MODES))
		spelling.modes |= group->modes & MACHINE_MODES;

	event = new_event(parser, &spelling);
	if (perfmon_software_find(spelling.name, &event))
		return add_software(parser, &spelling, &event);
	if (spelling.pmu) {
		id = find_pmu(parser, &spelling);
		if (id < 0)
			return id;
	} else if (parser->per_pmu && pmus_of(parser)->nr > 1) {
		return add_per_pmu(parser, spelling, group);
	}
	ret = add_hardware(parser, &spelling, id);
	return ret < 0 ? ret : 0;
}

static int parse_group(struct parser *parser, char *item)
{
	struct group group = { .first = parser->list->nr };
	char *after = strchr(item, '}');
	const char *rest = item + 1;
	int ret = 0;

	if (!after)
		return fail_syntax(parser, "an unclosed brace");
	*after++ = '\0';
	group.modes = take_modes(after);
	if (*perfmon_trim(after))
		return fail_syntax(parser, "something other than :u, :k or :GH after a group");
	while (rest && !ret) {
		item = cut_item(&rest);
		if (*item)
			ret = parse_event(parser, item, &group);
	}
	return ret;
}

static int parse_list(struct parser *parser, char *copy)
{
	const char *rest = copy;
	size_t first = parser->list->nr;
	int ret = 0;

	while (rest && !ret) {
		char *item = cut_item(&rest);

		if (*item == '{')
			ret = parse_group(parser, item);
		else if (*item)
			ret = parse_event(parser, item, NULL);
	}
	if (!ret && parser->list->nr == first)
		return fail_syntax(parser, "no event");
	return ret;
}

static void truncate_list(struct perfmon_events *list, size_t nr)
{
	while (list->nr > nr)
		free(list->event[--list->nr].name);
}

static int parse(struct perfmon_events *list, const char *text, bool per_pmu,
		 struct perfmon_error *err)
{
	struct parser parser = {
		.list = list,
		.err = err,
		.text = text,
		.per_pmu = per_pmu,
		.scratch_pmu = PERFMON_ANY_PMU,
		.kernel_allowed = perfmon_kernel_allowed(),
		.scratch = perfmon_context_create(0, NULL, err),
	};
	size_t before = list->nr;
	char *copy;
	int ret;

	if (parser.scratch < 0)
		return parser.scratch;
	copy = strdup(text);
	ret = copy ? parse_list(&parser, copy) : perfmon_fail_memory(err);
	if (ret)
		truncate_list(list, before);
	free(copy);
	close(parser.scratch);
	return ret;
}

int perfmon_events_parse(struct perfmon_events *list, const char *text, struct perfmon_error *err)
{
	return parse(list, text, false, err);
}

int perfmon_events_parse_per_pmu(struct perfmon_events *list, const char *text,
				 struct perfmon_error *err)
{
	return parse(list, text, true, err);
}

void perfmon_events_free(struct perfmon_events *list)
{
	truncate_list(list, 0);
	free(list->event);
	*list = (struct perfmon_events){};
}
