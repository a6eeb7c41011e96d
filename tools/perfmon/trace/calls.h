/* SPDX-License-Identifier: GPL-2.0 */
/* Follows each thread's calls through a branch trace. */
#ifndef PFM_TRACE_CALLS_H
#define PFM_TRACE_CALLS_H

#include "etm_decode.h"
#include "symbols/machine.h"

/* A taken branch, with names. */
struct trace_branch {
	enum branch_kind kind;
	struct frame from;
	/* Its ip may be ETM_NOWHERE. */
	struct frame to;
	__u64 next;
};

enum step_kind {
	/* The trace begins in a function, or goes on there after a gap. */
	STEP_START,
	STEP_CALL,
	/* A jump to another function, which takes the place of this one. */
	STEP_TAIL_CALL,
	/* A signal's handler, or a call from code that is not in the trace. */
	STEP_ENTER,
	STEP_RETURN,
	/* A function is left without a return, as by longjmp(). */
	STEP_UNWIND,
	STEP_GAP,
	NR_STEP_KINDS,
};

extern const char *const step_names[NR_STEP_KINDS];
extern const char *const branch_names[];

/* A function that has not returned yet. */
struct open_call {
	/* Where the trace first had it. */
	struct frame function;
	__u64 since;
	/* Where its caller is, and where that will go on. Each may be ETM_NOWHERE. */
	__u64 site;
	__u64 return_to;
	/* How it began. It is STEP_START if the trace does not have that. */
	enum step_kind origin;
};

struct call_step {
	enum step_kind kind;
	/* The function that is entered or left, and how many known callers it has. */
	const struct frame *function;
	size_t depth;
	/* An end that the trace does not have has the ip ETM_NOWHERE. */
	const struct frame *from;
	const struct frame *to;
};

struct call_thread {
	/* The key of a hash table: the thread's ID. */
	__u64 key;
	const struct calls *calls;
	__u32 pid;
	__u32 tid;
	/* The caller keeps these current. */
	__u32 cpu;
	__u64 now;
	/* The outermost first. */
	struct open_call *stack;
	size_t depth;
	/* The next instruction. */
	__u64 next;

	/* The rest is private. */
	size_t room;
	/* From when the stack has been followed without a break. */
	__u64 since;
	__u64 last_change;
	/* The kernel has taken over at @next. */
	bool interrupted;
	/* A signal's handler has returned, and the thread will go on here. */
	__u64 after_signal;
};

/* All zeros, but for the first four fields, to begin with. Either function may be NULL. */
struct calls {
	struct machine *machine;
	void (*step)(const struct call_thread *thread, const struct call_step *step, void *arg);
	/* A call is over, now. Unless it has @ended, it is only the trace that has. */
	void (*close)(const struct call_thread *thread, const struct open_call *call, bool ended,
		      void *arg);
	void *arg;
	struct hash threads;
};

/* Code whose functions are unknown counts as one for each object. */
static inline bool same_function(const struct frame *a, const struct frame *b)
{
	return a->start == b->start && a->object == b->object;
}

/* The frame of ETM_NOWHERE. */
struct frame frame_of_nowhere(void);

/* The first returns NULL for a thread that is unknown, and the second adds it. */
struct call_thread *calls_find(const struct calls *calls, __u32 tid);
struct call_thread *calls_thread(struct calls *calls, __u32 pid, __u32 tid);
/* Takes the records of forks and execs, after which a thread's earlier calls are void. */
void calls_update(struct calls *calls, const struct record *record);
/* Closes all calls, and forgets the threads. */
void calls_finish(struct calls *calls);

/* These take a thread's trace, in order. */
void calls_range(struct call_thread *thread, const struct frame *start, __u64 end);
void calls_branch(struct call_thread *thread, const struct trace_branch *branch);
void calls_exception(struct call_thread *thread, __u64 address);
void calls_gap(struct call_thread *thread);

#endif /* PFM_TRACE_CALLS_H */
