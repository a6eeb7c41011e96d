/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a recording's tracing data, which says where each tracepoint's hits have their fields. */
#ifndef PFM_DATA_TRACING_H
#define PFM_DATA_TRACING_H

#include "decode.h"

enum field_place {
	PLACE_FIXED,
	/* The field has the size and the offset of its value: in the hit, or after itself. */
	PLACE_IN_HIT,
	PLACE_AFTER_FIELD,
};

enum field_kind {
	KIND_UNSIGNED,
	KIND_SIGNED,
	KIND_POINTER,
	KIND_CHARACTER,
};

struct tracepoint_field {
	char *name;
	__u32 offset;
	__u32 size;
	enum field_place place;
	/* Of the value, or of each of its items. They have 1, 2, 4 or 8 bytes. */
	enum field_kind kind;
	__u32 item_size;
	bool is_array;
};

struct tracepoint {
	/* The config of its event. */
	__u64 id;
	const char *system;
	/* "SYSTEM:NAME". */
	char *name;
	/* Its "format" file, as tracefs had it. */
	struct cursor format;
	/* Without those that all tracepoints have. */
	struct tracepoint_field *fields;
	size_t nr_fields;
};

struct tracing {
	/* Sorted by their IDs. */
	struct tracepoint *points;
	size_t nr;
	/* Of the recorded kernel. */
	__u8 long_size;
	/* The file "printk_formats", with the strings that hits give only by address. */
	struct cursor strings;
	/* What is wrong with the data, or NULL. All that could be read is still there. */
	const char *damage;
};

/* Whether these bytes start as tracing data does. */
bool is_tracing_data(struct cursor bytes);

/**
 * tracing_read() - read tracing data, and give each tracepoint among some events its format
 * @tracing: filled in; give it to tracing_free() whatever the result
 * @bytes: the data, which is not trusted; it must outlive @tracing
 * @events: the recording's events
 *
 * Return: 0, even if the data is damaged; or -ENOMEM.
 */
int tracing_read(struct tracing *tracing, struct cursor bytes, struct data_events *events);
void tracing_free(struct tracing *tracing);

/* The bytes of a field's value in a hit. They are marked as overrun if the hit lacks them. */
struct cursor field_value(const struct tracepoint_field *field, const struct record *hit);
/* Takes one item from those bytes. A signed one is extended. */
__u64 take_item(struct cursor *value, const struct tracepoint_field *field);
/* Whether a sample's event has a format, and the sample all of that format's fields. */
bool hit_is_whole(const struct record *hit);

#endif /* PFM_DATA_TRACING_H */
