// SPDX-License-Identifier: GPL-2.0
/*
 * The rings are drained one after another, so a sample can be copied before the
 * mapping that it needs. But whatever a record depends on was in its ring before that
 * record's time. So all that is older than the start of a drain can be replayed.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "array.h"
#include "live.h"
#include "mapped.h"
#include "symbols/unwind.h"
#include "util.h"

#define FIELDS_AFTER_STACK	(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

struct queued {
	__u64 time;
	/* Records of one time keep their order. */
	__u64 position;
	struct perf_event_header *copy;
};

static void enqueue(struct live *live, const struct perf_event_header *record, __u64 time)
{
	live->queue = must(array_grow(live->queue, live->nr_queued, sizeof(*live->queue)));
	live->queue[live->nr_queued++] = (struct queued){
		time, live->nr_added++, memcpy(must(malloc(record->size)), record, record->size)
	};
}

void live_add_sample(struct live *live, const struct perf_event_header *sample, __u64 time)
{
	enqueue(live, sample, time);
}

static void tap(const struct perf_event_header *raw, void *data)
{
	struct live *live = data;
	struct record record;

	if (!record_decode(&live->events, raw, &record))
		return;
	switch (record.type) {
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_SWITCH:
	case DATA_RECORD_FILE_STAMP:
	case DATA_RECORD_KERNEL_BUILD_ID:
		enqueue(live, raw, record.time);
	}
}

void live_open(struct live *live, const struct plan *plan, struct writer *writer,
	       const struct windows *windows, struct cursor tracing)
{
	struct data_events *events = &live->events;

	events->nr = plan->nr_described;
	events->nr_ids = events->nr;
	events->events = xcalloc(events->nr, sizeof(*events->events));
	events->ids = xcalloc(events->nr, sizeof(*events->ids));
	for (size_t i = 0; i < events->nr; i++) {
		struct data_event *event = &events->events[i];

		*event = plan->described[i];
		event->attr.sample_type = plan->ring_sample_type;
		event->attr.sample_regs_user = plan->user_regs;
		event->layout = data_layout_of(&event->attr);
		events->ids[i] = (struct data_id){ i + 1, event };
	}
	if (tracing_read(&live->tracing, tracing, events))
		die("out of memory");

	live->plan = plan;
	live->writer = writer;
	live->windows = windows;
	live->unwound = xcalloc(1, UINT16_MAX);
	live->waits = (struct waits){ writer, windows, plan->nr_described, plan->sample_type,
				      NULL };
	live->generated.writer = writer;
	live->generated.objects = live->show ? &live->machine.objects : NULL;
	live->machine.objects.live = true;
	live->machine.objects.search.no_downloads = true;
	live->machine.objects.origin.machine = (struct data_machine){ "", "", "" };
	live->machine.objects.origin.written = ~0ULL;
	writer->tap = tap;
	writer->tap_data = live;
}

static void note_sampled(struct machine *machine, __u32 pid, __u64 ip)
{
	__u64 offset;
	struct object *object = machine_object(machine, pid, ip, &offset);

	if (object)
		object->sampled = true;
}

/* The bytes of the fields between a sample's call chain and its registers. */
static size_t size_after_chain(const struct perfmon_record_sample *sample)
{
	size_t size = 0;

	if (sample->fields & PERF_SAMPLE_RAW)
		size += DATA_ALIGN(sizeof(__u32) + sample->raw_size);
	if (sample->fields & PERF_SAMPLE_BRANCH_STACK)
		size += sizeof(__u64) + sample->nr_branches * sizeof(*sample->branches);
	return size;
}

/* Returns the sample with its new chain, and without the registers and the stack. */
static struct writer_sample *compose(struct live *live, const struct record *sample,
				     const struct perfmon_record_sample *before)
{
	size_t last = __builtin_popcountll(before->fields & FIELDS_AFTER_STACK) * sizeof(__u64);
	const void *start = sample->raw, *old_count = before->chain - 1;
	struct writer_sample *result = live->unwound;
	__u64 nr = sample->sample.nr_chain;
	void *end = mempcpy(result, start, old_count - start);

	end = mempcpy(end, &nr, sizeof(nr));
	end = mempcpy(end, sample->sample.chain, nr * sizeof(__u64));
	end = mempcpy(end, before->chain + before->nr_chain, size_after_chain(before));
	end = mempcpy(end, start + sample->raw->size - last, last);
	result->header.misc = sample->misc;
	result->header.size = end - (void *)result;
	return result;
}

static void replay_sample(struct live *live, struct record *sample)
{
	/* The bytes are the queue's own copy. */
	struct writer_sample *result = (void *)sample->raw;
	bool is_wait = sample->misc & PFM_RECORD_MISC_WAIT;
	const struct plan *plan = live->plan;

	if (!is_wait && !window_contains(live->windows, sample->time))
		return;
	if (live->show)
		return live->show(sample, live->data);

	if (plan->user_regs) {
		const struct perfmon_record_sample before = sample->sample;

		unwind_sample(&live->machine, sample);
		live->stacks[data_marked_end(sample)]++;
		result = plan->keep_stacks ? result : compose(live, sample, &before);
	}
	note_sampled(&live->machine, sample->pid, sample->sample.ip);
	for (size_t i = 0; i < sample->sample.nr_chain; i++)
		note_sampled(&live->machine, sample->pid, sample->sample.chain[i]);
	for (size_t i = 0; i < sample->sample.nr_branches; i++) {
		note_sampled(&live->machine, sample->pid, sample->sample.branches[i].from);
		note_sampled(&live->machine, sample->pid, sample->sample.branches[i].to);
	}
	if (plan->ring_sample_type & ~plan->sample_type & PERF_SAMPLE_WEIGHT)
		result->header.size -= sizeof(sample->sample.weight);
	if (is_wait)
		waits_add(&live->waits, result);
	else
		writer_add(live->writer, &result->header);
}

static void replay_record(struct live *live, const struct perf_event_header *raw)
{
	struct machine *machine = &live->machine;
	struct object *object;
	struct record record;
	__u64 offset;

	if (!record_decode(&live->events, raw, &record))
		return;
	machine_update(machine, &record);
	if (record.type == PERF_RECORD_SAMPLE)
		return replay_sample(live, &record);

	if (live->plan->off_cpu)
		waits_update(&live->waits, &record);
	if (record.type == PERF_RECORD_FORK)
		generated_fork(&live->generated, &record);
	object = record.type == PERF_RECORD_MMAP2 && record.mmap.prot & PROT_EXEC ?
		 machine_object(machine, record.pid, record.mmap.start, &offset) : NULL;
	if (object) {
		pin_mapped_file(machine, object, &record);
		generated_mapping(&live->generated, &record, object);
	}
}

static int queued_compare(const void *a, const void *b)
{
	const struct queued *x = a, *y = b;

	if (x->time != y->time)
		return x->time < y->time ? -1 : 1;
	return x->position < y->position ? -1 : 1;
}

void live_replay(struct live *live, __u64 until)
{
	size_t done;

	generated_copy(&live->generated, false);
	if (!live->nr_queued)
		return;
	qsort(live->queue, live->nr_queued, sizeof(*live->queue), queued_compare);
	for (done = 0; done < live->nr_queued && live->queue[done].time < until; done++) {
		replay_record(live, live->queue[done].copy);
		free(live->queue[done].copy);
	}
	live->nr_queued -= done;
	memmove(live->queue, live->queue + done, live->nr_queued * sizeof(*live->queue));
}

void live_finish(struct live *live)
{
	live_replay(live, ~0ULL);
	waits_finish(&live->waits);
	generated_copy(&live->generated, true);
}
