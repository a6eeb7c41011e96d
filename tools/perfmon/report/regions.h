/* SPDX-License-Identifier: GPL-2.0 */
/* Pairs the begin and end events of each thread's named regions. */
#ifndef PFM_REPORT_REGIONS_H
#define PFM_REPORT_REGIONS_H

#include "input.h"
#include "tree.h"

/* The levels of the tree. Regions that are nested deeper share the last one. */
#define REGION_DEPTH_MAX	256

/* Why a call's numbers may not be exact. */
enum region_doubt {
	REGION_LOSS = 1,	/* records were lost meanwhile, perhaps its own */
	REGION_PARTIAL = 2,	/* the counters missed some of its time */
};

/* One pass through a region. @begin or @end is NULL if the other has no partner. */
struct region_call {
	const char *name;
	/* The region's place among those that enclose it, if there is a tree. */
	struct node *node;
	const struct record *begin;
	const struct record *end;
	/* Some region that began inside it will end after it. */
	bool overlaps;
	unsigned int doubts;
	/* Each end that it has passes the input's filter. */
	bool wanted;
	/* For the first pass: the position among all begins of one that has no end. */
	__u64 position;
};

struct regions {
	struct input *input;
	/* The size of the structure that each node starts, or 0 for no tree. */
	size_t node_size;
	void (*handle)(const struct region_call *call, void *arg);
	void *arg;

	struct node root;

	/* The rest is private. */
	void *threads;
	__u64 losses;
	__u64 nr_begins;
	/* The sorted positions of the begins that have no end. */
	__u64 *endless;
	size_t nr_endless;
};

/* Reads ahead through the input, to learn which regions never end. Call it first. */
void regions_start(struct regions *regions);
/* Takes every record, in time order. */
void regions_update(struct regions *regions, const struct record *record);
/* The tree at @regions->root is the caller's to free. */
void regions_finish(struct regions *regions);
/* How far a counter advanced in a call. False if it was not read at both ends. */
bool region_delta(const struct region_call *call, size_t index, __u64 *delta);
/* The name that the recording gives to a counter. */
const char *counter_name(const struct reader *reader, __u64 id);

#endif /* PFM_REPORT_REGIONS_H */
