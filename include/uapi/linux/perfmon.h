/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * perfmon: per-thread and per-CPU performance monitoring contexts.
 *
 * The first seven calls and their structures are binary compatible with
 * perfmon v3. Every structure has one layout for 32-bit and 64-bit callers.
 * See Documentation/userspace-api/perfmon/.
 */
#ifndef _UAPI_LINUX_PERFMON_H
#define _UAPI_LINUX_PERFMON_H

#include <linux/types.h>

/* Add these to the number in /sys/kernel/perfmon/syscall. */
#define PFM_SYS_CREATE		0 /* flags, sinfo, format, format_arg, bytes */
#define PFM_SYS_WRITE		1 /* fd, flags, type, vector, bytes */
#define PFM_SYS_READ		2 /* fd, flags, type, vector, bytes */
#define PFM_SYS_ATTACH		3 /* fd, flags, target */
#define PFM_SYS_SET_STATE	4 /* fd, flags, state */
#define PFM_SYS_CREATE_SETS	5 /* fd, flags, vector, bytes */
#define PFM_SYS_GETINFO_SETS	6 /* fd, flags, vector, bytes */
#define PFM_SYS_EVENT		7 /* flags, type, payload, bytes */
#define PFM_SYS_EVENT_WORD	8 /* flags, word */

/* Flags of pfm_create(). */
#define PFM_FL_NOTIFY_BLOCK	0x0001 /* hold the thread until restart */
#define PFM_FL_SYSTEM_WIDE	0x0002 /* the target is a CPU */
#define PFM_FL_SMPL_FMT		0x0004 /* a sampling format is given */
#define PFM_FL_OVFL_NO_MSG	0x0080 /* signal overflows, queue no message */
#define PFM_FL_FOLLOW		0x0100 /* new threads and children get a copy */
#define PFM_FL_PUBLISH		0x0200 /* publish at least every 10 ms */
#define PFM_FL_USER_EVENTS	0x0400 /* receive pfm_event(); needs "ring" */
#define PFM_FL_CLOEXEC		0x0800 /* close the descriptor on exec */
#define PFM_FL_PUBLISH_ON_READ	0x1000 /* publish whenever it is read */

/* Vector types of pfm_write() and pfm_read(). */
#define PFM_RW_PMD		1 /* struct pfarg_pmr */
#define PFM_RW_PMC		2 /* struct pfarg_pmr */
#define PFM_RW_PMD_ATTR		3 /* struct pfarg_pmd_attr */
#define PFM_RW_PMD_TIMED	4 /* struct pfarg_pmd_timed, read only */
#define PFM_RW_STATUS		5 /* one struct pfarg_status, read only */
#define PFM_RW_MARKER		6 /* struct pfarg_marker, write only */
#define PFM_RW_UNMONITORED	7 /* __s32 thread IDs, read only */
#define PFM_RW_FIT		8 /* struct pfarg_fit, read only */
#define PFM_RW_CGROUP		9 /* one __s32, a cgroup's descriptor, write only */
#define PFM_RW_DRIVEN		10 /* struct pfarg_driven, write only */
#define PFM_RW_DRIVEN_COUNT	11 /* struct pfarg_pmd_timed, read only */

/* Flag of pfm_read(): what the target last published. Needs no ptrace stop. */
#define PFM_READ_SNAPSHOT	0x1
/*
 * Flag of pfm_read(), for PFM_RW_PMD and PFM_RW_PMD_TIMED: each record that comes
 * with PFM_REGFL_STOP has its PMD's next stop in reg_value. The PMD is read, and then
 * takes that value, while its count goes on.
 */
#define PFM_READ_ARM		0x2
/* Flag of pfm_read(), for PFM_RW_PMD_TIMED: stop the context first, as PFM_ST_STOP does. */
#define PFM_READ_AND_STOP	0x4

/* Flag of pfm_attach(): give one more thread a copy of a following context. */
#define PFM_ATTACH_ADD		0x1
/* Target of pfm_attach() that detaches. */
#define PFM_NO_TARGET		(-1)

