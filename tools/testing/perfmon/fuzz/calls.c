// SPDX-License-Identifier: GPL-2.0
/*
 * Fuzzes perfmon's calls from many processes, among everything that can happen
 * to a thread meanwhile. The kernel's checkers find the faults.
 *
 *   calls SEED CALLS [FIRST_ROUND]
 *
 * The work is cut into rounds. All that the workers of a round ask for follows
 * from the seed and the round's number, so a round can be replayed alone. How
 * they interleave is the scheduler's choice. A round that makes no progress
 * counts as a hang, and one after which perf cannot have all the counters that it
 * could at the start as a leak.
 */

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <linux/perfmon_arm.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../selftests/perfmon/common.h"

#define WORKERS		4	/* the odd ones are ordinary users */
#define ROUND_STEPS	5000
#define CHILD_STEPS	200
#define SLOTS		6
#define HANG_SECONDS	300
#define TRACING		"/sys/kernel/tracing"
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define ONE_OF(...) ({					\
	const int64_t choices[] = { __VA_ARGS__ };	\
	choices[below(ARRAY_SIZE(choices))];		\
})

struct totals {
	uint64_t calls, successes, steps, landings;
	/* Where each worker's descriptors can be taken from. */
	pid_t workers[WORKERS];
};

struct mapping {
	char *start;
	size_t size;
	bool writable;
};

static struct totals *totals;
static __thread unsigned short state[3];
/* A thread's descriptors are its process's; so siblings and children race on them. */
static int contexts[SLOTS], perf_events[8];
static __thread struct mapping mappings[2];
static __thread pid_t tracee;
static __thread unsigned int depth;
static __thread uint32_t event_word;
static uint64_t good_codes[4], tracepoints[6];
/* perf's number for the PMU of each of CPUs 0 and 1. */
static uint64_t perf_types[2];
static bool has_trace;
static char most_counters[16];

static uint64_t below(uint64_t limit)
{
	return nrand48(state) % limit;
}

static bool rarely(void)
{
	return !below(40);
}

static uint64_t any_bits(void)
{
	return (uint64_t)jrand48(state) << 32 ^ jrand48(state);
}

static void reseed(uint64_t seed)
{
	/* Neighbouring seeds must not give neighbouring sequences. */
	seed *= 0x9e3779b97f4a7c15ULL;
	seed ^= seed >> 32;
	memcpy(state, &seed, sizeof(state));
}

/* Mostly right, so that calls get past their first checks. */
static long mostly(long right)
{
	return rarely() ? ONE_OF(0, -1, right + 1, right * 2, 16, any_bits()) : right;
}

static long call(int offset, long a, long b, long c, long d, long e)
{
	long result = pfm_call(offset, a, b, c, d, e);

	__atomic_add_fetch(&totals->calls, 1, __ATOMIC_RELAXED);
	__atomic_add_fetch(&totals->successes, result >= 0, __ATOMIC_RELAXED);
	return result;
}

static int *slot(void)
{
	return &contexts[below(SLOTS)];
}

static void replace(int *place, int fd)
{
	int old = __atomic_exchange_n(place, fd, __ATOMIC_RELAXED);

	if (old > STDERR_FILENO)
		close(old);
}

static int reg_num(void)
{
	return rarely() ? below(PFM_MAX_REGS + 2) : ONE_OF(0, 0, 1, 2, 256, 256, 257, 258, 259);
}

static uint64_t pmd_value(void)
{
	return ONE_OF(0, 0, -1, -50, -20000, -300000, -3000000, 0xfffffff0, any_bits());
}

#define SWITCH_FLAGS	(PFM_RING_SWITCH | PFM_RING_WAITS)

static void ask_for_user_state(struct pfm_ring_arg *ring)
{
	ring->user_regs = mostly(below(0x200));
	ring->stack_size = mostly(8 * below(2) << below(10));
	ring->sample_type |= (ring->user_regs ? PERF_SAMPLE_REGS_USER : 0) |
			     (ring->stack_size ? PERF_SAMPLE_STACK_USER : 0);
	if (ring->flags & PFM_RING_WAITS && ring->sample_type & PERF_SAMPLE_CALLCHAIN)
		ring->flags |= PFM_RING_WAITS_KERNEL;
}

