// SPDX-License-Identifier: GPL-2.0
/*
 * The system calls: checking and copying. User memory is read before any lock
 * is taken or tracee frozen, and written after all are let go.
 */

#include <linux/build_bug.h>
#include <linux/slab.h>
#include <linux/syscalls.h>
#include <linux/uaccess.h>

#include "attach.h"
#include "file.h"
#include "follow.h"
#include "format.h"
#include "gate.h"
#include "marker.h"
#include "policy.h"
#include "setup.h"
#include "user_event.h"

/* The sizes that perfmon v3 fixed, then our own. */
static_assert(sizeof(struct pfarg_sinfo) == 112);
static_assert(sizeof(struct pfarg_pmr) == 16);
static_assert(sizeof(struct pfarg_pmd_attr) == 208);
static_assert(sizeof(struct pfarg_set_desc) == 64);
static_assert(sizeof(struct pfarg_set_info) == 104);
static_assert(sizeof(struct pfarg_msg) == 64);
static_assert(sizeof(struct pfm_dfl_smpl_arg) == 64);
static_assert(sizeof(struct pfm_dfl_smpl_hdr) == 128);
static_assert(sizeof(struct pfm_dfl_smpl_entry) == 40);
static_assert(sizeof(struct pfarg_pmd_timed) == 56);
static_assert(sizeof(struct pfarg_status) == 64);
static_assert(sizeof(struct pfm_ring_arg) == 64);
static_assert(sizeof(struct pfarg_marker) == 64);
static_assert(offsetof(struct pfm_ring_page, data_tail) == 128);

#define CREATE_FLAGS	(PFM_FL_NOTIFY_BLOCK | PFM_FL_SYSTEM_WIDE | PFM_FL_SMPL_FMT | \
			 PFM_FL_OVFL_NO_MSG | PFM_FL_FOLLOW | PFM_FL_PUBLISH | \
			 PFM_FL_USER_EVENTS | PFM_FL_CLOEXEC | PFM_FL_PUBLISH_ON_READ)

/* Vectors up to this size need no allocation. */
#define SMALL_VECTOR	256

typedef int vector_fn(struct pfm_context *ctx, void *vector, unsigned int count);

/**
 * struct vector_type - a kind of record
 * @size: of one record
 * @write: takes a vector of them, or NULL
 * @read: fills one in, or NULL
 * @ungated: it touches no live PMU state, so it needs no ptrace stop
 */
struct vector_type {
	size_t size;
	vector_fn *write;
	vector_fn *read;
	bool ungated;
};

static const struct vector_type vector_types[] = {
	[PFM_RW_PMD]	   = { sizeof(struct pfarg_pmr), pfm_write_pmds, pfm_read_pmds },
	[PFM_RW_PMC]	   = { sizeof(struct pfarg_pmr), pfm_write_pmcs, pfm_read_pmcs },
	[PFM_RW_PMD_ATTR]  = { sizeof(struct pfarg_pmd_attr), pfm_write_pmd_attrs,
			       pfm_read_pmd_attrs },
	[PFM_RW_PMD_TIMED] = { sizeof(struct pfarg_pmd_timed), NULL, pfm_read_pmd_times },
	[PFM_RW_STATUS]	   = { sizeof(struct pfarg_status), NULL, pfm_read_status, true },
	[PFM_RW_MARKER]	   = { sizeof(struct pfarg_marker), pfm_write_markers, NULL },
	[PFM_RW_UNMONITORED] = { sizeof(s32), NULL, pfm_read_unmonitored, true },
};

static const struct vector_type set_desc_type = {
	sizeof(struct pfarg_set_desc), pfm_sets_create, NULL, true
};

static const struct vector_type set_info_type = {
	sizeof(struct pfarg_set_info), NULL, pfm_read_sets, true
};

static const struct pfm_format *const formats[] = { &pfm_format_default, &pfm_format_ring };

