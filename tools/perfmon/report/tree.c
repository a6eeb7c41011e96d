// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <string.h>

#include "array.h"
#include "tree.h"
#include "util.h"

static int node_compare(const void *a, const void *b)
{
	const struct node *x = a, *y = b;

	return (x->name == y->name ? 0 : strcmp(x->name, y->name)) ?: x->kind - y->kind;
}

void *node_child(struct node *parent, const char *name, int kind, size_t size)
{
	struct node wanted = {
		.name = name,
		.kind = kind,
		.depth = parent->depth + 1,
		.parent = parent,
	};
	struct node **found = tfind(&wanted, &parent->index, node_compare), *child;

	if (found)
		return *found;
	child = xcalloc(1, size);
	*child = wanted;
	must(tsearch(child, &parent->index, node_compare));
	parent->children = must(array_grow(parent->children, parent->nr_children, sizeof(child)));
	parent->children[parent->nr_children++] = child;
	return child;
}

const void *node_find(const struct node *parent, const char *name, int kind)
{
	const struct node wanted = { .name = name, .kind = kind };
	struct node **found = parent ? tfind(&wanted, &parent->index, node_compare) : NULL;

	return found ? *found : NULL;
}

static int child_compare(const void *a, const void *b)
{
	return node_compare(*(struct node *const *)a, *(struct node *const *)b);
}

void node_sort(struct node *node)
{
	if (node->nr_children)
		qsort(node->children, node->nr_children, sizeof(node), child_compare);
	for (size_t i = 0; i < node->nr_children; i++)
		node_sort(node->children[i]);
}

void node_free_children(struct node *node)
{
	for (size_t i = 0; i < node->nr_children; i++)
		node_free_children(node->children[i]);
	tdestroy(node->index, free);
	free(node->children);
}