/* States of pfm_set_state(). */
#define PFM_ST_START		1
#define PFM_ST_STOP		2
#define PFM_ST_RESTART		3
#define PFM_ST_START_ON_EXEC	4 /* start when the thread next execs */

/* Register flags that the caller sets. */
#define PFM_REGFL_OVFL_NOTIFY	0x1 /* PMD: notify on overflow */
#define PFM_REGFL_RANDOM	0x2 /* PMD: randomise the resets */
#define PFM_REGFL_NO_EMUL64	0x4 /* PMC: accepted; counters stay 64 bits */
#define PFM_REGFL_GUEST		0x8 /* PMC: count in KVM guests too */
#define PFM_REGFL_FREQUENCY	0x10 /* PMD: adapt the period to reg_frequency */
#define PFM_REGFL_STOP		0x20 /* PMD: a ptrace stop exactly at its overflow */
#define PFM_REGFL_STOP_SHARED	0x40 /* with that: one value for such PMDs of all sets */
/*
 * Register flags that a PMD read sets or clears, and that a write ignores.
 * With none of them set, the value is exact and current.
 */
#define PFM_REGFL_NOT_COUNTED	0x10000 /* it never ran: not a count of zero */
#define PFM_REGFL_INCOMPLETE	0x20000 /* some time or thread was not covered */
#define PFM_REGFL_MULTIPLEXED	0x40000 /* another set had part of the time */
#define PFM_REGFL_STALE		0x80000 /* a thread has counted on, or still does */
#define PFM_REGFL_STATUS	0xf0000
/* Likewise, but only with PFM_READ_ARM: the thread has run on past this PMD's stop. */
#define PFM_REGFL_LATE		0x100000

/* The value of a PMD with PFM_REGFL_STOP that is only to count for now. */
#define PFM_STOP_NEVER		0x8000000000000000ULL

/*
 * The si_code of the SIGTRAP with which a tracer sees such a stop. The thread never
 * gets that signal. PTRACE_GETEVENTMSG gives the events beyond the overflow.
 */
#define PFM_TRAP_EXACT		0x7005
#define PFM_TRAP_INEXACT	0x7105 /* it is late, or the count is incomplete */

/* Event set flags. */
#define PFM_SETFL_OVFL_SWITCH	0x1
#define PFM_SETFL_TIME_SWITCH	0x2
/* The set is for the CPUs of one PMU. /sys/kernel/perfmon/pmus/NAME/id has its @id. */
#define PFM_SETFL_PMU(id)	(((id) + 1) << 8)
#define PFM_SETFL_PMU_MASK	0xff00

/* A machine has one PMU for each type of core. Their IDs count from 0. */
#define PFM_MAX_PMUS		8

/* Registers are numbered below PFM_MAX_REGS on every architecture. */
#define PFM_MAX_REGS		320
#define PFM_BV_WORDS		(PFM_MAX_REGS / 64)

/*
 * Intel: this PMC has the value of the offcore response, snoop response or front
 * end register for the event in PMC @n. It takes a write only while PMC @n is off.
 */
#define PFM_PMC_SECOND(n)	(32 + (n))

/* Software counters. Each counts once its PMD has been written. */
#define PFM_PMD_TASK_CLOCK	256 /* nanoseconds; the one that can overflow */
#define PFM_PMD_CONTEXT_SWITCHES 257
#define PFM_PMD_MIGRATIONS	258
#define PFM_PMD_PAGE_FAULTS	259
/* The task clock's optional PMC, and its bits, which exclude each other. */
#define PFM_PMC_TASK_CLOCK	256
#define PFM_TASK_CLOCK_KERNEL	0x1 /* sample kernel addresses */
#define PFM_TASK_CLOCK_USER_ONLY 0x2 /* ignore overflows outside user mode */

/*
 * PMCs from here up belong to trace units; <linux/perfmon_arm.h> has arm64's. A
 * unit's first is its control register: 0 for off, or else these bits, with at
 * least one of the first two, and the unit's own from 0x100 up.
 */
