/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The body of a module that fires markers, compiled once in each mode. Writing
 * "ACTION COUNT" to its parameter "fire" runs one of the actions below.
 */
#ifndef _PERFMON_MARKER_TEST_SITES_H
#define _PERFMON_MARKER_TEST_SITES_H

#include <linux/console.h>
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/marker.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <trace/events/kmem.h>

#define NMI_PERIOD	500000
#define NMI_PATIENCE	(20 * HZ)

static atomic_t evaluated;
module_param_named(evaluated, evaluated.counter, int, 0444);
MODULE_PARM_DESC(evaluated, "How often a marker has evaluated its arguments");

static int serial(void)
{
	return atomic_inc_return(&evaluated);
}

#define TYPED_FORMAT	"serial=%d small=%hd text=%s wide=%llx unsigned=%u"

/* The asm keeps the loop when nothing else is in it. */
#define DEFINE_LOOP(class, mark)						\
static int fire_##class(unsigned int count)					\
{										\
	while (count--) {							\
		mark(test_##class, TYPED_FORMAT, serial(), (short)-2, #class,	\
		     0x123456789abcdef0ULL, UINT_MAX);				\
		asm volatile("");						\
	}									\
	return 0;								\
}

DEFINE_LOOP(plain, MARK)
DEFINE_LOOP(noprobe, MARK_NOPROBE)
DEFINE_LOOP(noprint, MARK_NOPRINT)

static int fire_empty(unsigned int count)
{
	while (count--)
		asm volatile("");
	return 0;
}

DEFINE_TRACEPOINT_MARK(test_attached, kfree, TP_PROTO(unsigned long caller, const void *object),
		       "object=%p", object);

static __always_inline void inlined(int copy)
{
	MARK_NOPRINT(test_inlined, "copy=%d", copy);
}

/* No arguments, the most, strings that are missing or too long, and inlining. */
static int fire_shapes(unsigned int count)
{
	static const char *missing;
	char *text = kzalloc(count + 1, GFP_KERNEL);

	if (!text)
		return -ENOMEM;
	memset(text, 'x', count);

	MARK_NOPRINT(test_empty, "");
	MARK_NOPRINT(test_eight, "%d %ld %zu %c %#x %p 100%% %5u %lld",
		     1, 2L, (size_t)3, 4, 5, (void *)6, 7, 8LL);
	MARK_NOPRINT(test_strings, "%s %s %s %d", READ_ONCE(missing), text, "end", 9);
	inlined(1);
	inlined(2);
	kfree(text);
	return 0;
}

static void console_write(struct console *console, const char *text, unsigned int length)
{
	MARK_NOPRINT(test_console, "serial=%d", serial());
}

static int fire_console(unsigned int count)
{
	struct console console = {
		.name = "mark", .write = console_write, .flags = CON_ENABLED, .index = -1,
	};

	register_console(&console);
	while (count--) {
		pr_warn("%s: a line for the console\n", KBUILD_MODNAME);
		fire_plain(1);
	}
	return unregister_console(&console);
}

static atomic_t overflows;

static bool nmi_wanted;

static void overflowed(struct perf_event *event, struct perf_sample_data *data,
		       struct pt_regs *regs)
{
	if (!READ_ONCE(nmi_wanted))
		return;
	MARK_NOPRINT(test_nmi, "serial=%d in_nmi=%d", serial(), !!in_nmi());
	atomic_inc(&overflows);
}

/* Fires markers meanwhile, so that some NMIs interrupt one. */
static int fire_nmi(unsigned int count)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = NMI_PERIOD,
	};
	unsigned long deadline = jiffies + NMI_PATIENCE;
	struct perf_event *event;

	atomic_set(&overflows, 0);
	event = perf_event_create_kernel_counter(&attr, -1, current, overflowed, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event);

	/* In a context switch, the event counts for a moment while no context is loaded. */
	preempt_disable();
	WRITE_ONCE(nmi_wanted, true);
	while (atomic_read(&overflows) < count && time_before(jiffies, deadline)) {
		fire_noprint(1);
		udelay(3);
	}
	WRITE_ONCE(nmi_wanted, false);
	preempt_enable();
	perf_event_release_kernel(event);
	return atomic_read(&overflows) < count ? -ETIMEDOUT : 0;
}

static int in_handler(struct kprobe *kprobe, struct pt_regs *regs)
{
	MARK_NOPROBE(test_handler, "serial=%d", serial());
	return 0;
}

NOKPROBE_SYMBOL(in_handler);

static int fire_with_kprobe(struct kprobe *kprobe, int (*fire)(unsigned int), unsigned int count)
{
	int err;

	kprobe->pre_handler = in_handler;
	err = register_kprobe(kprobe);
	if (!err) {
		err = fire(count);
		unregister_kprobe(kprobe);
	}
	return err;
}

static int sleep_briefly(unsigned int count)
{
	while (count--)
		msleep_interruptible(0);
	return 0;
}

static int fire_handler(unsigned int count)
{
	struct kprobe kprobe = { .symbol_name = "msleep_interruptible" };

	return fire_with_kprobe(&kprobe, sleep_briefly, count);
}

/* Each record that is written fires another marker. */
static int fire_output(unsigned int count)
{
	struct kprobe kprobe = { .symbol_name = "pfm_record_begin" };

	return fire_with_kprobe(&kprobe, fire_noprobe, count);
}

/* The wrong class for such a function. */
static int fire_forbidden(unsigned int count)
{
	MARK(forbidden, "");
	return 0;
}

NOKPROBE_SYMBOL(fire_forbidden);

static const struct {
	const char *name;
	int (*fire)(unsigned int count);
} actions[] = {
	{ "plain", fire_plain },
	{ "noprobe", fire_noprobe },
	{ "noprint", fire_noprint },
	{ "empty", fire_empty },
	{ "shapes", fire_shapes },
	{ "console", fire_console },
	{ "nmi", fire_nmi },
	{ "handler", fire_handler },
	{ "output", fire_output },
	{ "forbidden", fire_forbidden },
};

static int fire_set(const char *value, const struct kernel_param *param)
{
	unsigned int count;
	char name[16];

	if (sscanf(value, "%15s %u", name, &count) != 2)
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (!strcmp(name, actions[i].name))
			return actions[i].fire(count);
	return -EINVAL;
}

module_param_call(fire, fire_set, NULL, NULL, 0200);
MODULE_PARM_DESC(fire, "An action and a count");

/* This site outlives its code. */
static int __init sites_init(void)
{
	MARK_NOPRINT(test_init, "");
	return 0;
}
module_init(sites_init);

static void __exit sites_exit(void)
{
}
module_exit(sites_exit);

#endif /* _PERFMON_MARKER_TEST_SITES_H */
