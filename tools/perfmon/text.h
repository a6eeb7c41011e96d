/* SPDX-License-Identifier: GPL-2.0 */
/* Names are any bytes that a program chose. These keep them text in each output. */
#ifndef PFM_TEXT_H
#define PFM_TEXT_H

#include <json-c/json_object.h>
#include <linux/types.h>
#include <stdio.h>

/* Room for the largest number, its separators and a NUL. */
#define GROUPED_SIZE	27

/* A copy for terminals and XML: control characters and invalid UTF-8 become \xNN. */
char *text_printable(const char *bytes);
char *text_printable_n(const char *bytes, size_t size);
/* Prints @before as it is, and then @bytes as text_printable() gives them. */
void text_print(FILE *out, const char *before, const char *bytes);
/* A JSON string, with U+FFFD for each byte of invalid UTF-8. */
struct json_object *text_json(const char *bytes);
struct json_object *text_json_n(const char *bytes, size_t size);
/* As text in hexadecimal, since an address does not fit in JavaScript's numbers. */
struct json_object *json_address(__u64 address);
/* Prints a value on one line, without a newline, and releases it. */
void json_print(FILE *out, struct json_object *value);
/* Prints a CSV field, quoted as needed, that no spreadsheet takes for a formula. */
void text_csv(FILE *out, const char *bytes, const char *separator);
/* Formats 1234567 as "1,234,567". */
const char *text_grouped(__u64 number, char room[GROUPED_SIZE]);
#define grouped(number)	text_grouped(number, (char [GROUPED_SIZE]) {})

#endif /* PFM_TEXT_H */
