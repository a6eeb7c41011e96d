/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The layout of a recording: perf's file format, and what pfm adds to it.
 * Documentation/userspace-api/perfmon/recording-format.rst describes both.
 */
#ifndef PFM_DATA_FORMAT_H
#define PFM_DATA_FORMAT_H

#include <perfmon/record.h>
#include <stdbool.h>
#include <string.h>

#define DATA_DEFAULT_PATH	"perf.data"
#define DATA_MAGIC		0x32454c4946524550ULL /* "PERFILE2" */
#define DATA_PIPE_HEADER_SIZE	16
#define DATA_BUILD_ID_MAX	20
#define DATA_ALIGN(size)	(((size) + 7) & ~(size_t)7)

/* The start of the section with the formats of tracepoints. */
#define DATA_TRACING_MAGIC	"\x17\x08\x44tracing"

/* The kernel's mapping is named this, then the symbol at its file offset. */
#define DATA_KERNEL_NAME	"[kernel.kallsyms]"
#define DATA_KERNEL_PID		((__u32)-1)

/* Whether a mapping with this path is of a file from memfd_create(). */
static inline bool data_is_memfd(const char *path)
{
	return !strncmp(path, "/memfd:", strlen("/memfd:"));
}

struct data_section {
	__u64 offset;
	__u64 size;
};

struct data_header {
	__u64 magic;
	__u64 size;
	__u64 attr_size;
	struct data_section attrs;
	struct data_section data;
	struct data_section unused;
	__u64 features[4];
};

/* Bits of data_header.features. Each has a section, listed after the data. */
enum data_feature {
	DATA_FEATURE_TRACING_DATA = 1,
	DATA_FEATURE_BUILD_ID = 2,
	DATA_FEATURE_HOSTNAME = 3,
	DATA_FEATURE_OSRELEASE = 4,
	DATA_FEATURE_ARCH = 6,
	DATA_FEATURE_NRCPUS = 7,
	DATA_FEATURE_CPUID = 9,
	DATA_FEATURE_CMDLINE = 11,
	DATA_FEATURE_EVENT_DESC = 12,
	/* Its section is empty. perf report then shows branches unasked. */
	DATA_FEATURE_BRANCH_STACK = 15,
	DATA_FEATURE_AUXTRACE = 18,
	DATA_FEATURE_STAT = 19,
	DATA_FEATURE_DIR_FORMAT = 24,
	DATA_FEATURE_COMPRESSED = 27,
};

/* Types of record that perf's tools define, above those of the kernel. */
enum {
	DATA_RECORD_FIRST = 64,
	/* In a pipe, which has no sections: an event, then its identifiers. */
	DATA_RECORD_ATTR = 64,
	/* Once an event's name. perf skips it, and refuses types that it does not know. */
	DATA_RECORD_ENVELOPE = 65,
	/* In a pipe: followed by as many bytes as its first 32 bits say. */
	DATA_RECORD_TRACING_DATA = 66,
	/* In a pipe: an entry of DATA_FEATURE_BUILD_ID. */
	DATA_RECORD_BUILD_ID = 67,
	/* No later record is older than the newest one before the previous round. */
	DATA_RECORD_ROUND = 68,
	/* Followed by as many bytes of trace as its first field says. */
	DATA_RECORD_AUXTRACE = 71,
	/* In a pipe: a feature's number, then its section. */
	DATA_RECORD_FEATURE = 80,
	/* The next bytes of a zstd stream of records. The second kind starts with their number. */
	DATA_RECORD_COMPRESSED = 81,
	DATA_RECORD_COMPRESSED_PADDED = 83,
	DATA_RECORD_LIMIT = 128,
};

/* In the misc of a PERF_RECORD_LOST_SAMPLES: perf's --filter dropped them, as was asked. */
#define DATA_MISC_FILTERED	0x8000
/* In the misc of an entry of DATA_FEATURE_BUILD_ID: the byte after the ID has its size. */
#define DATA_MISC_ID_SIZE	0x8000

