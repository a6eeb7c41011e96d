// SPDX-License-Identifier: GPL-2.0
/* A context's descriptor. None of its operations needs a ptrace stop. */

#include <linux/anon_inodes.h>
#include <linux/mm.h>
#include <linux/personality.h>
#include <linux/poll.h>

#include "attach.h"
#include "create.h"
#include "file.h"
#include "policy.h"
#include "status.h"

static ssize_t pfm_file_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	struct pfm_context *ctx = file->private_data;

	if (size < sizeof(struct pfarg_msg))
		return -EINVAL;
	return pfm_allow_read(ctx) ?: pfm_message_read(&ctx->messages, &ctx->root.regs->pmds, to,
						       file->f_flags & O_NONBLOCK);
}

static __poll_t pfm_file_poll(struct file *file, poll_table *wait)
{
	struct pfm_context *ctx = file->private_data;

	poll_wait(file, &ctx->messages.wait, wait);
	if (pfm_messages_waiting(&ctx->messages) || pfm_ask_extensions(readable, ctx))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

static int pfm_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pfm_context *ctx = file->private_data;
	const struct pfm_extension *ext;

	/* That personality adds PROT_EXEC to every mapping, which ours would refuse. */
	if (current->personality & READ_IMPLIES_EXEC) {
		vm_flags_clear(vma, VM_EXEC);
		vma->vm_page_prot = vm_get_page_prot(vma->vm_flags);
	}
	pfm_for_each_extension(ext)
		if (ext->mmap && vma->vm_pgoff == ext->mmap_offset >> PAGE_SHIFT)
			return ext->mmap(ctx, vma);
	return -EINVAL;
}

static int pfm_file_fasync(int fd, struct file *file, int on)
{
	struct pfm_context *ctx = file->private_data;

	return pfm_messages_fasync(&ctx->messages, fd, file, on);
}

static int pfm_file_release(struct inode *inode, struct file *file)
{
	struct pfm_context *ctx = file->private_data;

	scoped_guard(mutex, &ctx->lock)
		pfm_detach_all(ctx);
	pfm_context_put(ctx);
	return 0;
}

static void pfm_file_show(struct seq_file *m, struct file *file)
{
	struct pfm_context *ctx = file->private_data;

	if (mutex_lock_killable(&ctx->lock))
		return;
	pfm_show_status(m, ctx);
	mutex_unlock(&ctx->lock);
}

const struct file_operations pfm_fops = {
	.read		= pfm_file_read,
	.poll		= pfm_file_poll,
	.mmap		= pfm_file_mmap,
	.fasync		= pfm_file_fasync,
	.release	= pfm_file_release,
	.show_fdinfo	= pfm_file_show,
};

/* Takes over the caller's reference to @ctx. Return: a descriptor, or -errno. */
int pfm_file_install(struct pfm_context *ctx)
{
	struct file *file = anon_inode_getfile("[perfmon]", &pfm_fops, ctx, O_RDWR);
	int fd;

	if (IS_ERR(file)) {
		pfm_context_put(ctx);
		return PTR_ERR(file);
	}
	ctx->file = file;

	fd = get_unused_fd_flags(ctx->flags & PFM_FL_CLOEXEC ? O_CLOEXEC : 0);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}
