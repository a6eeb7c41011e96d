// SPDX-License-Identifier: GPL-2.0
/* PAPI counts and samples known loops through its perfmon2 component. */

#include <papi.h>

#include "kselftest_harness.h"

#define LENGTH		10000000LL
#define PERIOD		100000
/* Instructions of PAPI's own around a loop, and for each overflow, at most. */
#define OVERHEAD	20000
#define PER_OVERFLOW	200
/* known_loop() is no longer than this. */
#define LOOP_BYTES	16

/* libpfm3's names for the architectural events. */
#define INSTRUCTIONS	"INSTRUCTIONS_RETIRED"
#define BRANCHES	"BRANCH_INSTRUCTIONS_RETIRED"

/* Retires @length instructions, every other one a branch. */
static void __attribute__((noinline, aligned(LOOP_BYTES))) known_loop(long long length)
{
	asm volatile("1: sub $2, %0; jnz 1b" : "+r"(length) : : "cc");
}

static int overflows, overflows_in_loop;

static void overflowed(int set, void *address, long long vector, void *context)
{
	overflows++;
	overflows_in_loop += (size_t)(address - (void *)known_loop) < LOOP_BYTES;
}

FIXTURE(papi) {
	int set;
};

FIXTURE_SETUP(papi)
{
	self->set = PAPI_NULL;
	ASSERT_EQ(PAPI_VER_CURRENT, PAPI_library_init(PAPI_VER_CURRENT));
	ASSERT_STREQ("perfmon", PAPI_get_component_info(0)->name);
	ASSERT_EQ(PAPI_OK, PAPI_create_eventset(&self->set));
	ASSERT_EQ(PAPI_OK, PAPI_add_named_event(self->set, INSTRUCTIONS));
	ASSERT_EQ(PAPI_OK, PAPI_add_named_event(self->set, BRANCHES));
}

FIXTURE_TEARDOWN(papi)
{
	PAPI_shutdown();
}

TEST_F(papi, counts_a_loop_exactly)
{
	long long counts[3][2];

	/* The first round binds the library's calls. */
	for (int round = 0; round < 3; round++) {
		ASSERT_EQ(PAPI_OK, PAPI_start(self->set));
		known_loop((round + 1) * LENGTH);
		ASSERT_EQ(PAPI_OK, PAPI_stop(self->set, counts[round]));
	}
	EXPECT_EQ(LENGTH, counts[2][0] - counts[1][0]);
	EXPECT_EQ(LENGTH / 2, counts[2][1] - counts[1][1]);
	EXPECT_GE(counts[0][0], LENGTH);
	EXPECT_LE(counts[0][0], LENGTH + OVERHEAD);
}

TEST_F(papi, reads_and_resets_while_running)
{
	long long counts[2];

	ASSERT_EQ(PAPI_OK, PAPI_start(self->set));
	known_loop(LENGTH);
	ASSERT_EQ(PAPI_OK, PAPI_reset(self->set));
	for (int round = 1; round <= 2; round++) {
		known_loop(LENGTH);
		ASSERT_EQ(PAPI_OK, PAPI_read(self->set, counts));
		EXPECT_GE(counts[0], round * LENGTH);
		EXPECT_LE(counts[0], round * LENGTH + OVERHEAD);
	}
	ASSERT_EQ(PAPI_OK, PAPI_stop(self->set, counts));
}

TEST_F(papi, overflows_once_a_period)
{
	long long counts[2];
	int code;

	ASSERT_EQ(PAPI_OK, PAPI_event_name_to_code(INSTRUCTIONS, &code));
	ASSERT_EQ(PAPI_OK, PAPI_overflow(self->set, code, PERIOD, 0, overflowed));
	ASSERT_EQ(PAPI_OK, PAPI_start(self->set));
	known_loop(LENGTH + PERIOD / 2);
	ASSERT_EQ(PAPI_OK, PAPI_stop(self->set, counts));

	EXPECT_EQ(LENGTH / PERIOD, overflows);
	/* For such an event, the component gives the count since the last overflow. */
	EXPECT_GE(counts[0], PERIOD / 2);
	EXPECT_LE(counts[0], PERIOD / 2 + OVERHEAD + overflows * PER_OVERFLOW);
	EXPECT_GE(counts[1], (LENGTH + PERIOD / 2) / 2);
	EXPECT_EQ(overflows, overflows_in_loop);
}

TEST_HARNESS_MAIN
