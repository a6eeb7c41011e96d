// SPDX-License-Identifier: GPL-2.0
/* A probe on the marker that the parameters name, which tells what it saw. */

#include <linux/marker.h>
#include <linux/module.h>
#include <linux/seq_buf.h>
#include <linux/stacktrace.h>

static char *name = "", *format = "";
module_param(name, charp, 0444);
MODULE_PARM_DESC(name, "The marker");
module_param(format, charp, 0444);
MODULE_PARM_DESC(format, "Its format, with at least one argument");

static atomic_t calls;
module_param_named(calls, calls.counter, int, 0444);
MODULE_PARM_DESC(calls, "How often the probe has run");

static unsigned long long first;
module_param(first, ullong, 0444);
MODULE_PARM_DESC(first, "The first argument of the last call");

static unsigned long stack[8];
static unsigned int depth;

static int callers_get(char *buffer, const struct kernel_param *param)
{
	struct seq_buf text;

	seq_buf_init(&text, buffer, PAGE_SIZE);
	for (unsigned int i = 0; i < depth; i++)
		seq_buf_printf(&text, "%ps ", (void *)stack[i]);
	return seq_buf_used(&text);
}

module_param_call(callers, NULL, callers_get, NULL, 0400);
MODULE_PARM_DESC(callers, "The functions through which the first call came");

static void listen(struct marker_probe *probe, const u64 *args)
{
	if (atomic_inc_return(&calls) == 1)
		depth = stack_trace_save(stack, ARRAY_SIZE(stack), 0);
	first = args[0];
	MARK_NOPROBE(test_in_probe, "calls=%d", atomic_read(&calls));
}

static struct marker_probe probe = { .func = listen };

static int __init listener_init(void)
{
	probe.name = name;
	probe.format = format;
	return marker_probe_register(&probe);
}
module_init(listener_init);

static void __exit listener_exit(void)
{
	marker_probe_unregister(&probe);
}
module_exit(listener_exit);

MODULE_DESCRIPTION("A probe to test markers with");
MODULE_LICENSE("GPL");
