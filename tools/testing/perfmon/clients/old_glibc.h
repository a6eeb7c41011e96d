/* SPDX-License-Identifier: GPL-2.0 */
/* What libpfm3's examples expect of glibc's headers. Needs -fms-extensions. */
#ifndef PERFMON_OLD_GLIBC_H
#define PERFMON_OLD_GLIBC_H

#include <signal.h>
#include <sys/resource.h>

struct siginfo {
	siginfo_t;
};

#endif /* PERFMON_OLD_GLIBC_H */
