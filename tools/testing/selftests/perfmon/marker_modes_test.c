// SPDX-License-Identifier: GPL-2.0
/*
 * Each class of marker in each mode, in awkward places, and as modules come and
 * go. The modules are those of CONFIG_PERFMON_MARKER_TEST, in the folder that
 * PERFMON_TEST_MODULES names, or else in /lib/modules.
 */

#include <fcntl.h>
#include <sys/klog.h>
#include <sys/syscall.h>

#include "fixtures.h"
#include "markers.h"

#define TYPED_FORMAT	"serial=%d small=%hd text=%s wide=%llx unsigned=%u"
#define FIRST_TEXT	"serial=1 small=-2 text=plain wide=123456789abcdef0 unsigned=4294967295"
#define LISTENER	"mark_listener"
/* As in kernel/perfmon/limits.h, and the default of a rate limit. */
#define MAX_MARKER_SIZE	320
#define LOG_BURST	10

#define SYSLOG_READ_ALL		3
#define SYSLOG_CONSOLE_LEVEL	8
#define LEVEL_WITH_INFO		7

static const char *module_file(const char *module)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s.ko", getenv("PERFMON_TEST_MODULES") ?: "/lib/modules",
		 module);
	return path;
}

static int load(const char *module, const char *arguments)
{
	int fd = must(open(module_file(module), O_RDONLY));
	int err = syscall(SYS_finit_module, fd, arguments, 0) ? -errno : 0;

	close(fd);
	return err;
}

static int unload(const char *module)
{
	return syscall(SYS_delete_module, module, 0) ? -errno : 0;
}

static void unload_all(void)
{
	static const char *const modules[] = {
		LISTENER, "mark_nothing", "mark_kprobe", "mark_jumpprobe", "mark_printk",
		"mark_tracer",
	};

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		unload(modules[i]);
}

static int listen_to(const char *marker, const char *format)
{
	char arguments[256];

	snprintf(arguments, sizeof(arguments), "name=%s format=\"%s\"", marker, format);
	return load(LISTENER, arguments);
}

static const char *parameter(const char *module, const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/parameters/%s", module, name);
	return path;
}

static int fire(const char *module, const char *action, unsigned int count)
{
	char text[32];

	snprintf(text, sizeof(text), "%s %u", action, count);
	return write_text(parameter(module, "fire"), text);
}

static long evaluated(const char *module)
{
	return read_number(parameter(module, "evaluated"));
}

static long probe_calls(void)
{
	return read_number(parameter(LISTENER, "calls"));
}

/* Returns a place in the kernel log for count_in_log(). */
static const char *mark_log(void)
{
	static char line[64];

	snprintf(line, sizeof(line), "<7>marker_modes_test %llu\n", (unsigned long long)now_ns());
	must(write_text("/dev/kmsg", line));
	return line + strlen("<7>");
}

static int count_in_log(const char *since, const char *text)
{
	static char log[1 << 16];
	int count = 0;

	log[must(klogctl(SYSLOG_READ_ALL, log, sizeof(log) - 1))] = 0;
	since = strstr(log, since);
	must(since ? 0 : -ENOMSG);
	for (; (since = strstr(since, text)); since++)
		count++;
	return count;
}

/* Loads @module, if it is not NULL, and no other. */
static bool prepare(const char *module)
{
	if (geteuid() || access(module_file(LISTENER), R_OK))
		return false;
	unload_all();
	if (module)
		must(load(module, ""));
	return true;
}

/* The table of classes and modes. */

enum mechanism { NOTHING, KPROBE, JUMPPROBE, PRINTK, TRACER };

FIXTURE_VARIANT(cell) {
	const char *module, *class;
	enum mechanism mechanism;
};

FIXTURE(cell) {};

FIXTURE_SETUP(cell)
{
	if (!prepare(variant->module))
		SKIP(break, "no test modules, or not root");
}

FIXTURE_TEARDOWN(cell)
{
	unload_all();
}