#define PFM_PMC_TRACE_FIRST	272
#define PFM_TRACE_USER		0x1
#define PFM_TRACE_KERNEL	0x2 /* needs privilege */
#define PFM_TRACE_CONTEXT_ID	0x4 /* root-namespace thread IDs, or EXDEV */
#define PFM_TRACE_TIMESTAMP	0x8

/**
 * struct pfarg_sinfo - the registers that a new context offers
 * @sif_avail_pmcs: bitmap of configuration registers
 * @sif_avail_pmds: bitmap of data registers
 * @sif_reserved: zeroed
 */
struct pfarg_sinfo {
	__aligned_u64 sif_avail_pmcs[PFM_BV_WORDS];
	__aligned_u64 sif_avail_pmds[PFM_BV_WORDS];
	__aligned_u64 sif_reserved[4];
};

/**
 * struct pfarg_pmr - one register
 * @reg_num: its number
 * @reg_set: its event set
 * @reg_flags: ``PFM_REGFL_*``
 * @reg_value: its value
 */
struct pfarg_pmr {
	__u16 reg_num;
	__u16 reg_set;
	__u32 reg_flags;
	__aligned_u64 reg_value;
};

/**
 * struct pfarg_pmd_attr - a data register with its sampling attributes
 * @reg_num: its number
 * @reg_set: its event set
 * @reg_flags: ``PFM_REGFL_*``
 * @reg_value: its value; a period P is written as -P
 * @reg_long_reset: loaded by a restart
 * @reg_short_reset: loaded after an overflow that does not mask
 * @reg_random_mask: bits of a random number subtracted from each reset
 * @reg_smpl_pmds: PMDs recorded in this register's samples
 * @reg_reset_pmds: PMDs reset along with this one
 * @reg_ovfl_swcnt: overflows before the next set runs; 0 for never
 * @reg_smpl_eventid: names this register in ring records
 * @reg_last_value: read only: the value last written or loaded
 * @reg_reserved: ignored, but for its last three words
 * @reg_unused: the words before those
 * @reg_step_events: with ``PFM_REGFL_STOP``, what the hardware counts for a single step
 *	besides its instruction, up to 255. Each of the kernel's takes this off the PMD.
 * @reg_breakpoint_events: likewise, for each breakpoint instruction that the thread hits
 * @reg_frequency: with ``PFM_REGFL_FREQUENCY``, the overflows wanted in each second
 *	that the set runs. The kernel then chooses @reg_short_reset anew at each.
 */
struct pfarg_pmd_attr {
	__u16 reg_num;
	__u16 reg_set;
	__u32 reg_flags;
	__aligned_u64 reg_value;
	__aligned_u64 reg_long_reset;
	__aligned_u64 reg_short_reset;
	__aligned_u64 reg_random_mask;
	__aligned_u64 reg_smpl_pmds[PFM_BV_WORDS];
	__aligned_u64 reg_reset_pmds[PFM_BV_WORDS];
	__aligned_u64 reg_ovfl_swcnt;
	__aligned_u64 reg_smpl_eventid;
	__aligned_u64 reg_last_value;
	union {
		__aligned_u64 reg_reserved[8];
		struct {
			__aligned_u64 reg_unused[5];
			__aligned_u64 reg_step_events;
			__aligned_u64 reg_breakpoint_events;
			__aligned_u64 reg_frequency;
		};
	};
};

/**
 * struct pfarg_pmd_timed - a data register and the time that it covers
 * @reg_num: its number
 * @reg_set: its event set
 * @reg_flags: ``PFM_REGFL_*``
 * @reg_value: its value
 * @reg_count: events since it was written, whatever resets it has taken
 * @reg_time_enabled: ns for which the context was started and its target ran
 * @reg_time_counted: the part of that time in which this register counted
 * @reg_time_missed: the part in which its set had no hardware, or it was masked
 * @reg_timestamp: CLOCK_MONOTONIC ns at which the value held
 *
 * If its set is for one PMU, the times leave out what other sets covered on
 * other PMUs.
 *
 * A following context gives sums over all its threads. The timestamp is then
 * the oldest among the threads that are running, or the newest if none is.
 */
