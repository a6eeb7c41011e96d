/* SPDX-License-Identifier: GPL-2.0 */
/* Why an object's functions have no names, or names that may be wrong, and how often. */
#ifndef PFM_SYMBOLS_NOTES_H
#define PFM_SYMBOLS_NOTES_H

#include "text.h"

enum note_kind {
	/* No name was shown: the symbols are missing or not to be trusted, or they are too few. */
	NOTE_REFUSED,
	NOTE_STRIPPED,
	/* A name was shown: it could not be checked, or it is from an ancestor's JIT map. */
	NOTE_UNSURE,
	NOTE_INHERITED,
	NR_NOTE_KINDS,
};

struct note {
	/* What follows a newline is the remedy. Without a reason, nothing is counted. */
	char *reason;
	/* Samples, or addresses in a trace. */
	__u64 hits;
	const void *last_sample;
	/* Only in the result of objects_notes(). */
	enum note_kind kind;
	const char *path;
};

/* Counts a sample once, however many of its frames ask. NULL always counts. */
void note_hit(struct note *note, const void *sample);
/* A message, whose first line stands alone. Free it. */
char *note_text(const struct note *note);
/* Warns of each, and frees the array. */
void notes_tell(struct note *notes, size_t nr);
struct json_object *note_json(const struct note *note);

#endif /* PFM_SYMBOLS_NOTES_H */
