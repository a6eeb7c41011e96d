// SPDX-License-Identifier: GPL-2.0
/*
 * A stack that pfm has unwound says how it ended. The kernel does not mark a chain
 * that it has cut. So every one that reaches the limit counts as cut, although one
 * of exactly that depth is whole.
 */
#include <assert.h>
#include <stdlib.h>

#include "cut_stacks.h"
#include "text.h"
#include "util.h"

/* The most calls that any LBR holds. A recording does not say if its own held fewer. */
#define LBR_DEPTH	32

static const char *const causes[NR_STACK_ENDS] = {
	[STACK_GUESSED] = "cross code that has no unwind tables, and may lack a caller there",
	[STACK_CUT_SIZE] = "were cut where the copy of the stack ended",
	[STACK_CUT_UNREADABLE] = "were cut where the kernel could not copy the stack",
	[STACK_CUT_NO_TABLES] = "were cut in code that has no unwind tables, or no file",
	[STACK_CUT_ABI] = "were cut, as pfm cannot unwind code of that architecture",
	[STACK_CUT_LBR] = "filled the branch records, and may have lost their outermost callers",
};

static bool fills_lbr(const struct record *sample)
{
	return sample->sample.nr_branches >= LBR_DEPTH && data_has_lbr_stacks(sample->event);
}

enum stack_end stack_end_of(const struct record *sample)
{
	if (fills_lbr(sample))
		return STACK_CUT_LBR;
	return data_marked_end(sample) ?:
	       data_chain_frames(sample) == data_stack_limit(sample->event) ? STACK_CUT_DEPTH :
									      STACK_NOT_UNWOUND;
}

const char *cut_remedy(enum stack_end end, const struct data_event *event)
{
	static_assert(PFM_RING_MAX_STACK == 61440);

	if (end == STACK_CUT_DEPTH || end == STACK_CUT_LBR)
		return "--call-graph dwarf";
	if (end == STACK_CUT_SIZE && event->attr.sample_stack_user < PFM_RING_MAX_STACK)
		return "--call-graph dwarf,61440";
	return end >= STACK_CUT_SIZE ? "-g and -fno-omit-frame-pointer" : NULL;
}

void stack_counts_add(struct stack_counts *counts, const struct record *sample)
{
	__u64 frames;

	if (!(sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return;
	counts->stacks++;
	if (data_marked_end(sample) || fills_lbr(sample)) {
		counts->by_end[stack_end_of(sample)]++;
		return;
	}
	frames = data_chain_frames(sample);
	if (frames > counts->deepest) {
		counts->deepest = frames;
		counts->nr_deepest = 0;
	}
	counts->nr_deepest += frames == counts->deepest;
}

static __u64 stacks_ending(const struct stack_counts *counts, const struct data_event *event,
			   enum stack_end end)
{
	if (end != STACK_CUT_DEPTH)
		return counts->by_end[end];
	return counts->deepest >= data_stack_limit(event) ? counts->nr_deepest : 0;
}

__u64 stacks_cut(const struct stack_counts *counts, const struct data_event *event)
{
	__u64 sum = 0;

	for (enum stack_end end = STACK_CUT_SIZE; end < NR_STACK_ENDS; end++)
		sum += stacks_ending(counts, event, end);
	return sum;
}

char *stacks_text(const struct stack_counts *counts, const struct data_event *event,
		  enum stack_end end)
{
	const char *remedy = cut_remedy(end, event);
	__u64 nr = stacks_ending(counts, event, end);
	char *name, *cause, *text;

	if (!nr || end < STACK_GUESSED)
		return NULL;
	name = text_printable(event->name);
	/* A deeper stack shows that the limit had been raised, but not how far. */
	cause = causes[end] ? xstrdup(causes[end]) :
		xasprintf("%s limit of %llu frames, losing their outermost callers",
			  counts->deepest == data_stack_limit(event) ? "were cut at the" :
								       "may have been cut at a",
			  counts->deepest);
	text = xasprintf("%s of %s call stacks of %s %s%s%s", grouped(nr), grouped(counts->stacks),
			 name, cause, remedy ? "; use " : "", remedy ?: "");
	free(cause);
	free(name);
	return text;
}