struct pfarg_pmd_timed {
	__u16 reg_num;
	__u16 reg_set;
	__u32 reg_flags;
	__aligned_u64 reg_value;
	__aligned_u64 reg_count;
	__aligned_u64 reg_time_enabled;
	__aligned_u64 reg_time_counted;
	__aligned_u64 reg_time_missed;
	__aligned_u64 reg_timestamp;
};

/* The most driven events that a context can have. */
#define PFM_MAX_DRIVEN		1024

/* Sources of driven events, and what their @config is. */
#define PFM_DRIVEN_SOFTWARE	1 /* a PERF_COUNT_SW_* */
#define PFM_DRIVEN_TRACEPOINT	2 /* the number in the event's "id" file in tracefs */
#define PFM_DRIVEN_HARDWARE	3 /* a raw event of the PMU, with no mode bits */

/* Flags of a driven event. It needs at least one of the first two. */
#define PFM_DRIVEN_USER		0x1
#define PFM_DRIVEN_KERNEL	0x2 /* needs privilege */
#define PFM_DRIVEN_GUEST	0x4 /* count in KVM guests too */
#define PFM_DRIVEN_FREQUENCY	0x8 /* @period is samples in a second */

/**
 * struct pfarg_driven - an event that one of perf's drivers runs for a context
 * @source: ``PFM_DRIVEN_SOFTWARE``, ``_TRACEPOINT`` or ``_HARDWARE``
 * @pmu: for a hardware event, the ID of its PMU; otherwise 0
 * @flags: ``PFM_DRIVEN_USER`` and the like
 * @config: the event
 * @second: for a hardware event, the value of its second register, or 0
 * @period: events for each sample, or 0 to count only. Samples need the "ring" format.
 * @id: names the event in ring records, as ``reg_smpl_eventid`` does a PMD
 * @branches: ``PERF_SAMPLE_BRANCH_*`` bits that choose the branches in its samples,
 *	or 0 for none. Without a bit for a mode, they are of the event's modes.
 * @precise: as perf's ``precise_ip``, from 0 to 3
 * @reserved: must be zero
 *
 * A write adds events to a detached context, which numbers them from 0. They belong
 * to no set. ``PFM_RW_DRIVEN_COUNT`` takes that number in ``reg_num``.
 */
struct pfarg_driven {
	__u16 source;
	__u16 pmu;
	__u32 flags;
	__aligned_u64 config;
	__aligned_u64 second;
	__aligned_u64 period;
	__aligned_u64 id;
	__aligned_u64 branches;
	__u32 precise;
	__u32 reserved[3];
};

/* Bits of pfarg_status.flags. */
#define PFM_STATUS_ATTACHED	0x01
#define PFM_STATUS_STARTED	0x02
#define PFM_STATUS_MASKED	0x04
#define PFM_STATUS_LOST_THREAD	0x08 /* some followed thread was not counted */
#define PFM_STATUS_SECURE_EXEC	0x10 /* a privileged exec ended a thread's part */
#define PFM_STATUS_CPU_OFFLINE	0x20 /* the monitored CPU went offline */
#define PFM_STATUS_TRACE_GAP	0x40 /* trace was truncated, or had a collision */
#define PFM_STATUS_STILL_COUNTING 0x80 /* it is stopped, but followed threads are not */

/**
 * struct pfarg_status - the state of a context, and what it has missed
 * @flags: ``PFM_STATUS_*``
 * @nr_threads: threads that carry the context now
 * @time_enabled: ns for which the context was started and its target ran
 * @time_missed: the part of that time without hardware counters, or masked
 * @throttles: times that sampling was slowed down
 * @lost: ring records and overflow messages that found no room
 * @reserved: zeroed
 *
 * Reading it needs no ptrace stop.
 */
