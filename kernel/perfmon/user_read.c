// SPDX-License-Identifier: GPL-2.0
/*
 * The page through which a thread reads its own counters.
 *
 * While a context is on the hardware, its page says which counter each PMD has
 * and what to add to it. Only the thread that mapped the page may go by it, and
 * the page changes only while that thread is not in user mode. So the reader
 * needs no barrier, only a sequence count to tell it that it was interrupted.
 *
 * It can be interrupted between looking at the page and reading the hardware,
 * and the context can lose its counters or be closed meanwhile. The read must
 * not trap then. So access lasts as long as the mapping, not the context: the
 * mapping keeps the thread's target, whose every load turns access on.
 */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "attach.h"
#include "buffer.h"
#include "cpu.h"
#include "monitor.h"
#include "user_read.h"

/**
 * struct pfm_reader - one mapping of the page
 * @buffer: the page
 * @target: the thread that made the mapping, once it has access
 * @mm: its address space; a copy of the mapping in any other is blank
 * @monitor: the context's owner, whose reference also keeps the hooks on
 */
struct pfm_reader {
	struct pfm_buffer *buffer;
	struct pfm_target *target;
	struct mm_struct *mm;
	struct pfm_monitor *monitor;
};

/* The active set of @ctx has just been given its counters. */
void pfm_user_page_publish(struct pfm_context *ctx)
{
	struct pfm_user_page *page = ctx->reader->buffer->base;
	const struct pfm_registers *regs = ctx->regs;
	struct pfm_set *set = ctx->active;
	u64 live = set->counting & set->readable;

	/* The context may have moved on to a thread that has no access. */
	if (ctx->reader->target != ctx->target || !ctx->target->exposed || !live)
		return;

	page->flags = pfm_running_flags(ctx, __ffs64(live));
	for (unsigned int slot = 0; slot < regs->nr_hardware; slot++) {
		unsigned int num = regs->pmds.desc[slot]->num;
		struct pfm_pmd *pmd = set->pmds[slot];

		if (num >= PFM_USER_PMDS)
			break;
		page->pmds[num].index = 0;
		if (!(live & BIT_ULL(slot)) || pfm_running_flags(ctx, slot) != page->flags)
			continue;
		/* It was armed with its top bit set, so its wrap is one from -1 to 0. */
		page->pmds[num].offset = pmd->value -
					 sign_extend64(pmd->counter.start, regs->pmu->width - 1);
		page->pmds[num].index = pmd->counter.index + 1;
	}
	page->live_set = set->id + 1;
	page->seq++;
}

void pfm_user_page_withdraw(struct pfm_context *ctx)
{
	struct pfm_user_page *page = ctx->reader->buffer->base;

	page->live_set = 0;
	page->seq++;
}

static void reload_reader(void *unused)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();

	if (cpu->thread && cpu->thread->nr_readers)
		pfm_cpu_reload_thread(cpu);
	pfm_cpu_leave(cpu);
}

void pfm_user_access_changed(void)
{
	on_each_cpu(reload_reader, NULL, true);
}

/* The context is the caller's own, so it stays attached. An older page goes blank. */
static void give_access(struct pfm_reader *reader)
{
	struct pfm_context *ctx = &reader->monitor->root;
	struct pfm_cpu *cpu;

	guard(irq)();

	cpu = pfm_cpu_enter();
	reader->target = ctx->target;
	/* The right to the target is ours only while it is loaded. */
	pfm_context_unload(ctx, pfm_now());
	ctx->reader = reader;
	reader->target->nr_readers++;
	pfm_cpu_reload_thread(cpu);
	pfm_cpu_leave(cpu);
}

static int forget(struct pfm_context *ctx, void *reader)
{
	if (ctx->reader == reader)
		ctx->reader = NULL;
	return 0;
}