static const struct pfm_format *get_format(const char __user *user_name,
					   const void __user *user_arg, size_t size,
					   union pfm_format_arg *arg)
{
	char name[16];
	long length = strncpy_from_user(name, user_name, sizeof(name));

	if (length < 0)
		return ERR_PTR(length);

	for (size_t i = 0; i < ARRAY_SIZE(formats) && length < sizeof(name); i++) {
		if (strcmp(name, formats[i]->name) || size != formats[i]->arg_size)
			continue;
		return copy_from_user(arg, user_arg, min(size, sizeof(*arg))) ?
		       ERR_PTR(-EFAULT) : formats[i];
	}
	return ERR_PTR(-EINVAL);
}

static int put_sinfo(struct pfarg_sinfo __user *to)
{
	const struct pfm_registers *regs = &pfm_registers;
	struct pfarg_sinfo sinfo = {};

	pfm_slots_to_bitmap(&regs->pmcs, pfm_all_slots(&regs->pmcs), sinfo.sif_avail_pmcs);
	pfm_slots_to_bitmap(&regs->pmds, pfm_all_slots(&regs->pmds), sinfo.sif_avail_pmds);
	return copy_to_user(to, &sinfo, sizeof(sinfo)) ? -EFAULT : 0;
}

/**
 * sys_pfm_create - make a detached context
 * @flags: ``PFM_FL_*``
 * @sinfo: receives the registers that it has; may be NULL
 * @format: with ``PFM_FL_SMPL_FMT``, the name of a sampling format
 * @arg: the format's argument
 * @size: of @arg
 *
 * Return: its descriptor, or -errno.
 */
SYSCALL_DEFINE5(pfm_create, int, flags, struct pfarg_sinfo __user *, sinfo,
		const char __user *, format, void __user *, arg, size_t, size)
{
	const struct pfm_format *found = NULL;
	union pfm_format_arg format_arg;
	struct pfm_monitor *mon;
	int err;

	if (!pfm_ready)
		return -ENOSYS;
	if (flags & ~CREATE_FLAGS)
		return -EINVAL;

	err = pfm_allow(PFM_ACCESS_THREAD);
	if (!err && flags & PFM_FL_SYSTEM_WIDE)
		err = pfm_allow(PFM_ACCESS_CPU);
	if (!err && sinfo)
		err = put_sinfo(sinfo);
	if (err)
		return err;

	if (flags & PFM_FL_SMPL_FMT) {
		found = get_format(format, arg, size, &format_arg);
		if (IS_ERR(found))
			return PTR_ERR(found);
	}

	mon = pfm_monitor_create(&pfm_registers, flags, found, &format_arg);
	return IS_ERR(mon) ? PTR_ERR(mon) : pfm_file_install(mon);
}

static __always_inline int call_gated(struct pfm_monitor *mon, const struct vector_type *type,
				      bool reading, bool gated, void *vector, unsigned int count)
{
	struct pfm_pass pass = {};
	int err;

	if (mutex_lock_killable(&mon->lock))
		return -EINTR;

	err = gated ? pfm_gate_context(&pass, &mon->root, reading) : 0;
	if (!err) {
		if (reading)
			err = type->read(&mon->root, vector, count);
		else if (mon->nr_copies) /* Their threads are not stopped. */
			err = -EBUSY;
		else
			err = type->write(&mon->root, vector, count);
		pfm_gate_leave(&pass);
	}
	mutex_unlock(&mon->lock);
	return err;
}

