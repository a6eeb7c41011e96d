// SPDX-License-Identifier: GPL-2.0
/* Merges call stacks, and prints them folded: one to a line, outermost function first. */
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>

#include "cut_stacks.h"
#include "stacks.h"
#include "util.h"

struct collector {
	struct stacks *stacks;
	struct input *input;
	const struct view_options *options;
	bool others;
	/* The names that are made up for unnamed functions and for cuts. */
	struct hash names;
};

struct made_up_name {
	__u64 key[2];
	const char *name;
};

/* Counts of different events cannot be added, so one is chosen. Only time and time can. */
static void choose_events(struct collector *collector)
{
	const struct data_events *events = &collector->input->reader.events;
	struct stacks *stacks = collector->stacks;

	stacks->event = first_wanted(collector->options, collector->input);
	stacks->tracepoints = tracepoints_wanted(collector->options, collector->input);
	for (size_t i = 0; i < events->nr; i++)
		if (!collector->options->event && data_is_clock(stacks->event) &&
		    data_is_wait(&events->events[i]))
			stacks->waits = &events->events[i];
}

/* "[cut: use TEXT]", or with a @start "[TEXT+START]". */
static const char *make_up_name(struct collector *collector, const char *text, __u64 start)
{
	const __u64 key[] = { (uintptr_t)text, start };
	struct made_up_name *made = hash_find(&collector->names, key, ARRAY_SIZE(key));
	char *name;

	if (made)
		return made->name;
	if (!start)
		name = xasprintf("[cut: use %s]", text);
	else if (*text == '[')
		name = xasprintf("%.*s+0x%llx]", (int)strcspn(text, "]"), text, start);
	else
		name = xasprintf("[%s+0x%llx]", text, start);
	made = hash_add(&collector->names, key, ARRAY_SIZE(key), sizeof(*made));
	made->name = machine_intern(&collector->input->machine, name);
	free(name);
	return made->name;
}

static struct call *enter(struct call *caller, const char *name, enum call_kind kind, __u64 period)
{
	struct call *call = node_child(&caller->node, name, kind, sizeof(*call));

	call->samples++;
	call->events += period;
	return call;
}

static struct call *enter_frame(struct collector *collector, struct call *caller,
				const struct frame *frame, __u64 period)
{
	const char *name = collector->stacks->brief ? frame->brief : frame->function;

	if (frame->function != unknown_name)
		return enter(caller, name, frame->kernel ? CALL_KERNEL :
					   frame->inlined ? CALL_INLINED : CALL_USER, period);
	name = frame->object;
	if (frame->start && !collector->stacks->merge_unnamed)
		name = make_up_name(collector, name, frame->start);
	return enter(caller, name, CALL_UNNAMED, period);
}

static struct call *enter_cut(struct collector *collector, struct call *call,
			      const struct record *sample, __u64 period)
{
	const char *remedy = cut_remedy(stack_end_of(sample), sample->event);

	return remedy ? enter(call, make_up_name(collector, remedy, 0), CALL_CUT, period) : call;
}

/* Says what happened at the top of a stack, where the events of a tree differ in that. */
static struct call *enter_event(const struct stacks *stacks, struct call *call,
				const struct record *sample, __u64 period)
{
	const char *name = sample->misc & DATA_MISC_PREEMPTED ? "[preempted]" : "[waiting]";

	if (stacks->tracepoints > 1)
		return enter(call, sample->event->name, CALL_TRACEPOINT, period);
	return data_is_wait(sample->event) ? enter(call, name, CALL_WAIT, period) : call;
}

/* A precise event, or one with branch records, is a separate one on each type of core. */
static bool is_same_on_other_cores(const struct data_event *chosen, const struct data_event *other)
{
	const char *ours = strchr(chosen->name, '/'), *theirs = strchr(other->name, '/');

	/* Only these mean the same on all. */
	return ours && theirs && !strcmp(ours, theirs) &&
	       (!fnmatch("/cycles[/:]*", ours, FNM_CASEFOLD) ||
		!fnmatch("/instructions[/:]*", ours, FNM_CASEFOLD));
}