struct pfarg_status {
	__u32 flags;
	__u32 nr_threads;
	__aligned_u64 time_enabled;
	__aligned_u64 time_missed;
	__aligned_u64 throttles;
	__aligned_u64 lost;
	__aligned_u64 reserved[3];
};

/**
 * struct pfarg_set_desc - an event set to create or renew
 * @set_id: its number; sets take turns in ascending order
 * @set_reserved1: ignored
 * @set_flags: ``PFM_SETFL_*``
 * @set_timeout: ns of monitored time for each turn
 * @set_reserved2: ignored
 */
struct pfarg_set_desc {
	__u16 set_id;
	__u16 set_reserved1;
	__u32 set_flags;
	__aligned_u64 set_timeout;
	__aligned_u64 set_reserved2[6];
};

/**
 * struct pfarg_set_info - statistics of an event set
 * @set_id: its number, from the caller
 * @set_reserved1: ignored
 * @set_reserved2: ignored
 * @set_ovfl_pmds: overflowed PMDs that wait for a restart
 * @set_runs: turns that it has had
 * @set_timeout: ns left of its turn
 * @set_duration: ns for which it has been active
 * @set_reserved3: ignored
 */
struct pfarg_set_info {
	__u16 set_id;
	__u16 set_reserved1;
	__u32 set_reserved2;
	__aligned_u64 set_ovfl_pmds[PFM_BV_WORDS];
	__aligned_u64 set_runs;
	__aligned_u64 set_timeout;
	__aligned_u64 set_duration;
	__aligned_u64 set_reserved3[4];
};

/**
 * struct pfarg_fit - where an event set would get its counters
 * @set: its number, from the caller
 * @reserved: must be zero
 * @pmus: the PMUs on which its events may run
 * @ever: those of @pmus that have counters for all its events at once, beside
 *	the kernel's own, such as the NMI watchdog's
 * @now: those of @ever that have them now on every CPU, beside pinned perf events
 *	and other contexts that watch that CPU
 *
 * Each mask has the bit of a PMU's ID. Reading it needs no ptrace stop, and
 * interrupts no CPU.
 */
struct pfarg_fit {
	__u16 set;
	__u16 reserved;
	__u32 pmus;
	__u32 ever;
	__u32 now;
};

#define PFM_MSG_OVFL		1
#define PFM_MSG_END		2

/**
 * struct pfarg_msg - what read() on a context returns
 * @type: ``PFM_MSG_*``; the other fields of an end message are zero
 * @msg_ovfl_pid: the process
 * @msg_active_set: the set that overflowed
 * @msg_ovfl_cpu: the CPU
 * @msg_ovfl_tid: the thread
 * @msg_ovfl_ip: where it was
 * @msg_ovfl_pmds: the PMDs that overflowed
 */
struct pfarg_msg {
	__u32 type;
	__u32 msg_ovfl_pid;
	__u16 msg_active_set;
	__u16 msg_ovfl_cpu;
	__u32 msg_ovfl_tid;
	__aligned_u64 msg_ovfl_ip;
	__aligned_u64 msg_ovfl_pmds[PFM_BV_WORDS];
};

/* Where in a context's file its &struct pfm_user_page is mapped from. */
#define PFM_USER_PAGE_OFFSET	0x40000000
#define PFM_USER_PMDS		32

/* The parts of &pfm_user_page.summary. */
#define PFM_USER_EXACT(set, shift)	(((__u64)(set) + 1) << 8 | (shift))
#define PFM_USER_ABSENT(pmd)		(1ULL << 32 << (pmd))

/**
 * struct pfm_user_pmd - where a PMD is counting
 * @offset: added to the sign-extended counter, gives the PMD's value
 * @index: one more than the hardware counter; 0 if pfm_read() must be used
 * @counter: @index less one, unless that is 0. It is always safe to read.
 */
