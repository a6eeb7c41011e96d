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
#include "create.h"
#include "file.h"
#include "fit.h"
#include "follow.h"
#include "multiplex.h"
#include "policy.h"
#include "ptrace_gate.h"
#include "read_live.h"
#include "setup.h"
#include "start_stop.h"
#include "status.h"
#include "write.h"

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
static_assert(sizeof(struct pfarg_fit) == 16);
static_assert(sizeof(struct pfm_ring_arg) == 64);
static_assert(sizeof(struct pfarg_marker) == 64);
static_assert(sizeof(struct pfarg_driven) == 64);
static_assert(offsetof(struct pfm_ring_page, data_tail) == 128);

#define CREATE_FLAGS	(PFM_FL_NOTIFY_BLOCK | PFM_FL_SYSTEM_WIDE | PFM_FL_SMPL_FMT | \
			 PFM_FL_OVFL_NO_MSG | PFM_FL_FOLLOW | PFM_FL_PUBLISH | \
			 PFM_FL_USER_EVENTS | PFM_FL_CLOEXEC | PFM_FL_PUBLISH_ON_READ)

/* Vectors up to this size need no allocation. */
#define SMALL_VECTOR	256

/**
 * struct vector_type - a kind of record
 * @size: of one record
 * @write: takes a vector of them, or NULL
 * @read: fills one in, or NULL
 * @ungated: it touches no live PMU state, so it needs no ptrace stop
 * @changes: its @read changes the context too
 */
struct vector_type {
	size_t size;
	pfm_vector_fn *write;
	pfm_vector_fn *read;
	bool ungated;
	bool changes;
};

static int write_markers(struct pfm_context *ctx, void *vector, unsigned int count)
{
	pfm_vector_fn *write = pfm_extensions[PFM_EXT_MARKERS].write_markers;

	return write ? write(ctx, vector, count) : -EOPNOTSUPP;
}

static int write_cgroup(struct pfm_context *ctx, void *vector, unsigned int count)
{
	int (*write)(struct pfm_context *ctx, int fd) = pfm_extensions[PFM_EXT_CGROUP].write_cgroup;

	if (count != 1)
		return -EINVAL;
	return write ? write(ctx, *(s32 *)vector) : -EOPNOTSUPP;
}

static int write_driven(struct pfm_context *ctx, void *vector, unsigned int count)
{
	pfm_vector_fn *write = pfm_extensions[PFM_EXT_DRIVEN].write_driven;

	return write ? write(ctx, vector, count) : -EOPNOTSUPP;
}

static int read_driven(struct pfm_context *ctx, void *vector, unsigned int count)
{
	pfm_vector_fn *read = pfm_extensions[PFM_EXT_DRIVEN].read_driven;

	return read ? read(ctx, vector, count) : -EINVAL;
}

static int read_and_arm_pmds(struct pfm_context *ctx, void *vector, unsigned int count)
{
	return pfm_extensions[PFM_EXT_STOP].read_and_arm(ctx, vector, count,
							 sizeof(struct pfarg_pmr), pfm_read_pmds);
}

static int read_and_arm_pmd_times(struct pfm_context *ctx, void *vector, unsigned int count)
{
	return pfm_extensions[PFM_EXT_STOP].read_and_arm(ctx, vector, count,
							 sizeof(struct pfarg_pmd_timed),
							 pfm_read_pmd_times);
}

static int stop_and_read_pmd_times(struct pfm_context *ctx, void *vector, unsigned int count)
{
	return pfm_set_state(ctx, PFM_ST_STOP) ?: pfm_read_pmd_times(ctx, vector, count);
}

