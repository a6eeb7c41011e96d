// SPDX-License-Identifier: GPL-2.0
/*
 * Proves QEMU's model of ETMv4s that share a TMC-ETR with Linux's own drivers
 * and OpenCSD. Run as root, on an unpatched kernel. Each fixture needs its own
 * machine: "wired" two CPUs, "unwired" the same with no path from CPU 1, and
 * "many" any number.
 */
#include <limits.h>
#include <pthread.h>

#include "arm_code.h"
#include "decoded.h"
#include "perf_aux.h"

/* From /sys/bus/event_source/devices/cs_etm/format */
#define BRANCH_BROADCAST	_BITULL(8)
#define TIMESTAMP		_BITULL(28)

#define DEVICES		"/sys/bus/coresight/devices/"
#define ETR		DEVICES "tmc_etr0/"

#define SEED		0x9e3779b97f4a7c15ULL
#define ITERATIONS	1000
#define ROUNDS		40
#define PAGES		256	/* as large as the ETR's buffer, unless a test changes that */

/* What has been recorded, and what should have been. */
struct session {
	struct perf_event_attr attr;
	struct aux_event event;
	struct ete_config config;
	struct ete_trace trace;
	struct ete_frames frames;
	__u64 flags;
	struct wl_block expected[WL_MAX_BLOCKS(ITERATIONS) + ROUNDS];
	size_t nr_expected;
};

/* Each test is a process of its own. */
static struct session s;

static void write_text(struct __test_metadata *_metadata, const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	ASSERT_EQ(strlen(text), write(fd, text, strlen(text)))
		TH_LOG("%s: %m", path);
	close(fd);
}

static void prepare(struct __test_metadata *_metadata)
{
	s.attr.sample_period = 1;
	s.attr.exclude_kernel = 1;
	ASSERT_EQ(0, ete_config_init(&s.config, 0));
	write_text(_metadata, ETR "buffer_size", "0x100000");
	write_text(_metadata, ETR "buf_mode_preferred", "auto");
	wl_branches(SEED, 1);
}

static void expect(__u64 seed, __u64 iterations)
{
	s.nr_expected += wl_branches_blocks(seed, iterations, s.expected + s.nr_expected);
}

static void start(struct __test_metadata *_metadata)
{
	aux_open(_metadata, &s.event, "cs_etm", s.attr, PAGES);
	aux_enable(_metadata, &s.event);
}

/* Each chunk must decode alone. */
static void finish(struct __test_metadata *_metadata, struct aux_event *event)
{
	struct aux_chunk chunk;

	aux_disable(_metadata, event);
	while (aux_next(_metadata, event, &chunk)) {
		s.flags |= chunk.flags;
		ete_count_frames(chunk.data, chunk.size, &s.frames);
		ASSERT_EQ(0, ete_decode_frames(&s.config, ETE_EVERY_ID, chunk.data, chunk.size,
					       &s.trace));
		free(chunk.data);
	}
}

static void expect_exact(struct __test_metadata *_metadata, const struct ete_trace *trace)
{
	struct wl_block *traced = NULL;

	/* This says too that the format is frames. */
	ASSERT_EQ(0, s.flags);
	ASSERT_EQ(s.nr_expected, gather_blocks(trace, &traced));
	ASSERT_EQ(s.nr_expected, match_blocks(s.expected, traced, s.nr_expected));
	free(traced);
}

static void trace_branches(struct __test_metadata *_metadata)
{
	start(_metadata);
	wl_branches(SEED, ITERATIONS);
	finish(_metadata, &s.event);
	expect(SEED, ITERATIONS);
	expect_exact(_metadata, &s.trace);
}

/* The part of the trace that has this ID. The caller frees it. */
static struct ete_trace source(unsigned int trace_id)
{
	struct ete_trace part = { .at = calloc(s.trace.count + 1, sizeof(*part.at)) };

	if (!part.at)
		abort();
	for (size_t i = 0; i < s.trace.count; i++)
		if (s.trace.at[i].trace_id == trace_id)
			part.at[part.count++] = s.trace.at[i];
	return part;
}

static int count_sources(void)
{
	int count = 0;

	for (int id = 1; id < ETE_NR_IDS; id++)
		count += !!s.frames.bytes[id];
	return count;
}

FIXTURE(wired) {};

FIXTURE_SETUP(wired)
{
	prepare(_metadata);
}

FIXTURE_TEARDOWN(wired)
{
}

