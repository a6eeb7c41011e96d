// SPDX-License-Identifier: GPL-2.0
/* The "default" format, as the clients of perfmon v3 know it. */

#include "sampling.h"

#define HEADER		sizeof(struct pfm_dfl_smpl_hdr)
#define ENTRY		sizeof(struct pfm_dfl_smpl_entry)
#define BUF_FLAGS	0x5a5a

struct buffer {
	int fd;
	const struct pfm_dfl_smpl_hdr *header;
};

static int create_default(int flags, uint64_t size)
{
	struct pfm_dfl_smpl_arg arg = { .buf_size = size, .buf_flags = BUF_FLAGS };

	return pfm_create(flags | PFM_FL_SMPL_FMT, NULL, PFM_DFL_SMPL_NAME, &arg, sizeof(arg));
}

static size_t min_space(void)
{
	struct pfarg_sinfo sinfo;
	size_t space = ENTRY;

	close(must(pfm_create(0, &sinfo, NULL, NULL, 0)));
	for (int i = 0; i < PFM_BV_WORDS; i++)
		space += __builtin_popcountll(sinfo.sif_avail_pmds[i]) * sizeof(uint64_t);
	return space;
}

/* A buffer that is full after @entries entries of @values values each. */
static struct buffer buffer_for(int flags, int entries, int values)
{
	size_t size = HEADER + (entries - 1) * (ENTRY + values * sizeof(uint64_t)) + min_space();
	int fd = must(create_default(flags, size));

	return (struct buffer) { fd, map_context(fd, size, PROT_READ, MAP_PRIVATE) };
}

static const struct pfm_dfl_smpl_entry *entry_at(struct buffer buffer, int index, int values)
{
	return (const void *)(buffer.header + 1) + index * (ENTRY + values * sizeof(uint64_t));
}

static int map_error(int fd, size_t size, int prot, int flags, off_t offset)
{
	return mmap(NULL, size, prot, flags, fd, offset) == MAP_FAILED ? errno : 0;
}

TEST(header_describes_an_empty_buffer)
{
	size_t size = 3 * getpagesize() + 512;
	struct pfm_dfl_smpl_hdr wanted = {
		.hdr_cur_offs = 128, .hdr_buf_size = size, .hdr_min_buf_space = min_space(),
		.hdr_version = 0x10000, .hdr_buf_flags = BUF_FLAGS,
	};
	void *header = map_context(must(create_default(0, size)), size, PROT_READ, MAP_PRIVATE);

	EXPECT_EQ(0, memcmp(header, &wanted, sizeof(wanted)));
}

TEST(bad_arguments_are_refused)
{
	struct pfm_dfl_smpl_arg arg = { .buf_size = 4096 };

	EXPECT_GE(create_default(0, HEADER + min_space()), 0);
	EXPECT_EQ(-EINVAL, create_default(0, HEADER + min_space() - 1));
	EXPECT_EQ(-E2BIG, create_default(0, UINT64_MAX));
	EXPECT_EQ(-EINVAL, pfm_create(PFM_FL_SMPL_FMT, NULL, "default", &arg, sizeof(arg) - 8));
	EXPECT_EQ(-EINVAL, pfm_create(PFM_FL_SMPL_FMT, NULL, "defaults", &arg, sizeof(arg)));
	EXPECT_EQ(-EFAULT, pfm_create(PFM_FL_SMPL_FMT, NULL, "default", NULL, sizeof(arg)));
}

TEST(mapping_is_read_only_and_no_longer_than_the_buffer)
{
	size_t page = getpagesize();
	int fd = must(create_default(0, page + 512));
	void *header = map_context(fd, 2 * page, PROT_READ, MAP_SHARED);

	EXPECT_EQ(EINVAL, map_error(fd, 3 * page, PROT_READ, MAP_PRIVATE, 0));
	EXPECT_EQ(EINVAL, map_error(fd, page, PROT_READ, MAP_PRIVATE, page));
	EXPECT_EQ(EINVAL, map_error(fd, page, PROT_READ | PROT_WRITE, MAP_PRIVATE, 0));
	EXPECT_EQ(EINVAL, map_error(fd, page, PROT_READ | PROT_WRITE, MAP_SHARED, 0));
	EXPECT_EQ(-1, mprotect(header, page, PROT_READ | PROT_WRITE));
	EXPECT_EQ(EINVAL, map_error(new_context(0), page, PROT_READ, MAP_PRIVATE, 0));
}

