// SPDX-License-Identifier: GPL-2.0
/* pfm report --threads: each thread's time on a CPU and off it. */
#include <stdlib.h>

#include "array.h"
#include "clocks.h"
#include "util.h"
#include "views.h"

struct thread_times {
	/* The key of a hash table: the process and the thread. */
	__u64 key[2];
	const char *comm;
	__u64 in_state[NR_THREAD_STATES];
};

struct thread_table {
	struct clocks clocks;
	struct hash index;
	/* In the order in which they first ran or waited. */
	struct thread_times **threads;
	size_t nr;
};

static void add_span(const struct span *span, void *arg)
{
	const __u64 key[] = { span->pid, span->tid };
	struct thread_table *view = arg;
	struct thread_times *thread = hash_find(&view->index, key, ARRAY_SIZE(key));

	if (!thread) {
		thread = hash_add(&view->index, key, ARRAY_SIZE(key), sizeof(*thread));
		view->threads = must(array_grow(view->threads, view->nr, sizeof(thread)));
		view->threads[view->nr++] = thread;
	}
	thread->comm = machine_comm(&view->clocks.input->machine, span->tid);
	thread->in_state[span->state] += span->to - span->from;
}

static void add_record(const struct record *record, void *clocks)
{
	clocks_update(clocks, record);
}

static void add_rows(struct table *table, void *arg)
{
	const struct thread_table *view = arg;

	for (size_t i = 0; i < view->nr; i++) {
		const struct thread_times *thread = view->threads[i];
		__u64 total = 0;

		table_text(table, thread->comm);
		table_number(table, CELL_ID, thread->key[0]);
		table_number(table, CELL_ID, thread->key[1]);
		for (enum thread_state state = 0; state < NR_THREAD_STATES; state++) {
			table_number(table, CELL_NANOSECONDS, thread->in_state[state]);
			total += thread->in_state[state];
		}
		table_number(table, CELL_NANOSECONDS, total);
		table_text(table, view->clocks.input->reader.summary.lost ? "records were lost" :
									    "exact");
	}
}

void view_threads(struct input *input, const struct view_options *options)
{
	struct thread_table view = {
		.clocks = { .input = input, .handle = add_span, .arg = &view },
	};
	struct table table = {};

	if (!has_switches(&input->reader))
		die("%s does not say when threads ran\nRecord with --off-cpu or --switch-events.",
		    input->path);
	input_walk(input, add_record, &view.clocks);
	clocks_finish(&view.clocks);

	table_column(&table, "Command", "comm");
	table_column(&table, "PID", "pid");
	table_column(&table, "TID", "tid");
	table_column(&table, "On CPU", "running_ns");
	table_column(&table, "Waiting", "waiting_ns");
	table_column(&table, "Preempted", "preempted_ns");
	table_column(&table, "Total", "total_ns");
	table_column(&table, "Status", "status");
	if (table_is_aligned(&options->style)) {
		print_preamble(input);
		fputc('\n', input->out);
	}
	table_print(&table, &options->style, input, add_rows, &view);
	hash_free(&view.index, free);
	free(view.threads);
}