FIXTURE_VARIANT_ADD(cell, nothing_plain) { "mark_nothing", "plain", NOTHING };
FIXTURE_VARIANT_ADD(cell, nothing_noprobe) { "mark_nothing", "noprobe", NOTHING };
FIXTURE_VARIANT_ADD(cell, nothing_noprint) { "mark_nothing", "noprint", NOTHING };
FIXTURE_VARIANT_ADD(cell, kprobe_plain) { "mark_kprobe", "plain", KPROBE };
FIXTURE_VARIANT_ADD(cell, kprobe_noprobe) { "mark_kprobe", "noprobe", TRACER };
FIXTURE_VARIANT_ADD(cell, kprobe_noprint) { "mark_kprobe", "noprint", KPROBE };
FIXTURE_VARIANT_ADD(cell, jumpprobe_plain) { "mark_jumpprobe", "plain", JUMPPROBE };
FIXTURE_VARIANT_ADD(cell, jumpprobe_noprobe) { "mark_jumpprobe", "noprobe", TRACER };
FIXTURE_VARIANT_ADD(cell, jumpprobe_noprint) { "mark_jumpprobe", "noprint", JUMPPROBE };
FIXTURE_VARIANT_ADD(cell, printk_plain) { "mark_printk", "plain", PRINTK };
FIXTURE_VARIANT_ADD(cell, printk_noprobe) { "mark_printk", "noprobe", TRACER };
FIXTURE_VARIANT_ADD(cell, printk_noprint) { "mark_printk", "noprint", KPROBE };
FIXTURE_VARIANT_ADD(cell, tracer_plain) { "mark_tracer", "plain", TRACER };
FIXTURE_VARIANT_ADD(cell, tracer_noprobe) { "mark_tracer", "noprobe", TRACER };
FIXTURE_VARIANT_ADD(cell, tracer_noprint) { "mark_tracer", "noprint", TRACER };

static const char *marker_of(const char *class)
{
	static char name[64];

	snprintf(name, sizeof(name), "test_%s", class);
	return name;
}

/* Judges by the kernel's stack in the probe, and not by what a site claims. */
static enum mechanism mechanism_seen(void)
{
	const char *callers = read_text(parameter(LISTENER, "callers"));

	if (strstr(callers, "marker_kprobe_hit"))
		return KPROBE;
	if (strstr(callers, "marker_trace"))
		return TRACER;
	if (strstr(callers, "marker_printk"))
		return PRINTK;
	return strstr(callers, "marker_call fire_") ? JUMPPROBE : NOTHING;
}

TEST_F(cell, reaches_a_probe_by_its_mechanism)
{
	const int calls = variant->mechanism == NOTHING ? 0 : 3;

	must(listen_to(marker_of(variant->class), TYPED_FORMAT));
	must(fire(variant->module, variant->class, 3));
	EXPECT_EQ(variant->mechanism, mechanism_seen())
		TH_LOG("%s", read_text(parameter(LISTENER, "callers")));
	EXPECT_EQ(calls, probe_calls());
	EXPECT_EQ(calls, read_number(parameter(LISTENER, "first")));

	must(unload(LISTENER));
	must(fire(variant->module, variant->class, 3));
	EXPECT_EQ(calls, evaluated(variant->module));
}

TEST_F(cell, gives_a_subscriber_typed_arguments_and_else_evaluates_none)
{
	const int times = variant->mechanism == NOTHING ? 0 : 2 * LOG_BURST;
	const bool logs = variant->mechanism == PRINTK;
	struct ring ring = event_ring(0);
	const char *since = mark_log();
	struct record record;

	must(fire(variant->module, variant->class, 5));
	EXPECT_EQ(times ? 0 : -ENOENT, subscribe(ring.fd, marker_of(variant->class)));
	start_on_self(ring.fd);
	must(fire(variant->module, variant->class, 2 * LOG_BURST));

	for (int serial = 1; serial <= times && !logs; serial++) {
		ASSERT_TRUE(ring_next(&ring, &record));
		ASSERT_EQ(PFM_RECORD_MARKER, record.type);
		ASSERT_EQ(marker_id(marker_of(variant->class)), record.payload.type);
		ASSERT_EQ(5 * sizeof(uint64_t), record.payload.size);
		EXPECT_EQ(serial, word_of(&record, 0));
		EXPECT_EQ(-2, (int64_t)word_of(&record, 1));
		EXPECT_STREQ(variant->class, &record.payload.bytes[2 * sizeof(uint64_t)]);
		EXPECT_EQ(0x123456789abcdef0ULL, word_of(&record, 3));
		EXPECT_EQ(UINT_MAX, word_of(&record, 4));
	}
	EXPECT_FALSE(ring_next(&ring, &record));
	EXPECT_EQ(logs, count_in_log(since, "marker: test_plain: " FIRST_TEXT "\n"));
	EXPECT_EQ(logs ? LOG_BURST : 0, count_in_log(since, "serial="));

	ring_close(&ring);
	must(fire(variant->module, variant->class, 5));
	EXPECT_EQ(times, evaluated(variant->module));
}

