/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the part of a recording that is shown. */
#ifndef PFM_REPORT_FILTER_H
#define PFM_REPORT_FILTER_H

#include <perfmon/attach.h>

#include "symbols/machine.h"

enum {
	OPTION_PID = 0x200,
	OPTION_TID,
	OPTION_TIME,
	OPTION_REGION,
};

#define FILTER_HELP									\
	"  -c, --comms NAME,...   only these commands\n"				\
	"  -d, --dsos NAME,...    only the samples in these programs and libraries\n"	\
	"  -S, --symbols NAME,...  only the samples in these functions\n"		\
	"      --pid PID,...      only these processes\n"				\
	"      --tid TID,...      only these threads\n"					\
	"  -C, --cpu LIST         only these CPUs, such as 0,2-3\n"			\
	"      --time FROM,TO     only this time: seconds as pfm script has them, +SECONDS\n" \
	"                         from the start, or N%; either may be left out\n"	\
	"      --region NAME,...  only what threads did inside these named regions\n"

struct names {
	char **name;
	size_t nr;
};

/* One end of --time. */
struct time_bound {
	enum { BOUND_NONE, BOUND_ABSOLUTE, BOUND_FROM_START, BOUND_PERCENT } kind;
	/* In ns, or in billionths of a percent. */
	__u64 value;
};

/* All zeros lets everything through. */
struct filter {
	bool in_use;
	struct names comms, dsos, symbols, regions;
	struct perfmon_ids pids, tids, cpus;
	struct time_bound bounds[2];

	/* From filter_start() on. The second is not included. */
	__u64 from, to;
	/* The threads that are in a wanted region. */
	void *inside;
	__u64 samples_seen, samples_passed;
};

/* Takes one result of getopt_long(). False if it is not one of the options above. */
bool filter_option(struct filter *filter, int option, const char *argument);
void filter_start(struct filter *filter, struct reader *reader);
/* Takes every record, after it has been shown. */
void filter_update(struct filter *filter, const struct record *record);
void filter_end(struct filter *filter);

/* Whether it chooses by where a sample fell, which other records do not have. */
static inline bool filter_needs_address(const struct filter *filter)
{
	return filter->dsos.nr || filter->symbols.nr;
}

/* Whether a record begins or ends a wanted region. */
bool filter_is_region_edge(const struct filter *filter, const struct record *record);
/* Each of these checks only its own part: process, thread and command; CPU; and so on. */
bool filter_thread(const struct filter *filter, struct machine *machine, __u32 pid, __u32 tid);
bool filter_cpu(const struct filter *filter, __u32 cpu);
bool filter_region(const struct filter *filter, __u32 tid);
bool filter_frame(const struct filter *filter, const struct frame *frame);
/* Narrows a span of time to the wanted part. False if there is none. */
bool filter_span(const struct filter *filter, __u64 *from, __u64 *to);
/* All parts but the address. */
bool filter_record(const struct filter *filter, struct machine *machine,
		   const struct record *record);
/* All parts. A wait's period is cut down to the wanted time. */
bool filter_sample(struct filter *filter, struct machine *machine, struct record *sample);

#endif /* PFM_REPORT_FILTER_H */
