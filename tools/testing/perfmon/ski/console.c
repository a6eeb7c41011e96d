// SPDX-License-Identifier: GPL-2.0
/* Ski's standard input and output, as /dev/hvc0. */

#include <linux/module.h>
#include <linux/tty.h>

#include "hvc_console.h"
#include "simulator.h"

#define OUTPUT_BUFFER	4096

static int get_chars(u32 terminal, char *to, int room)
{
	int count = 0;

	while (count < room && (to[count] = ski_call(0, 0, 0, 0, SKI_GETCHAR)))
		count++;
	return count;
}

static int put_chars(u32 terminal, const char *from, int count)
{
	for (int i = 0; i < count; i++)
		ski_call(from[i], 0, 0, 0, SKI_PUTCHAR);
	return count;
}

static const struct hv_ops ops = { .get_chars = get_chars, .put_chars = put_chars };

static int __init console_start(void)
{
	ski_call(0, 0, 0, 0, SKI_CONSOLE_INIT);
	/* With no interrupt, the driver polls. */
	return PTR_ERR_OR_ZERO(hvc_alloc(0, 0, &ops, OUTPUT_BUFFER));
}
module_init(console_start);

MODULE_DESCRIPTION("Console of the Ski simulator");
MODULE_LICENSE("GPL");
