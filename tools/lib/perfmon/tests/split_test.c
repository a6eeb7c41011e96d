// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* perfmon_events_split(). */
#include <perfmon/event.h>
#include <string.h>

#include "tap.h"

/* @expected has each item between angle brackets. */
static bool splits_into(const char *list, const char *expected)
{
	char found[256] = "", *end = found;
	const char *item;
	size_t length;

	while ((item = perfmon_events_split(&list, &length)))
		end += sprintf(end, "<%.*s>", (int)length, item);
	if (strcmp(found, expected))
		printf("# found %s\n", found);
	return !strcmp(found, expected);
}

TEST(commas_end_items)
{
	CHECK(splits_into("cycles", "<cycles>"));
	CHECK(splits_into("cycles:u,r08,cs", "<cycles:u><r08><cs>"));
}

TEST(white_space_around_an_item_is_left_out)
{
	CHECK(splits_into(" a ,\tb c\n", "<a><b c>"));
}

TEST(items_may_be_empty)
{
	CHECK(splits_into("", "<>"));
	CHECK(splits_into(",a, ,", "<><a><><>"));
}

TEST(terms_and_groups_stay_whole)
{
	CHECK(splits_into("spe/a=1,b=2/u,cs", "<spe/a=1,b=2/u><cs>"));
	CHECK(splits_into("{a,b}:k,{c,p/d,e/},f", "<{a,b}:k><{c,p/d,e/}><f>"));
}

TEST(what_is_not_closed_takes_the_rest)
{
	CHECK(splits_into("a,{b,c", "<a><{b,c>"));
	CHECK(splits_into("a,p/b,c", "<a><p/b,c>"));
	CHECK(splits_into("a},b", "<a}><b>"));
}

int main(void)
{
	return tap_run();
}