static const struct vector_type vector_types[] = {
	[PFM_RW_PMD]	   = { sizeof(struct pfarg_pmr), pfm_write_pmds, pfm_read_pmds },
	[PFM_RW_PMC]	   = { sizeof(struct pfarg_pmr), pfm_write_pmcs, pfm_read_pmcs },
	[PFM_RW_PMD_ATTR]  = { sizeof(struct pfarg_pmd_attr), pfm_write_pmd_attrs,
			       pfm_read_pmd_attrs },
	[PFM_RW_PMD_TIMED] = { sizeof(struct pfarg_pmd_timed), NULL, pfm_read_pmd_times },
	[PFM_RW_STATUS]	   = { sizeof(struct pfarg_status), NULL, pfm_read_status, true },
	[PFM_RW_MARKER]	   = { sizeof(struct pfarg_marker), write_markers, NULL },
	[PFM_RW_UNMONITORED] = { sizeof(s32), NULL, pfm_read_unmonitored, true },
	[PFM_RW_FIT]	   = { sizeof(struct pfarg_fit), NULL, pfm_read_fit, true },
	[PFM_RW_CGROUP]	   = { sizeof(s32), write_cgroup, NULL },
	[PFM_RW_DRIVEN]	   = { sizeof(struct pfarg_driven), write_driven, NULL },
	[PFM_RW_DRIVEN_COUNT] = { sizeof(struct pfarg_pmd_timed), NULL, read_driven },
};

static const struct vector_type arming_type = {
	.size = sizeof(struct pfarg_pmr), .read = read_and_arm_pmds, .changes = true
};

static const struct vector_type timed_arming_type = {
	.size = sizeof(struct pfarg_pmd_timed), .read = read_and_arm_pmd_times, .changes = true
};

static const struct vector_type stopping_type = {
	.size = sizeof(struct pfarg_pmd_timed), .read = stop_and_read_pmd_times, .changes = true
};

static const struct vector_type set_desc_type = {
	sizeof(struct pfarg_set_desc), pfm_write_sets, NULL, true
};

static const struct vector_type set_info_type = {
	sizeof(struct pfarg_set_info), NULL, pfm_read_sets, true
};

static struct pfm_context *create_with_format(u32 flags, const char __user *user_name,
					      const void __user *user_arg, size_t size)
{
	u64 arg[PFM_MAX_FORMAT_ARG / sizeof(u64)];
	char name[PFM_MAX_FORMAT_NAME];
	struct pfm_format_request request = { .name = name, .arg = arg, .size = size };
	long length = strncpy_from_user(name, user_name, sizeof(name));

	if (length < 0)
		return ERR_PTR(length);
	if (length == sizeof(name) || size > sizeof(arg))
		return ERR_PTR(-EINVAL);
	/* Sampling reports a fault, once it has checked the name and the size. */
	if (copy_from_user(arg, user_arg, size))
		request.arg = NULL;
	return pfm_context_create(&pfm_registers, flags, &request);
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
	struct pfm_context *ctx;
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

	if (flags & PFM_FL_SMPL_FMT)
		ctx = create_with_format(flags, format, arg, size);
	else
		ctx = pfm_context_create(&pfm_registers, flags, NULL);
	return IS_ERR(ctx) ? PTR_ERR(ctx) : pfm_file_install(ctx);
}

static inline int call_through_gate(struct pfm_context *ctx, const struct vector_type *type,
				    bool reading, bool gated, void *vector, unsigned int count)
{
	struct pfm_pass pass = {};
	int err;

	if (mutex_lock_killable(&ctx->lock))
		return -EINTR;

	err = gated ? pfm_gate_context(&pass, ctx, reading && !type->changes) : 0;
	if (!err) {
		if (reading)
			err = type->read(ctx, vector, count);
		else if (ctx->nr_copies)
			err = -EBUSY; /* The copies' threads are not stopped for a write. */
		else
			err = type->write(ctx, vector, count);
		pfm_gate_leave(&pass);
	}
	mutex_unlock(&ctx->lock);
	return err;
}

/* Return: whether the calling thread alone has @ctx's counts, and so needs no lock for them. */
static inline bool is_only_mine(struct pfm_context *ctx)
{
	return pfm_is_mine(&ctx->root) && !(ctx->flags & PFM_FL_FOLLOW);
}

/* Return: whether the call is done. If not, the gate's way repeats the stop, to no effect. */
static inline bool try_own_times(struct pfm_context *ctx, const struct vector_type *type,
				 void *vector, unsigned int count)
{
	if ((type != &stopping_type && type != &vector_types[PFM_RW_PMD_TIMED]) ||
	    !is_only_mine(ctx))
		return false;
	if (type == &stopping_type)
		pfm_stop_own(&ctx->root, true);
	return pfm_read_own_exact_times(ctx, vector, count);
}