static void limit_to_cgroup(int fd)
{
	int cgroup = open(below(2) ? "/sys/fs/cgroup" : "/sys/fs/cgroup/other", O_RDONLY);
	int given = mostly(cgroup);

	call(PFM_SYS_WRITE, fd, 0, PFM_RW_CGROUP, (long)&given, mostly(sizeof(given)));
	close(cgroup);
}

static void create(void)
{
	static const int options[] = {
		PFM_FL_OVFL_NO_MSG, PFM_FL_PUBLISH, PFM_FL_PUBLISH_ON_READ, PFM_FL_CLOEXEC,
	};
	struct pfm_dfl_smpl_arg dfl = { .buf_size = mostly(512 << below(4)) };
	struct pfm_ring_arg ring = {
		.data_size = mostly(getpagesize() << below(2)),
		.watermark = below(2) * below(4096),
		.flags = mostly(below(32) | ONE_OF(0, 0, PFM_RING_SWITCH, SWITCH_FLAGS) |
				(any_bits() & (PFM_RING_NO_USER_CHAIN | PFM_RING_WAKE_ON_MMAP |
					       PFM_RING_MMAP_DATA | PFM_RING_CRASH))),
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       (any_bits() & mostly(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
						    PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
						    PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN |
						    PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW |
						    PERF_SAMPLE_BRANCH_STACK)),
	};
	int flags = ONE_OF(0, 0, 0, PFM_FL_FOLLOW, PFM_FL_SYSTEM_WIDE, PFM_FL_NOTIFY_BLOCK);
	int format = below(4), fd;
	struct pfarg_sinfo sinfo;

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		flags |= below(4) ? 0 : options[i];
	flags |= (format ? PFM_FL_SMPL_FMT : 0) | (format == 3 ? PFM_FL_USER_EVENTS : 0);
	if (has_trace && !below(2))
		ring.aux_size = mostly(getpagesize() << (1 + below(2)));
	if (ring.aux_size && !below(3)) {
		ring.aux_size *= 2;
		ring.flags |= PFM_RING_AUX_OVERWRITE;
	}
	if (!below(3))
		ask_for_user_state(&ring);

	fd = call(PFM_SYS_CREATE, mostly(flags), mostly((long)&sinfo) & -below(2),
		  (long)(format == 1 ? "default" : "ring"),
		  format == 1 ? (long)&dfl : (long)&ring, mostly(sizeof(ring)));
	if (fd < 0)
		return;
	if (!below(flags & PFM_FL_SYSTEM_WIDE ? 2 : 32))
		limit_to_cgroup(fd);
	fcntl(fd, F_SETOWN, getpid());
	fcntl(fd, F_SETFL, O_NONBLOCK | (below(3) ? 0 : O_ASYNC));
	replace(slot(), fd);
}

static int set_id(void)
{
	return ONE_OF(0, 0, 0, 0, 0, 1, 1, 2);
}

static uint64_t event(void)
{
#ifdef __x86_64__
	/* Reference cycles, events for certain counters or one type of core, and AMD's pair. */
	if (!below(4))
		return 0x510000 | ONE_OF(0x300, 0x1c0, 0x21d0, 0x2c4, 0xf9c4, 0xc4, 0xff03);
#else
	/* SW_INCR, an event that one type of core lacks, and one that is each type's own. */
	if (!below(4))
		return 0x80000000 | ONE_OF(0, 0x1d, 0xc0);
#endif
	return good_codes[below(ARRAY_SIZE(good_codes))];
}

static void write_pmcs(void)
{
	struct pfarg_pmr pmcs[3];

	for (size_t i = 0; i < ARRAY_SIZE(pmcs); i++)
		pmcs[i] = (struct pfarg_pmr) {
			ONE_OF(0, 0, 1, 1, 2, below(8), below(8), 16, 256, below(PFM_MAX_REGS)),
			set_id(), mostly(below(8) ? 0 : PFM_REGFL_GUEST), mostly(event()),
		};
	call(PFM_SYS_WRITE, *slot(), mostly(0), PFM_RW_PMC, (long)pmcs,
	     (1 + below(ARRAY_SIZE(pmcs))) * sizeof(*pmcs));
}