/* Inlined, so that the commonest calls get copies in which @type is a constant. */
static __always_inline int call_with_vector(int fd, const struct vector_type *type, bool reading,
					    bool snapshot, void __user *user_vector, size_t size)
{
	void *large __free(kvfree) = NULL;
	/* Only the bytes that copy_from_user() has filled are used, or copied back. */
	u64 small[SMALL_VECTOR / sizeof(u64)] __uninitialized;
	void *vector = small;
	struct pfm_monitor *mon;
	int err;

	CLASS(fd, f)(fd);

	mon = pfm_fd_monitor(f);
	if (!mon)
		return -EBADF;
	if (!type || !(reading ? type->read : type->write))
		return -EINVAL;
	if (size > PFM_MAX_VECTOR)
		return -E2BIG;
	if (!size || size % type->size)
		return -EINVAL;
	err = reading ? pfm_allow_read(mon) : pfm_allow_write(mon);
	if (err)
		return err;

	if (size > sizeof(small)) {
		large = kvmalloc(size, GFP_KERNEL_ACCOUNT);
		if (!large)
			return -ENOMEM;
		vector = large;
	}
	if (copy_from_user(vector, user_vector, size))
		return -EFAULT;

	if (reading && type == &vector_types[PFM_RW_PMD] && vector == small &&
	    pfm_is_mine(&mon->root) && !(mon->flags & PFM_FL_FOLLOW))
		err = pfm_read_own(&mon->root, vector, size / sizeof(struct pfarg_pmr));
	else
		err = call_gated(mon, type, reading, !type->ungated && !snapshot, vector,
				 size / type->size);

	/* Records before a bad one are returned all the same. */
	if (reading && (!err || err == -EINVAL) && copy_to_user(user_vector, vector, size))
		return -EFAULT;
	return err;
}

static const struct vector_type *vector_type(unsigned int type)
{
	if (type >= ARRAY_SIZE(vector_types))
		return NULL;
	return &vector_types[array_index_nospec(type, ARRAY_SIZE(vector_types))];
}

/**
 * sys_pfm_write - write registers, in order, up to the first bad record
 * @fd: the context
 * @flags: 0
 * @type: ``PFM_RW_*``
 * @vector: the records
 * @size: in bytes
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE5(pfm_write, int, fd, int, flags, int, type, void __user *, vector, size_t, size)
{
	if (flags)
		return -EINVAL;
	if (likely(type == PFM_RW_PMD))
		return call_with_vector(fd, &vector_types[PFM_RW_PMD], false, false, vector, size);
	return call_with_vector(fd, vector_type(type), false, false, vector, size);
}

/**
 * sys_pfm_read - read registers or status
 * @fd: the context
 * @flags: 0 or ``PFM_READ_SNAPSHOT``
 * @type: ``PFM_RW_*``
 * @vector: the records, which name the registers and receive their values
 * @size: in bytes
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE5(pfm_read, int, fd, int, flags, int, type, void __user *, vector, size_t, size)
{
	if (flags & ~PFM_READ_SNAPSHOT)
		return -EINVAL;
	if (likely(type == PFM_RW_PMD))
		return call_with_vector(fd, &vector_types[PFM_RW_PMD], true, flags, vector, size);
	return call_with_vector(fd, vector_type(type), true, flags, vector, size);
}

static int detach(struct pfm_monitor *mon)
{
	struct pfm_pass pass;
	int err = pfm_gate_context(&pass, &mon->root, false);

	if (!err) {
		pfm_detach_all(mon);
		pfm_gate_leave(&pass);
	}
	return err;
}

/**
 * sys_pfm_attach - attach a context, stopped, or detach it
 * @fd: the context
 * @flags: 0 or ``PFM_ATTACH_ADD``
 * @target: a thread ID, a CPU number if system-wide, or ``PFM_NO_TARGET``
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE3(pfm_attach, int, fd, int, flags, int, target)
{
	CLASS(fd, f)(fd);
	struct pfm_monitor *mon = pfm_fd_monitor(f);
	int err;

	if (!mon)
		return -EBADF;
	if (flags & ~PFM_ATTACH_ADD || (flags && target == PFM_NO_TARGET))
		return -EINVAL;
	err = pfm_allow_write(mon);
	if (err)
		return err;

	if (mutex_lock_killable(&mon->lock))
		return -EINTR;
	err = target == PFM_NO_TARGET ? detach(mon) : pfm_attach(mon, target, flags);
	mutex_unlock(&mon->lock);
	return err;
}

static noinline int set_state_gated(struct pfm_monitor *mon, int state)
{
	struct pfm_pass pass = {};
	int err;

	if (mutex_lock_killable(&mon->lock))
		return -EINTR;

	/* A masked context has nothing live, and its own CPU does the restart. */
	err = state == PFM_ST_RESTART ? 0 : pfm_gate_context(&pass, &mon->root, false);
	if (!err) {
		err = pfm_set_state(&mon->root, state);
		pfm_gate_leave(&pass);
	}
	mutex_unlock(&mon->lock);
	return err;
}