static inline int check_call(struct pfm_context *ctx, const struct vector_type *type,
			     bool reading, size_t size)
{
	if (!ctx)
		return -EBADF;
	if (!type)
		return -EINVAL;
	if (size > PFM_MAX_VECTOR)
		return -E2BIG;
	if (!size || size % type->size)
		return -EINVAL;
	return (reading ? pfm_allow_read(ctx) : 0) ?:
	       (!reading || type->changes ? pfm_allow_write(ctx) : 0);
}

/* Inlined, so that the commonest calls get copies in which @type is a constant. */
static __always_inline int copy_and_call(struct pfm_context *ctx, const struct vector_type *type,
					 bool reading, bool snapshot, void __user *user_vector,
					 size_t size)
{
	void *large __free(kvfree) = NULL;
	/* Only the bytes that copy_from_user() has filled are used, or copied back. */
	u64 small[SMALL_VECTOR / sizeof(u64)] __uninitialized;
	void *vector = small;
	int err = 0;

	if (size > sizeof(small)) {
		large = kvmalloc(size, GFP_KERNEL_ACCOUNT);
		if (!large)
			return -ENOMEM;
		vector = large;
	}
	if (copy_from_user(vector, user_vector, size))
		return -EFAULT;

	if (reading && type == &vector_types[PFM_RW_PMD] && vector == small && is_only_mine(ctx))
		err = pfm_read_own_pmds(ctx, vector, size / type->size);
	else if (vector != small || !try_own_times(ctx, type, vector, size / type->size))
		err = call_through_gate(ctx, type, reading, !type->ungated && !snapshot, vector,
					size / type->size);

	/* The records before a bad one have been filled in, so copy back on EINVAL too. */
	if (reading && (!err || err == -EINVAL) && copy_to_user(user_vector, vector, size))
		return -EFAULT;
	return err;
}

static __always_inline int call_with_vector(int fd, const struct vector_type *type, bool reading,
					    bool snapshot, void __user *vector, size_t size)
{
	CLASS(fd, f)(fd);
	struct pfm_context *ctx = pfm_fd_context(f);

	return check_call(ctx, type, reading, size) ?:
	       copy_and_call(ctx, type, reading, snapshot, vector, size);
}

/* Return: the type with this @number, or NULL if none can be used for @reading, or writing. */
static const struct vector_type *vector_type(unsigned int number, bool reading)
{
	const struct vector_type *type;

	if (number >= ARRAY_SIZE(vector_types))
		return NULL;
	type = &vector_types[array_index_nospec(number, ARRAY_SIZE(vector_types))];
	return (reading ? type->read : type->write) ? type : NULL;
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
	return call_with_vector(fd, vector_type(type, false), false, false, vector, size);
}

static noinline int read_and_arm(int fd, int flags, int type, void __user *vector, size_t size)
{
	if (flags != PFM_READ_ARM || (type != PFM_RW_PMD && type != PFM_RW_PMD_TIMED))
		return -EINVAL;
	if (!pfm_extensions[PFM_EXT_STOP].read_and_arm)
		return -EOPNOTSUPP;
	if (type == PFM_RW_PMD)
		return call_with_vector(fd, &arming_type, true, false, vector, size);
	return call_with_vector(fd, &timed_arming_type, true, false, vector, size);
}

static noinline int stop_and_read(int fd, int type, void __user *vector, size_t size)
{
	if (type != PFM_RW_PMD_TIMED)
		return -EINVAL;
	return call_with_vector(fd, &stopping_type, true, false, vector, size);
}

static noinline int read_any_type(int fd, int flags, int type, void __user *vector, size_t size)
{
	return call_with_vector(fd, vector_type(type, true), true, flags, vector, size);
}

static noinline int copy_and_read_pmds(struct pfm_context *ctx, bool snapshot, void __user *vector,
				       size_t size)
{
	return copy_and_call(ctx, &vector_types[PFM_RW_PMD], true, snapshot, vector, size);
}