TEST_F(source, entries_have_their_origin_and_values_in_ascending_order)
{
	struct pfarg_pmd_attr attr = notifying(variant->pmd, PERIOD);
	struct buffer buffer = buffer_for(0, 10, 2);
	uint64_t time = now_ns();

	pin(0, nr_cpus() - 1);
	attr.reg_value = -2 * PERIOD;
	set_bit_in(attr.reg_smpl_pmds, PFM_PMD_PAGE_FAULTS);
	set_bit_in(attr.reg_smpl_pmds, PFM_PMD_MIGRATIONS);
	arm(buffer.fd, attr);
	must(write_pmd(buffer.fd, 0, PFM_PMD_MIGRATIONS, 77));
	must(write_pmd(buffer.fd, 0, PFM_PMD_PAGE_FAULTS, MILLION));
	start_on_self(buffer.fd);
	spin_until(peek(buffer.header->hdr_overflows));

	ASSERT_EQ(10, buffer.header->hdr_count);
	EXPECT_EQ(HEADER + 10 * (ENTRY + 16), buffer.header->hdr_cur_offs);
	for (int i = 0; i < 10; i++) {
		const struct pfm_dfl_smpl_entry *entry = entry_at(buffer, i, 2);
		const uint64_t *values = (const void *)(entry + 1);

		EXPECT_EQ(gettid(), entry->pid);
		EXPECT_EQ(getpid(), entry->tgid);
		EXPECT_EQ(variant->pmd, entry->ovfl_pmd);
		EXPECT_EQ(i ? -PERIOD : -2 * PERIOD, entry->last_reset_val);
		EXPECT_TRUE(entry->ip && !is_kernel_address(entry->ip));
		EXPECT_BETWEEN(time + 1, entry->tstamp, now_ns());
		EXPECT_EQ(nr_cpus() - 1, entry->cpu);
		EXPECT_EQ(0, entry->set | entry->reserved);
		EXPECT_EQ(77, values[0]);
		EXPECT_BETWEEN(MILLION, values[1], MILLION + 100);
		time = entry->tstamp;
	}
}

TEST_F(source, full_buffer_masks_and_restart_rewinds_it)
{
	struct pfarg_pmd_attr attr = notifying(variant->pmd, PERIOD);
	struct buffer buffer = buffer_for(0, 5, 0);

	attr.reg_long_reset = -3 * PERIOD;
	start_on_self(arm(buffer.fd, attr));
	for (int fills = 1; fills <= 3; fills++) {
		spin_until(is_readable(buffer.fd, 0));
		loop(4 * PERIOD);
		EXPECT_TRUE(is_masked(buffer.fd));
		EXPECT_EQ(PFM_MSG_OVFL, next_message(buffer.fd, 0, NULL));
		EXPECT_FALSE(is_readable(buffer.fd, 0));
		EXPECT_EQ(5, buffer.header->hdr_count);
		EXPECT_EQ(fills > 1 ? -3 * PERIOD : -PERIOD,
			  entry_at(buffer, 0, 0)->last_reset_val);
		EXPECT_EQ(-PERIOD, entry_at(buffer, 1, 0)->last_reset_val);

		must(stop(buffer.fd));
		ASSERT_EQ(0, restart(buffer.fd));
		EXPECT_EQ(0, buffer.header->hdr_count);
		EXPECT_EQ(HEADER, buffer.header->hdr_cur_offs);
		EXPECT_EQ(fills, buffer.header->hdr_overflows);
		must(start(buffer.fd));
	}
}

TEST_F(source, full_buffer_notifies_only_if_asked)
{
	struct buffer buffer = buffer_for(0, 2, 0);

	start_on_self(arm(buffer.fd, every(variant->pmd, PERIOD)));
	spin_until(is_masked(buffer.fd));
	EXPECT_EQ(1, buffer.header->hdr_overflows);
	EXPECT_FALSE(is_readable(buffer.fd, 0));
}

