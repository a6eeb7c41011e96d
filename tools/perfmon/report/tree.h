/* SPDX-License-Identifier: GPL-2.0 */
/* A tree of names, for call stacks and for nested regions. */
#ifndef PFM_REPORT_TREE_H
#define PFM_REPORT_TREE_H

#include <stddef.h>

/* The first member of its user's structure. All zeros is a root. */
struct node {
	const char *name;
	int kind;
	unsigned int depth;
	struct node *parent;
	/* In the order in which they were first asked for. */
	struct node **children;
	size_t nr_children;
	void *index;
};

/* Finds a child, or adds one of @size zeroed bytes. It keeps @name, not a copy. */
void *node_child(struct node *parent, const char *name, int kind, size_t size);
/* Finds a child, or returns NULL. @parent may be NULL too. */
const void *node_find(const struct node *parent, const char *name, int kind);
/* Sorts every list of children by name. */
void node_sort(struct node *node);
void node_free_children(struct node *node);

#endif /* PFM_REPORT_TREE_H */
