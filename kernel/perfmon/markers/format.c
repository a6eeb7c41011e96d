// SPDX-License-Identifier: GPL-2.0
/* Parsing a marker's format, and laying its arguments out by that. */

#include <linux/string.h>

#include "format.h"

static_assert(MARKER_MAX_ARGS <= BITS_PER_BYTE);

/* Skips a length modifier. Return: the size in a call of the integer that has it. */
static size_t parse_length(const char **at)
{
	const char *length = *at;

	*at += strspn(length, "hlLzt");
	if (*length == 'L' || !strncmp(length, "ll", 2))
		return sizeof(long long);
	return *at == length || *length == 'h' ? sizeof(int) : sizeof(long);
}

/* Return: what follows the conversion whose '%' was before @at, or NULL. */
static const char *parse_conversion(const char *at, struct marker_layout *layout)
{
	u8 bit = BIT(layout->nr_args++);
	bool precision;
	size_t size;

	at += strspn(at, "-+ #0123456789");
	precision = *at == '.';
	at += strspn(at, ".0123456789");
	size = parse_length(&at);

	switch (*at) {
	case 'd':
	case 'i':
		layout->is_signed |= bit;
		break;
	case 'c':
	case 'o':
	case 'u':
	case 'x':
	case 'X':
		break;
	case 's':
		/* With a precision the string need not end in a NUL, and we rely on one. */
		if (precision)
			return NULL;
		layout->strings |= bit;
		fallthrough;
	case 'p':
		size = sizeof(void *);
		break;
	default:
		return NULL;
	}

	if (size == sizeof(u64))
		layout->wide |= bit;
	return at + 1;
}

/* Return: 0 with @layout, which was zero, filled in; or -EINVAL. */
int marker_parse(const char *format, struct marker_layout *layout)
{
	if (strchr(format, '\n') || strlen(format) > PFM_MAX_MARKER_FORMAT)
		return -EINVAL;

	while ((format = strchr(format, '%'))) {
		if (format[1] == '%') {
			format += 2;
			continue;
		}
		if (layout->nr_args == MARKER_MAX_ARGS)
			return -EINVAL;
		format = parse_conversion(format + 1, layout);
		if (!format)
			return -EINVAL;
	}
	return 0;
}

/* Reads each byte once, as the string may be changing. Return: the words used. */
static size_t pack_string(const char *string, u64 *to, size_t words)
{
	size_t length = 0, limit = words * sizeof(u64) - 1;
	char *bytes = (char *)to;
	char c;

	if (!string)
		string = "(null)";
	while (length < limit && (c = READ_ONCE(string[length])))
		bytes[length++] = c;
	do {
		bytes[length++] = 0;
	} while (length % sizeof(u64));
	return length / sizeof(u64);
}

/**
 * marker_pack - lay arguments out as a record has them
 * @layout: the marker's
 * @args: a word for each
 * @packed: room for %PFM_MAX_MARKER_SIZE bytes; strings are cut to fit
 *
 * Return: the words used.
 */
size_t marker_pack(const struct marker_layout *layout, const u64 *args, u64 *packed)
{
	size_t used = 0;

	for (unsigned int i = 0; i < layout->nr_args; i++) {
		size_t later = layout->nr_args - i - 1;

		if (layout->strings & BIT(i))
			used += pack_string((const char *)(unsigned long)args[i], &packed[used],
					    PFM_MAX_MARKER_SIZE / sizeof(u64) - used - later);
		else
			packed[used++] = args[i];
	}
	return used;
}

/* Makes the words that other sites pass from the arguments of a printk site. */
void marker_collect(const struct marker_layout *layout, va_list from, u64 *args)
{
	for (unsigned int i = 0; i < layout->nr_args; i++) {
		if (layout->wide & BIT(i))
			args[i] = va_arg(from, u64);
		else if (layout->is_signed & BIT(i))
			args[i] = va_arg(from, int);
		else
			args[i] = va_arg(from, unsigned int);
	}
}
