// SPDX-License-Identifier: GPL-2.0
/* Prints the errno of pfm_create(), by the number that this kernel was built with. */

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	printf("%d\n", syscall(__NR_pfm_create, 0, NULL, NULL, NULL, 0) < 0 ? errno : 0);
	return 0;
}
