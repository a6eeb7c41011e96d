// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * Lists of events:
 *
 *	list	= item { "," item }
 *	item	= event | "{" event { "," event } "}" [ modes ]
 *	event	= name [ modes ]
 *	modes	= ":" ( "u" | "k" ) ...
 *
 * Blanks around the parts are ignored. A comma between two slashes is part of
 * the name, as in "pmu/a=1,b=2/".
 */
#include <ctype.h>
#include <errno.h>
#include <perfmon/context.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "encoding.h"

#define MODE_USER	0x1
#define MODE_KERNEL	0x2
/* All that perf has. */
#define PERF_MODIFIERS	"ukhIGHpPSDWebR"

struct parser {
	struct perfmon_events *list;
	struct perfmon_error *err;
	const char *text;
	/* A context that is never attached, to ask the kernel about an event. */
	int scratch;
	bool kernel_allowed;
};

static int fail_syntax(struct parser *parser, const char *fault)
{
	return perfmon_fail(parser->err, EINVAL, "%s in the event list '%.200s'\n"
			    "A list looks like cycles:u,{instructions,branches},task-clock.",
			    fault, parser->text);
}

static char *trim_spaces(char *text)
{
	char *end = strchr(text, '\0');

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* Returns the next item of the parser's own copy of the text, and ends it with a NUL. */
static char *cut_item(const char **rest)
{
	size_t length;
	char *item = (char *)perfmon_events_split(rest, &length);

	item[length] = '\0';
	return item;
}

/* Cuts the modes off the end of @name. */
static unsigned int take_modes(char *name)
{
	unsigned int modes = 0;
	char *colon;

	while ((colon = strrchr(name, ':')) && colon[1] && !colon[1 + strspn(colon + 1, "ukUK ")]) {
		modes |= strpbrk(colon, "uU") ? MODE_USER : 0;
		modes |= strpbrk(colon, "kK") ? MODE_KERNEL : 0;
		*colon = '\0';
		trim_spaces(name);
	}
	return modes;
}

static int find_event(struct parser *parser, const char *name, struct perfmon_event *event)
{
	const char *colon = strrchr(name, ':');
	int ret;

	if (strchr(name, '/'))
		return perfmon_fail(parser->err, ENOENT, "event '%.200s': no PMU here takes terms\n"
				    "Give a name from 'pfm list', or a raw code as rNNN.", name);
	ret = perfmon_name_find(name, event, parser->err);
	if (ret && colon && !colon[1 + strspn(colon + 1, PERF_MODIFIERS)])
		return perfmon_fail(parser->err, EINVAL, "'%.200s': unsupported modifier '%s'\n"
				    "The modifiers are :u for user mode and :k for kernel mode.",
				    name, colon);
	return ret;
}

/* As in perf, the task clock's modes say where it samples, not what it counts. */
static int encode_software(struct parser *parser, const char *name, unsigned int modes,
			   struct perfmon_event *event)
{
	bool clock = event->pmd.reg_num == PFM_PMD_TASK_CLOCK;

	if (modes == MODE_KERNEL || (modes == MODE_USER && !clock))
		return perfmon_fail(parser->err, EINVAL, "'%s' cannot be limited to %s mode\n"
				    "Leave out the modifier: it needs no permission.",
				    name, modes == MODE_USER ? "user" : "kernel");
	if (!clock)
		event->kernel = true;
	else if (event->kernel)
		event->pmc = PFM_TASK_CLOCK_KERNEL;
	else if (modes == MODE_USER)
		event->pmc = PFM_TASK_CLOCK_USER_ONLY;
	return 0;
}

static int append_event(struct parser *parser, struct perfmon_event *event, const char *name,
			unsigned int modes)
{
	static const char * const suffix[] = { "", ":u", ":k", ":uk" };
	struct perfmon_events *list = parser->list;
	struct perfmon_event *grown;

	if (list->nr == PERFMON_MAX_EVENTS)
		return perfmon_fail(parser->err, E2BIG, "more than %d events", PERFMON_MAX_EVENTS);
	grown = reallocarray(list->event, list->nr + 1, sizeof(*grown));
	if (!grown)
		return perfmon_fail_memory(parser->err);
	list->event = grown;
	if (asprintf(&event->name, "%s%s", name, suffix[modes]) < 0)
		return perfmon_fail_memory(parser->err);
	event->pmd.reg_smpl_eventid = list->nr + 1;
	list->event[list->nr++] = *event;
	return 0;
}

static int parse_event(struct parser *parser, char *name, unsigned int group_modes, bool grouped)
{
	unsigned int modes = take_modes(name) ?: group_modes;
	struct perfmon_event event = {
		.user = modes != MODE_KERNEL,
		.kernel = modes ? modes & MODE_KERNEL : parser->kernel_allowed,
		.grouped = grouped,
	};
	int ret;

	if (strpbrk(name, "{}"))
		return fail_syntax(parser, "a stray brace");
	if (strpbrk(name, " \t") && !strchr(name, '/'))
		return fail_syntax(parser, "a blank with no comma");
	if (!*name)
		return fail_syntax(parser, "a modifier with no event");
	ret = find_event(parser, name, &event);
	if (ret)
		return ret;

	if (event.kind == PERFMON_SOFTWARE) {
		ret = encode_software(parser, name, modes, &event);
	} else {
		event.pmc = perfmon_encoding()->pmc(&event);
		if (!modes && !parser->kernel_allowed && !event.kernel)
			modes = MODE_USER;
	}
	return ret ?: append_event(parser, &event, name, modes) ?:
	       perfmon_write_pmc(parser->scratch, &event, 0, parser->err);
}

static int parse_group(struct parser *parser, char *item)
{
	char *after = strchr(item, '}');
	const char *rest = item + 1;
	size_t first = parser->list->nr;
	unsigned int modes;
	int ret = 0;

	if (!after)
		return fail_syntax(parser, "an unclosed brace");
	*after++ = '\0';
	modes = take_modes(after);
	if (*trim_spaces(after))
		return fail_syntax(parser, "something other than :u or :k after a group");
	while (rest && !ret) {
		item = cut_item(&rest);
		if (*item)
			ret = parse_event(parser, item, modes, parser->list->nr > first);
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
			ret = parse_event(parser, item, 0, false);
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

int perfmon_events_parse(struct perfmon_events *list, const char *text, struct perfmon_error *err)
{
	struct parser parser = {
		.list = list,
		.err = err,
		.text = text,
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

void perfmon_events_free(struct perfmon_events *list)
{
	truncate_list(list, 0);
	free(list->event);
	*list = (struct perfmon_events){};
}
