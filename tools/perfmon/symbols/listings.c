// SPDX-License-Identifier: GPL-2.0
/* Reads the symbols of the kernel and its modules, which are listed as text. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "symtab.h"
#include "util.h"

/* kallsyms gives no sizes, so this bounds the last function before a gap. */
#define KERNEL_FUNCTION_MAX	0x10000

struct listing {
	FILE *file;
	char *line;
	size_t room;
	/* Each line starts with an address, a space, a word and a space. */
	__u64 address;
	char *word;
	char *rest;
};

/* Closes the listing after its last line. */
static bool next_line(struct listing *listing)
{
	while (getline(&listing->line, &listing->room, listing->file) > 0) {
		listing->line[strcspn(listing->line, "\r\n")] = '\0';
		listing->address = strtoull(listing->line, &listing->rest, 16);
		listing->rest += strspn(listing->rest, " ");
		listing->word = strsep(&listing->rest, " ");
		if (listing->address && listing->rest)
			return true;
	}
	free(listing->line);
	fclose(listing->file);
	return false;
}

/*
 * @module is a name in brackets, whose code begins at @start, or NULL for the kernel
 * itself. A module's last function ends no later than where another's symbols begin.
 */
bool kallsyms_read(const char *path, const char *module, __u64 start, struct symtab *table)
{
	struct listing listing = { .file = fopen(path, "re") };
	__u64 neighbour = ~0ULL;

	if (!listing.file)
		return false;
	while (next_line(&listing)) {
		const char *name = strsep(&listing.rest, "\t");
		bool ours = !strcmp(listing.rest ?: "", module ?: "");
		char type = *listing.word;

		if (module && !ours && listing.address > start)
			neighbour = MIN(neighbour, listing.address);
		if (!ours || !type || !strchr("tTwW", type) || *name == '$')
			continue;
		symtab_add(table, (struct symbol){
			.start = listing.address,
			.end = listing.address + KERNEL_FUNCTION_MAX,
			.binding = type == 'T' ? SYMBOL_GLOBAL :
				   type == 't' ? SYMBOL_LOCAL : SYMBOL_WEAK,
			.open_ended = true,
		}, name);
	}
	for (size_t i = 0; i < table->nr; i++)
		if (table->symbols[i].start < neighbour)
			table->symbols[i].end = MIN(table->symbols[i].end, neighbour);
	return true;
}

__u64 kallsyms_address(const char *path, const char *name)
{
	struct listing listing = { .file = fopen(path, "re") };

	while (listing.file && next_line(&listing)) {
		if (!strcmp(listing.rest, name)) {
			free(listing.line);
			fclose(listing.file);
			return listing.address;
		}
	}
	return 0;
}

bool modules_next(FILE *list, struct module *module)
{
	return fscanf(list, "%63s %llu %*s %*s %*s %llx%*[^\n]", module->name, &module->size,
		      &module->start) == 3;
}
