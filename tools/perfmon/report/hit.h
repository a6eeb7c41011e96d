/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of a tracepoint's hit, by name. Without a format, or if it is damaged, it has none. */
#ifndef PFM_REPORT_HIT_H
#define PFM_REPORT_HIT_H

#include <json-c/json_object.h>

#include "data/tracing.h"

/* "NAME=VALUE ...", which may have any bytes. Free it. */
char *hit_text(const struct record *hit);
struct json_object *hit_json(const struct record *hit);

#endif /* PFM_REPORT_HIT_H */