static void add_stack(const struct record *sample, void *arg)
{
	struct collector *collector = arg;
	struct machine *machine = &collector->input->machine;
	struct stacks *stacks = collector->stacks;
	struct call *call = &stacks->root;
	__u64 period;
	size_t depth;

	if (sample->type != PERF_RECORD_SAMPLE)
		return;
	if (!stacks->event)
		choose_events(collector);
	if (sample->event != stacks->event &&
	    is_same_on_other_cores(stacks->event, sample->event) &&
	    event_wanted(collector->options, sample->event)) {
		stacks->across_cores = true;
	} else if (sample->event != stacks->event && sample->event != stacks->waits &&
		   !(stacks->tracepoints &&
		     is_wanted_tracepoint(collector->options, sample->event))) {
		collector->others = true;
		return;
	}
	period = stacks->tracepoints > 1 ? 1 : sample->sample.period ?: 1;
	depth = machine_unwind(machine, sample);
	call->samples++;
	call->events += period;
	if (stacks->inverted) {
		call = enter_event(stacks, call, sample, period);
		for (size_t i = 0; i < depth; i++)
			call = enter_frame(collector, call, &machine->stack[i], period);
		enter_cut(collector, call, sample, period);
	} else {
		call = enter(call, machine_comm(machine, sample->tid), CALL_COMMAND, period);
		call = enter_cut(collector, call, sample, period);
		while (depth--)
			call = enter_frame(collector, call, &machine->stack[depth], period);
		enter_event(stacks, call, sample, period);
	}
}

void stacks_collect(struct stacks *stacks, struct input *input, const struct view_options *options)
{
	struct collector collector = { .stacks = stacks, .input = input, .options = options };

	stacks->root.node.name = "all";
	input_walk(input, add_stack, &collector);
	check_event_wanted(options, input);
	choose_events(&collector);
	if (collector.others && !options->event)
		warning("showing only the %s; choose another with -e",
			stacks->tracepoints > 1 ? "tracepoints" : "first event");
	node_sort(&stacks->root.node);
	hash_free(&collector.names, free);
}

char *stacks_summary(const struct stacks *stacks)
{
	char *event = text_printable(stacks->event->name), *summary;

	if (stacks_are_timed(stacks))
		summary = xasprintf("%.3f ms of %s%s", (double)stacks->root.events / NSEC_PER_MSEC,
				    event, stacks->waits ? " and " DATA_WAIT_EVENT : "");
	else if (stacks->tracepoints > 1)
		summary = xasprintf("%s samples of %zu tracepoints", grouped(stacks->root.samples),
				    stacks->tracepoints);
	else if (stacks->across_cores)
		summary = xasprintf("%s samples of *%s", grouped(stacks->root.samples),
				    strchr(event, '/'));
	else
		summary = xasprintf("%s samples of %s", grouped(stacks->root.samples), event);
	free(event);
	return summary;
}

char *call_name(const struct call *call)
{
	char *name = text_printable(call->node.name), *bracketed;

	if (call->node.kind != CALL_UNNAMED || *name == '[')
		return name;
	bracketed = xasprintf("[%s]", name);
	free(name);
	return bracketed;
}

/* The names of a call's callers, innermost first. */
struct path {
	const struct path *caller;
	const char *name;
	bool kernel;
};

/* As other tools write it: with no semicolon in a name, and "_[k]" after the kernel's. */
static void print_path(const struct path *path, FILE *out)
{
	if (path->caller) {
		print_path(path->caller, out);
		fputc(';', out);
	}
	for (const char *c = path->name; *c; c++)
		fputc(*c == ';' ? ':' : *c, out);
	fputs(path->kernel ? "_[k]" : "", out);
}

/* The number on a line is its samples, or if the stacks are @timed its microseconds. */
static void print_folded(const struct call *call, const struct path *caller, bool timed, FILE *out)
{
	char *name = call_name(call);
	const struct path path = { caller, name, call->node.kind == CALL_KERNEL };
	__u64 own = timed ? call->events : call->samples;

	for (size_t i = 0; i < call->node.nr_children; i++)
		own -= timed ? call_child(call, i)->events : call_child(call, i)->samples;
	if (own) {
		print_path(&path, out);
		fprintf(out, " %llu\n", timed ? (own + NSEC_PER_USEC / 2) / NSEC_PER_USEC : own);
	}
	for (size_t i = 0; i < call->node.nr_children; i++)
		print_folded(call_child(call, i), &path, timed, out);
	free(name);
}

void view_folded(struct input *input, const struct view_options *options)
{
	/* Other tools compare these lines between builds, in which addresses differ. */
	struct stacks stacks = { .merge_unnamed = true };

	stacks_collect(&stacks, input, options);
	for (size_t i = 0; i < stacks.root.node.nr_children; i++)
		print_folded(call_child(&stacks.root, i), NULL, stacks_are_timed(&stacks),
			     input->out);
	input_print_losses(input, stderr);
	node_free_children(&stacks.root.node);
}