/* Writing the PMD takes away the overflow that waits, but the buffer is still full. */
TEST_F(source, attach_rewinds_a_buffer_that_was_left_full)
{
	struct buffer buffer = buffer_for(0, 2, 0);

	start_on_self(arm(buffer.fd, every(variant->pmd, PERIOD)));
	spin_until(is_masked(buffer.fd));
	must(detach(buffer.fd));
	EXPECT_EQ(2, buffer.header->hdr_count);

	must(pfm_attach(arm(buffer.fd, every(variant->pmd, PERIOD)), 0, gettid()));
	EXPECT_EQ(0, buffer.header->hdr_count);
	must(start(buffer.fd));
	spin_until(is_masked(buffer.fd));
	EXPECT_EQ(2, buffer.header->hdr_overflows);
	EXPECT_EQ(0, read_status(buffer.fd).lost);
}

TEST_F(source, short_resets_are_randomised_and_reach_the_named_pmds)
{
	struct pfarg_pmd_attr attr = every(variant->pmd, PERIOD / 4);
	struct pfarg_pmd_attr named = {
		.reg_num = PFM_PMD_MIGRATIONS, .reg_value = 5, .reg_short_reset = 9
	};
	struct buffer buffer = buffer_for(0, 40, 1);
	uint64_t seen = 0;

	pin(0, 0);
	attr.reg_flags = PFM_REGFL_RANDOM;
	attr.reg_random_mask = 0x3c;
	set_bit_in(attr.reg_smpl_pmds, named.reg_num);
	set_bit_in(attr.reg_reset_pmds, named.reg_num);
	must(write_attr(buffer.fd, named));
	start_on_self(arm(buffer.fd, attr));
	spin_until(peek(buffer.header->hdr_overflows));

	for (int i = 0; i < 40; i++) {
		seen |= attr.reg_short_reset - entry_at(buffer, i, 1)->last_reset_val;
		EXPECT_EQ(i ? 9 : 5, *(const uint64_t *)(entry_at(buffer, i, 1) + 1));
	}
	EXPECT_EQ(0x3c, seen);
}

TEST_F(source, mapping_outlives_close)
{
	struct buffer buffer = buffer_for(0, 1000, 0);
	uint64_t count;

	start_on_self(arm(buffer.fd, every(variant->pmd, PERIOD)));
	spin_until(peek(buffer.header->hdr_count) >= 3);
	close(buffer.fd);
	count = peek(buffer.header->hdr_count);
	loop(10 * PERIOD);
	/* Pages that have been dropped come back. */
	ASSERT_EQ(0, madvise((void *)buffer.header, getpagesize(), MADV_DONTNEED));
	EXPECT_EQ(count, peek(buffer.header->hdr_count));
	EXPECT_EQ(gettid(), entry_at(buffer, 2, 0)->pid);
}

static void run_100_periods(void *unused)
{
	loop(100 * PERIOD);
}

TEST_F(exact, blocking_loses_no_sample_between_buffers)
{
	struct buffer buffer = buffer_for(PFM_FL_NOTIFY_BLOCK, 7, 0);
	int fd = arm_event(buffer.fd, notifying(0, PERIOD), INSTRUCTIONS, USER);
	pid_t child = launch(fd, run_100_periods, NULL);
	uint64_t samples = 0;

	while (next_message(fd, PATIENCE_MS, NULL) == PFM_MSG_OVFL) {
		for (int i = 0; i < 7; i++)
			EXPECT_EQ(child, entry_at(buffer, i, 0)->pid);
		samples += buffer.header->hdr_count;
		ASSERT_EQ(0, restart(fd));
	}
	EXPECT_EQ(0, reap(child));
	/* Skid makes each period longer. */
	EXPECT_BETWEEN(100 - (slack(100) || skid()), samples + buffer.header->hdr_count, 100);
}

TEST_F(exact, each_pmd_has_its_own_entry_or_is_counted_as_lost)
{
	struct buffer buffer = buffer_for(0, 3, 0);

	arm_event(buffer.fd, every(0, PERIOD), INSTRUCTIONS, USER);
	arm_event(buffer.fd, every(1, PERIOD), INSTRUCTIONS, USER);
	start_on_self(buffer.fd);
	loop(3 * PERIOD);

	ASSERT_EQ(3, buffer.header->hdr_count);
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(i % 2, entry_at(buffer, i, 0)->ovfl_pmd);
		EXPECT_TRUE(is_in_loop(entry_at(buffer, i, 0)->ip));
	}
	EXPECT_EQ(1, buffer.header->hdr_overflows);
	EXPECT_EQ(1, read_status(buffer.fd).lost);
}

TEST_HARNESS_MAIN
