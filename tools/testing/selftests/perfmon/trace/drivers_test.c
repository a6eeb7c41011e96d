// SPDX-License-Identifier: GPL-2.0
/*
 * What perfmon's patches mend in the SPE and ETM drivers, seen through
 * perf_event_open(). Run as root; "-v spe" or "-v etm" picks a driver.
 */

#include "decoded.h"
#include "elsewhere.h"
#include "perf_aux.h"

#define SPE_CX_DISABLE	_BITULL(3)
#define PAGES		256

FIXTURE(driver) {
	struct perf_event_attr attr;
	struct aux_event event;
	struct decoded decoded;
	__u64 flags;
};

FIXTURE_VARIANT(driver) {
	enum unit unit;
	const char *pmu;
};

FIXTURE_VARIANT_ADD(driver, spe) { SPE, "arm_spe_0" };
FIXTURE_VARIANT_ADD(driver, etm) { ETM, "cs_etm" };

FIXTURE_SETUP(driver)
{
	self->attr = aux_attr(_metadata, variant->pmu, (struct perf_event_attr) {
		.config = variant->unit == ETM ? etm_contextid_bit(_metadata) : 0,
		.sample_period = 256,
		.exclude_kernel = 1,
	});
	run_on_cpu(_metadata, 0);
}

FIXTURE_TEARDOWN(driver)
{
}

static void run_loop(void *unused)
{
	__u64 data[2] = {};

	wl_loop(data, 1000);
}

/* Records @work, with the event @fd. */
static void record(struct __test_metadata *_metadata, FIXTURE_DATA(driver) * self, enum unit unit,
		   int fd, void (*work)(void *unused))
{
	struct aux_chunk chunk;

	aux_map(_metadata, &self->event, fd, PAGES);
	aux_enable(_metadata, &self->event);
	work(NULL);
	aux_disable(_metadata, &self->event);
	while (aux_next(_metadata, &self->event, &chunk)) {
		ASSERT_EQ(0, decode(unit, chunk.data, chunk.size, &self->decoded));
		self->flags |= chunk.flags;
		free(chunk.data);
	}
}

static int open_on_cpu0(struct perf_event_attr *attr, pid_t pid)
{
	return syscall(__NR_perf_event_open, attr, pid, 0, -1, 0);
}

/* The container shares our descriptors, and leaves its event in this one. */
#define HANDED_FD	100

static void open_for_the_host(void *attr)
{
	dup2(open_on_cpu0(attr, -1), HANDED_FD);
}

TEST_F(driver, gives_a_container_no_ids)
{
	ASSERT_TRUE(elsewhere(true, open_for_the_host, &self->attr));
	record(_metadata, self, variant->unit, HANDED_FD, run_loop);
	ASSERT_LT(0, sight_loop(&self->decoded).count);
	EXPECT_EQ(0, sight_all(&self->decoded).with_id);
}

static void run_loop_in_child(void *unused)
{
	elsewhere(false, run_loop, NULL);
}

/* The loop's event is inherited, by a fork inside the container. */
static void run_loop_in_container(void *unused)
{
	elsewhere(true, run_loop_in_child, NULL);
}

TEST_F(driver, gives_the_host_the_ids_of_a_container)
{
	struct sighting seen;

	self->attr.inherit = 1;
	record(_metadata, self, variant->unit, open_on_cpu0(&self->attr, 0), run_loop_in_container);
	seen = sight_loop(&self->decoded);
	ASSERT_LT(0, seen.count);
	EXPECT_EQ(seen.count, seen.with_id);
	EXPECT_LT(getpid(), seen.id);
}

FIXTURE(spe_driver) {
	FIXTURE_DATA(driver) base;
};

FIXTURE_VARIANT(spe_driver) {
};

FIXTURE_VARIANT_ADD(spe_driver, spe) {};

FIXTURE_SETUP(spe_driver)
{
	driver_setup(_metadata, &self->base, &_driver_spe_variant);
}

FIXTURE_TEARDOWN(spe_driver)
{
}

TEST_F(spe_driver, can_leave_ids_out)
{
	self->base.attr.config = SPE_CX_DISABLE;
	record(_metadata, &self->base, SPE, open_on_cpu0(&self->base.attr, 0), run_loop);
	ASSERT_LT(0, sight_loop(&self->base.decoded).count);
	EXPECT_EQ(0, sight_all(&self->base.decoded).with_id);
}

static void collide(void *unused)
{
	wl_barriers(10000);
}

TEST_F(spe_driver, flags_a_collision_before_the_buffer_fills)
{
	record(_metadata, &self->base, SPE, open_on_cpu0(&self->base.attr, 0), collide);
	ASSERT_LT(0, self->base.decoded.samples.count);
	EXPECT_EQ(PERF_AUX_FLAG_COLLISION, self->base.flags);
}

TEST_HARNESS_MAIN
