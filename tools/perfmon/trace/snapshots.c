// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdlib.h>

#include "array.h"
#include "snapshots.h"
#include "util.h"

/* Without a crash, so many threads are shown. */
#define LAST_THREADS	5

struct thread_tails {
	/* The key of a hash table: the thread's ID. */
	__u64 key;
	/* How many branches all threads had taken when this one took its last. */
	__u64 last_ran;
	struct tail calls;
	struct tail branches;
};

const char *signal_name(__u32 signal)
{
	const char *name = sigabbrev_np(signal);
	static char text[16];

	if (!name)
		return NULL;
	snprintf(text, sizeof(text), "SIG%s", name);
	return text;
}

/* Other codes mean that a process has sent the signal, or the kernel for no one address. */
bool snapshot_has_address(const struct data_snapshot *snapshot)
{
	__u32 signal = snapshot->signal;

	return snapshot->code > 0 && snapshot->code != SI_KERNEL &&
	       (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
		signal == SIGTRAP);
}

static struct thread_tails *tails_of(struct snapshots *snapshots, __u64 tid)
{
	return hash_find(&snapshots->tails, &tid, 1) ?:
	       hash_add(&snapshots->tails, &tid, 1, sizeof(struct thread_tails));
}

static void append(struct tail *tail, struct tail_entry entry)
{
	tail->entries[tail->nr++ % TAIL_LENGTH] = entry;
}

static void add_step(const struct call_thread *thread, const struct call_step *step, void *arg)
{
	struct snapshots *snapshots = arg;
	struct thread_tails *tails = tails_of(snapshots, thread->tid);
	struct tail_entry entry = {
		step_names[step->kind],
		snapshots->brief_names ? step->function->brief : step->function->label,
		step->depth, *step->from, *step->to,
	};

	append(&tails->calls, entry);
	if (step->kind == STEP_GAP)
		append(&tails->branches, entry);
}

void snapshots_add_branch(struct snapshots *snapshots, const struct record *origin,
			  const struct trace_branch *branch)
{
	struct thread_tails *tails;

	if (!snapshots->replay->calls.machine)
		return;
	tails = tails_of(snapshots, origin->tid);
	tails->last_ran = ++snapshots->branches;
	append(&tails->branches, (struct tail_entry){
		.kind = branch_names[branch->kind], .from = branch->from, .to = branch->to,
	});
}

void snapshots_start(struct snapshots *snapshots)
{
	struct trace_replay *replay = snapshots->replay;
	struct machine *machine = &replay->input->machine;

	if (!reader_has(&replay->input->reader, DATA_RECORD_SNAPSHOT))
		return;
	machine->lines = true;
	replay->calls = (struct calls){ .machine = machine, .step = add_step, .arg = snapshots };
}

static void add_frame(struct thread_snapshot *shot, struct machine *machine, __u64 ip)
{
	size_t i = 0;

	machine_locate_ip(machine, shot->pid, ip);
	do {
		shot->stack = must(array_grow(shot->stack, shot->depth, sizeof(*shot->stack)));
		shot->stack[shot->depth++] = machine->stack[i];
	} while (machine->stack[i++].inlined);
}

static void add_stack(struct thread_snapshot *shot, struct machine *machine,
		      const struct call_thread *thread)
{
	const struct frame *last;

	if (shot->cause.signal)
		add_frame(shot, machine, shot->cause.ip);
	if (!thread || thread->pid != shot->pid || !thread->depth)
		return;
	/* A crash may be in code that the trace lacks, which the last traced function called. */
	last = &thread->stack[thread->depth - 1].function;
	if (!shot->depth || !same_function(&shot->stack[shot->depth - 1], last))
		add_frame(shot, machine, thread->next);
	for (size_t i = thread->depth - 1; i; i--)
		add_frame(shot, machine, thread->stack[i].site);
}

static bool is_wanted(const struct snapshots *snapshots, __u32 pid, __u32 tid)
{
	struct input *input = snapshots->replay->input;

	return filter_thread(&input->filter, &input->machine, pid, tid);
}

static void add_thread(struct snapshots *snapshots, const struct data_snapshot *cause, __u32 pid,
		       __u32 tid)
{
	struct machine *machine = &snapshots->replay->input->machine;
	const struct thread_tails *tails = tails_of(snapshots, tid);
	struct thread_snapshot *shot;

	snapshots->threads = must(array_grow(snapshots->threads, snapshots->nr_threads,
					     sizeof(*shot)));
	shot = &snapshots->threads[snapshots->nr_threads++];
	*shot = (struct thread_snapshot){
		snapshots->nr, *cause, pid, tid, machine_comm(machine, tid),
		.calls = tails->calls, .branches = tails->branches,
	};
	add_stack(shot, machine, calls_find(&snapshots->replay->calls, tid));
}

/* The thread that ran last before so many branches had been taken, or NULL. */
static const struct thread_tails *last_before(const struct snapshots *snapshots, __u64 branches)
{
	const struct thread_tails *last = NULL;

	for (size_t i = 0; i < snapshots->tails.nr_slots; i++) {
		const struct thread_tails *tails = snapshots->tails.slots[i];

		if (tails && tails->last_ran > (last ? last->last_ran : 0) &&
		    tails->last_ran < branches)
			last = tails;
	}
	return last;
}

static void take_snapshot(struct snapshots *snapshots, const struct data_snapshot *cause)
{
	const struct thread_tails *tails = last_before(snapshots, ~0ULL);

	snapshots->nr++;
	if (cause->signal) {
		if (is_wanted(snapshots, cause->pid, cause->tid))
			add_thread(snapshots, cause, cause->pid, cause->tid);
		return;
	}
	for (int i = 0; tails && i < LAST_THREADS; i++) {
		add_thread(snapshots, cause, calls_find(&snapshots->replay->calls, tails->key)->pid,
			   tails->key);
		tails = last_before(snapshots, tails->last_ran);
	}
}

void snapshots_update(struct snapshots *snapshots, const struct record *record)
{
	struct thread_tails *tails;

	if (!snapshots->replay->calls.machine)
		return;
	if (record->type == DATA_RECORD_SNAPSHOT)
		take_snapshot(snapshots, &record->snapshot);
	/* A new thread may have the number of an old one. */
	tails = record->type != PERF_RECORD_FORK ? NULL :
		hash_find(&snapshots->tails, &(__u64){ record->tid }, 1);
	if (tails)
		*tails = (struct thread_tails){ .key = record->tid };
}

void snapshots_free(struct snapshots *snapshots)
{
	for (size_t i = 0; i < snapshots->nr_threads; i++)
		free(snapshots->threads[i].stack);
	free(snapshots->threads);
	hash_free(&snapshots->tails, free);
}
