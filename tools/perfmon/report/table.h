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
	CELL_ADDRESS,
	CELL_NANOSECONDS,
	CELL_PERCENT,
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
};

/* All zeros is empty. Add the columns, and then the cells, row by row. */
struct table {
	struct column *columns;
	size_t nr_columns;
	struct cell *cells;
	size_t nr_cells;
};

static inline bool table_is_aligned(const struct table_style *style)
{
	return !style->json && !style->separator;
}

void table_column(struct table *table, const char *heading, const char *key);
void table_add(struct table *table, struct cell cell);
void table_text(struct table *table, const char *text);
void table_number(struct table *table, enum cell_kind kind, __u64 number);
/* Prints the table and empties it. CSV and JSON come with the recording's losses. */
void table_flush(struct table *table, const struct table_style *style, const struct input *input);

#endif /* PFM_REPORT_TABLE_H */
