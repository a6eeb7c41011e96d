// SPDX-License-Identifier: GPL-2.0
/*
 * Areas that keep their newest trace, and the record of a crash. Run as root;
 * "-v spe" or "-v etm" picks a unit.
 */

#include <sys/resource.h>

#include "by_thread.h"

#define AREA		(16 * getpagesize())
#define BAD_ADDRESS	0x18

FIXTURE(flight) {
	struct tracer tracer;
	struct pfm_ring_page *page;
	int fd;
};

FIXTURE_VARIANT(flight) {
	enum unit unit;
};

FIXTURE_VARIANT_ADD(flight, spe) { SPE };
FIXTURE_VARIANT_ADD(flight, etm) { ETM };

FIXTURE_SETUP(flight)
{
	self->tracer = tracer_open_with(PFM_FL_FOLLOW, PFM_RING_AUX_OVERWRITE | PFM_RING_CRASH,
					variant->unit, PFM_TRACE_USER, AREA);
	self->page = self->tracer.ring.page;
	self->fd = self->tracer.ring.fd;
	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	pin(0, 0);
	warm_up();
}

FIXTURE_TEARDOWN(flight)
{
}

static bool has_gap(int fd)
{
	return read_status(fd).flags & PFM_STATUS_TRACE_GAP;
}

/* Each turn is a chunk, so that none is larger than half the area. */
static void take_turns_until(struct tracer *tracer, enum code code, uint64_t head)
{
	while (aux_head(tracer) < head && within(MANY)) {
		take_turn(code);
		must(stop(tracer->ring.fd));
		must(start(tracer->ring.fd));
		/* Only the newest records are of use. */
		if (aux_head(tracer) + AREA < head)
			tracer->ring.page->data_tail = ring_head(tracer->ring.page);
	}
}

/* Decodes the chunks that are whole, up to a record of @type. Returns whether there is one. */
static bool decode_kept(struct tracer *tracer, uint32_t type, struct record *record)
{
	while (ring_next(&tracer->ring, record)) {
		if (record->type == type)
			return true;
		if (record->type != PERF_RECORD_AUX)
			continue;
		tracer->flags |= record->aux.flags & PERF_AUX_FLAG_TRUNCATED;
		if (record->aux.offset >= tracer->ring.page->aux_kept)
			decode_bytes(tracer, tracer->ring.page, record->aux.offset,
				     record->aux.size);
	}
	return false;
}

TEST_F(flight, keeps_the_newest_half_with_no_reader)
{
	struct record record;

	start_on_self(self->fd);
	take_turns_until(&self->tracer, BRANCHES, 3 * AREA);
	run_laps(2);
	ASSERT_EQ(0, stop(self->fd));

	EXPECT_EQ(AREA / 2, aux_head(&self->tracer) - self->page->aux_kept);
	decode_kept(&self->tracer, 0, &record);
	EXPECT_EQ(0, self->tracer.flags);
	EXPECT_LT(0, sight(&self->tracer.decoded, wl_branches, wl_branches_end).count);
	/* The unit may lose a little where the area wraps, and then says so. */
	if (!has_gap(self->fd))
		EXPECT_EQ(2, laps_seen(&self->tracer));
	EXPECT_LT(0, sight_loop(&self->tracer.decoded).count);
}

TEST_F(flight, announces_the_trace_of_a_thread_that_never_stops)
{
	struct sched_param first = { .sched_priority = 1 };
	struct tracer tracer = tracer_open_with(0, PFM_RING_AUX_OVERWRITE, variant->unit,
						PFM_TRACE_USER, LARGE);

	must(sched_setscheduler(0, SCHED_FIFO, &first));
	start_on_self(tracer.ring.fd);
	while (!aux_head(&tracer) && within(MANY))
		run_laps(1);
	EXPECT_GT(LARGE / 4, aux_head(&tracer));
	EXPECT_EQ(0, read_status(tracer.ring.fd).flags & PFM_STATUS_TRACE_GAP);
}