/* Kernel instructions for each turn of a loop, rounded down to shed the rest. */
static uint64_t loop_cost(const char *module, const char *class)
{
	/* On a debug kernel the rest can be over a million instructions. */
	const unsigned int turns = 5 * MILLION;
	int fd = must(pfm_create(0, NULL, NULL, NULL, 0));
	uint64_t first, second;

	must(write_pmc(fd, 0, 0, event_code(INSTRUCTIONS, KERNEL)));
	must(write_pmd(fd, 0, 0, 0));
	start_on_self(fd);
	/* Interrupts count too, and those after a module comes or goes can do much work. */
	must(fire(module, class, turns));
	first = read_pmd(fd, 0);
	must(fire(module, class, turns));
	second = read_pmd(fd, 0) - first;
	close(fd);
	return (first < second ? first : second) / turns;
}

TEST_F(cell, costs_one_instruction_when_off)
{
	uint64_t cost;

	if (!have_instructions())
		SKIP(return, "no instruction counter");

	cost = loop_cost(variant->module, variant->class);
	unload_all();
	must(load("mark_nothing", ""));
	EXPECT_NE(0, cost);
	EXPECT_EQ(loop_cost("mark_nothing", "empty") + (variant->mechanism != NOTHING), cost);
}

/* What every mode that makes code must do. */

FIXTURE_VARIANT(mode) {
	const char *module;
	bool noprint_is_kprobe;
};

FIXTURE(mode) {};

FIXTURE_SETUP(mode)
{
	if (!prepare(variant->module))
		SKIP(break, "no test modules, or not root");
}

FIXTURE_TEARDOWN(mode)
{
	unload_all();
}

FIXTURE_VARIANT_ADD(mode, kprobe) { "mark_kprobe", true };
FIXTURE_VARIANT_ADD(mode, jumpprobe) { "mark_jumpprobe" };
FIXTURE_VARIANT_ADD(mode, printk) { "mark_printk", true };
FIXTURE_VARIANT_ADD(mode, tracer) { "mark_tracer" };

TEST_F(mode, passes_no_arguments_or_eight_and_survives_inlining)
{
	struct ring ring = watch_self(0, "test_[ei]*");
	struct record record;

	must(fire(variant->module, "shapes", 0));
	ASSERT_TRUE(find_marker(&ring, marker_id("test_empty"), &record));
	EXPECT_EQ(0, record.payload.size);
	ASSERT_TRUE(find_marker(&ring, marker_id("test_eight"), &record));
	ASSERT_EQ(8 * sizeof(uint64_t), record.payload.size);
	for (int i = 0; i < 8; i++)
		EXPECT_EQ(i + 1, word_of(&record, i));
	for (int copy = 1; copy <= 2; copy++) {
		ASSERT_TRUE(find_marker(&ring, marker_id("test_inlined"), &record));
		EXPECT_EQ(copy, word_of(&record, 0));
	}
	EXPECT_FALSE(ring_next(&ring, &record));
}

TEST_F(mode, pads_strings_and_cuts_them_to_fit)
{
	/* The other three arguments take a word each. */
	const size_t room = MAX_MARKER_SIZE - 3 * sizeof(uint64_t);
	const size_t lengths[] = { 0, 1, 7, 8, room - 1, room, 5000 };
	struct ring ring = watch_self(0, "test_strings");
	struct record record;

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		size_t kept = lengths[i] < room ? lengths[i] : room - 1, words = kept / 8 + 1;
		char expected[MAX_MARKER_SIZE] = "(null)";

		memset(&expected[8], 'x', kept);
		memcpy(&expected[8 + 8 * words], "end", 3);
		must(fire(variant->module, "shapes", lengths[i]));
		ASSERT_TRUE(ring_next(&ring, &record));
		ASSERT_EQ((words + 3) * 8, record.payload.size);
		EXPECT_EQ(0, memcmp(expected, record.payload.bytes, (words + 2) * 8));
		EXPECT_EQ(9, word_of(&record, words + 2));
	}
}