struct pfm_user_pmd {
	__aligned_u64 offset;
	__u32 index;
	union {
		__u32 counter;
		/* private: its earlier name */
		__u32 reserved;
	};
};

/**
 * struct pfm_user_page - lets a thread read its counters in user mode
 * @seq: changes whenever the rest does; read it before and after
 * @live_set: one more than the set that @pmds describes; 0 if there is none
 * @shift: 64 less the width of a hardware counter
 * @flags: the ``PFM_REGFL_STATUS`` bits of every PMD that has an index
 * @summary: lets one comparison stand for the others. While there is a live set and
 *	@flags is 0, it is PFM_USER_EXACT() of that set and @shift, with
 *	PFM_USER_ABSENT() of each PMD that has no index. Otherwise it is 0.
 * @reserved: zero, but for @summary
 * @pmds: by register number
 *
 * It holds for the thread that mapped it, and for no other.
 */
struct pfm_user_page {
	__u32 seq;
	__u32 live_set;
	__u32 shift;
	__u32 flags;
	union {
		__aligned_u64 summary;
		__aligned_u64 reserved[2];
	};
	struct pfm_user_pmd pmds[PFM_USER_PMDS];
};

/* The "default" format: a buffer that fills, masks and is restarted. */
#define PFM_DFL_SMPL_NAME	"default"
#define PFM_DFL_SMPL_VERSION	0x10000

/**
 * struct pfm_dfl_smpl_arg - argument of the "default" format
 * @buf_size: bytes, with the header
 * @buf_flags: copied to the header
 * @reserved1: ignored
 * @reserved2: ignored
 */
struct pfm_dfl_smpl_arg {
	__aligned_u64 buf_size;
	__u32 buf_flags;
	__u32 reserved1;
	__aligned_u64 reserved2[6];
};

/**
 * struct pfm_dfl_smpl_hdr - the start of a "default" buffer
 * @hdr_count: entries in the buffer
 * @hdr_cur_offs: offset of the first free byte
 * @hdr_overflows: times that the buffer has filled
 * @hdr_buf_size: its size
 * @hdr_min_buf_space: it is full with less room than this
 * @hdr_version: ``PFM_DFL_SMPL_VERSION``
 * @hdr_buf_flags: from the argument
 * @hdr_reserved: zero
 */
struct pfm_dfl_smpl_hdr {
	__aligned_u64 hdr_count;
	__aligned_u64 hdr_cur_offs;
	__aligned_u64 hdr_overflows;
	__aligned_u64 hdr_buf_size;
	__aligned_u64 hdr_min_buf_space;
	__u32 hdr_version;
	__u32 hdr_buf_flags;
	__aligned_u64 hdr_reserved[10];
};

/**
 * struct pfm_dfl_smpl_entry - one sample in a "default" buffer
 * @pid: the thread
 * @ovfl_pmd: the PMD that overflowed
 * @reserved: zero
 * @last_reset_val: the value from which it counted
 * @ip: where the thread was
 * @tstamp: CLOCK_MONOTONIC ns
 * @cpu: the CPU
 * @set: the event set
 * @tgid: the process
 *
 * The values of the PMD's ``reg_smpl_pmds`` follow, in ascending order.
 */
struct pfm_dfl_smpl_entry {
	__u32 pid;
	__u16 ovfl_pmd;
	__u16 reserved;
	__aligned_u64 last_reset_val;
	__aligned_u64 ip;
	__aligned_u64 tstamp;
	__u16 cpu;
	__u16 set;
	__u32 tgid;
};

/* The "ring" format: a stream of records in <linux/perf_event.h>'s layouts. */
#define PFM_RING_NAME		"ring"

