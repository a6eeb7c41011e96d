// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "notes.h"
#include "util.h"

void note_hit(struct note *note, const void *sample)
{
	note->hits += note->reason && (!sample || sample != note->last_sample);
	note->last_sample = sample;
}

static bool is_named(const struct note *note)
{
	return note->kind == NOTE_UNSURE || note->kind == NOTE_INHERITED;
}

char *note_text(const struct note *note)
{
	char *path = text_printable(note->path);
	char *text = xasprintf("%s %s on %s in %s: %s", grouped(note->hits),
			       note->hits == 1 ? "hit" : "hits",
			       is_named(note) ? "names that may be wrong" : "unnamed functions",
			       path, note->reason);

	free(path);
	return text;
}

void notes_tell(struct note *notes, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		char *text = note_text(&notes[i]);

		warning("%s", text);
		free(text);
	}
	free(notes);
}

struct json_object *note_json(const struct note *note)
{
	struct json_object *object = must(json_object_new_object());

	json_object_object_add(object, "path", text_json(note->path));
	json_object_object_add(object, "hits", json_object_new_uint64(note->hits));
	json_object_object_add(object, "named", json_object_new_boolean(is_named(note)));
	json_object_object_add(object, "reason", text_json(note->reason));
	return object;
}
