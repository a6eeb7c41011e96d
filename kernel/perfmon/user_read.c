// SPDX-License-Identifier: GPL-2.0
/*
 * The page through which a thread reads its own counters.
 *
 * While an instance is on the hardware, its page says which counter each PMD has
 * and what to add to it. Only the thread that mapped the page may go by it, and
 * the page changes only while that thread is not in user mode. So the reader
 * needs no barrier, only a sequence count to tell it that it was interrupted.
 *
 * It can be interrupted between looking at the page and reading the hardware,
 * and the context can lose its counters or be closed meanwhile. The read must
 * not trap then. So access lasts as long as the mapping, not the context: the
 * mapping keeps the thread's target, and every load of that turns access on. It
 * does trap if the thread has been moved to a type of core that lacks the counter,
 * and the backend then skips the instruction.
 */

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "buffer.h"
#include "create.h"
#include "exactness.h"
#include "interrupt.h"
#include "locking.h"
#include "policy.h"
#include "run.h"
#include "switch.h"
#include "target_links.h"
#include "user_read.h"

/**
 * struct pfm_reader - one mapping of the page
 * @buffer: the page
 * @target: the thread that made the mapping, once it has access
 * @mm: its address space; a copy of the mapping in any other is blank
 * @ctx: the context. Our reference also keeps the hooks on, which give access.
 */
struct pfm_reader {
	struct pfm_buffer *buffer;
	struct pfm_target *target;
	struct mm_struct *mm;
	struct pfm_context *ctx;
};

/* The active set of @inst has just been given its counters. */
static void publish_user_page(struct pfm_instance *inst)
{
	struct pfm_user_page *page = inst->ctx->reader->buffer->base;
	const struct pfm_registers *regs = inst->regs;
	struct pfm_set *set = inst->active;
	u32 (*number)(unsigned int index) = regs->hardware->user_access.number;
	u64 live = set->counting & set->readable;
	u64 absent = GENMASK_ULL(63, 32);

	/* The context may since have been attached to a thread that has no access. */
	if (inst->ctx->reader->target != inst->target || !inst->target->exposed || !live)
		return;

	page->flags = pfm_running_flags(inst, __ffs64(live));
	for (unsigned int slot = 0; slot < regs->nr_hardware; slot++) {
		unsigned int num = regs->pmds.desc[slot]->num;
		struct pfm_pmd *pmd = set->pmds[slot];

		if (num >= PFM_USER_PMDS)
			break;
		page->pmds[num].index = 0;
		if (!(live & BIT_ULL(slot)) || pfm_running_flags(inst, slot) != page->flags)
			continue;
		/*
		 * The counter was armed with its top bit set. Read as a signed
		 * number, it passes from -1 to 0 when it wraps, with no jump.
		 */
		page->pmds[num].offset = pmd->value - pmd->counter.start;
		page->pmds[num].counter = number ? number(pmd->counter.index) : pmd->counter.index;
		page->pmds[num].index = 1 + page->pmds[num].counter;
		absent &= ~PFM_USER_ABSENT(num);
	}
	page->summary = page->flags ? 0 : PFM_USER_EXACT(set->id, page->shift) | absent;
	page->live_set = set->id + 1;
	page->seq++;
}

static void withdraw_user_page(struct pfm_instance *inst)
{
	struct pfm_user_page *page = inst->ctx->reader->buffer->base;

	page->live_set = 0;
	page->summary = 0;
	page->seq++;
}

static void reload_if_user_reads(void *unused)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();

	if (cpu->thread && cpu->thread->nr_readers)
		pfm_reload_thread(cpu);
	pfm_cpu_leave(cpu);
}

/*
 * Threads that the backend now refuses have stopped reading counters when this returns,
 * but for a read that they had begun. Those that it now allows can read them.
 */
void pfm_user_access_changed(void)
{
	on_each_cpu(reload_if_user_reads, NULL, true);
}

/*
 * A thread can be moved between looking at its page and reading the counter that the
 * page names, to a core that has no such counter. It discards the result in any case,
 * since the page has changed.
 */
bool pfm_user_read_was_overtaken(void)
{
	struct pfm_target *target;

	guard(rcu)();

	target = READ_ONCE(current->pfm_target);
	return target && READ_ONCE(target->nr_readers) &&
	       (pfm_registers.nr_pmus > 1 ||
		!cpumask_subset(cpu_online_mask, pfm_pmu(&pfm_registers, 0)->cpus));
}

/*
 * The context is on the caller, so it stays attached without a lock. If it had a
 * page already, that one shows no live set from now on.
 */
static void start_user_access(struct pfm_reader *reader)
{
	struct pfm_context *ctx = reader->ctx;
	struct pfm_cpu *cpu;

	guard(irq)();

	cpu = pfm_cpu_enter();
	reader->target = ctx->root.target;
	/* These changes come before the reload, as we lose the right in the middle of it. */
	pfm_instance_unload(&ctx->root, pfm_now());
	ctx->reader = reader;
	pfm_watch(&ctx->root, PFM_EXT_USER_READ, true);
	pfm_get_target(reader->target);
	reader->target->nr_readers++;
	pfm_reload_thread(cpu);
	pfm_cpu_leave(cpu);
}

