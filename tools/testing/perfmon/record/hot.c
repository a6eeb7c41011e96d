// SPDX-License-Identifier: GPL-2.0
/*
 * Works in one function, which the build names with -DHOT. So two builds have
 * the same size and code, and differ only in what a profiler should call it.
 */
#include <stdlib.h>

#include "../loop.h"

static void HOT(unsigned long n)
{
	loop(n);
}

int main(int argc, char **argv)
{
	HOT(atol(argv[1]));
	return 0;
}
