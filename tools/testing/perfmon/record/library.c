// SPDX-License-Identifier: GPL-2.0
/* A shared library for subject.c to spend time in. */
#include "../loop.h"
#include "library.h"

void in_library(unsigned long n)
{
	loop(n);
}
