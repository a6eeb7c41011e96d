// SPDX-License-Identifier: GPL-2.0
/* A table of functions by address. */
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "array.h"
#include "demangle.h"
#include "symtab.h"
#include "util.h"

void symtab_add(struct symtab *table, struct symbol symbol, const char *name)
{
	table->symbols = must(array_grow(table->symbols, table->nr, sizeof(symbol)));
	symbol.name = xstrdup(name);
	table->symbols[table->nr++] = symbol;
}

/* By address, and then with the name first that a programmer would have written. */
static int symbol_compare(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	if (x->start != y->start)
		return x->start < y->start ? -1 : 1;
	return x->open_ended - y->open_ended ?: (int)y->binding - (int)x->binding ?:
	       (int)strspn(x->name, "_") - (int)strspn(y->name, "_") ?:
	       (int)strlen(x->name) - (int)strlen(y->name) ?: strcmp(x->name, y->name);
}

void symtab_sort(struct symtab *table)
{
	struct symbol *last = NULL;
	size_t kept = 0;

	if (table->nr)
		qsort(table->symbols, table->nr, sizeof(*last), symbol_compare);
	for (size_t i = 0; i < table->nr; i++) {
		struct symbol *symbol = &table->symbols[i];

		if (last && last->open_ended && symbol->start > last->start)
			last->end = MIN(last->end, symbol->start);
		/* An alias, or a label inside a function. */
		if (last && (symbol->start == last->start || symbol->end <= last->end ||
			     (symbol->open_ended && symbol->start < last->end))) {
			free(symbol->name);
			continue;
		}
		last = &table->symbols[kept++];
		*last = *symbol;
	}
	table->nr = kept;
	table->sorted = true;
}

static bool reuses_addresses(const struct symtab *table, const struct symbol *symbol)
{
	const struct range *range = ranges_from(&table->overlay, symbol->start);

	while (range && range->start < symbol->end) {
		const struct symbol *earlier = &table->symbols[(uintptr_t)range->owner];

		if (earlier->reuses || strcmp(earlier->name, symbol->name))
			return true;
		range = ranges_from(&table->overlay, range->end);
	}
	return false;
}

void symtab_overlay(struct symtab *table, __u64 time)
{
	while (table->nr_overlaid < table->nr && table->symbols[table->nr_overlaid].time <= time) {
		struct symbol *symbol = &table->symbols[table->nr_overlaid];
		struct range range = { symbol->start, symbol->end, 0, (void *)table->nr_overlaid };

		symbol->reuses = reuses_addresses(table, symbol);
		ranges_add(&table->overlay, range);
		table->nr_overlaid++;
	}
}

__u64 symtab_address(const struct symtab *table, __u64 offset)
{
	for (size_t i = 0; i < table->nr_segments; i++) {
		const struct segment *segment = &table->segments[i];

		if (offset - segment->offset < segment->size)
			return offset - segment->offset + segment->address;
	}
	return offset;
}

static int address_compare(const void *key, const void *item)
{
	const struct symbol *symbol = item;
	const __u64 *address = key;

	return *address < symbol->start ? -1 : *address >= symbol->end;
}

static void demangle_symbol(struct symbol *symbol)
{
	char *plain = demangle(symbol->name);

	if (plain) {
		symbol->brief = demangle_briefly(symbol->name);
		free(symbol->name);
		symbol->name = plain;
	}
	symbol->demangled = true;
}

const struct symbol *symtab_find(struct symtab *table, __u64 address)
{
	const struct range *range = ranges_find(&table->overlay, address);
	struct symbol *symbol = range ? &table->symbols[(uintptr_t)range->owner] : NULL;

	if (table->nr && table->sorted)
		symbol = bsearch(&address, table->symbols, table->nr, sizeof(*symbol),
				 address_compare);
	if (symbol && !symbol->demangled)
		demangle_symbol(symbol);
	return symbol;
}

void symtab_free(struct symtab *table)
{
	for (size_t i = 0; i < table->nr; i++) {
		free(table->symbols[i].name);
		free(table->symbols[i].brief);
	}
	free(table->symbols);
	free(table->segments);
	ranges_clear(&table->overlay);
}
