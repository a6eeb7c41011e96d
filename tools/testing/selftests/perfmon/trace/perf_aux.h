/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A perf event with an AUX area, on the calling thread or on a CPU, for tests
 * that use kselftest_harness.h. The helpers fail the test when a call does.
 */
#ifndef PERF_AUX_H
#define PERF_AUX_H

#include <linux/const.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "arm_workloads.h"
#include "kselftest_harness.h"

#define AUX_RING_PAGES	16

struct aux_event {
	int fd;
	struct perf_event_mmap_page *page;
	const __u8 *area;
	/* The last CoreSight trace ID that aux_next() has seen announced, or 0. */
	__u8 trace_id;
};

/* The data that one PERF_RECORD_AUX announced. */
struct aux_chunk {
	__u8 *data;
	size_t size;
	__u64 flags;
};

static inline unsigned long read_sysfs(struct __test_metadata *_metadata, const char *path)
{
	FILE *file = fopen(path, "r");
	long value;

	ASSERT_NE(NULL, file)
		TH_LOG("%s: %m", path);
	ASSERT_EQ(1, fscanf(file, "%li", &value));
	fclose(file);
	return value;
}

/* Completes @attr, for an event that starts disabled. */
static inline struct perf_event_attr aux_attr(struct __test_metadata *_metadata, const char *pmu,
					      struct perf_event_attr attr)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", pmu);
	attr.type = read_sysfs(_metadata, path);
	attr.size = sizeof(attr);
	attr.disabled = 1;
	return attr;
}

/* @fd is what perf_event_open() returned. @pages is the size of the AUX area. */
static inline void aux_map(struct __test_metadata *_metadata, struct aux_event *event, int fd,
			   size_t pages)
{
	size_t page_size = getpagesize();
	size_t ring_size = (1 + AUX_RING_PAGES) * page_size;

	ASSERT_LE(0, fd)
		TH_LOG("perf_event_open: %m");
	event->fd = fd;
	event->trace_id = 0;
	event->page = mmap(NULL, ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, event->fd, 0);
	ASSERT_NE(MAP_FAILED, event->page);

	/* A writable mapping tells perf not to overwrite what is unread. */
	event->page->aux_offset = ring_size;
	event->page->aux_size = pages * page_size;
	event->area = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			   event->fd, ring_size);
	ASSERT_NE(MAP_FAILED, event->area)
		TH_LOG("mmap of the AUX area: %m");
}

static inline void aux_open(struct __test_metadata *_metadata, struct aux_event *event,
			    const char *pmu, struct perf_event_attr attr, size_t pages)
{
	attr = aux_attr(_metadata, pmu, attr);
	aux_map(_metadata, event, syscall(__NR_perf_event_open, &attr, 0, -1, -1, 0), pages);
}

/* The same for all that runs on one CPU. */
static inline void aux_open_cpu(struct __test_metadata *_metadata, struct aux_event *event,
				const char *pmu, struct perf_event_attr attr, size_t pages, int cpu)
{
	attr = aux_attr(_metadata, pmu, attr);
	aux_map(_metadata, event, syscall(__NR_perf_event_open, &attr, -1, cpu, -1, 0), pages);
}

/* The bit depends on the kernel's exception level. */
static inline __u64 etm_contextid_bit(struct __test_metadata *_metadata)
{
	FILE *file = fopen("/sys/bus/event_source/devices/cs_etm/format/contextid", "r");
	int bit;

	ASSERT_NE(NULL, file);
	ASSERT_EQ(1, fscanf(file, "config:%d", &bit));
	fclose(file);
	return 1ULL << bit;
}

static inline void aux_enable(struct __test_metadata *_metadata, struct aux_event *event)
{
	ASSERT_EQ(0, ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0));
}

static inline void aux_disable(struct __test_metadata *_metadata, struct aux_event *event)
{
	ASSERT_EQ(0, ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0));
}

static inline void copy_from_ring(void *to, const __u8 *ring, size_t ring_size,
				  __u64 position, size_t size)
{
	size_t offset = position % ring_size;
	size_t first = size < ring_size - offset ? size : ring_size - offset;

	memcpy(to, ring + offset, first);
	memcpy((__u8 *)to + first, ring, size - first);
}

/* Takes the oldest chunk, if there is one. The caller frees its data. */
static inline bool aux_next(struct __test_metadata *_metadata, struct aux_event *event,
			    struct aux_chunk *chunk)
{
	struct perf_event_mmap_page *page = event->page;
	const __u8 *ring = (__u8 *)page + page->data_offset;
	struct {
		struct perf_event_header header;
		__u64 offset, size, flags;
	} record;

	do {
		if (page->data_tail == __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE))
			return false;
		copy_from_ring(&record, ring, page->data_size, page->data_tail, sizeof(record));
		__atomic_store_n(&page->data_tail, page->data_tail + record.header.size,
				 __ATOMIC_RELEASE);
		ASSERT_NE(PERF_RECORD_LOST, record.header.type);
		/* Its ID is the low byte of its first word. */
		if (record.header.type == PERF_RECORD_AUX_OUTPUT_HW_ID)
			event->trace_id = record.offset;
	} while (record.header.type != PERF_RECORD_AUX);

	chunk->size = record.size;
	chunk->flags = record.flags;
	chunk->data = malloc(record.size + 1);
	ASSERT_NE(NULL, chunk->data);
	copy_from_ring(chunk->data, event->area, page->aux_size, record.offset, record.size);
	__atomic_store_n(&page->aux_tail, record.offset + record.size, __ATOMIC_RELEASE);
	return true;
}

/* Moves to the @n-th CPU, modulo their number. */
static inline void run_on_cpu(struct __test_metadata *_metadata, unsigned int n)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(n % sysconf(_SC_NPROCESSORS_ONLN), &set);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(set), &set));
}

/* Starts a process that shares our CPU and runs @work until the test ends. */
static inline void start_rival(struct __test_metadata *_metadata, void (*work)(void))
{
	pid_t parent = getpid();
	pid_t pid;

	run_on_cpu(_metadata, 0);
	pid = fork();
	ASSERT_LE(0, pid);
	if (pid)
		return;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (getppid() == parent) {
		work();
		sched_yield();
	}
	_exit(0);
}

/*
 * Opens a counter of user instructions. Returns -1 where QEMU has no exact
 * one: without -icount, or with a second CPU, whose work it would include.
 */
static inline int open_instruction_counter(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};

	if (sysconf(_SC_NPROCESSORS_ONLN) > 1)
		return -1;
	return syscall(__NR_perf_event_open, &attr, 0, -1, -1, 0);
}

/* Never inlined, so that every call has the same overhead. */
static __attribute__((__noipa__, __unused__)) __u64 count_loop_instructions(int counter,
									    __u64 iterations)
{
	__u64 data[2] = {}, before, after;

	if (read(counter, &before, sizeof(before)) < 0)
		return 0;
	wl_loop(data, iterations);
	if (read(counter, &after, sizeof(after)) < 0)
		return 0;
	return after - before;
}

#endif /* PERF_AUX_H */
