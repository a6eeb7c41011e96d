/* SPDX-License-Identifier: GPL-2.0 */
/* The call stacks of one event's samples, merged into a tree. */
#ifndef PFM_REPORT_STACKS_H
#define PFM_REPORT_STACKS_H

#include "tree.h"
#include "views.h"

enum call_kind {
	CALL_COMMAND,
	CALL_USER,
	CALL_INLINED,
	CALL_KERNEL,
	/* A function with no name. The node has that of its object, and where it starts there. */
	CALL_UNNAMED,
	/* Above a stack at which a thread was off its CPU. */
	CALL_WAIT,
	/* Below a stack whose outermost callers are missing. */
	CALL_CUT,
	/* Above a stack at which one of several tracepoints was hit. */
	CALL_TRACEPOINT,
};

/* The sums include the callees. */
struct call {
	struct node node;
	__u64 samples;
	__u64 events;
};

struct stacks {
	/* How to build the tree: with short names; with one for all of an object's unnamed code. */
	bool brief;
	bool merge_unnamed;
	/* From the innermost function out. */
	bool inverted;

	/* Its children are the commands, and theirs the outermost functions. */
	struct call root;
	/* The event, and that of the waits if those are shown beside it. */
	const struct data_event *event;
	const struct data_event *waits;
	/* It has the samples of @event on other types of core too. */
	bool across_cores;
	/* If there are several, @event is the first, and each is a frame above its stacks. */
	size_t tracepoints;
};

/* Waits differ in length, so their number says little. Their events are ns. */
static inline bool stacks_are_timed(const struct stacks *stacks)
{
	return stacks->waits || data_is_wait(stacks->event);
}

static inline const struct call *call_child(const struct call *call, size_t index)
{
	return (const struct call *)call->node.children[index];
}

/* Walks over the input. Release the result with node_free_children(). */
void stacks_collect(struct stacks *stacks, struct input *input, const struct view_options *options);
/* "N samples of EVENT", or the time that they stand for. Printable; free it. */
char *stacks_summary(const struct stacks *stacks);
/* Printable. Free it. */
char *call_name(const struct call *call);

#endif /* PFM_REPORT_STACKS_H */
