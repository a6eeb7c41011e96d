/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/*
 * Decodes the records of a ring, or of a file that they were copied to. The
 * bytes are not trusted: nothing is read outside the size that the caller gives.
 * These functions keep no state, allocate nothing and make no system call.
 */
#ifndef PERFMON_RECORD_H
#define PERFMON_RECORD_H

/* libpfm4's <perfmon/perf_event.h> has its own copy of this header's definitions. */
#ifndef __PERFMON_PERF_EVENT_H__
#include <linux/perf_event.h>
#endif
#include <linux/perfmon.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The format of the counts in every perfmon ring. */
#define PERFMON_RING_READ_FORMAT	(PERF_FORMAT_GROUP | PERF_FORMAT_ID | \
					 PERF_FORMAT_TOTAL_TIME_ENABLED | \
					 PERF_FORMAT_TOTAL_TIME_RUNNING)

/* The layout is that of a perf event without ``sample_id_all``. */
#define PERFMON_LAYOUT_NO_SAMPLE_ID	0x1

/* The CPU of a record that names none. */
#define PERFMON_NO_CPU			0xffffffffU

/**
 * struct perfmon_layout - which fields the records of a ring have
 * @sz: the size of this structure, which may grow
 * @sample_type: ``PERF_SAMPLE_*``, as in &struct pfm_ring_arg
 * @read_format: ``PERFMON_RING_READ_FORMAT``, unless perf wrote the records
 * @flags: ``PERFMON_LAYOUT_*``; 0 for a perfmon ring
 * @user_regs: as in &struct pfm_ring_arg. Without it, ``PERF_SAMPLE_REGS_USER`` is
 *	not decoded.
 * @branches: perf's ``branch_sample_type``; for a perfmon ring, the filter of any of
 *	its events. Without it, ``PERF_SAMPLE_BRANCH_STACK`` is not decoded.
 */
struct perfmon_layout {
	size_t sz;
	__u64 sample_type;
	__u64 read_format;
	__u64 flags;
	__u64 user_regs;
	__u64 branches;
};

/**
 * struct perfmon_record_value - one counter in a record
 * @value: what it has counted
 * @id: its ``reg_smpl_eventid``
 */
struct perfmon_record_value {
	__u64 value;
	__u64 id;
};

/**
 * struct perfmon_record_counts - the counters in a record
 * @nr: how many; 0 if their format is not ``PERFMON_RING_READ_FORMAT``
 * @time_enabled: ns for which the context was started and the thread ran
 * @time_running: the part of that time in which these counted
 * @values: the counters
 */
struct perfmon_record_counts {
	__u64 nr;
	__u64 time_enabled;
	__u64 time_running;
	const struct perfmon_record_value *values;
};

/**
 * struct perfmon_record_inode - names a mapped file that has no build ID
 * @major: the device's major number
 * @minor: its minor number
 * @number: the inode, or 0 if that is unknown
 * @generation: the inode's generation, or 0 if that is unknown
 */
struct perfmon_record_inode {
	__u32 major;
	__u32 minor;
	__u64 number;
	__u64 generation;
};

/**
 * struct perfmon_record_mmap - a PERF_RECORD_MMAP2 or PERF_RECORD_MMAP
 * @start: the mapping's address
 * @size: its bytes
 * @offset: where in the file it starts
 * @path: the file
 * @inode: the file's inode; NULL if there is a build ID, or in a PERF_RECORD_MMAP
 * @build_id: the file's build ID, or NULL
 * @build_id_size: its bytes, at most 20
 * @prot: as for mmap()
 * @flags: as for mmap()
 */
struct perfmon_record_mmap {
	__u64 start;
	__u64 size;
	__u64 offset;
	const char *path;
	const struct perfmon_record_inode *inode;
	const __u8 *build_id;
	__u32 build_id_size;
	__u32 prot;
	__u32 flags;
};

/**
 * struct perfmon_record_task - a PERF_RECORD_FORK or PERF_RECORD_EXIT
 * @parent_pid: the parent's process
 * @parent_tid: the parent's thread
 * @time: when it happened, even if the layout has no ``PERF_SAMPLE_TIME``
 */
struct perfmon_record_task {
	__u32 parent_pid;
	__u32 parent_tid;
	__u64 time;
};

/**
 * struct perfmon_record_lost - a PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES
 * @id: the ring's identifier; 0 for lost samples
 * @count: how many records or samples were lost
 */
struct perfmon_record_lost {
	__u64 id;
	__u64 count;
};

/**
 * struct perfmon_record_payload - a PFM_RECORD_USER_EVENT or PFM_RECORD_MARKER
 * @type: the event's ``PFM_EVENT_*``, or the marker's ID
 * @size: bytes at @bytes
 * @bytes: the event's payload, which has no NUL, or the marker's arguments
 */
struct perfmon_record_payload {
	__u32 type;
	__u32 size;
	const char *bytes;
};

/**
 * struct perfmon_record_aux - a PERF_RECORD_AUX, which announces hardware trace
 * @offset: the trace's position in the AUX area
 * @size: its bytes
 * @flags: ``PERF_AUX_FLAG_*``
 */
struct perfmon_record_aux {
	__u64 offset;
	__u64 size;
	__u64 flags;
};

