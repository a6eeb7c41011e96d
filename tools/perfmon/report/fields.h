/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of a line of pfm script. */
#ifndef PFM_REPORT_FIELDS_H
#define PFM_REPORT_FIELDS_H

#include "data/access.h"
#include "hit_printer.h"

#define USUAL_FIELD_NAMES	"comm,pid,tid,cpu,time,period,event,ip,sym,dso,op,trace"
#define OTHER_FIELD_NAMES	"symoff,srcline,addr,data_src,weight,brstack,brstacksym"
#define FIELD_NAMES		USUAL_FIELD_NAMES "," OTHER_FIELD_NAMES

/* In the order of their names. */
enum {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_IP = 1 << 7,
	FIELD_SYMBOL = 1 << 8,
	FIELD_DSO = 1 << 9,
	FIELD_OPERATION = 1 << 10,
	FIELD_TRACE = 1 << 11,
	FIELD_OFFSET = 1 << 12,
	FIELD_LINE = 1 << 13,
	FIELD_ADDRESS = 1 << 14,
	FIELD_SOURCE = 1 << 15,
	FIELD_WEIGHT = 1 << 16,
	FIELD_BRANCHES = 1 << 17,
	FIELD_BRANCH_SYMBOLS = 1 << 18,
	FIELDS_DEFAULT = FIELD_OFFSET - 1,
	FRAME_FIELDS = FIELD_IP | FIELD_SYMBOL | FIELD_DSO | FIELD_OFFSET | FIELD_LINE,
};

/* Returns @fields as the argument of -F changes them. */
unsigned int parse_fields(const char *list, unsigned int fields);
/* Dies if the recording lacks one of them. */
void check_fields(const struct input *input, unsigned int fields);
/* Prints those up to the time. Returns whether there were any. */
bool print_origin(struct input *input, const struct record *record, unsigned int fields);
/* Prints all, without the end of the line. With @stacks, each frame has a line of its own. */
void print_sample_fields(struct input *input, struct hit_printer *hits,
			 const struct record *sample, unsigned int fields, bool stacks);
/* Likewise for a sample of hardware trace, which has been decoded. */
void print_located_sample(struct input *input, const struct record *sample,
			  const struct frame *frame, const struct access *access,
			  unsigned int fields);
/* Adds those of a frame to a line that has begun. */
void print_more_fields(struct input *input, const struct frame *frame, unsigned int fields);

#endif /* PFM_REPORT_FIELDS_H */
