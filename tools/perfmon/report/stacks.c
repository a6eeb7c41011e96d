// SPDX-License-Identifier: GPL-2.0
/* Merges call stacks, and prints them folded: one to a line, outermost function first. */
#include <stdlib.h>

#include "stacks.h"
#include "util.h"

struct collector {
	struct call *root;
	struct input *input;
	const struct view_options *options;
	/* Counts of different events cannot be added, so one is chosen. */
	const struct data_event *event;
	bool others;
};

static const struct data_event *first_wanted(const struct input *input,
					     const struct view_options *options)
{
	const struct data_events *events = &input->reader.events;

	for (size_t i = 0; i < events->nr; i++)
		if (event_wanted(options, &events->events[i]))
			return &events->events[i];
	return events->events;
}

static struct call *enter(struct call *caller, const char *name, enum call_kind kind, __u64 period)
{
	struct call *call = node_child(&caller->node, name, kind, sizeof(*call));

	call->samples++;
	call->events += period;
	return call;
}

static void add_stack(const struct record *sample, void *arg)
{
	struct collector *collector = arg;
	struct machine *machine = &collector->input->machine;
	struct call *call = collector->root;
	__u64 period;

	if (sample->type != PERF_RECORD_SAMPLE)
		return;
	if (!collector->event)
		collector->event = first_wanted(collector->input, collector->options);
	if (sample->event != collector->event) {
		collector->others = true;
		return;
	}
	period = sample->sample.period ?: 1;
	call->samples++;
	call->events += period;
	call = enter(call, machine_comm(machine, sample->tid), CALL_COMMAND, period);
	for (size_t depth = machine_unwind(machine, sample); depth--;) {
		const struct frame *frame = &machine->stack[depth];

		if (frame->function == unknown_name)
			call = enter(call, frame->object, CALL_UNNAMED, period);
		else
			call = enter(call, frame->function, frame->kernel ? CALL_KERNEL : CALL_USER,
				     period);
	}
}

void stacks_collect(struct stacks *stacks, struct input *input, const struct view_options *options)
{
	struct collector collector = { .root = &stacks->root, .input = input, .options = options };

	*stacks = (struct stacks){ .root.node.name = "all" };
	input_walk(input, add_stack, &collector);
	check_event_wanted(options, input);
	stacks->event = first_wanted(input, options)->name;
	if (collector.others && !options->event)
		warning("showing only the first event; choose another with -e");
	node_sort(&stacks->root.node);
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

static void print_folded(const struct call *call, const struct path *caller, FILE *out)
{
	char *name = call_name(call);
	const struct path path = { caller, name, call->node.kind == CALL_KERNEL };
	__u64 own = call->samples;

	for (size_t i = 0; i < call->node.nr_children; i++)
		own -= call_child(call, i)->samples;
	if (own) {
		print_path(&path, out);
		fprintf(out, " %llu\n", own);
	}
	for (size_t i = 0; i < call->node.nr_children; i++)
		print_folded(call_child(call, i), &path, out);
	free(name);
}

void view_folded(struct input *input, const struct view_options *options)
{
	struct stacks stacks;

	stacks_collect(&stacks, input, options);
	for (size_t i = 0; i < stacks.root.node.nr_children; i++)
		print_folded(call_child(&stacks.root, i), NULL, input->out);
	input_print_losses(input, stderr);
	node_free_children(&stacks.root.node);
}
