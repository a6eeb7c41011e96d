/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A test's fixture says what it needs of the machine, and skips it elsewhere.
 * A runner that knows the machine leaves such tests out with "-F name". So
 * does "-V name" for a variant that is called after one of these.
 */
#ifndef PERFMON_TEST_FIXTURES_H
#define PERFMON_TEST_FIXTURES_H

#include "../kselftest_harness.h"
#include "common.h"

/* Keeps the compiler quiet in a program that has no test with a header's fixture. */
#define FIXTURE_MAY_BE_UNUSED(name) \
	static void *name##_functions[] __attribute__((unused)) = { name##_setup, name##_teardown }

#define FIXTURE_NEEDING(name, condition, lack)		\
	FIXTURE(name) {};				\
	FIXTURE_TEARDOWN(name) {}			\
	FIXTURE_SETUP(name)				\
	{						\
		if (!(condition))			\
			SKIP(break, lack);		\
	}						\
	FIXTURE_MAY_BE_UNUSED(name);

FIXTURE_NEEDING(no_pmu, !read_number(SYSFS "pmu_desc/counters"), "there is a PMU")
/* Hardware counters, which count cycles at least. */
FIXTURE_NEEDING(pmu, have_pmu(), "no PMU")
/* And they count a thread's own instructions. */
FIXTURE_NEEDING(exact, have_instructions(), "no instruction counter")
FIXTURE_NEEDING(smp, nr_cpus() > 1, "one CPU")
FIXTURE_NEEDING(pmu_smp, have_pmu() && nr_cpus() > 1, "no PMU, or one CPU")
FIXTURE_NEEDING(exact_smp, have_instructions() && nr_cpus() > 1,
		"no instruction counter, or one CPU")

#endif /* PERFMON_TEST_FIXTURES_H */
