/* SPDX-License-Identifier: GPL-2.0 */
/* The call stacks of one event's samples, merged into a tree. */
#ifndef PFM_REPORT_STACKS_H
#define PFM_REPORT_STACKS_H

#include "tree.h"
#include "views.h"

enum call_kind {
	CALL_COMMAND,
	CALL_USER,
	CALL_KERNEL,
	/* A function with no name. The node has that of its object. */
	CALL_UNNAMED,
};

/* The sums include the callees. */
struct call {
	struct node node;
	__u64 samples;
	__u64 events;
};

struct stacks {
	/* Its children are the commands, and theirs the outermost functions. */
	struct call root;
	const char *event;
};

static inline const struct call *call_child(const struct call *call, size_t index)
{
	return (const struct call *)call->node.children[index];
}

/* Walks over the input. Release the result with node_free_children(). */
void stacks_collect(struct stacks *stacks, struct input *input, const struct view_options *options);
/* Printable. Free it. */
char *call_name(const struct call *call);

#endif /* PFM_REPORT_STACKS_H */