#define PFM_RING_OVERWRITE	0x01 /* write backwards over the oldest records */
#define PFM_RING_MMAP		0x02 /* PERF_RECORD_MMAP2 for executable mappings */
#define PFM_RING_TASK		0x04 /* PERF_RECORD_COMM, _FORK and _EXIT */
#define PFM_RING_EXIT_COUNTS	0x08 /* PERF_RECORD_READ for each set at exit */
#define PFM_RING_EVENT_COUNTS	0x10 /* counter values in user events */
#define PFM_RING_SWITCH		0x20 /* PERF_RECORD_SWITCH on and off a CPU */
#define PFM_RING_WAITS		0x40 /* a sample whenever a thread leaves a CPU */
#define PFM_RING_WAITS_KERNEL	0x80 /* those show the kernel too; needs privilege */
#define PFM_RING_NO_USER_CHAIN	0x100 /* call chains have only the kernel's part */
#define PFM_RING_WAKE_ON_MMAP	0x200 /* an executable mapping wakes the reader */
#define PFM_RING_MMAP_DATA	0x400 /* PERF_RECORD_MMAP2 for the other mappings */
#define PFM_RING_CRASH		0x800 /* PFM_RECORD_CRASH, which wakes the reader */
#define PFM_RING_AUX_OVERWRITE	0x1000 /* the AUX areas keep their newest trace */

/* The most that &struct pfm_ring_arg's @stack_size can be. */
#define PFM_RING_MAX_STACK	61440

/**
 * struct pfm_ring_arg - argument of the "ring" format
 * @data_size: bytes in each ring: a power of two, and at least a page
 * @sample_type: any of ``PERF_SAMPLE_IDENTIFIER``, ``IP``, ``TID``, ``TIME``,
 *	``CPU``, ``PERIOD``, ``READ``, ``CALLCHAIN``, ``REGS_USER``, ``STACK_USER``
 *	and ``WEIGHT``; and for driven events ``ADDR``, ``RAW``, ``BRANCH_STACK`` and
 *	``DATA_SRC``, which are empty in the samples that lack them
 * @id: the identifier in records other than samples
 * @watermark: unread bytes that wake the reader; 0 for half the ring
 * @flags: ``PFM_RING_*``
 * @aux_size: bytes for hardware trace beside each ring: 0, or a power of two and
 *	at least two pages, or four to overwrite. Needs ``PERF_SAMPLE_TID``.
 * @user_regs: with ``PERF_SAMPLE_REGS_USER``, a bit for each register of
 *	<asm/perf_regs.h> that samples have; otherwise 0
 * @stack_size: with ``PERF_SAMPLE_STACK_USER``, the most bytes that a sample
 *	has of the stack, a multiple of 8; otherwise 0. A sample has only the part
 *	that is in use.
 * @reserved: the same words as @user_regs and @stack_size, and one that must be zero
 *
 * Records are those of a perf event with ``sample_id_all``, ``mmap2``,
 * ``build_id``, ``comm_exec``, the clock CLOCK_MONOTONIC, and a read format of
 * ``GROUP | ID | TOTAL_TIME_ENABLED | TOTAL_TIME_RUNNING``. Register
 * identifiers are ``reg_smpl_eventid``. A sample's period is the number of
 * events since the last reset, and its weight the part of them that came after
 * the overflow. A driven event's are those that perf's driver gives. Counter
 * values are the thread's own ``reg_count``.
 */
struct pfm_ring_arg {
	__aligned_u64 data_size;
	__aligned_u64 sample_type;
	__aligned_u64 id;
	__u32 watermark;
	__u32 flags;
	__aligned_u64 aux_size;
	union {
		__aligned_u64 reserved[3];
		struct {
			__aligned_u64 user_regs;
			__aligned_u64 stack_size;
		};
	};
};

