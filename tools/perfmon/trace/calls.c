// SPDX-License-Identifier: GPL-2.0
/*
 * A branch trace has no stack pointer, so each thread's stack is rebuilt from addresses.
 * A call pushes its return address, and a return pops to the call that has its target.
 * Whatever else leaves a function is judged by where it lands:
 *
 *   at the start of a function       a tail call, or without a branch a signal's handler
 *   in a function on the stack       longjmp() or an exception, which unwinds to it
 *   anywhere else                    the stack is unknown, and begins again there
 *
 * A wrong caller is worse than none, so nothing is kept across a gap.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "calls.h"
#include "util.h"

#define A64_SIZE	4
#define A64_BL		0x94000000
#define A64_BL_MASK	0xfc000000
#define A64_BLR		0xd63f0000
#define A64_BLR_MASK	0xfffffc1f

const char *const step_names[NR_STEP_KINDS] = {
	[STEP_START] = "start", [STEP_CALL] = "call", [STEP_TAIL_CALL] = "tail",
	[STEP_ENTER] = "enter", [STEP_RETURN] = "return", [STEP_UNWIND] = "unwind",
	[STEP_GAP] = "gap",
};

const char *const branch_names[] = {
	[BRANCH_JUMP] = "jump", [BRANCH_INDIRECT] = "jump", [BRANCH_CALL] = "call",
	[BRANCH_RETURN] = "return",
};

struct frame frame_of_nowhere(void)
{
	return (struct frame){
		.ip = ETM_NOWHERE, .function = unknown_name, .label = unknown_name,
		.brief = unknown_name, .object = unknown_name,
	};
}

static struct open_call *top_of(const struct call_thread *thread)
{
	return &thread->stack[thread->depth - 1];
}

static bool is_function_start(const struct frame *frame)
{
	return frame->start && frame->address == frame->start;
}

/* Tells of the innermost call. NULL is an end that the trace does not have. */
static void tell(const struct call_thread *thread, enum step_kind kind, const struct frame *from,
		 const struct frame *to)
{
	const struct frame nowhere = frame_of_nowhere();
	const struct call_step step = {
		kind, &top_of(thread)->function, thread->depth - 1, from ?: &nowhere, to ?: &nowhere
	};

	if (thread->calls->step)
		thread->calls->step(thread, &step, thread->calls->arg);
}

/* Timestamps are coarse, and a timeline cannot tell how calls nest that have the same times. */
static void tick(struct call_thread *thread)
{
	thread->now = MAX(thread->now, thread->last_change + 1);
	thread->last_change = thread->now;
}

static void push(struct call_thread *thread, const struct frame *function, enum step_kind origin,
		 __u64 site, __u64 return_to)
{
	if (thread->depth == thread->room) {
		thread->room = 2 * thread->room + 16;
		thread->stack = xreallocarray(thread->stack, thread->room, sizeof(*thread->stack));
	}
	tick(thread);
	thread->stack[thread->depth++] =
		(struct open_call){ *function, thread->now, site, return_to, origin };
}

static void pop(struct call_thread *thread, bool ended)
{
	tick(thread);
	if (thread->calls->close)
		thread->calls->close(thread, top_of(thread), ended, thread->calls->arg);
	thread->depth--;
}

static void forget_stack(struct call_thread *thread)
{
	while (thread->depth)
		pop(thread, false);
}

static void unwind_to(struct call_thread *thread, size_t depth, const struct frame *from,
		      const struct frame *to)
{
	while (thread->depth > depth) {
		tell(thread, STEP_UNWIND, from, to);
		pop(thread, true);
	}
}

/* The innermost call returns. */
static void leave(struct call_thread *thread, const struct frame *from, const struct frame *to)
{
	tell(thread, STEP_RETURN, from, to);
	pop(thread, true);
}

/* These return the depth of the innermost call that fits, or 0. */
static size_t find_return(const struct call_thread *thread, __u64 address)
{
	size_t depth = thread->depth;

	while (depth && (thread->stack[depth - 1].return_to != address ||
			 thread->stack[depth - 1].origin != STEP_CALL))
		depth--;
	return depth;
}

static size_t find_function(const struct call_thread *thread, const struct frame *frame)
{
	size_t depth = thread->depth;

	while (depth && !same_function(&thread->stack[depth - 1].function, frame))
		depth--;
	return depth;
}

/* The thread turns out to be in a function, which may be the @caller of all that came before. */
static void begin_in(struct call_thread *thread, const struct frame *function, bool caller)
{
	push(thread, function, STEP_START, ETM_NOWHERE, ETM_NOWHERE);
	if (!caller)
		thread->since = thread->now;
	top_of(thread)->since = thread->since;
}

void calls_gap(struct call_thread *thread)
{
	if (thread->depth)
		tell(thread, STEP_GAP, NULL, NULL);
	forget_stack(thread);
}

/* The kernel goes back to restart a system call, and on after an instruction that it emulates. */
static bool continues(__u64 left_at, __u64 address)
{
	return left_at != ETM_NOWHERE && address - (left_at - A64_SIZE) <= 2 * A64_SIZE;
}