TEST_F(flight, holds_what_it_has_for_its_reader)
{
	uint64_t kept;

	start_on_self(self->fd);
	take_turns_until(&self->tracer, LOOP, AREA);
	self->page->aux_tail = PFM_AUX_HOLD;
	kept = __atomic_load_n(&self->page->aux_kept, __ATOMIC_SEQ_CST);
	take_turns_until(&self->tracer, LOOP, kept + AREA - getpagesize());
	for (int i = 0; i < 10; i++)
		run_laps(100);
	ASSERT_EQ(0, stop(self->fd));
	EXPECT_EQ(kept, self->page->aux_kept);
	EXPECT_GE(kept + AREA, aux_head(&self->tracer));
	EXPECT_TRUE(has_gap(self->fd));

	self->page->aux_tail = 0;
	ASSERT_EQ(0, start(self->fd));
	take_turns_until(&self->tracer, LOOP, kept + 2 * AREA);
	EXPECT_LT(kept + AREA, self->page->aux_kept);
}

static void load_from_nowhere(void *unused)
{
	run_laps(2);
	wl_loop((void *)BAD_ADDRESS, 1);
}

static void crash_a_child_and_go_on(void *child)
{
	stop_here();
	*(pid_t *)child = spawn(load_from_nowhere, NULL);
	reap(*(pid_t *)child);
	for (int i = 0; i < 1000; i++)
		take_turn(BRANCHES);
}

TEST_F(flight, keeps_the_way_to_a_crash_until_it_is_read)
{
	pid_t *child = shared_memory(sizeof(*child));
	pid_t parent = spawn_traced(self->fd, crash_a_child_and_go_on, child);
	const struct pfm_crash *crash;
	struct record record;

	let_go(parent);
	ASSERT_EQ(0, reap(parent));
	ASSERT_TRUE(decode_kept(&self->tracer, PFM_RECORD_CRASH, &record));
	EXPECT_LE(2 * WL_LOOP_INSNS * (variant->unit == SPE ? 1 : INTERVAL),
		  sight_loop(&self->tracer.decoded).count + 1);

	crash = record.body;
	ASSERT_EQ(sizeof(*crash), record.body_size);
	EXPECT_EQ(*child, record.tid);
	EXPECT_EQ(SIGSEGV, crash->signal);
	EXPECT_EQ(SEGV_MAPERR, crash->code);
	EXPECT_EQ(WL_ADDR(wl_loop), crash->ip);
	EXPECT_EQ(BAD_ADDRESS, crash->address);

	self->page->aux_tail = aux_head(&self->tracer);
	start_on_self(self->fd);
	take_turns_until(&self->tracer, LOOP, 3 * AREA);
	EXPECT_LT(2 * AREA, self->page->aux_kept);
}

static void stop_and_sleep(void *unused)
{
	stop_here();
	sleep_forever(NULL);
}

static bool is_crash(struct tracer *tracer, int signal, struct record *record)
{
	pid_t child = spawn_traced(tracer->ring.fd, stop_and_sleep, NULL);

	let_go(child);
	kill(child, signal);
	reap(child);
	return ring_find(&tracer->ring, PFM_RECORD_CRASH, record);
}

/* In place of an address, the signal has its sender's IDs. */
TEST_F(flight, a_crash_is_a_signal_that_dumps_core_whoever_sends_it)
{
	struct tracer silent = tracer_open(variant->unit, PFM_TRACE_USER, SMALL);
	struct record record;

	EXPECT_FALSE(is_crash(&silent, SIGSEGV, &record));
	EXPECT_FALSE(is_crash(&self->tracer, SIGTERM, &record));
	ASSERT_TRUE(is_crash(&self->tracer, SIGSEGV, &record));
	EXPECT_EQ(SI_USER, ((const struct pfm_crash *)record.body)->code);
	EXPECT_EQ(0, ((const struct pfm_crash *)record.body)->address);
}

TEST_HARNESS_MAIN