/* A thread that is being added has seen our start by the time that we get the lock. */
static noinline void check_copies(struct pfm_monitor *mon)
{
	guard(mutex)(&mon->lock);

	pfm_follow_started(mon);
}

/**
 * sys_pfm_set_state - start, stop or restart a context
 * @fd: the context
 * @flags: 0
 * @state: ``PFM_ST_*``
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE3(pfm_set_state, int, fd, int, flags, int, state)
{
	CLASS(fd, f)(fd);
	struct pfm_monitor *mon = pfm_fd_monitor(f);
	int err;

	if (!mon)
		return -EBADF;
	if (flags || state < PFM_ST_START || state > PFM_ST_START_ON_EXEC)
		return -EINVAL;
	err = pfm_allow_write(mon);
	if (err)
		return err;

	if (state > PFM_ST_STOP || !pfm_is_mine(&mon->root))
		return set_state_gated(mon, state);
	pfm_set_own_state(&mon->root, state);
	if (unlikely(mon->flags & PFM_FL_FOLLOW) && state == PFM_ST_START)
		check_copies(mon);
	return 0;
}

/**
 * sys_pfm_create_sets - create or renew event sets of a detached context
 * @fd: the context
 * @flags: 0
 * @vector: of &struct pfarg_set_desc
 * @size: in bytes
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE4(pfm_create_sets, int, fd, int, flags, void __user *, vector, size_t, size)
{
	if (flags)
		return -EINVAL;
	return call_with_vector(fd, &set_desc_type, false, false, vector, size);
}

/**
 * sys_pfm_getinfo_sets - read the statistics of event sets
 * @fd: the context
 * @flags: 0
 * @vector: of &struct pfarg_set_info
 * @size: in bytes
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE4(pfm_getinfo_sets, int, fd, int, flags, void __user *, vector, size_t, size)
{
	if (flags)
		return -EINVAL;
	return call_with_vector(fd, &set_info_type, true, false, vector, size);
}

/**
 * sys_pfm_event - emit an event to the contexts that watch the caller
 * @flags: 0
 * @type: ``PFM_EVENT_*``
 * @payload: its bytes
 * @size: at most ``PFM_EVENT_MAX_SIZE``
 *
 * Return: 0 or -errno, the same whether or not anybody listens.
 */
SYSCALL_DEFINE4(pfm_event, int, flags, u32, type, const void __user *, payload, size_t, size)
{
	u64 bytes[PFM_EVENT_MAX_SIZE / sizeof(u64)] __uninitialized;

	if (flags || !type || (type > PFM_EVENT_REGION_END && type < PFM_EVENT_PRIVATE))
		return -EINVAL;
	if (size > sizeof(bytes))
		return -E2BIG;
	if (copy_from_user(bytes, payload, size))
		return -EFAULT;

	pfm_user_event(type, bytes, size);
	return 0;
}

/**
 * sys_pfm_event_word - register the word that says if anybody listens
 * @flags: 0
 * @word: the calling thread's own; NULL to have none
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE2(pfm_event_word, int, flags, u32 __user *, word)
{
	if (!pfm_ready)
		return -ENOSYS;
	return flags ? -EINVAL : pfm_event_word_set(word);
}
