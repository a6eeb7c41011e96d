/* SPDX-License-Identifier: GPL-2.0 */
/* A table that prints as aligned text, as CSV or as JSON. */
#ifndef PFM_REPORT_TABLE_H
#define PFM_REPORT_TABLE_H

#include "input.h"

struct table_style {
	bool json;
	/* For CSV, or NULL. */
	const char *separator;
};

enum cell_kind {
	CELL_ABSENT,
	CELL_TEXT,
	CELL_COUNT,
	CELL_ID,
	CELL_SIGNED,
	CELL_ADDRESS,
	CELL_NANOSECONDS,
	CELL_PERCENT,
	/* A difference of percentages, which has a sign. */
	CELL_CHANGE,
};

struct cell {
	enum cell_kind kind;
	/* Columns by which aligned text is set in. */
	unsigned int indent;
	union {
		const char *text;
		__u64 number;
		double percent;
	};
};

struct column {
	/* For people, and for programs. Without a heading, aligned text leaves it out. */
	const char *heading;
	const char *key;
	/* Measured for aligned text. */
	int width;
	bool left;
};

/* All zeros is empty. It keeps no row but the one that is being added. */
struct table {
	struct column *columns;
	size_t nr_columns;

	/* The rest is private. */
	void (*take_row)(struct table *table);
	const char *separator;
	FILE *out;
	struct cell *row;
	size_t nr_cells;
	size_t nr_rows;
	/* All rows have been, so what follows is the headings. */
	bool measured;
};

static inline bool table_is_aligned(const struct table_style *style)
{
	return !style->json && !style->separator;
}

void table_column(struct table *table, const char *heading, const char *key);
/*
 * Prints the table and empties it. CSV and JSON come with the recording's losses.
 * @add_rows adds the cells, row by row. Aligned text calls it twice, first to measure.
 */
void table_print(struct table *table, const struct table_style *style, const struct input *input,
		 void (*add_rows)(struct table *table, void *arg), void *arg);
void table_add(struct table *table, struct cell cell);
void table_text(struct table *table, const char *text);
void table_percent(struct table *table, enum cell_kind kind, double percent);
void table_number(struct table *table, enum cell_kind kind, __u64 number);

#endif /* PFM_REPORT_TABLE_H */