TEST_F(wired, exact_branches)
{
	run_on_cpu(_metadata, 1);
	trace_branches(_metadata);
	EXPECT_EQ(1, count_sources());
	EXPECT_NE(0, s.event.trace_id);
	EXPECT_LT(ITERATIONS, s.frames.bytes[s.event.trace_id]);
	for (size_t i = 0; i < s.trace.count; i++) {
		ASSERT_NE(ETE_NO_CODE, s.trace.at[i].kind);
		ASSERT_FALSE(s.trace.at[i].kind == ETE_RANGE && s.trace.at[i].el);
	}
}

/* Each move flushes the ETR, wherever in a frame it has got to. */
TEST_F(wired, follows_a_thread)
{
	write_text(_metadata, ETR "buf_mode_preferred", "flat");
	start(_metadata);
	for (int round = 1; round <= ROUNDS; round++) {
		run_on_cpu(_metadata, round);
		wl_branches(round * SEED, round);
	}
	finish(_metadata, &s.event);

	for (int round = 1; round <= ROUNDS; round++)
		expect(round * SEED, round);
	expect_exact(_metadata, &s.trace);
	EXPECT_EQ(2, count_sources());
	EXPECT_LT(0, s.frames.bytes[0]);
}

TEST_F(wired, timestamps)
{
	__u64 time = read_cntvct(), first = 0;

	s.attr.config = TIMESTAMP;
	trace_branches(_metadata);
	EXPECT_LT(ITERATIONS, count_kind(&s.trace, ETE_TIMESTAMP));
	for (size_t i = 0; i < s.trace.count; i++) {
		if (s.trace.at[i].kind != ETE_TIMESTAMP)
			continue;
		ASSERT_LE(time, s.trace.at[i].timestamp);
		time = s.trace.at[i].timestamp;
		first = first ?: time;
	}
	EXPECT_LT(first, time);
	EXPECT_GE(read_cntvct(), time);
}

TEST_F(wired, address_range)
{
	__u64 data[2] = {};
	char filter[128];

	snprintf(filter, sizeof(filter), "filter %#lx/%#lx@/proc/self/exe",
		 file_offset(wl_branches), file_offset(wl_branches_end) - file_offset(wl_branches));
	aux_open(_metadata, &s.event, "cs_etm", s.attr, PAGES);
	ASSERT_EQ(0, ioctl(s.event.fd, PERF_EVENT_IOC_SET_FILTER, filter));
	aux_enable(_metadata, &s.event);
	wl_loop(data, 100);
	wl_branches(SEED, ITERATIONS);
	wl_loop(data, 100);
	finish(_metadata, &s.event);

	expect(SEED, ITERATIONS);
	expect_exact(_metadata, &s.trace);
	for (size_t i = 0; i < s.trace.count; i++) {
		const struct ete_element *e = &s.trace.at[i];

		ASSERT_EQ(e->kind == ETE_RANGE, overlaps(e, wl_branches, wl_branches_end));
	}
}

/* Counts the instructions in user mode and in the kernel. */
static void trace_syscall(struct __test_metadata *_metadata, size_t *user, size_t *kernel)
{
	s.attr.exclude_kernel = 0;
	s.config.read_code = read_any_code;
	start(_metadata);
	wl_syscall(__NR_getppid);
	wl_branches(SEED, 10);
	finish(_metadata, &s.event);

	for (size_t i = 0; i < s.trace.count; i++) {
		const struct ete_element *e = &s.trace.at[i];

		ASSERT_NE(ETE_NO_CODE, e->kind);
		if (e->kind != ETE_RANGE)
			continue;
		ASSERT_EQ(e->el != 0, e->start >> 63);
		*(e->el ? kernel : user) += (e->end - e->start) / 4;
	}
}

TEST_F(wired, user_and_kernel)
{
	size_t user = 0, kernel = 0;

	trace_syscall(_metadata, &user, &kernel);
	expect(SEED, 10);
	expect_exact(_metadata, &s.trace);
	EXPECT_LT(100, kernel);
}

TEST_F(wired, kernel_only)
{
	size_t user = 0, kernel = 0;

	s.attr.exclude_user = 1;
	trace_syscall(_metadata, &user, &kernel);
	EXPECT_EQ(0, user);
	EXPECT_LT(100, kernel);
}

struct worker {
	pthread_barrier_t *barrier;
	__u64 seed;
	pid_t tid;
};

