/* SPDX-License-Identifier: GPL-2.0 */
/* Puts the hits of tracepoints into words, as the "print fmt" of their formats says. */
#ifndef PFM_REPORT_HIT_PRINTER_H
#define PFM_REPORT_HIT_PRINTER_H

#include "input.h"

/* All zeros is one that gives only names and values. */
struct hit_printer {
	struct input *input;
	pid_t child;
	FILE *texts;
};

/* Call it after input_open(), and before the walk. */
void hit_printer_start(struct hit_printer *printer, struct input *input);
/* Hits must come in the order of the walk, but some may be left out. Printable; free it. */
char *hit_printer_text(struct hit_printer *printer, const struct record *hit);
void hit_printer_end(struct hit_printer *printer);

#endif /* PFM_REPORT_HIT_PRINTER_H */