static int drop_page_from_root(struct pfm_instance *root, void *reader)
{
	if (root->ctx->reader == reader) {
		pfm_watch(root, PFM_EXT_USER_READ, false);
		root->ctx->reader = NULL;
	}
	return 0;
}

static void drop_reader_from_target(void *info)
{
	struct pfm_target *target = info;

	target->nr_readers--;
	if (target->cpu >= 0)
		pfm_reload_thread(this_cpu_ptr(&pfm_cpu));
}

static void end_user_access(struct pfm_reader *reader)
{
	struct pfm_context *ctx = reader->ctx;
	const struct pfm_backend *hardware = ctx->root.regs->hardware;

	scoped_guard(mutex, &ctx->lock)
		pfm_instance_change(&ctx->root, drop_page_from_root, reader);
	pfm_call_with_target(reader->target, drop_reader_from_target, reader->target);
	pfm_put_target(reader->target);
	if (hardware->user_access.revoke)
		hardware->user_access.revoke(reader->mm);
}

static void free_reader(struct pfm_reader *reader)
{
	if (reader->target)
		end_user_access(reader);
	pfm_buffer_put(reader->buffer);
	pfm_context_put(reader->ctx);
	mmdrop(reader->mm);
	kfree(reader);
}

static int release_user_page(struct inode *inode, struct file *file)
{
	free_reader(file->private_data);
	return 0;
}

static const struct file_operations mapping_fops = {
	.release = release_user_page,
};

/*
 * A forked child inherits the mapping, and the library cannot tell it from the
 * thread that made that. It gets a blank page, so that it reads no counter.
 */
static vm_fault_t user_page_fault(struct vm_fault *vmf)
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
	.fault = user_page_fault,
};

/* Return: a file that owns a new reader, or an error pointer. */
static struct file *create_reader(struct pfm_context *ctx)
{
	struct pfm_reader *reader __free(kfree) = kzalloc_obj(*reader, GFP_KERNEL_ACCOUNT);
	struct pfm_user_page *page;
	struct file *file;

	if (!reader)
		return ERR_PTR(-ENOMEM);
	reader->buffer = pfm_buffer_create(sizeof(*page));
	if (IS_ERR(reader->buffer))
		return ERR_CAST(reader->buffer);

	page = reader->buffer->base;
	page->shift = 64 - ctx->root.regs->hardware->width;
	reader->ctx = pfm_context_get(ctx);
	reader->mm = current->mm;
	mmgrab(reader->mm);

	file = anon_inode_getfile("[perfmon-counters]", &mapping_fops, reader, O_RDONLY);
	if (IS_ERR(file))
		free_reader(reader);
	reader = NULL;
	return file;
}

/*
 * Lets the calling thread read its context's counters. The mapping gets a file of
 * its own, for the reason that a buffer's does. The caller has the mmap lock, so
 * this must take none of perfmon's mutexes.
 */
static int map_user_page(struct pfm_context *ctx, struct vm_area_struct *vma)
{
	const struct pfm_backend *hardware = ctx->root.regs->hardware;
	struct pfm_reader *reader;
	struct file *file;
	int err = pfm_allow_read(ctx);

	if (err)
		return err;
	/* A following context's values are sums, which no one counter holds. */
	if (vma_pages(vma) != 1 || vma->vm_flags & (VM_WRITE | VM_EXEC) ||
	    ctx->flags & (PFM_FL_FOLLOW | PFM_FL_SYSTEM_WIDE))
		return -EINVAL;
	if (!hardware || !hardware->user_access.grant)
		return -EOPNOTSUPP;
	if (!pfm_is_mine(&ctx->root))
		return -EPERM;

	file = create_reader(ctx);
	if (IS_ERR(file))
		return PTR_ERR(file);
	reader = file->private_data;

	vm_flags_clear(vma, VM_MAYWRITE | VM_MAYEXEC);
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP | VM_WIPEONFORK);
	vma->vm_ops = &mapping_vm_ops;
	err = vm_insert_page(vma, vma->vm_start, vmalloc_to_page(reader->buffer->base)) ?:
	      hardware->user_access.grant(reader->mm);
	if (!err) {
		start_user_access(reader);
		vma_set_file(vma, file);
	}
	fput(file);
	return err;
}

static const struct pfm_extension user_read_extension __initconst = {
	.mmap_offset	= PFM_USER_PAGE_OFFSET,
	.mmap		= map_user_page,
	.on = {
		.counters_on	= publish_user_page,
		.counters_off	= withdraw_user_page,
	},
};

static int __init register_user_read(void)
{
	pfm_extension_register(PFM_EXT_USER_READ, &user_read_extension);
	return 0;
}
core_initcall(register_user_read);
