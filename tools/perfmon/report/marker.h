/* SPDX-License-Identifier: GPL-2.0 */
/* Shows a marker's arguments as its format says. */
#ifndef PFM_REPORT_MARKER_H
#define PFM_REPORT_MARKER_H

#include "input.h"

const char *marker_name(const struct reader *reader, const struct record *marker);
/* The format with the arguments filled in. It is not printable yet. Free it. */
char *marker_text(const struct reader *reader, const struct record *marker);
/* An object with a member for each argument, named by the "name=" before it. */
struct json_object *marker_json(const struct reader *reader, const struct record *marker);

#endif /* PFM_REPORT_MARKER_H */