/* The events are two for offcore response, one for the front end, and load latency. */
static void write_second(void)
{
	int num = below(3), set = set_id();
	const struct pfarg_pmr pmcs[] = {
		{ num, set },
		{ PFM_PMC_SECOND(num), set, 0, mostly(ONE_OF(0x10001, 0x10002, 0x11)) },
		{ num, set, 0, 0x510000 | ONE_OF(0x1b7, 0x12a, 0x1c6, 0x1cd) },
	};

	call(PFM_SYS_WRITE, *slot(), 0, PFM_RW_PMC, (long)pmcs, sizeof(pmcs));
}

static void drive(void)
{
	struct pfarg_driven event = {
		mostly(1 + below(3)), .flags = mostly(ONE_OF(1, 1, 3, 3, 9, 11)),
		.period = ONE_OF(0, 0, 1, 100, 20000),
	};

	if (event.source == PFM_DRIVEN_HARDWARE) {
		event.pmu = below(2);
		event.flags |= below(4) ? 0 : PFM_DRIVEN_GUEST;
		event.config = ONE_OF(0xc0, 0x3c, 0x76, 0xc4, 0x1cd);
		event.second = mostly(event.config == 0x1cd ? 3 : 0);
		event.period = ONE_OF(0, 5000, 20000);
		event.precise = below(4);
		event.branches = mostly(ONE_OF(0, PERF_SAMPLE_BRANCH_ANY,
					       PERF_SAMPLE_BRANCH_CALL_STACK));
	} else if (event.source == PFM_DRIVEN_TRACEPOINT) {
		event.config = tracepoints[below(ARRAY_SIZE(tracepoints))];
	} else {
		event.config = below(PERF_COUNT_SW_MAX + 1);
	}
	call(PFM_SYS_WRITE, *slot(), 0, PFM_RW_DRIVEN, (long)&event, sizeof(event));
}