/* The thread is at @here, and no branch has led there. Returns false if nothing explains that. */
static bool resume(struct call_thread *thread, const struct frame *here)
{
	size_t depth;

	if ((thread->interrupted && continues(thread->next, here->ip)) ||
	    continues(thread->after_signal, here->ip))
		return true;
	/* What was called has returned, but its code cannot be read or is not traced. */
	depth = thread->interrupted ? 0 : find_return(thread, here->ip);
	if (depth) {
		unwind_to(thread, depth, NULL, here);
		leave(thread, NULL, here);
		return true;
	}
	if (is_function_start(here)) {
		/* One handler can follow another at once. */
		__u64 site = thread->after_signal != ETM_NOWHERE ? thread->after_signal :
								   thread->next;

		push(thread, here, STEP_ENTER, site, site);
		tell(thread, STEP_ENTER, NULL, here);
		return true;
	}
	depth = thread->interrupted ? 0 : find_function(thread, here);
	if (depth)
		unwind_to(thread, depth, NULL, here);
	return depth;
}

void calls_range(struct call_thread *thread, const struct frame *start, __u64 end)
{
	if (thread->depth && start->ip != thread->next) {
		if (!resume(thread, start))
			calls_gap(thread);
		thread->after_signal = ETM_NOWHERE;
	}
	if (!thread->depth) {
		begin_in(thread, start, false);
		tell(thread, STEP_START, NULL, start);
	}
	thread->next = end;
	thread->interrupted = false;
}

void calls_exception(struct call_thread *thread, __u64 address)
{
	/* At any other address, code has run that the trace does not show. */
	thread->interrupted |= address == thread->next;
}

static void take_return(struct call_thread *thread, const struct frame *from,
			const struct frame *to)
{
	bool outermost = thread->depth == 1;
	size_t depth;

	if (to->ip == ETM_NOWHERE)
		return leave(thread, from, to);
	depth = find_return(thread, to->ip);
	if (depth) {
		unwind_to(thread, depth, from, to);
		return leave(thread, from, to);
	}
	if (top_of(thread)->origin == STEP_ENTER) {
		thread->after_signal = top_of(thread)->return_to;
		return leave(thread, from, to);
	}
	leave(thread, from, to);
	depth = find_function(thread, to);
	unwind_to(thread, depth, from, to);
	if (!depth)
		begin_in(thread, to, outermost);
}

/* That is where setjmp() has returned. A switch statement jumps to other places. */
static bool follows_call(const struct call_thread *thread, __u64 address)
{
	__u32 code = 0;

	machine_read_code(thread->calls->machine, thread->pid, address - A64_SIZE, &code,
			  sizeof(code));
	return (code & A64_BL_MASK) == A64_BL || (code & A64_BLR_MASK) == A64_BLR;
}

/* A jump out of the innermost function. */
static void take_jump(struct call_thread *thread, const struct trace_branch *branch)
{
	const struct frame *from = &branch->from, *to = &branch->to;
	struct open_call left = *top_of(thread);

	if (branch->kind == BRANCH_INDIRECT && to->start && !is_function_start(to)) {
		size_t depth = find_function(thread, to);

		if (depth || follows_call(thread, to->ip)) {
			unwind_to(thread, depth, from, to);
			if (!depth)
				begin_in(thread, to, true);
			return;
		}
	}
	pop(thread, true);
	push(thread, to, left.origin == STEP_START ? STEP_TAIL_CALL : left.origin, left.site,
	     left.return_to);
	tell(thread, STEP_TAIL_CALL, from, to);
}

void calls_branch(struct call_thread *thread, const struct trace_branch *branch)
{
	const struct frame *to = &branch->to;

	if (!thread->depth)
		return;
	if (branch->kind == BRANCH_RETURN) {
		take_return(thread, &branch->from, to);
	} else if (to->ip == ETM_NOWHERE) {
		return;
	} else if (branch->kind == BRANCH_CALL) {
		push(thread, to, STEP_CALL, branch->from.ip, branch->next);
		tell(thread, STEP_CALL, &branch->from, to);
	} else if (!same_function(&top_of(thread)->function, to)) {
		take_jump(thread, branch);
	}
	thread->next = to->ip;
}

struct call_thread *calls_find(const struct calls *calls, __u32 tid)
{
	return hash_find(&calls->threads, &(__u64){ tid }, 1);
}

struct call_thread *calls_thread(struct calls *calls, __u32 pid, __u32 tid)
{
	struct call_thread *thread = calls_find(calls, tid);

	if (!thread) {
		thread = hash_add(&calls->threads, &(__u64){ tid }, 1, sizeof(*thread));
		thread->calls = calls;
		thread->tid = tid;
		thread->after_signal = ETM_NOWHERE;
	}
	if (thread->pid != pid)
		forget_stack(thread);
	thread->pid = pid;
	return thread;
}

/* An exit leaves the stack as it is, as the record of a crash may follow it. */
void calls_update(struct calls *calls, const struct record *record)
{
	struct call_thread *thread;

	if (record->type != PERF_RECORD_FORK &&
	    !(record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC))
		return;
	thread = calls_thread(calls, record->pid, record->tid);
	forget_stack(thread);
	thread->now = MAX(thread->now, record->time);
}

static void finish_thread(void *item)
{
	struct call_thread *thread = item;

	forget_stack(thread);
	free(thread->stack);
	free(thread);
}

void calls_finish(struct calls *calls)
{
	hash_free(&calls->threads, finish_thread);
}
