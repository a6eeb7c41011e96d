// SPDX-License-Identifier: GPL-2.0
/*
 * The records that say which thread is which, and what it has mapped. They are
 * written whether or not the context is started, since later samples need them.
 */

#include <linux/buildid.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/perfmon.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "../cpu.h"
#include "../extension.h"
#include "event_word.h"
#include "ring.h"
#include "sideband.h"

/* A PERF_RECORD_MMAP2, from its address to its flags. */
struct mapping {
	u64 address;
	u64 length;
	u64 offset;
	union {
		struct {
			u32 major;
			u32 minor;
			u64 inode;
			u64 generation;
		};
		struct {
			u8 build_id_size;
			u8 unused[3];
			u8 build_id[BUILD_ID_SIZE_MAX];
		};
	};
	u32 protection;
	u32 flags;
};

static void write_task_record(struct pfm_instance *inst, u32 type, struct task_struct *task,
			      struct task_struct *parent)
{
	struct pfm_context *ctx = inst->ctx;
	struct pfm_record record __uninitialized;

	if (!pfm_stream_with(inst, PFM_RING_TASK) ||
	    !pfm_record_begin(&record, inst, type, 0, 3 * sizeof(u64)))
		return;
	pfm_record_put_pair(&record, pfm_pid(ctx, task), pfm_pid(ctx, parent));
	pfm_record_put_pair(&record, pfm_tid(ctx, task), pfm_tid(ctx, parent));
	pfm_record_put(&record, record.time);
	pfm_record_end(&record);
}

static void write_exit_record(struct pfm_instance *inst)
{
	guard(rcu)();

	write_task_record(inst, PERF_RECORD_EXIT, current, rcu_dereference(current->real_parent));
}

void __perfmon_record_fork(struct task_struct *child)
{
	struct pfm_instance *inst;

	/* The child has a copy of its parent's event word, but may have other listeners. */
	pfm_event_word_stale(child);

	guard(irq)();

	pfm_for_each_local_instance(inst, this_cpu_ptr(&pfm_cpu))
		write_task_record(inst, PERF_RECORD_FORK, child, current);
}

static void write_set_totals(struct pfm_instance *inst, struct pfm_set *set)
{
	struct pfm_record record;

	if (!pfm_record_begin(&record, inst, PERF_RECORD_READ, 0,
			      sizeof(u64) + pfm_counts_size(set->readable)))
		return;
	pfm_record_put_task(&record, current);
	pfm_record_put_counts(&record, set, set->readable);
	pfm_record_end(&record);
}

static void write_driven_totals(struct pfm_instance *inst)
{
	size_t size = sizeof(u64) + pfm_counts_size(0) + pfm_driven_counts_size(inst);
	struct pfm_record record;

	if (!inst->driven || !pfm_record_begin(&record, inst, PERF_RECORD_READ, 0, size))
		return;
	pfm_record_put_task(&record, current);
	pfm_record_put_driven_counts(&record, NULL);
	pfm_record_end(&record);
}

/* The last records of the calling thread's instance, which is held. */
void pfm_write_last_records(struct pfm_instance *inst)
{
	struct pfm_set *set;

	if (pfm_stream_with(inst, PFM_RING_EXIT_COUNTS)) {
		pfm_for_each_set(set, inst)
			write_set_totals(inst, set);
		write_driven_totals(inst);
	}
	write_exit_record(inst);
	pfm_ring_report_loss(inst, true);
}

/* The thread's own instances have ended, and have written their own records. */
void __perfmon_record_exit(void)
{
	struct pfm_instance *inst;

	guard(irq)();

	pfm_for_each_instance(inst, &this_cpu_ptr(&pfm_cpu)->target) {
		pfm_tell_watchers(inst, split);
		write_exit_record(inst);
	}
}

static bool has_fault_address(const struct kernel_siginfo *info)
{
	/* A signal that a process has sent has that process's IDs in the same place. */
	return info->si_code > SI_USER && info->si_code < SI_KERNEL &&
	       siginmask(info->si_signo, sigmask(SIGSEGV) | sigmask(SIGBUS) | sigmask(SIGILL) |
					 sigmask(SIGFPE) | sigmask(SIGTRAP));
}

void __perfmon_crash(const struct kernel_siginfo *info)
{
	const struct pfm_crash crash = {
		.signal = info->si_signo,
		.code = info->si_code,
		.ip = instruction_pointer(task_pt_regs(current)),
		.address = has_fault_address(info) ? (unsigned long)info->si_addr : 0,
	};
	struct pfm_record record;
	struct pfm_instance *inst;

	guard(irq)();

	pfm_for_each_local_instance(inst, this_cpu_ptr(&pfm_cpu)) {
		if (!pfm_stream_with(inst, PFM_RING_CRASH) || !pfm_is_observing(inst) ||
		    pfm_current_hides_from(inst))
			continue;
		pfm_tell_watchers(inst, split);
		if (pfm_record_begin(&record, inst, PFM_RECORD_CRASH, 0, sizeof(crash))) {
			pfm_tell_watchers(inst, crash);
			pfm_record_put_bytes(&record, &crash, sizeof(crash));
			pfm_record_end_urgent(&record);
		}
	}
}