/* How the unwinding of a stack ended. It is kept in the misc of a sample, where perf has none. */
enum stack_end {
	/* The chain is the kernel's own, from frame pointers. */
	STACK_NOT_UNWOUND,
	STACK_WHOLE,
	/* It is whole, but part of it came from frame pointers, which can skip a caller. */
	STACK_GUESSED,
	/* From here on, the outermost callers are missing. */
	STACK_CUT_SIZE,
	STACK_CUT_UNREADABLE,
	STACK_CUT_NO_TABLES,
	STACK_CUT_ABI,
	/* Never in a file: it follows from the length of the kernel's chain. */
	STACK_CUT_DEPTH,
	/* Likewise, from that of the branch records of --call-graph lbr. */
	STACK_CUT_LBR,
	NR_STACK_ENDS,
};

#define DATA_MISC_STACK_SHIFT	8
#define DATA_MISC_STACK_MASK	(7 << DATA_MISC_STACK_SHIFT)

/* The samples of this event are waits, as with perf. A period is the ns before the sample. */
#define DATA_WAIT_EVENT		"offcpu-time"
/* In the misc of such a sample: the thread could have run on, but lost its CPU. */
#define DATA_MISC_PREEMPTED	0x80

#define DATA_ENVELOPE_MAGIC	0x006d6670 /* "pfm" */

/* Carries a record that perf has no type for: PFM_RECORD_* or one of those below. */
struct data_envelope {
	struct perf_event_header header;
	__u32 magic;
	__u32 type;
};

enum {
	DATA_RECORD_SUMMARY = 0x2000,	/* struct data_summary */
	DATA_RECORD_COUNTER_NAME,	/* __u64 id, then a string */
	DATA_RECORD_MARKER_FORMAT,	/* __u64 id, then the name and the format */
	DATA_RECORD_FILE_STAMP,		/* struct data_file_stamp */
	DATA_RECORD_KERNEL_BUILD_ID,	/* struct build_id */
	DATA_RECORD_SHORTFALL,		/* struct data_shortfall */
	DATA_RECORD_GENERATED,		/* struct data_generated, then a name */
	DATA_RECORD_WINDOW,		/* struct data_window */
	DATA_RECORD_SNAPSHOT,		/* struct data_snapshot */
};

/* A size of 0 means that there is none. Unused bytes are zero. */
struct build_id {
	__u8 size;
	__u8 bytes[DATA_BUILD_ID_MAX];
};

enum data_file_status {
	DATA_FILE_READ = 1,
	/* The recorder found the file, but it had been changed since it was mapped. */
	DATA_FILE_CHANGED,
};

struct data_file_state {
	/* The file's mtime, in ns. */
	__u64 modified;
	/* The CRC-32 of its program headers, and then of its symbol and string tables. */
	__u32 checksum;
	__u32 status;
};

/* Comes just before the PERF_RECORD_MMAP2 that has the same time, start and process. */
struct data_file_stamp {
	__u64 time;
	__u64 start;
	__u32 pid;
	__u32 reserved;
	struct data_file_state file;
};

/* An event that has clearly fewer samples than its count and its period call for. */
struct data_shortfall {
	__u64 id;
	__u64 count;
	__u64 samples;
	/* The events that they stand for. The record may end before it. */
	__u64 covered;
};

/* A function that a process has compiled. It may come anywhere in the file. */
struct data_generated {
	/* From when it is at @start, or 0 if that is unknown. */
	__u64 time;
	__u64 start;
	__u64 size;
	__u32 pid;
	__u32 reserved;
};

/* What happens from @time on is measured, or is not. */
struct data_window {
	__u64 time;
	__u64 open;
};

/* Why a flight recorder wrote its trace out. A crash comes after its thread's last chunk. */
struct data_snapshot {
	__u64 time;
	/* The thread that crashed. If none did, these and the rest are 0. */
	__u32 pid;
	__u32 tid;
	/* The fatal signal and its si_code, the instruction, and for a fault si_addr. */
	__u32 signal;
	__s32 code;
	__u64 ip;
	__u64 address;
};

/* Raise it only for a change that older readers would misread. */
#define DATA_VERSION		1

enum data_state {
	DATA_STATE_RECORDING,
	DATA_STATE_FINISHED,
	DATA_STATE_WRITE_FAILED,
};

/* The first record. It is rewritten in place, so a file that is cut short keeps it. */
struct data_summary {
	__u32 version;
	__u32 state;
	__u64 lost;
	__u64 throttles;
	__u64 time_missed;
	__u32 status;	/* PFM_STATUS_* */
	__u32 error;	/* the errno of DATA_STATE_WRITE_FAILED */
};

#endif /* PFM_DATA_FORMAT_H */