/**
 * struct pfm_ring_page - the page in front of each ring's data
 * @nr_rings: one, or one for each possible CPU in a following context
 * @reserved1: zero
 * @data_offset: from this page to its data
 * @data_size: bytes of data; the next ring's page follows them
 * @data_head: end of the complete records; load it with acquire semantics
 * @data_claimed: overwrite mode only: where the newest record being written
 *	starts, so bytes from ``data_claimed + data_size`` on are not whole
 * @lost: records that found no room, whether or not a loss record says so yet
 * @aux_offset: from this page to its AUX area, or 0. The areas follow all rings.
 * @aux_size: bytes in the AUX area, or 0
 * @aux_head: end of the trace in it, stored after the PERF_RECORD_AUX that
 *	announces that trace; load it with acquire semantics
 * @aux_kept: with ``PFM_RING_AUX_OVERWRITE``: trace from here to the head is whole.
 *	Load it again after a copy, behind a read barrier.
 * @reserved2: the same word as @aux_kept, and zeros
 * @data_tail: the reader's: end of what it has consumed; store it with release
 *	semantics. Overwrite mode ignores it.
 * @aux_tail: the same for the AUX area. One that overwrites heeds it only after a
 *	crash, and with ``PFM_AUX_HOLD`` in it.
 *
 * Map ``nr_rings * (data_offset + data_size + aux_size)`` bytes, or fewer, from
 * offset 0 with MAP_SHARED. Positions run freely: take them modulo @data_size
 * or @aux_size. In overwrite mode the head counts down from 0, and the newest
 * record is at the head.
 */
struct pfm_ring_page {
	__u32 nr_rings;
	__u32 reserved1;
	__aligned_u64 data_offset;
	__aligned_u64 data_size;
	__aligned_u64 data_head;
	__aligned_u64 data_claimed;
	__aligned_u64 lost;
	__aligned_u64 aux_offset;
	__aligned_u64 aux_size;
	__aligned_u64 aux_head;
	union {
		__aligned_u64 reserved2[7];
		__aligned_u64 aux_kept;
	};
	__aligned_u64 data_tail;
	__aligned_u64 aux_tail;
};

/* In the aux_tail of an area that overwrites: leave aux_kept where it is. */
#define PFM_AUX_HOLD		0x8000000000000000ULL

/*
 * Records that perf has no layout for.
 *
 * PFM_RECORD_MARKER {			PFM_RECORD_USER_EVENT {
 *	struct perf_event_header;		struct perf_event_header;
 *	u32 marker_id;				u32 type;
 *	u32 size;				u32 size;
 *	u8 arguments[size];			u8 payload[size], zeros up to 8;
 *	struct sample_id;			struct read_format; (see misc)
 * }						struct sample_id;
 *					}
 *
 * A marker has one argument for each conversion in its format: a string with
 * its NUL and zeros up to a multiple of 8 for %s, and 64 bits for any other.
 * /sys/kernel/perfmon/markers/NAME/ has its "id" and "format".
 */
#define PFM_RECORD_MARKER	0x1000
#define PFM_RECORD_USER_EVENT	0x1001
#define PFM_RECORD_CRASH	0x1002 /* the header, a struct pfm_crash, the sample_id */
/* In a user event's misc: it has the counts of the active set's PMDs. */
#define PFM_RECORD_MISC_COUNTS	0x1000
/*
 * In a sample's misc: it is from PFM_RING_WAITS, and not from a PMD. It has the
 * ring's identifier, no counts, and a period of 0.
 */
#define PFM_RECORD_MISC_WAIT	0x0800

/**
 * struct pfm_crash - a thread dies of a signal of the kind that dumps core
 * @signal: that signal
 * @code: its si_code
 * @ip: where the thread was in user mode
 * @address: for a fault its si_addr, and otherwise 0
 */
struct pfm_crash {
	__u32 signal;
	__s32 code;
	__aligned_u64 ip;
	__aligned_u64 address;
};

/**
 * struct pfarg_marker - a subscription to kernel markers
 * @pattern: a name or a glob, NUL-terminated
 */
struct pfarg_marker {
	char pattern[64];
};

/* Types of user event. The payload of the first three is a name, without NUL. */
#define PFM_EVENT_MARK		1
#define PFM_EVENT_REGION_BEGIN	2
#define PFM_EVENT_REGION_END	3
#define PFM_EVENT_PRIVATE	0x100 /* from here up, the program's own */
#define PFM_EVENT_MAX_SIZE	512

#endif /* _UAPI_LINUX_PERFMON_H */