/* The barrier makes the CPUs' traces alternate, even if the host runs one at a time. */
static void *work(void *arg)
{
	struct worker *worker = arg;

	worker->tid = gettid();
	for (int round = 1; round <= ROUNDS; round++) {
		pthread_barrier_wait(worker->barrier);
		wl_branches(round * worker->seed, ITERATIONS / ROUNDS);
	}
	return NULL;
}

TEST_F(wired, two_cpus_at_once)
{
	pthread_barrier_t barrier;
	struct worker workers[] = { { &barrier, SEED }, { &barrier, ~SEED } };
	struct aux_event events[2];
	pthread_t thread;

	s.attr.config = etm_contextid_bit(_metadata);
	for (int cpu = 0; cpu < 2; cpu++) {
		aux_open_cpu(_metadata, &events[cpu], "cs_etm", s.attr, PAGES, cpu);
		aux_enable(_metadata, &events[cpu]);
	}
	pthread_barrier_init(&barrier, NULL, 2);
	run_on_cpu(_metadata, 1);
	ASSERT_EQ(0, pthread_create(&thread, NULL, work, &workers[1]));
	run_on_cpu(_metadata, 0);
	work(&workers[0]);
	ASSERT_EQ(0, pthread_join(thread, NULL));

	/* The event that stops last gets the trace of both. */
	finish(_metadata, &events[0]);
	EXPECT_EQ(0, count_sources());
	finish(_metadata, &events[1]);
	EXPECT_EQ(2, count_sources());
	EXPECT_LT(0, s.frames.immediate);
	EXPECT_LT(0, s.frames.delayed);

	for (int cpu = 0; cpu < 2; cpu++) {
		struct ete_trace part = source(events[cpu].trace_id);

		s.nr_expected = 0;
		for (int round = 1; round <= ROUNDS; round++)
			expect(round * workers[cpu].seed, ITERATIONS / ROUNDS);
		expect_exact(_metadata, &part);
		for (size_t i = 0; i < part.count; i++) {
			if (!overlaps(&part.at[i], wl_branches, wl_branches_end))
				continue;
			ASSERT_TRUE(part.at[i].has_context);
			ASSERT_EQ(workers[cpu].tid, part.at[i].context);
		}
		free(part.at);
	}
}

/*
 * Overfills a buffer of @pages. What is left must be flagged, and must end with
 * the last branches. The event is a CPU's, as a thread's would empty the ETR at
 * each context switch.
 */
static void wrap(struct __test_metadata *_metadata, const char *mode, size_t pages)
{
	const size_t size = pages * getpagesize(), tail = 64 << 10;
	struct wl_block *traced = NULL;
	struct aux_chunk chunk;
	size_t count;

	/* The driver takes the size of the AUX area, if that is larger. */
	write_text(_metadata, ETR "buffer_size", "0x10000");
	write_text(_metadata, ETR "buf_mode_preferred", mode);
	s.attr.config = BRANCH_BROADCAST;
	run_on_cpu(_metadata, 0);
	aux_open_cpu(_metadata, &s.event, "cs_etm", s.attr, pages, 0);
	aux_enable(_metadata, &s.event);
	/* An iteration takes about 40 bytes. */
	wl_branches(~SEED, size / 30);
	wl_branches(SEED, ITERATIONS);
	aux_disable(_metadata, &s.event);

	ASSERT_TRUE(aux_next(_metadata, &s.event, &chunk));
	ASSERT_EQ(PERF_AUX_FLAG_TRUNCATED, chunk.flags);
	ASSERT_EQ(size - ETE_FRAME_SIZE, chunk.size);
	ete_count_frames(chunk.data, chunk.size, &s.frames);
	EXPECT_EQ(1, s.frames.barriers);
	/* No part of it is left unwritten, and the ID comes again within eight frames. */
	EXPECT_GE(9 * ETE_FRAME_SIZE, s.frames.bytes[0]);

	/* Decoding is slow. For the smallest buffer, this is all of it. */
	ASSERT_EQ(0, ete_decode_frames(&s.config, s.event.trace_id, chunk.data + size - tail,
				       tail - ETE_FRAME_SIZE, &s.trace));
	expect(SEED, ITERATIONS);
	count = gather_blocks(&s.trace, &traced);
	ASSERT_LT(s.nr_expected, count);
	EXPECT_EQ(s.nr_expected,
		  match_blocks(s.expected, traced + count - s.nr_expected, s.nr_expected));
}

TEST_F(wired, flat_buffer_wraps)
{
	wrap(_metadata, "flat", 16);
}