/* Most are hit inside perfmon's own work. Holding them open saves grace periods. */
static void find_tracepoints(void)
{
	static const char *const names[ARRAY_SIZE(tracepoints)] = {
		"sched/sched_switch", "sched/sched_waking", "timer/hrtimer_start", "kmem/kfree",
		"syscalls/sys_enter_close", "signal/signal_deliver",
	};
	struct perf_event_attr attr = { PERF_TYPE_TRACEPOINT, sizeof(attr), .disabled = 1 };
	char path[128];

	mount("tracefs", TRACING, "tracefs", 0, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		snprintf(path, sizeof(path), TRACING "/events/%s/id", names[i]);
		attr.config = read_number(path);
		tracepoints[i] = attr.config;
		must(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
	}
}

static void write_trace_pmc(void)
{
	uint64_t control = ONE_OF(0, PFM_TRACE_USER, PFM_TRACE_USER, below(16));
	const struct pfarg_pmr pmcs[] = {
		{ PFM_PMC_SPE_CONTROL, 0, 0, control | (below(2) ? 0 : any_bits() & 0x7300) },
		{ PFM_PMC_ETM_CONTROL, 0, 0, mostly(control) },
		{ PFM_PMC_SPE_INTERVAL + below(2), 0, 0,
		  mostly(PFM_SPE_INTERVAL_STEP << below(4)) },
		{ PFM_PMC_ETM_START(0) + below(4), 0, 0, ONE_OF(0, (long)loop, any_bits()) },
	};

	call(PFM_SYS_WRITE, *slot(), 0, PFM_RW_PMC, (long)&pmcs[below(ARRAY_SIZE(pmcs))],
	     sizeof(*pmcs));
}

static void write_one_pmd(void)
{
	struct pfarg_pmd_attr attr = {
		reg_num(), set_id(), mostly(below(4)), pmd_value(), pmd_value(), pmd_value(),
		below(2) ? 0xfff : any_bits(), .reg_ovfl_swcnt = below(3),
		.reg_smpl_pmds = { mostly(below(2)), [4] = below(16) },
		.reg_reset_pmds = { mostly(0), [4] = below(2) * below(16) },
	};
	bool plain = !below(3);

	if (!below(16))
		attr.reg_flags |= PFM_REGFL_STOP;
	if (!below(4)) {
		attr.reg_flags |= PFM_REGFL_FREQUENCY;
		attr.reg_frequency = mostly(ONE_OF(1, 1000, 100000));
	}
	call(PFM_SYS_WRITE, *slot(), 0, mostly(plain ? PFM_RW_PMD : PFM_RW_PMD_ATTR), (long)&attr,
	     plain ? sizeof(struct pfarg_pmr) : sizeof(attr));
}

static uint64_t stop_value(void)
{
	return mostly(ONE_OF(0, -1, -below(100), -below(5000), -300000, PFM_STOP_NEVER));
}

static int stop_flags(void)
{
	return mostly(PFM_REGFL_STOP | below(2) * PFM_REGFL_STOP_SHARED);
}

/* A child that asks this for itself is stepped through all else that it does, if it is traced. */
static void ask_for_exact_stop(void)
{
	int fd = *slot();
	struct pfarg_pmr pmc = { below(2), set_id(), 0, good_codes[0] };
	struct pfarg_pmd_attr pmd = {
		pmc.reg_num, pmc.reg_set, stop_flags(), stop_value(),
		.reg_step_events = mostly(!below(8)), .reg_breakpoint_events = mostly(below(2)),
	};

	call(PFM_SYS_WRITE, fd, 0, PFM_RW_PMC, (long)&pmc, sizeof(pmc));
	if (call(PFM_SYS_WRITE, fd, 0, PFM_RW_PMD_ATTR, (long)&pmd, sizeof(pmd)) || below(2))
		return;
	call(PFM_SYS_ATTACH, fd, 0, depth || !tracee ? gettid() : tracee, 0, 0);
	call(PFM_SYS_SET_STATE, fd, 0, PFM_ST_START, 0, 0);
}

static void read_and_arm(void)
{
	struct pfarg_pmd_timed timed = { below(2), set_id(), stop_flags(), stop_value() };
	struct pfarg_pmr pmds[] = {
		{ below(2), set_id(), stop_flags(), stop_value() }, { reg_num(), set_id() },
	};

	if (below(2))
		call(PFM_SYS_READ, *slot(), mostly(PFM_READ_ARM), PFM_RW_PMD, (long)pmds,
		     (1 + below(2)) * sizeof(*pmds));
	else
		call(PFM_SYS_READ, *slot(), PFM_READ_ARM, mostly(PFM_RW_PMD_TIMED), (long)&timed,
		     sizeof(timed));
}

static void change_margin(void)
{
	static const char *const margins[] = { "0", "30", "300", "2000" };

	write_text(SYSFS "stop_margin", margins[below(ARRAY_SIZE(margins))]);
}

static void subscribe(void)
{
	static const char *const patterns[] = { "page_fault", "sched_*", "perfmon_*", "*", "[" };
	struct pfarg_marker marker;

	memset(&marker, '*', sizeof(marker));
	if (!rarely())
		sprintf(marker.pattern, "%s", patterns[below(ARRAY_SIZE(patterns))]);
	call(PFM_SYS_WRITE, *slot(), 0, PFM_RW_MARKER, (long)&marker, sizeof(marker));
}

static void read_some(void)
{
	static const size_t sizes[] = { 16, 16, 16, 208, 56, 64 };
	int type = ONE_OF(PFM_RW_PMD, 1 + below(5));
	struct pfarg_pmd_attr records[2] = { { reg_num(), set_id() } };

	call(PFM_SYS_READ, mostly(*slot()), below(2), type, rarely() ? 16 : (long)records,
	     rarely() ? below(sizeof(records)) : sizes[type]);
	if (!below(8)) {
		struct pfarg_pmd_timed timed = { mostly(0) };

		call(PFM_SYS_READ, *slot(), below(2), PFM_RW_DRIVEN_COUNT, (long)&timed,
		     sizeof(timed));
	}
	if (!below(8)) {
		struct pfarg_pmd_timed timed[6] = { { reg_num(), set_id() } };

		call(PFM_SYS_READ, *slot(), mostly(PFM_READ_AND_STOP), mostly(PFM_RW_PMD_TIMED),
		     (long)timed, ONE_OF(sizeof(*timed), sizeof(timed)));
	}
	if (!below(16)) {
		struct pfarg_fit fit = { set_id(), mostly(0) };

		call(PFM_SYS_READ, *slot(), 0, PFM_RW_FIT, (long)&fit, sizeof(fit));
	}
	if (!below(8)) {
		int32_t tids[4] = { ONE_OF(getpid(), tracee, getppid(), 1, -1) };

		call(PFM_SYS_READ, *slot(), 0, PFM_RW_UNMONITORED, (long)tids,
		     (1 + below(ARRAY_SIZE(tids))) * sizeof(*tids));
	}
}

static void attach(void)
{
	call(PFM_SYS_ATTACH, *slot(), !below(8),
	     ONE_OF(gettid(), gettid(), tracee, tracee, 0, 1, PFM_NO_TARGET, getppid()), 0, 0);
}

static void set_state(void)
{
	call(PFM_SYS_SET_STATE, *slot(), mostly(0),
	     ONE_OF(PFM_ST_START, PFM_ST_START, PFM_ST_RESTART, PFM_ST_RESTART, below(6)), 0, 0);
}

static void use_sets(void)
{
	struct pfarg_set_desc desc = {
		mostly(below(3)), 0, below(3) | (below(2) ? 0 : PFM_SETFL_PMU(mostly(below(2)))),
		ONE_OF(1, 2000000, any_bits()),
	};
	struct pfarg_set_info info = { below(3) };

	if (below(2))
		call(PFM_SYS_CREATE_SETS, *slot(), 0, (long)&desc, sizeof(desc), 0);
	else
		call(PFM_SYS_GETINFO_SETS, *slot(), 0, (long)&info, sizeof(info), 0);
}

static void emit(void)
{
	static char payload[PFM_EVENT_MAX_SIZE * 2];

	if (rarely())
		call(PFM_SYS_EVENT_WORD, 0, ONE_OF(0, 18, 16, (long)&event_word), 0, 0, 0);
	else
		call(PFM_SYS_EVENT, 0, mostly(1 + below(3)), mostly((long)payload) & -!rarely(),
		     below(PFM_EVENT_MAX_SIZE + 20), 0);
}

/* Unlike read_text(), this lets the read fail: a sibling thread may have closed @fd. */
static void read_fdinfo(int fd)
{
	char path[64], text[256];
	int info;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	info = open(path, O_RDONLY);
	while (read(info, text, sizeof(text)) > 0)
		;
	close(info);
}

static void use_file(void)
{
	struct pollfd wait = { .fd = *slot(), .events = POLLIN };
	struct pfarg_msg msg;

	if (rarely())
		read_fdinfo(wait.fd);
	else if (wait.fd > STDERR_FILENO && poll(&wait, 1, 0) > 0 && read(wait.fd, &msg, 64) > 0)
		call(PFM_SYS_SET_STATE, wait.fd, 0, PFM_ST_RESTART, 0, 0);
}

static void map(void)
{
	struct mapping *mapping = &mappings[below(ARRAY_SIZE(mappings))];
	bool user_page = !below(3);

	if (mapping->start)
		munmap(mapping->start, mapping->size);
	mapping->size = getpagesize() * (user_page ? 1 : 1 + below(2));
	mapping->writable = !user_page && below(3);
	mapping->start = mmap(NULL, mapping->size, PROT_READ | mapping->writable * PROT_WRITE,
			      mapping->writable || below(2) ? MAP_SHARED : MAP_PRIVATE, *slot(),
			      user_page ? PFM_USER_PAGE_OFFSET : 0);
	if (mapping->start == MAP_FAILED)
		mapping->start = NULL;
}

static void scribble(void)
{
	struct mapping *mapping = &mappings[below(ARRAY_SIZE(mappings))];
	struct pfm_ring_page *page = (void *)mapping->start;

	if (!page)
		return;
	if (rarely())
		madvise(page, mapping->size, MADV_DONTNEED);
	if (!mapping->writable)
		__atomic_load_n(&page->nr_rings, __ATOMIC_RELAXED);
	else if (below(2))
		page->data_tail = page->data_head;
	else if (below(2))
		page->aux_tail = page->aux_head;
	else
		((uint64_t *)page)[below(sizeof(*page) / sizeof(uint64_t))] = any_bits();
}

static void close_one(void)
{
	replace(slot(), -1);
}

static void take_from_another_worker(void)
{
	int process = syscall(SYS_pidfd_open, totals->workers[below(WORKERS)], 0);
	int fd = syscall(SYS_pidfd_getfd, process, 3 + below(10), 0);
	struct pfarg_status status;

	close(process);
	if (call(PFM_SYS_READ, fd, 0, PFM_RW_STATUS, (long)&status, sizeof(status)))
		close(fd);
	else
		replace(slot(), fd);
}

/* Opens cycles or instructions on the PMU of CPU @like, for the caller if @cpu is -1. */
static int open_perf(struct perf_event_attr attr, int like, int cpu, int group)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_HARDWARE;
	attr.config |= perf_types[like] << PERF_PMU_TYPE_SHIFT;
	attr.exclude_kernel = 1;
	return syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, group, 0);
}

