// SPDX-License-Identifier: GPL-2.0
/*
 * A treap: a search tree by address in which no node has a higher priority than
 * its parent. Priorities are random, so its depth is logarithmic in whatever
 * order the ranges come.
 *
 * Copies of a set share its nodes, which count their users. A change copies only
 * the shared nodes on its path. So a fork costs nothing, and a child's first
 * mapping costs a few nodes, however many the parent has.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "ranges.h"
#include "util.h"

struct range_node {
	struct range range;
	struct range_node *lower;
	struct range_node *higher;
	unsigned int users;
	unsigned int priority;
};

static struct range_node *node_get(struct range_node *node)
{
	if (node)
		node->users++;
	return node;
}

static void node_put(struct range_node *node)
{
	if (!node || --node->users)
		return;
	node_put(node->lower);
	node_put(node->higher);
	free(node);
}

static struct range_node *node_new(struct range range, unsigned int priority)
{
	struct range_node *node = xcalloc(1, sizeof(*node));

	*node = (struct range_node){ .range = range, .users = 1, .priority = priority };
	return node;
}

/* Trades the caller's reference for one to a node that it may change. */
static struct range_node *unshare_node(struct range_node *node)
{
	struct range_node *copy;

	if (node->users == 1)
		return node;
	copy = node_new(node->range, node->priority);
	copy->lower = node_get(node->lower);
	copy->higher = node_get(node->higher);
	node->users--;
	return copy;
}

/* Divides a tree by where its ranges start. One that reaches over @at is cut short there. */
static void split(struct range_node *node, __u64 at, struct range_node **below,
		  struct range_node **rest)
{
	if (!node) {
		*below = NULL;
		*rest = NULL;
		return;
	}
	node = unshare_node(node);
	if (node->range.start < at) {
		node->range.end = MIN(node->range.end, at);
		*below = node;
		split(node->higher, at, &node->higher, rest);
	} else {
		*rest = node;
		split(node->lower, at, below, &node->lower);
	}
}

/* All of @low lies below all of @high. */
static struct range_node *join(struct range_node *low, struct range_node *high)
{
	if (!low || !high)
		return low ?: high;
	if (low->priority > high->priority) {
		low = unshare_node(low);
		low->higher = join(low->higher, high);
		return low;
	}
	high = unshare_node(high);
	high->lower = join(low, high->lower);
	return high;
}

void ranges_add(struct ranges *ranges, struct range added)
{
	const struct range *last = ranges_find(ranges, added.end);
	struct range_node *below, *covered, *above, *tail = NULL;

	if (last && last->start < added.end) {
		tail = node_new(*last, random());
		tail->range.offset += added.end - last->start;
		tail->range.start = added.end;
	}
	split(ranges->root, added.start, &below, &above);
	split(above, added.end, &covered, &above);
	node_put(covered);
	ranges->root = join(join(below, node_new(added, random())), join(tail, above));
}

const struct range *ranges_from(const struct ranges *ranges, __u64 address)
{
	const struct range_node *node = ranges->root;
	const struct range *found = NULL;

	while (node) {
		if (node->range.end > address) {
			found = &node->range;
			node = node->lower;
		} else {
			node = node->higher;
		}
	}
	return found;
}

const struct range *ranges_up_to(const struct ranges *ranges, __u64 address)
{
	const struct range_node *node = ranges->root;
	const struct range *found = NULL;

	while (node) {
		if (node->range.start <= address) {
			found = &node->range;
			node = node->higher;
		} else {
			node = node->lower;
		}
	}
	return found;
}

const struct range *ranges_find(const struct ranges *ranges, __u64 address)
{
	const struct range *range = ranges_from(ranges, address);

	return range && range->start <= address ? range : NULL;
}

void ranges_copy(struct ranges *to, const struct ranges *from)
{
	struct range_node *old = to->root;

	to->root = node_get(from->root);
	node_put(old);
}

void ranges_clear(struct ranges *ranges)
{
	node_put(ranges->root);
	ranges->root = NULL;
}