/* Its table needs more than one page. */
TEST_F(wired, scattered_buffer_wraps)
{
	wrap(_metadata, "tmc-sg", 2048);
}

/* The driver never leaves a port closed, so this goes behind its back. */
TEST_F(wired, closed_port_passes_nothing)
{
	const __u32 unlock_key = 0xc5acce55, lock_access = 0xfb0 / 4;
	int memory = open("/dev/mem", O_RDWR | O_SYNC);
	char path[PATH_MAX];
	__u32 *funnel, control;

	/* The parent device's name starts with its address. */
	ASSERT_NE(NULL, realpath(DEVICES "funnel0/..", path));
	funnel = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, memory,
		      strtoul(strrchr(path, '/') + 1, NULL, 16));
	ASSERT_NE(MAP_FAILED, funnel);

	run_on_cpu(_metadata, 1);
	aux_open_cpu(_metadata, &s.event, "cs_etm", s.attr, PAGES, 1);
	aux_enable(_metadata, &s.event);
	control = __atomic_load_n(funnel, __ATOMIC_RELAXED);
	ASSERT_EQ(1 << 1, control & 0xff);

	/* The first write is ignored, as the driver has locked the registers. */
	__atomic_store_n(funnel, control & ~0xff, __ATOMIC_RELAXED);
	wl_branches(SEED, ITERATIONS);
	wl_barriers(1000);
	__atomic_store_n(funnel + lock_access, unlock_key, __ATOMIC_RELAXED);
	__atomic_store_n(funnel, control & ~0xff, __ATOMIC_RELAXED);
	wl_branches(~SEED, ITERATIONS);
	finish(_metadata, &s.event);

	expect(SEED, ITERATIONS);
	expect_exact(_metadata, &s.trace);
}

FIXTURE(unwired) {};

FIXTURE_SETUP(unwired)
{
	prepare(_metadata);
	ASSERT_EQ(0, access(DEVICES "etm1", F_OK));
}

FIXTURE_TEARDOWN(unwired)
{
}

TEST_F(unwired, thread_is_traced_on_the_other_cpu_only)
{
	/* Left to find a sink, the driver gives up if the last CPU has none. */
	s.attr.config2 = read_sysfs(_metadata,
				    "/sys/bus/event_source/devices/cs_etm/sinks/tmc_etr0");
	start(_metadata);
	for (int round = 1; round <= 6; round++) {
		run_on_cpu(_metadata, round);
		wl_branches(round * SEED, 100);
	}
	finish(_metadata, &s.event);

	for (int round = 2; round <= 6; round += 2)
		expect(round * SEED, 100);
	expect_exact(_metadata, &s.trace);
	EXPECT_EQ(1, count_sources());
}

TEST_F(unwired, cpu_gets_no_buffer)
{
	struct perf_event_attr attr = aux_attr(_metadata, "cs_etm", s.attr);
	int fd = syscall(__NR_perf_event_open, &attr, -1, 1, -1, 0);
	size_t size = 2 * getpagesize();
	struct perf_event_mmap_page *page;

	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, page);
	page->aux_offset = size;
	page->aux_size = size;
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, size));
	EXPECT_EQ(ENOMEM, errno);
}

FIXTURE(many) {};

FIXTURE_SETUP(many)
{
	prepare(_metadata);
}

FIXTURE_TEARDOWN(many)
{
}

TEST_F_TIMEOUT(many, every_cpu_has_a_path_and_an_id, 200)
{
	const int cpus = sysconf(_SC_NPROCESSORS_ONLN);
	struct aux_event events[ETE_NR_IDS];

	ASSERT_GT(ETE_NR_IDS, cpus);
	for (int cpu = 0; cpu < cpus; cpu++) {
		run_on_cpu(_metadata, cpu);
		aux_open_cpu(_metadata, &events[cpu], "cs_etm", s.attr, PAGES, cpu);
		aux_enable(_metadata, &events[cpu]);
		wl_branches((cpu + 1) * SEED, 20);
	}
	for (int cpu = 0; cpu < cpus; cpu++)
		finish(_metadata, &events[cpu]);

	EXPECT_EQ(cpus, count_sources());
	for (int cpu = 0; cpu < cpus; cpu++) {
		struct ete_trace part = source(events[cpu].trace_id);

		s.nr_expected = 0;
		expect((cpu + 1) * SEED, 20);
		expect_exact(_metadata, &part);
		free(part.at);
	}
}

TEST_HARNESS_MAIN
