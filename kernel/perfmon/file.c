// SPDX-License-Identifier: GPL-2.0
/* A context's descriptor. None of its operations needs a ptrace stop. */

#include <linux/anon_inodes.h>
#include <linux/mm.h>
#include <linux/personality.h>
#include <linux/poll.h>
#include <linux/seq_file.h>

#include "attach.h"
#include "buffer.h"
#include "file.h"
#include "format.h"
#include "notify.h"
#include "policy.h"
#include "target.h"
#include "user_read.h"

static ssize_t pfm_file_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	struct pfm_monitor *mon = file->private_data;

	if (size < sizeof(struct pfarg_msg))
		return -EINVAL;
	return pfm_allow_read(mon) ?: pfm_message_read(mon, to, file->f_flags & O_NONBLOCK);
}

static __poll_t pfm_file_poll(struct file *file, poll_table *wait)
{
	struct pfm_monitor *mon = file->private_data;
	const struct pfm_format *format = mon->format;

	poll_wait(file, &mon->messages.wait, wait);
	if (pfm_messages_waiting(&mon->messages) ||
	    (format && format->readable && format->readable(mon)))
		return EPOLLIN | EPOLLRDNORM;
	return 0;
}

static int pfm_file_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pfm_monitor *mon = file->private_data;

	/* That personality adds PROT_EXEC to every mapping. Ours hold no code. */
	if (current->personality & READ_IMPLIES_EXEC) {
		vm_flags_clear(vma, VM_EXEC);
		vma->vm_page_prot = vm_get_page_prot(vma->vm_flags);
	}
	if (vma->vm_pgoff == PFM_USER_PAGE_OFFSET >> PAGE_SHIFT)
		return pfm_allow_read(mon) ?: pfm_user_page_map(mon, vma);
	if (!mon->buffer || vma->vm_pgoff)
		return -EINVAL;
	return pfm_allow_map(mon) ?: pfm_buffer_map(mon->buffer, vma, mon->format->writable);
}

static int pfm_file_fasync(int fd, struct file *file, int on)
{
	struct pfm_monitor *mon = file->private_data;

	return fasync_helper(fd, file, on, &mon->messages.fasync);
}

static int pfm_file_release(struct inode *inode, struct file *file)
{
	struct pfm_monitor *mon = file->private_data;

	scoped_guard(mutex, &mon->lock)
		pfm_detach_all(mon);
	pfm_monitor_put(mon);
	return 0;
}

static const char *state_name(u32 status)
{
	if (!(status & PFM_STATUS_ATTACHED))
		return "detached";
	if (status & PFM_STATUS_MASKED)
		return "masked";
	return status & PFM_STATUS_STARTED ? "started" : "stopped";
}

static void pfm_file_show(struct seq_file *m, struct file *file)
{
	struct pfm_monitor *mon = file->private_data;
	struct pfm_context *ctx = &mon->root;
	struct pfarg_status status;
	struct pfm_target *target;

	if (mutex_lock_killable(&mon->lock))
		return;

	pfm_read_status(ctx, &status, 1);
	target = READ_ONCE(ctx->target);
	seq_printf(m, "pfm-flags:\t%#x\n", mon->flags);
	seq_printf(m, "pfm-format:\t%s\n", mon->format ? mon->format->name : "none");
	seq_printf(m, "pfm-state:\t%s\n", state_name(status.flags));
	seq_printf(m, "pfm-status:\t%#x\n", status.flags);
	if (target && target->task)
		seq_printf(m, "pfm-tid:\t%u\n", pfm_tid(mon, target->task));
	else if (target)
		seq_printf(m, "pfm-cpu:\t%d\n", target->cpu);
	seq_printf(m, "pfm-threads:\t%u\n", status.nr_threads);
	seq_printf(m, "pfm-sets:\t%u\n", ctx->nr_sets);
	seq_printf(m, "pfm-counters:\t%u\n", pfm_monitor_attached(mon) ? ctx->need : 0);
	seq_printf(m, "pfm-time-enabled:\t%llu\n", status.time_enabled);
	seq_printf(m, "pfm-time-missed:\t%llu\n", status.time_missed);
	seq_printf(m, "pfm-throttles:\t%llu\n", status.throttles);
	seq_printf(m, "pfm-lost:\t%llu\n", status.lost);
	mutex_unlock(&mon->lock);
}

const struct file_operations pfm_fops = {
	.read		= pfm_file_read,
	.poll		= pfm_file_poll,
	.mmap		= pfm_file_mmap,
	.fasync		= pfm_file_fasync,
	.release	= pfm_file_release,
	.show_fdinfo	= pfm_file_show,
};

/* Takes over the caller's reference to @mon. Return: a descriptor, or -errno. */
int pfm_file_install(struct pfm_monitor *mon)
{
	struct file *file = anon_inode_getfile("[perfmon]", &pfm_fops, mon, O_RDWR);
	int fd;

	if (IS_ERR(file)) {
		pfm_monitor_put(mon);
		return PTR_ERR(file);
	}
	mon->file = file;

	fd = get_unused_fd_flags(mon->flags & PFM_FL_CLOEXEC ? O_CLOEXEC : 0);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}
