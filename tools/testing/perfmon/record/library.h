/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMON_TESTING_LIBRARY_H
#define PERFMON_TESTING_LIBRARY_H

void in_library(unsigned long n);

#endif /* PERFMON_TESTING_LIBRARY_H */
