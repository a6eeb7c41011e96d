// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel does not mark a stack that it has cut. So every stack that reaches
 * the limit counts as cut, although one of exactly that depth is whole.
 */
#include <stdlib.h>

#include "cut_stacks.h"
#include "text.h"
#include "util.h"

void stack_depths_add(struct stack_depths *depths, const struct record *sample)
{
	__u64 frames = 0;

	if (!(sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return;
	/* The words that part the kernel's frames from the program's are not limited. */
	for (size_t i = 0; i < sample->sample.nr_chain; i++)
		frames += sample->sample.chain[i] < (__u64)PERF_CONTEXT_MAX;
	if (frames > depths->deepest) {
		depths->deepest = frames;
		depths->nr_deepest = 0;
	}
	depths->nr_deepest += frames == depths->deepest;
	depths->stacks++;
}

/* perf's files and pfm's earliest do not give the limit, so Linux's default stands in. */
static __u64 limit_of(const struct data_event *event)
{
	return event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH;
}

__u64 stacks_cut(const struct stack_depths *depths, const struct data_event *event)
{
	return depths->deepest >= limit_of(event) ? depths->nr_deepest : 0;
}

char *stacks_cut_text(const struct stack_depths *depths, const struct data_event *event)
{
	char *name, *text;

	if (!stacks_cut(depths, event))
		return NULL;
	name = text_printable(event->name);
	/* A deeper stack shows that the limit had been raised, but not how far. */
	text = xasprintf("%s of %s call stacks of %s %s limit of %llu frames, %s",
			 grouped(depths->nr_deepest), grouped(depths->stacks), name,
			 depths->deepest == limit_of(event) ? "were cut at the" :
							      "may have been cut at a",
			 depths->deepest, "losing their outermost callers");
	free(name);
	return text;
}