/* In the mode "printk", one of the writes is that of another marker. */
TEST_F(mode, noprint_fires_from_a_console_write)
{
	const int level = read_number("/proc/sys/kernel/printk");
	const int lines = strcmp(variant->module, "mark_printk") ? 1 : 2;
	struct ring ring = watch_self(0, "test_console");
	long writes;

	must(subscribe(ring.fd, "test_plain"));
	must(klogctl(SYSLOG_CONSOLE_LEVEL, NULL, LEVEL_WITH_INFO));
	EXPECT_EQ(0, fire(variant->module, "console", 1));
	must(klogctl(SYSLOG_CONSOLE_LEVEL, NULL, level));

	/* All that was evaluated, but for test_plain. */
	writes = evaluated(variant->module) - 1;
	EXPECT_LE(lines, writes);
	EXPECT_EQ(writes, count_marker(&ring, "test_console"));
	EXPECT_EQ(0, ring.page->lost);
}

TEST_F(mode, noprint_fires_from_an_nmi)
{
	struct ring ring = watch_self(0, "test_n[mo][ip]*");
	uint32_t id = marker_id("test_nmi");
	uint64_t records = 0, in_nmi = 0, in_irq = 0;
	struct record record;

	if (fire(variant->module, "nmi", 20) == -ENOENT)
		SKIP(return, "no PMU");

	while (ring_find(&ring, PFM_RECORD_MARKER, &record)) {
		records++;
		if (record.payload.type == id)
			*(word_of(&record, 1) ? &in_nmi : &in_irq) += 1;
	}
	if (in_irq)
		SKIP(return, "overflows are no NMIs");

	/* One kprobe cannot run inside another, and that is the only excuse. */
	EXPECT_LE(variant->noprint_is_kprobe ? 1 : 20, in_nmi);
	EXPECT_LE(ring.page->lost, variant->noprint_is_kprobe ? 20 : 0);
	EXPECT_EQ(evaluated(variant->module), records + ring.page->lost);
}

TEST_F(mode, noprobe_fires_from_a_kprobe_handler)
{
	struct ring ring = watch_self(0, "test_handler");

	must(fire(variant->module, "handler", 5));
	EXPECT_EQ(5, count_marker(&ring, "test_handler"));
	EXPECT_EQ(0, ring.page->lost);
}

TEST_F(mode, a_marker_in_the_output_path_is_recorded_or_counted)
{
	struct ring ring = watch_self(0, "test_handler");

	must(subscribe(ring.fd, "test_noprobe"));
	must(fire(variant->module, "output", 100));
	EXPECT_EQ(200, evaluated(variant->module));
	EXPECT_EQ(200, ring_count(&ring, PFM_RECORD_MARKER) + ring.page->lost);
}

TEST_F(mode, a_marker_in_a_probe_is_dropped_and_counted)
{
	struct ring ring;

	must(listen_to("test_noprint", TYPED_FORMAT));
	must(fire(variant->module, "noprint", 1));
	ring = watch_self(0, "test_in_probe");
	must(fire(variant->module, "noprint", 7));
	EXPECT_EQ(0, count_marker(&ring, "test_in_probe"));
	EXPECT_EQ(7, ring.page->lost);
	EXPECT_EQ(8, probe_calls());
}

TEST_F(mode, listeners_outlive_the_module_and_hear_it_again)
{
	struct ring ring = watch_self(0, "test_noprint"), early = watch_self(0, "test_init");
	uint32_t id = marker_id("test_noprint"), unused_id = marker_id("test_plain");

	must(listen_to("test_noprint", TYPED_FORMAT));
	ASSERT_EQ(0, unload(variant->module));
	EXPECT_EQ(0, marker_id("test_noprint"));
	EXPECT_EQ(-ENOENT, subscribe(ring.fd, "test_noprint"));

	must(load(variant->module, ""));
	must(fire(variant->module, "noprint", 3));
	EXPECT_EQ(id, marker_id("test_noprint"));
	EXPECT_LT(unused_id, marker_id("test_plain"));
	EXPECT_EQ(3, count_marker(&ring, "test_noprint"));
	EXPECT_EQ(1, count_marker(&early, "test_init"));
	EXPECT_EQ(3, probe_calls());
}