void __perfmon_comm(struct task_struct *task, bool exec)
{
	char name[TASK_COMM_LEN];
	struct pfm_record record;
	struct pfm_instance *inst;
	size_t size;

	get_task_comm(name, task);
	size = strlen(name) + 1;

	guard(irqsave)();

	pfm_for_each_local_instance(inst, this_cpu_ptr(&pfm_cpu)) {
		if (exec)
			pfm_tell_watchers(inst, split);
		if (!pfm_stream_with(inst, PFM_RING_TASK) ||
		    !pfm_record_begin(&record, inst, PERF_RECORD_COMM,
				      exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
				      sizeof(u64) + ALIGN(size, sizeof(u64))))
			continue;
		pfm_record_put_task(&record, task);
		pfm_record_put_bytes(&record, name, size);
		pfm_record_end(&record);
	}
}

static bool any_ring_wants_mappings(u32 kind)
{
	struct pfm_instance *inst;

	guard(irq)();

	pfm_for_each_local_instance(inst, this_cpu_ptr(&pfm_cpu))
		if (pfm_stream_with(inst, kind))
			return true;
	return false;
}

/* Fills in the zeroed @mapping. Return: the misc field of its record's header. */
static u16 describe_mapping(struct vm_area_struct *vma, struct mapping *mapping)
{
	const struct inode *inode;
	u32 size;

	mapping->address = vma->vm_start;
	mapping->length = vma->vm_end - vma->vm_start;
	mapping->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	mapping->protection = (vma->vm_flags & VM_EXEC ? PROT_EXEC : 0) |
			      (vma->vm_flags & VM_READ ? PROT_READ : 0) |
			      (vma->vm_flags & VM_WRITE ? PROT_WRITE : 0);
	mapping->flags = vma->vm_flags & VM_MAYSHARE ? MAP_SHARED : MAP_PRIVATE;
	if (!vma->vm_file)
		return PERF_RECORD_MISC_USER;

	if (!build_id_parse_nofault(vma, mapping->build_id, &size)) {
		mapping->build_id_size = size;
		return PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID;
	}

	/* On overlayfs, the file that is mapped is not the one that the user opened. */
	inode = file_user_inode(vma->vm_file);
	mapping->major = MAJOR(inode->i_sb->s_dev);
	mapping->minor = MINOR(inode->i_sb->s_dev);
	mapping->inode = inode->i_ino;
	mapping->generation = inode->i_generation;
	return PERF_RECORD_MISC_USER;
}

/* The names that start with two slashes are those that perf's tools know. */
static const char *mapping_name(struct vm_area_struct *vma, char *buffer)
{
	const char *name = NULL;

	if (vma->vm_file) {
		if (!buffer)
			return "//enomem";
		name = d_path(file_user_path(vma->vm_file), buffer, PATH_MAX);
		return IS_ERR(name) ? "//toolong" : name;
	}
	if (vma->vm_ops && vma->vm_ops->name)
		name = vma->vm_ops->name(vma);
	return name ?: arch_vma_name(vma) ?: "//anon";
}

void __perfmon_mmap(struct vm_area_struct *vma)
{
	char *buffer __free(kfree) = NULL;
	u32 kind = vma->vm_flags & VM_EXEC ? PFM_RING_MMAP : PFM_RING_MMAP_DATA;
	struct mapping mapping = {};
	struct pfm_record record;
	struct pfm_instance *inst;
	const char *name;
	size_t size;
	u16 misc;

	if (!any_ring_wants_mappings(kind))
		return;

	misc = describe_mapping(vma, &mapping);
	if (kind == PFM_RING_MMAP_DATA)
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	name = mapping_name(vma, buffer);
	size = strlen(name) + 1;

	guard(irq)();

	pfm_for_each_local_instance(inst, this_cpu_ptr(&pfm_cpu)) {
		if (!pfm_stream_with(inst, kind))
			continue;
		if (kind == PFM_RING_MMAP)
			pfm_tell_watchers(inst, split);
		if (!pfm_record_begin(&record, inst, PERF_RECORD_MMAP2, misc,
				      sizeof(u64) + sizeof(mapping) + ALIGN(size, sizeof(u64))))
			continue;
		pfm_record_put_task(&record, current);
		pfm_record_put_bytes(&record, &mapping, sizeof(mapping));
		pfm_record_put_bytes(&record, name, size);
		if (record.stream->flags & PFM_RING_WAKE_ON_MMAP && kind == PFM_RING_MMAP)
			pfm_record_end_urgent(&record);
		else
			pfm_record_end(&record);
	}
}