/* The commonest call of all. The others are kept out of line, so that it needs no large frame. */
static __always_inline int read_pmds(int fd, bool snapshot, void __user *vector, size_t size)
{
	CLASS(fd, f)(fd);
	struct pfm_context *ctx = pfm_fd_context(f);
	int err = check_call(ctx, &vector_types[PFM_RW_PMD], true, size);

	if (err || (is_only_mine(ctx) && pfm_read_live_pmds(ctx, vector, size)))
		return err;
	return copy_and_read_pmds(ctx, snapshot, vector, size);
}

/**
 * sys_pfm_read - read registers or status
 * @fd: the context
 * @flags: 0, ``PFM_READ_SNAPSHOT``, ``PFM_READ_ARM`` or ``PFM_READ_AND_STOP``
 * @type: ``PFM_RW_*``
 * @vector: the records, which name the registers and receive their values
 * @size: in bytes
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE5(pfm_read, int, fd, int, flags, int, type, void __user *, vector, size_t, size)
{
	if (unlikely(flags & ~PFM_READ_SNAPSHOT))
		return flags == PFM_READ_AND_STOP ? stop_and_read(fd, type, vector, size) :
						    read_and_arm(fd, flags, type, vector, size);
	if (likely(type == PFM_RW_PMD))
		return read_pmds(fd, flags, vector, size);
	return read_any_type(fd, flags, type, vector, size);
}

static int detach_through_gate(struct pfm_context *ctx)
{
	struct pfm_pass pass;
	int err = pfm_gate_context(&pass, ctx, false);

	if (!err) {
		pfm_detach_all(ctx);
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
	struct pfm_context *ctx = pfm_fd_context(f);
	int err;

	if (!ctx)
		return -EBADF;
	if (flags & ~PFM_ATTACH_ADD || (flags && target == PFM_NO_TARGET))
		return -EINVAL;
	err = pfm_allow_write(ctx);
	if (err)
		return err;

	if (mutex_lock_killable(&ctx->lock))
		return -EINTR;
	if (target == PFM_NO_TARGET)
		err = detach_through_gate(ctx);
	else if (flags & PFM_ATTACH_ADD)
		err = pfm_follow_add(ctx, target);
	else
		err = pfm_attach(ctx, target);
	mutex_unlock(&ctx->lock);
	return err;
}

static noinline int set_state_through_gate(struct pfm_context *ctx, int state)
{
	struct pfm_pass pass = {};
	int err;

	if (mutex_lock_killable(&ctx->lock))
		return -EINTR;

	/*
	 * A restart needs no ptrace stop: a masked context has nothing on the
	 * hardware, and the CPU on which its thread runs does the work.
	 */
	err = state == PFM_ST_RESTART ? 0 : pfm_gate_context(&pass, ctx, false);
	if (!err) {
		err = pfm_set_state(ctx, state);
		pfm_gate_leave(&pass);
	}
	mutex_unlock(&ctx->lock);
	return err;
}

/*
 * The start took no lock, so a thread may have been added at the same time. By
 * the time that we have the lock, its copy has either seen the start or is listed.
 */
static noinline void check_copies_after_start(struct pfm_context *ctx)
{
	guard(mutex)(&ctx->lock);

	pfm_follow_check_start(ctx);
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
	struct pfm_context *ctx = pfm_fd_context(f);
	int err;

	if (!ctx)
		return -EBADF;
	if (flags || state < PFM_ST_START || state > PFM_ST_START_ON_EXEC)
		return -EINVAL;
	err = pfm_allow_write(ctx);
	if (err)
		return err;

	if (state > PFM_ST_STOP || !pfm_is_mine(&ctx->root))
		return set_state_through_gate(ctx, state);
	if (state == PFM_ST_STOP) {
		pfm_stop_own(&ctx->root, false);
		return 0;
	}
	pfm_start_own(&ctx->root);
	if (unlikely(ctx->flags & PFM_FL_FOLLOW))
		check_copies_after_start(ctx);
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
