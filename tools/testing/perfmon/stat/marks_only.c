// SPDX-License-Identifier: GPL-2.0
/* <perfmon/mark.h> needs no library, and no perfmon in the kernel. */
#include <perfmon/mark.h>

int main(void)
{
	errno = EDOM;
	pfm_region_begin("main");
	pfm_mark(NULL);
	pfm_region_end("main");
	return errno != EDOM;
}