/**
 * struct perfmon_record_sample - what only a PERF_RECORD_SAMPLE has
 * @fields: the ``PERF_SAMPLE_*`` bits that were decoded. If the layout has a
 *	field that this library does not know, that one is missing here, and so
 *	are all that follow it in the record.
 * @ip: where the thread was
 * @addr: the address of the data
 * @period: events since the last sample
 * @weight: the part of them that came after the overflow; or for a driven event
 *	what perf's driver gives, such as a load's latency
 * @nr_chain: entries in @chain
 * @chain: the call chain, innermost first, with ``PERF_CONTEXT_*`` entries
 * @regs_abi: ``PERF_SAMPLE_REGS_ABI_*``; 0 if the thread has no user mode
 * @regs: one value for each bit of the layout's ``user_regs``, lowest first; or NULL
 * @stack_size: bytes at @stack
 * @stack: the thread's stack, from its stack pointer up
 * @raw_size: bytes at @raw, with the padding
 * @raw: a tracepoint's entry, as its "format" file describes it. It is aligned to
 *	only four bytes.
 * @nr_branches: entries in @branches
 * @branches: the last branches, newest first; or the calls that have yet to return
 * @data_source: a ``union perf_mem_data_src``
 */
struct perfmon_record_sample {
	__u64 fields;
	__u64 ip;
	__u64 addr;
	__u64 period;
	__u64 weight;
	__u64 nr_chain;
	const __u64 *chain;
	__u64 regs_abi;
	const __u64 *regs;
	__u64 stack_size;
	const void *stack;
	__u64 raw_size;
	const void *raw;
	__u64 nr_branches;
	const struct perf_branch_entry *branches;
	__u64 data_source;
};

/**
 * struct perfmon_record - a decoded record
 * @sz: the size of this structure, which may grow. The caller sets only this.
 * @type: ``PERF_RECORD_*`` or ``PFM_RECORD_*``
 * @misc: ``PERF_RECORD_MISC_*``
 * @pid: the process that was running when the record was written
 * @tid: the thread that was running
 * @subject_pid: the process that the record is about. That is @pid unless the
 *	record names another, as a fork names the child.
 * @subject_tid: the thread that it is about
 * @cpu: the CPU, or ``PERFMON_NO_CPU``
 * @id: a sample's ``reg_smpl_eventid``, or the ring's identifier
 * @time: CLOCK_MONOTONIC ns
 * @body: the bytes after the header, for a type that is not decoded here
 * @body_size: their number, without the ``sample_id`` that follows them
 * @counts: the counters of a sample, a PERF_RECORD_READ or a user event
 * @mmap: for a mapping
 * @comm: the new name, for a PERF_RECORD_COMM
 * @task: for a fork or an exit
 * @lost: for a loss
 * @payload: for a user event or a marker
 * @aux: for a PERF_RECORD_AUX
 * @hw_id: the trace unit's identifier, for a PERF_RECORD_AUX_OUTPUT_HW_ID
 * @sample: for a sample. It comes last, so that it can grow.
 *
 * Fields that the record or the layout lacks are zero. Pointers lead into the
 * bytes that were decoded, and are valid for as long as those are.
 */
struct perfmon_record {
	size_t sz;
	__u32 type;
	__u16 misc;
	__u32 pid;
	__u32 tid;
	__u32 subject_pid;
	__u32 subject_tid;
	__u32 cpu;
	__u64 id;
	__u64 time;
	const void *body;
	size_t body_size;
	struct perfmon_record_counts counts;
	union {
		struct perfmon_record_mmap mmap;
		const char *comm;
		struct perfmon_record_task task;
		struct perfmon_record_lost lost;
		struct perfmon_record_payload payload;
		struct perfmon_record_aux aux;
		__u64 hw_id;
	};
	struct perfmon_record_sample sample;
};

/**
 * perfmon_record_decode() - decode one record
 * @layout: the ring's layout
 * @bytes: the record, from its header on, aligned as a __u64 is
 * @size: bytes that may be read there. The record may be shorter.
 * @record: the result; undefined on failure
 *
 * A record of an unknown type is no error. It gets the fields that all have.
 *
 * Return: the record's length; -EBADMSG if it is cut short or malformed; -E2BIG
 * if @layout has a field or flag that this library does not know; or -EINVAL for
 * misaligned bytes or an ``sz`` that is not set.
 */
int perfmon_record_decode(const struct perfmon_layout *layout, const void *bytes, size_t size,
			  struct perfmon_record *record);

/**
 * perfmon_record_decode_body() - decode a record that is kept apart from its header
 * @layout: the ring's layout
 * @type: the header's type
 * @misc: the header's misc
 * @body: what followed the header, aligned as a __u64 is
 * @size: exactly its length
 * @record: the result; undefined on failure
 *
 * Return: 0, or an error of perfmon_record_decode().
 */
int perfmon_record_decode_body(const struct perfmon_layout *layout, __u32 type, __u16 misc,
			       const void *body, size_t size, struct perfmon_record *record);

/**
 * perfmon_record_peek_id() - find a record's identifier before its layout is known
 * @layout: the layout of any of the file's events
 * @type: the header's type
 * @body: what followed the header, aligned as a __u64 is
 * @size: exactly its length
 * @id: the result, which is 0 if the records have no identifiers
 *
 * The events of one perf.data may differ in layout, but they all keep the
 * identifier in the same place. It tells which layout a record has.
 *
 * Return: 0, or an error of perfmon_record_decode().
 */
int perfmon_record_peek_id(const struct perfmon_layout *layout, __u32 type, const void *body,
			   size_t size, __u64 *id);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_RECORD_H */
