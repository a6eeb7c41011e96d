/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the core uses of Linux 6.12 and Linux 6.1 lacks. The Makefile puts this
 * in front of every file there, so it must include nothing that reads a macro
 * such as pr_fmt.
 */
#ifndef _PERFMON_COMPAT_H
#define _PERFMON_COMPAT_H

#include <linux/cleanup.h>
#include <linux/err.h>
#include <linux/syscore_ops.h>

#define fd_file(fd)			((fd).file)
#define file_f_owner(file)		(&(file)->f_owner)
#define file_user_inode			file_inode
#define file_user_path(file)		(&(file)->f_path)
#define task_is_runnable(task)		((task)->on_rq)
#define vm_flags_set(vma, flags)	((vma)->vm_flags |= (flags))
#define vm_flags_clear(vma, flags)	((vma)->vm_flags &= ~(vm_flags_t)(flags))
/* In 6.1, build_id_parse() never faults. */
#define build_id_parse_nofault		build_id_parse

void kvfree(const void *addr);
DEFINE_FREE(kvfree, void *, if (!IS_ERR_OR_NULL(_T)) kvfree(_T))

/*
 * In 6.1, system core operations take no argument. These wrappers pass one, and
 * keep it in a static variable, so a file can register only one set.
 */
struct compat_syscore_ops {
	int (*suspend)(void *data);
	void (*resume)(void *data);
};

struct syscore {
	const struct compat_syscore_ops *ops;
	void *data;
};

static struct syscore *compat_syscore __maybe_unused;

static inline int compat_syscore_suspend(void)
{
	return compat_syscore->ops->suspend(compat_syscore->data);
}

static inline void compat_syscore_resume(void)
{
	compat_syscore->ops->resume(compat_syscore->data);
}

static inline void register_syscore(struct syscore *syscore)
{
	static struct syscore_ops ops = {
		.suspend = compat_syscore_suspend,
		.resume = compat_syscore_resume,
	};

	compat_syscore = syscore;
	register_syscore_ops(&ops);
}

#define syscore_ops			compat_syscore_ops

#endif /* _PERFMON_COMPAT_H */
