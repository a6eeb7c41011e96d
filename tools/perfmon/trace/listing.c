// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/param.h>

#include "listing.h"
#include "report/fields.h"
#include "util.h"

/* Deep recursion must not make every line long. Beyond this, the depth is a number. */
#define INDENT_DEPTH_MAX	40

static void print_sample(const struct record *origin, const struct trace_sample *sample, void *arg)
{
	struct trace_listing *listing = arg;
	struct input *input = listing->replay.input;
	struct record record = *origin;

	record.sample.period = origin->event->attr.sample_period;
	print_located_sample(input, &record, &sample->frame, &sample->access, listing->fields);
	fputc('\n', input->out);
}

static void print_kind(struct trace_listing *listing, const struct record *origin, const char *kind)
{
	struct input *input = listing->replay.input;

	if (print_origin(input, origin, listing->fields))
		fputc(' ', input->out);
	fprintf(input->out, "%-6s", kind);
}

static void print_branch(const struct record *origin, const struct trace_branch *branch, void *arg)
{
	struct trace_listing *listing = arg;
	struct input *input = listing->replay.input;

	if (!filter_frame(&input->filter, &branch->from))
		return;
	print_kind(listing, origin, branch_names[branch->kind]);
	if (listing->fields & FRAME_FIELDS) {
		print_more_fields(input, &branch->from, listing->fields);
		fputs(" =>", input->out);
		print_more_fields(input, &branch->to, listing->fields);
	}
	fputc('\n', input->out);
}

static void print_end(FILE *out, const char *before, const struct frame *frame)
{
	if (frame->ip == ETM_NOWHERE)
		fprintf(out, "%s?", before);
	else
		fprintf(out, "%s%llx", before, frame->ip);
}

static void print_step(const struct call_thread *thread, const struct call_step *step, void *arg)
{
	const struct record origin = {
		.pid = thread->pid, .tid = thread->tid, .cpu = thread->cpu, .time = thread->now,
	};
	struct trace_listing *listing = arg;
	FILE *out = listing->replay.input->out;

	if (step->kind != STEP_GAP && !filter_frame(&listing->replay.input->filter, step->function))
		return;
	print_kind(listing, &origin, step_names[step->kind]);
	fprintf(out, " %*s", 2 * (int)MIN(step->depth, INDENT_DEPTH_MAX), "");
	if (step->depth > INDENT_DEPTH_MAX)
		fprintf(out, "[%zu] ", step->depth);
	text_print(out, "", step->function->label);
	if (listing->fields & FIELD_DSO) {
		text_print(out, " (", step->function->object);
		fputc(')', out);
	}
	if (listing->fields & FIELD_IP && step->kind != STEP_GAP) {
		print_end(out, " ", step->from);
		print_end(out, " => ", step->to);
	}
	if (listing->fields & FIELD_LINE)
		text_print(out, " ", step->from->line ?: "??:0");
	fputc('\n', out);
}

/* A list of branches shows none of the steps but this. */
static void print_gap(const struct call_thread *thread, const struct call_step *step, void *arg)
{
	struct call_step flat = *step;

	flat.depth = 0;
	if (step->kind == STEP_GAP)
		print_step(thread, &flat, arg);
}

void trace_listing_start(struct trace_listing *listing, struct input *input, unsigned int fields,
			 bool branches)
{
	*listing = (struct trace_listing){
		.replay = {
			.input = input,
			.listener = { print_sample, NULL, branches ? print_branch : NULL, listing },
			.calls.machine = &input->machine,
			.calls.step = branches ? print_gap : print_step,
			.calls.arg = listing,
			.timed = fields & FIELD_TIME,
		},
		.fields = fields,
	};
}
