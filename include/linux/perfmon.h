/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooks by which the rest of the kernel tells perfmon what threads do.
 * Each is a NOP until a context exists, and nothing without CONFIG_PERFMON.
 */
#ifndef _LINUX_PERFMON_H
#define _LINUX_PERFMON_H

#include <linux/jump_label.h>
#include <linux/percpu.h>
#include <linux/sched.h>

struct kernel_siginfo;
struct vm_area_struct;

#ifdef CONFIG_PERFMON

DECLARE_STATIC_KEY_FALSE(perfmon_in_use);
DECLARE_PER_CPU(unsigned int, perfmon_watchers);
DECLARE_PER_CPU(u64, perfmon_faults);

#define perfmon_active()	static_branch_unlikely(&perfmon_in_use)
#define perfmon_watches_cpu()	__this_cpu_read(perfmon_watchers)
#define perfmon_watches_task()	READ_ONCE(current->pfm_target)
#define perfmon_has_event_word()	(current->pfm_event_word)

/* Sets a new task's fields before anything can see those of its parent. */
static inline void perfmon_init_task(struct task_struct *child, u64 clone_flags,
				     unsigned long stack)
{
	child->pfm_target = NULL;
	child->pfm_moved = false;
#ifdef CONFIG_PERFMON_STOP
	child->pfm_step = (struct pfm_step) {};
#endif
	if (stack)
		child->pfm_stack_top = stack;
	if (clone_flags & CLONE_VM)
		child->pfm_event_word = NULL;
}

static inline void perfmon_reset_task(bool secure)
{
	current->pfm_event_word = NULL;
	current->pfm_stack_top = 0;
	current->pfm_secure |= secure;
}

static inline void perfmon_page_fault(void)
{
	if (perfmon_active())
		this_cpu_inc(perfmon_faults);
}

#else

#define perfmon_active()	false
#define perfmon_watches_cpu()	false
#define perfmon_watches_task()	false
#define perfmon_has_event_word()	false

static inline void perfmon_init_task(struct task_struct *child, u64 clone_flags,
				     unsigned long stack) { }
static inline void perfmon_reset_task(bool secure) { }
static inline void perfmon_page_fault(void) { }

#endif /* CONFIG_PERFMON */

/* In counting. */
void __perfmon_switch_out(void);
void __perfmon_switch_in(void);
void __perfmon_migrate(struct task_struct *task, unsigned int new_cpu);
void __perfmon_cgroup_moved(void);
void __perfmon_pause(void);
void __perfmon_unpause(void);
void __perfmon_return_to_user(void);
void __perfmon_fork(struct task_struct *child);
void __perfmon_exec_begins(void);
void __perfmon_exec(bool secure);
void __perfmon_exit(void);

/* In sampling. */
void __perfmon_record_fork(struct task_struct *child);
void __perfmon_record_exit(void);
void __perfmon_comm(struct task_struct *task, bool exec);
void __perfmon_crash(const struct kernel_siginfo *info);
void __perfmon_mmap(struct vm_area_struct *vma);
void __perfmon_update_event_word(void);

/* Both switch hooks run under the runqueue lock, with interrupts off. */
static inline void perfmon_switch_out(void)
{
	if (perfmon_active() && (perfmon_watches_task() || perfmon_watches_cpu()))
		__perfmon_switch_out();
}

static inline void perfmon_switch_in(void)
{
	if (perfmon_active() && (perfmon_watches_task() || perfmon_watches_cpu()))
		__perfmon_switch_in();
}

static inline void perfmon_migrate(struct task_struct *task, unsigned int new_cpu)
{
	if (perfmon_active())
		__perfmon_migrate(task, new_cpu);
}

/* Threads have been moved to another cgroup. May sleep. */
static inline void perfmon_cgroup_moved(void)
{
	if (perfmon_active())
		__perfmon_cgroup_moved();
}

/**
 * perfmon_pause - make the current thread's counts and records final
 *
 * Called before a ptrace stop can be seen, under siglock. The thread's
 * counters stay off the CPU until perfmon_unpause().
 */
static inline void perfmon_pause(void)
{
	if (perfmon_active())
		__perfmon_pause();
}

static inline void perfmon_unpause(void)
{
	if (perfmon_active())
		__perfmon_unpause();
}

/* Called for TIF_NOTIFY_RESUME. May sleep. */
static inline void perfmon_return_to_user(void)
{
	if (unlikely(perfmon_watches_task()))
		__perfmon_return_to_user();
	if (unlikely(perfmon_has_event_word()))
		__perfmon_update_event_word();
}

/* Called when @child is complete, and before it first runs. May sleep. */
static inline void perfmon_fork(struct task_struct *child)
{
	if (perfmon_active()) {
		__perfmon_record_fork(child);
		__perfmon_fork(child);
	}
}

/* The current thread dies of a signal of the kind that dumps core. */
static inline void perfmon_crash(const struct kernel_siginfo *info)
{
	if (perfmon_active())
		__perfmon_crash(info);
}

/* Called in exec while the old program's signal handlers are still there. May sleep. */
static inline void perfmon_exec_begins(void)
{
	if (perfmon_active())
		__perfmon_exec_begins();
}

/**
 * perfmon_exec - the current thread is past exec's point of no return
 * @secure: the new program gains privilege, or may not be inspected
 */
static inline void perfmon_exec(bool secure)
{
	perfmon_reset_task(secure);
	if (perfmon_active())
		__perfmon_exec(secure);
}

static inline void perfmon_exit(void)
{
	if (perfmon_active()) {
		__perfmon_exit();
		__perfmon_record_exit();
	}
}

static inline void perfmon_comm(struct task_struct *task, bool exec)
{
	if (perfmon_active())
		__perfmon_comm(task, exec);
}

static inline void perfmon_mmap(struct vm_area_struct *vma)
{
	if (perfmon_active())
		__perfmon_mmap(vma);
}

#endif /* _LINUX_PERFMON_H */