/* Kprobes are optimized and freed a few ticks late, which must not outlast the text. */
TEST_F(mode, a_module_that_has_long_been_heard_can_come_straight_back)
{
	struct ring ring = watch_self(0, "test_noprint");

	for (int i = 0; i < 3; i++) {
		usleep(200000);
		ASSERT_EQ(0, unload(variant->module));
		must(load(variant->module, ""));
		must(fire(variant->module, "noprint", 1));
	}
	EXPECT_EQ(3, count_marker(&ring, "test_noprint"));
}

static void fire_forever(void *module)
{
	for (;;) {
		fire(module, "noprint", 200);
		usleep(1);
	}
}

TEST_F_TIMEOUT(mode, modules_unload_while_their_markers_and_probes_fire, 300)
{
	struct ring ring = event_ring(PFM_FL_SYSTEM_WIDE);
	pid_t child = spawn(fire_forever, (void *)variant->module);

	pin(child, nr_cpus() - 1);
	must(subscribe(ring.fd, "test_noprint"));
	must(subscribe(ring.fd, "test_attached"));
	start_on(&ring, nr_cpus() - 1);

	for (int round = 0; round < 4; round++) {
		must(listen_to("test_noprint", TYPED_FORMAT));
		while ((!probe_calls() || !count_marker(&ring, "test_attached")) && within(MANY))
			usleep(1000);
		ASSERT_EQ(0, unload(round % 2 ? LISTENER : variant->module));
		ASSERT_EQ(0, unload(round % 2 ? variant->module : LISTENER));
		must(load(variant->module, ""));
	}
	kill_and_reap(child);
}

FIXTURE(modules) {};

FIXTURE_SETUP(modules)
{
	if (!prepare(NULL))
		SKIP(break, "no test modules, or not root");
}

FIXTURE_TEARDOWN(modules)
{
	unload_all();
}

TEST_F(modules, sites_of_one_name_are_one_marker)
{
	struct ring ring;

	must(load("mark_kprobe", ""));
	ring = watch_self(0, "test_plain");
	must(load("mark_tracer", ""));
	must(fire("mark_kprobe", "plain", 1));
	must(fire("mark_tracer", "plain", 2));
	must(unload("mark_kprobe"));
	must(fire("mark_tracer", "plain", 4));
	EXPECT_EQ(7, count_marker(&ring, "test_plain"));
}

TEST_F(modules, a_probe_may_come_before_its_marker)
{
	must(listen_to("test_plain", TYPED_FORMAT));
	EXPECT_EQ(0, marker_id("test_plain"));
	must(load("mark_jumpprobe", ""));
	must(fire("mark_jumpprobe", "plain", 2));
	EXPECT_EQ(2, probe_calls());
}

TEST_F(modules, a_probe_never_gets_arguments_of_another_format)
{
	EXPECT_EQ(-EINVAL, listen_to("page_fault", "address=%s"));

	must(listen_to("test_plain", "text=%s"));
	must(load("mark_jumpprobe", ""));
	must(fire("mark_jumpprobe", "plain", 2));
	EXPECT_EQ(0, probe_calls());
}

TEST_F(modules, formats_that_a_record_cannot_hold_are_refused)
{
	static const char *const bad[] = { "%f", "%*d", "%.4s", "%n", "50%", "%d%d%d%d%d%d%d%d%d" };

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, listen_to("test_unknown", bad[i]))
			TH_LOG("with %s", bad[i]);
	}
}

TEST_F(modules, a_second_format_keeps_a_module_out_and_leaves_nothing)
{
	EXPECT_EQ(-EINVAL, load("mark_clash", ""));
	EXPECT_EQ(0, marker_id("test_before_clash"));
	EXPECT_EQ(0, marker_id("test_after_clash"));
	EXPECT_STREQ("address=%lx ip=%lx", read_text(marker_file("page_fault", "format")));
}

TEST_F(modules, a_site_that_kprobes_refuse_is_reported)
{
	const char *since = mark_log();

	must(load("mark_kprobe", ""));
	EXPECT_EQ(-EINVAL, subscribe(event_ring(0).fd, "forbidden"));
	EXPECT_EQ(1, count_in_log(since, "it may need MARK_NOPROBE"));
}

TEST_HARNESS_MAIN