/* perf's events compete for the counters, with every rank that there is. */
static void use_perf(void)
{
	int *place = &perf_events[below(ARRAY_SIZE(perf_events))], cpu = below(3) - 1;
	int group = below(4) ? -1 : perf_events[below(ARRAY_SIZE(perf_events))];
	struct perf_event_attr attr = {
		.config = ONE_OF(PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_CPU_CYCLES,
				 PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_REF_CPU_CYCLES),
		.pinned = group < 0 && !below(3), .inherit = !below(4),
		.sample_period = below(2) * 10000000,
		/* On arm64 this asks for a chained pair of counters. */
		.config1 = !below(4),
	};

	/* Opening and closing are slow, and these two move an event on and off as well. */
	if (below(6))
		ioctl(*place, below(2) ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	else
		replace(place, open_perf(attr, cpu < 0 ? below(2) : cpu, cpu, group));
}

/* Return: how many pinned events perf can count at once on CPUs 0 and 1. */
static int perf_capacity(void)
{
	const struct perf_event_attr pinned = { .pinned = 1 };
	int fds[PFM_MAX_REGS], total = 0;
	uint64_t value;

	for (int cpu = 0; cpu < 2; cpu++) {
		int count = 0;

		/* A pinned event that has no counter reads as the end of the file. */
		do {
			fds[count] = open_perf(pinned, cpu, cpu, -1);
		} while (read(fds[count++], &value, sizeof(value)) > 0);
		total += count - 1;
		while (count--)
			close(fds[count]);
	}
	return total;
}

/* Where there is one type of core, perf needs none named. */
static void find_perf_types(void)
{
	glob_t pmus;

	if (glob(SYSFS "pmus/*", 0, NULL, &pmus))
		return;
	for (size_t i = 0; pmus.gl_pathc > 1 && i < pmus.gl_pathc; i++) {
		const char *name = strrchr(pmus.gl_pathv[i], '/');
		char cpus[256], type[256];

		snprintf(cpus, sizeof(cpus), "%s/cpus", pmus.gl_pathv[i]);
		snprintf(type, sizeof(type), "/sys/bus/event_source/devices%s/type", name);
		perf_types[read_number(cpus) % 2] = read_number(type);
	}
	globfree(&pmus);
}

static void limit_counters(void)
{
	static const char *const limits[] = { "0", "2", "4" };

	write_text(SYSFS "max_counters", below(4) ? most_counters : limits[below(3)]);
}

static void be_busy(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(below(2), &cpus);
	if (!below(8))
		sched_setaffinity(0, sizeof(cpus), &cpus);
	else if (rarely())
		prctl(PR_SET_NAME, "fuzz");
	loop(2 + 2 * below(2000));
}

/*
 * Few contexts come by chance to be so plain that their counters are parked and resumed,
 * or their samples go untimed. This makes one, and leaves it to the other actions too.
 */
static void measure_regions(void)
{
	struct pfm_ring_arg ring = { .data_size = getpagesize(), .sample_type = PERF_SAMPLE_IP };
	struct pfarg_pmr pmc = { .reg_value = good_codes[below(ARRAY_SIZE(good_codes))] };
	struct pfarg_pmd_attr pmd = { .reg_value = ONE_OF(0, 0x7ffff000, 0xfffff000) };
	bool samples = !below(4);
	int fd = call(PFM_SYS_CREATE, samples ? PFM_FL_SMPL_FMT : 0, 0, (long)"ring", (long)&ring,
		      sizeof(ring));

	if (fd < 0)
		return;
	if (samples) {
		pmd.reg_value = -300000;
		pmd.reg_short_reset = pmd.reg_value;
	}
	call(PFM_SYS_WRITE, fd, 0, PFM_RW_PMC, (long)&pmc, sizeof(pmc));
	call(PFM_SYS_WRITE, fd, 0, PFM_RW_PMD_ATTR, (long)&pmd, sizeof(pmd));
	call(PFM_SYS_ATTACH, fd, 0, gettid(), 0, 0);
	fcntl(fd, F_SETFL, O_NONBLOCK);
	replace(slot(), fd);
	for (unsigned int left = below(32); left; left--) {
		call(PFM_SYS_SET_STATE, fd, 0, left % 2 ? PFM_ST_STOP : PFM_ST_START, 0, 0);
		if (!below(4))
			call(PFM_SYS_READ, fd, 0, PFM_RW_PMD, (long)&pmc, sizeof(pmc));
		else if (!below(4))
			(below(2) ? use_perf : be_busy)();
	}
}

static void hotplug(void)
{
	write_text(CPU1_ONLINE, "0");
	write_text(CPU1_ONLINE, "1");
}

static void take_steps(unsigned int count);

static void *run_thread(void *seed)
{
	reseed((uintptr_t)seed);
	depth = 2;
	take_steps(CHILD_STEPS);
	return NULL;
}

static void run_child(void *seed)
{
	pthread_t thread;

	reseed((uintptr_t)seed);
	tracee = 0;
	depth++;
	if (!below(4))
		pthread_create(&thread, NULL, run_thread, (void *)below(1 << 30));
	take_steps(CHILD_STEPS);
	if (!below(4))
		execl(below(2) ? "/proc/self/exe" : "setuid-calls", "exit", NULL);
	if (!below(8))
		raise(SIGSEGV);
}

/* A tracee may be held by NOTIFY_BLOCK, so it is never simply waited for. */
static void use_tracee(void)
{
	siginfo_t info;
	int status;

	if (tracee && waitpid(tracee, &status, WNOHANG | __WALL)) {
		if (!WIFSTOPPED(status))
			tracee = 0;
		else if (!ptrace(PTRACE_GETSIGINFO, tracee, NULL, &info) &&
			 (info.si_code == PFM_TRAP_EXACT || info.si_code == PFM_TRAP_INEXACT))
			__atomic_add_fetch(&totals->landings, 1, __ATOMIC_RELAXED);
	}
	if (!tracee) {
		if (depth < 2 && !below(4)) {
			tracee = spawn(run_child, (void *)below(1 << 30));
			ptrace(PTRACE_SEIZE, tracee, NULL, NULL);
			ptrace(PTRACE_INTERRUPT, tracee, NULL, NULL);
		}
	} else if (rarely()) {
		kill(tracee, ONE_OF(SIGKILL, SIGKILL, SIGSTOP, SIGCONT, SIGIO));
	} else {
		ptrace(ONE_OF(PTRACE_INTERRUPT, PTRACE_INTERRUPT, PTRACE_CONT, PTRACE_SYSCALL,
			      PTRACE_SINGLESTEP, PTRACE_SEIZE, PTRACE_DETACH), tracee, NULL, NULL);
	}
}

static const struct action {
	void (*act)(void);
	unsigned int weight;
} actions[] = {
	{ create, 150 }, { write_pmcs, 700 }, { write_one_pmd, 1500 }, { subscribe, 10 },
	{ read_some, 2500 }, { attach, 700 }, { set_state, 2000 }, { use_sets, 500 },
	{ emit, 1000 }, { use_file, 200 }, { map, 50 }, { scribble, 200 }, { close_one, 20 },
	{ take_from_another_worker, 15 }, { use_perf, 150 }, { be_busy, 200 }, { use_tracee, 100 },
	{ write_trace_pmc, 400 }, { limit_counters, 5 }, { write_second, 100 }, { drive, 150 },
	{ ask_for_exact_stop, 250 }, { read_and_arm, 300 }, { change_margin, 5 },
	{ measure_regions, 40 },
};

static void take_steps(unsigned int count)
{
	unsigned int total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		total += actions[i].weight;

	while (count--) {
		const struct action *action = actions;

		for (unsigned int pick = below(total); pick >= action->weight; action++)
			pick -= action->weight;
		action->act();
	}
}

static void on_signal(int number)
{
}

static void run_worker(void *arg)
{
	uint64_t seed = *(uint64_t *)arg;
	unsigned int index = seed % WORKERS;

	reseed(seed);
	totals->workers[index] = getpid();
	if (index % 2)
		become_nobody();
	memset(contexts, -1, sizeof(contexts));
	memset(perf_events, -1, sizeof(perf_events));
	signal(SIGIO, on_signal);

	for (unsigned int done = 0; done < ROUND_STEPS; done += CHILD_STEPS) {
		take_steps(CHILD_STEPS);
		if (!index && !below(50))
			hotplug();
		__atomic_add_fetch(&totals->steps, CHILD_STEPS, __ATOMIC_RELAXED);
	}
}

static void show_where_threads_wait(void)
{
	glob_t stacks;

	if (glob("/proc/[0-9]*/task/*/stack", 0, NULL, &stacks))
		return;
	for (size_t i = 0; i < stacks.gl_pathc; i++)
		printf("%s:\n%s\n", stacks.gl_pathv[i], read_text(stacks.gl_pathv[i]));
}

static void on_alarm(int number)
{
	static uint64_t last;

	if (totals->steps == last) {
		show_where_threads_wait();
		errx(1, "no progress for %d s", HANG_SECONDS);
	}
	last = totals->steps;
	alarm(HANG_SECONDS);
}

static void run_round(uint64_t seed, uint64_t round)
{
	int status;

	for (uint64_t index = 0; index < WORKERS; index++)
		spawn(run_worker, &(uint64_t) { ((seed << 24) + round) * WORKERS + index });
	for (int index = 0; index < WORKERS; index++)
		while (!totals->workers[index])
			usleep(1000);

	for (int index = 0; index < WORKERS; index++) {
		status = reap(totals->workers[index]);
		if (status)
			errx(1, "a worker ended with status %#x", status);
	}
	/* Whatever they left behind is ours now. This is a PID namespace of our own. */
	kill(-1, SIGKILL);
	while (TEMP_FAILURE_RETRY(waitpid(-1, NULL, __WALL)) > 0)
		;
	memset(totals->workers, 0, sizeof(totals->workers));
}

int main(int argc, char **argv)
{
	uint64_t seed, calls, round;
	int capacity;

	if (!strcmp(argv[0], "exit"))
		return 0;
	if (argc < 3)
		errx(2, "usage: %s SEED CALLS [FIRST_ROUND]", argv[0]);
	if (getpid() != 1)
		errx(2, "run this under \"unshare -pf --mount-proc\": it kills all that it sees");
	seed = strtoull(argv[1], NULL, 0);
	calls = strtoull(argv[2], NULL, 0);
	round = argc > 3 ? strtoull(argv[3], NULL, 0) : 0;

	for (size_t i = 0; i < ARRAY_SIZE(good_codes); i++)
		good_codes[i] = event_code(i == 3 ? INSTRUCTIONS : CYCLES,
					   i == 2 ? USER | KERNEL : USER);
	has_trace = !access(SYSFS "trace", F_OK);
	snprintf(most_counters, sizeof(most_counters), "%ld", read_number(SYSFS "max_counters"));
	find_perf_types();
	find_tracepoints();
	capacity = perf_capacity();
	totals = shared_memory(sizeof(*totals));
	signal(SIGALRM, on_alarm);
	alarm(HANG_SECONDS);
	setlinebuf(stdout);

	for (; totals->calls < calls; round++) {
		printf("round %llu\n", (unsigned long long)round);
		run_round(seed, round);
		if (perf_capacity() != capacity)
			errx(1, "perf cannot have all its counters back");
	}
	printf("%llu calls, of which %llu succeeded, and %llu exact stops\n",
	       (unsigned long long)totals->calls, (unsigned long long)totals->successes,
	       (unsigned long long)totals->landings);
	return 0;
}
