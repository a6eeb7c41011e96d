// SPDX-License-Identifier: GPL-2.0
/* Matching events to counters, against a search that tries every way. */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "../match.h"

#define COUNTERS	6
#define ALL		GENMASK(COUNTERS - 1, 0)
#define EVEN		0x15
#define TRIALS		3000

/* Return: whether the events of @demand from number @first on fit the counters in @free. */
static bool fits_somehow(const struct pfm_demand *demand, unsigned int first, u32 free)
{
	if (first == demand->nr)
		return true;

	for (unsigned int low = 0; low < COUNTERS; low++) {
		u32 takes = (demand->paired & BIT(first) ? 3 : 1) << low;

		if (demand->allowed[first] & BIT(low) && !(takes & ~free) &&
		    fits_somehow(demand, first + 1, free ^ takes))
			return true;
	}
	return false;
}

static void check_against_search(struct kunit *test, const struct pfm_demand *demand, u32 cheap,
				 u32 dear)
{
	const u32 offers[] = { cheap, dear };
	struct pfm_match match;
	u32 used = 0;

	pfm_match_init(&match);
	if (!pfm_match_demand(&match, demand, offers, ARRAY_SIZE(offers))) {
		KUNIT_ASSERT_FALSE(test, fits_somehow(demand, 0, cheap | dear));
		return;
	}

	for (unsigned int event = 0; event < demand->nr; event++) {
		u32 takes = (demand->paired & BIT(event) ? 3 : 1) << match.index[event];

		KUNIT_ASSERT_TRUE(test, demand->allowed[event] & BIT(match.index[event]));
		KUNIT_ASSERT_EQ(test, 0, takes & (used | ~(cheap | dear)));
		used |= takes;
	}
	KUNIT_ASSERT_EQ(test, used, match.used);
	if (fits_somehow(demand, 0, cheap))
		KUNIT_ASSERT_EQ(test, 0, used & ~cheap);
}

static void try_random_demands(struct kunit *test, bool pairs)
{
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (unsigned int trial = 0; trial < TRIALS; trial++) {
		u32 cheap = prandom_u32_state(&random) & ALL;
		struct pfm_demand demand;

		pfm_demand_init(&demand, NULL);
		while (demand.nr <= trial % 5) {
			u32 bits = prandom_u32_state(&random);
			struct pfm_counter counter = { .allowed = pairs ? ALL : bits & ALL };

			if (pairs && bits % 3 == 0)
				counter = (struct pfm_counter) {
					.allowed = EVEN, .traits = PFM_COUNTER_PAIRED,
				};
			pfm_demand_add(&demand, &counter);
		}
		check_against_search(test, &demand, cheap, ALL & ~cheap & ~BIT(trial % 8));
	}
}

static void choosy_events_fit_whenever_they_can(struct kunit *test)
{
	try_random_demands(test, false);
}

static void pairs_fit_whenever_they_can(struct kunit *test)
{
	try_random_demands(test, true);
}

static struct kunit_case match_cases[] = {
	KUNIT_CASE(choosy_events_fit_whenever_they_can),
	KUNIT_CASE(pairs_fit_whenever_they_can),
	{}
};

static struct kunit_suite match_suite = {
	.name = "perfmon-match",
	.test_cases = match_cases,
};

kunit_test_suite(match_suite);