static void end_access(struct pfm_reader *reader)
{
	struct pfm_monitor *mon = reader->monitor;
	const struct pfm_backend *pmu = mon->root.regs->pmu;

	scoped_guard(mutex, &mon->lock)
		pfm_context_change(&mon->root, forget, reader);
	scoped_guard(mutex, &pfm_attach_lock)
		pfm_target_drop_reader(reader->target);
	if (pmu->revoke)
		pmu->revoke(reader->mm);
}

static void free_reader(struct pfm_reader *reader)
{
	if (reader->target)
		end_access(reader);
	pfm_buffer_put(reader->buffer);
	pfm_monitor_put(reader->monitor);
	mmdrop(reader->mm);
	kfree(reader);
}

static int release_mapping(struct inode *inode, struct file *file)
{
	free_reader(file->private_data);
	return 0;
}

static const struct file_operations mapping_fops = {
	.release = release_mapping,
};

/* A forked child has its parent's thread pointer, and must find nothing live. */
static vm_fault_t mapping_fault(struct vm_fault *vmf)
{
	struct pfm_reader *reader = vmf->vma->vm_file->private_data;

	if (vmf->vma->vm_mm != reader->mm) {
		vmf->page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		return vmf->page ? 0 : VM_FAULT_OOM;
	}
	vmf->page = vmalloc_to_page(reader->buffer->base);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct mapping_vm_ops = {
	.fault = mapping_fault,
};

/* Return: a file that owns a new reader, or an error pointer. */
static struct file *create_reader(struct pfm_monitor *mon)
{
	struct pfm_reader *reader __free(kfree) = kzalloc(sizeof(*reader), GFP_KERNEL_ACCOUNT);
	struct pfm_user_page *page;
	struct file *file;

	if (!reader)
		return ERR_PTR(-ENOMEM);
	reader->buffer = pfm_buffer_create(sizeof(*page));
	if (IS_ERR(reader->buffer))
		return ERR_CAST(reader->buffer);

	page = reader->buffer->base;
	page->shift = 64 - mon->root.regs->pmu->width;
	reader->monitor = pfm_monitor_get(mon);
	reader->mm = current->mm;
	mmgrab(reader->mm);

	file = anon_inode_getfile("[perfmon-counters]", &mapping_fops, reader, O_RDONLY);
	if (IS_ERR(file))
		free_reader(reader);
	reader = NULL;
	return file;
}

/**
 * pfm_user_page_map - let the calling thread read its context's counters
 * @mon: the context's owner
 * @vma: the new mapping, which gets a file of its own as a buffer's does
 *
 * The locks of perfmon are not taken under the mmap lock that the caller has.
 *
 * Return: 0 or -errno.
 */
int pfm_user_page_map(struct pfm_monitor *mon, struct vm_area_struct *vma)
{
	const struct pfm_backend *pmu = mon->root.regs->pmu;
	struct pfm_reader *reader;
	struct file *file;
	int err;

	/* A following context's values are sums, which no one counter holds. */
	if (vma_pages(vma) != 1 || vma->vm_flags & (VM_WRITE | VM_EXEC) ||
	    mon->flags & (PFM_FL_FOLLOW | PFM_FL_SYSTEM_WIDE))
		return -EINVAL;
	if (!pmu || !pmu->grant)
		return -EOPNOTSUPP;
	if (!pfm_is_mine(&mon->root))
		return -EPERM;

	file = create_reader(mon);
	if (IS_ERR(file))
		return PTR_ERR(file);
	reader = file->private_data;

	vm_flags_clear(vma, VM_MAYWRITE | VM_MAYEXEC);
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP | VM_WIPEONFORK);
	vma->vm_ops = &mapping_vm_ops;
	err = vm_insert_page(vma, vma->vm_start, vmalloc_to_page(reader->buffer->base)) ?:
	      pmu->grant(reader->mm);
	if (!err) {
		give_access(reader);
		vma_set_file(vma, file);
	}
	fput(file);
	return err;
}
