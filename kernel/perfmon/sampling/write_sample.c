// SPDX-License-Identifier: GPL-2.0
/*
 * Writing a sample to a ring, as a PERF_RECORD_SAMPLE. The entries of perfmon
 * v3's own buffer are written in format_default.c.
 */

#include "callchain.h"
#include "ring.h"
#include "user_state.h"
#include "write_sample.h"

/* A record's header has 16 bits for its size. */
#define MAX_BODY	(round_down(U16_MAX, sizeof(u64)) - sizeof(struct perf_event_header))

/* Raw data follows its 32-bit size, and is padded so that the two fill whole words. */
static size_t raw_field_size(const struct pfm_sample_data *data)
{
	return ALIGN(sizeof(u32) + data->raw_size, sizeof(u64));
}

/*
 * Hardware that records user mode alone still has each return to it, and where that
 * was from. The drivers of some kernels pass those on.
 */
static bool branch_is_shown(const struct pfm_sample_data *data, unsigned int n)
{
	return data->kernel_branches ||
	       max(data->branches[n].from, data->branches[n].to) < TASK_SIZE_MAX;
}

static unsigned int nr_shown_branches(const struct pfm_sample_data *data)
{
	unsigned int count = 0;

	for (unsigned int n = 0; n < data->nr_branches; n++)
		count += branch_is_shown(data, n);
	return count;
}

static size_t data_fields_size(u64 type, const struct pfm_sample_data *data)
{
	size_t size = hweight64(type & PFM_DATA_FIELDS & ~PERF_SAMPLE_RAW) * sizeof(u64);

	if (type & PERF_SAMPLE_RAW)
		size += raw_field_size(data);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		size += nr_shown_branches(data) * sizeof(*data->branches);
	return size;
}

static void put_branch_field(struct pfm_record *record, const struct pfm_sample_data *data)
{
	pfm_record_put(record, nr_shown_branches(data));
	for (unsigned int n = 0; n < data->nr_branches; n++)
		if (branch_is_shown(data, n))
			pfm_record_put_bytes(record, &data->branches[n], sizeof(*data->branches));
}

static void put_raw_field(struct pfm_record *record, const struct pfm_sample_data *data)
{
	size_t early = min_t(size_t, data->raw_size, sizeof(u32));
	u32 first = 0;

	/* The size shares its word with the first bytes of the data. */
	if (early)
		memcpy(&first, data->raw, early);
	pfm_record_put_pair(record, raw_field_size(data) - sizeof(u32), first);
	pfm_record_put_bytes(record, data->raw + early, data->raw_size - early);
}

/*
 * The fields come in the order that <uapi/linux/perf_event.h> gives. The sample is
 * that of @pmd, with @regs; or else it is @given.
 */
static __always_inline void write_sample_fields(struct pfm_instance *inst, u64 type,
						const struct pfm_pmd *pmd, struct pt_regs *regs,
						const struct pfm_given_sample *given)
{
	static const struct pfm_sample_data no_data;
	const struct pfm_sample_data *data = given ? &given->data : &no_data;
	const struct pfm_stream *stream = inst->ctx->output.stream;
	u16 misc = given ? given->misc : pfm_cpu_mode(regs);
	struct pfm_record record __uninitialized;
	struct pfm_user_state user __uninitialized;
	const u64 *chain = given ? given->chain : NULL;
	unsigned int depth = given ? given->depth : 0;
	size_t size = stream->sample_size;

	if (type & PFM_DATA_FIELDS)
		size += data_fields_size(type, data);
	if (type & PERF_SAMPLE_READ)
		size += pfm_counts_size(given ? 0 : pmd->sampling.recorded);
	/*
	 * This can fault, and a sample of that fault would write over a chain. So it goes
	 * first, and a chain that was given is locked.
	 */
	if (type & PFM_USER_STATE_FIELDS) {
		int level = chain ? pfm_callchain_lock() : -1;

		user.wait = misc & PFM_RECORD_MISC_WAIT;
		user.under_locks = given && given->under_locks;
		size += pfm_user_state_get(inst, regs, &user);
		if (chain)
			pfm_callchain_unlock(level);
	}
	if (type & PERF_SAMPLE_CALLCHAIN) {
		if (!chain)
			depth = pfm_callchain(regs, pfm_has_user_chains(stream), &chain);
		size += (1 + depth) * sizeof(u64);
	}
	/* Only a long stack and a tracepoint's long data together can be too much. */
	if (type & PFM_USER_STATE_FIELDS && unlikely(size > MAX_BODY)) {
		user.stack_size -= size - MAX_BODY;
		size = MAX_BODY;
	}
	/* An overflow's time is that at which its counters were stopped. */
	if (!pfm_ring_begin(&record, inst, PERF_RECORD_SAMPLE, misc, PFM_HEADER_SIZE + size,
			    given ? 0 : inst->stamp))
		return;

	if (type & PERF_SAMPLE_IDENTIFIER)
		pfm_record_put(&record, given ? given->id : pmd->sampling.id);
	if (type & PERF_SAMPLE_IP)
		pfm_record_put(&record, given ? given->ip : pfm_ip_of(regs));
	if (type & PERF_SAMPLE_TID)
		pfm_record_put_task(&record, current);
	if (type & PERF_SAMPLE_TIME)
		pfm_record_put(&record, record.time);
	if (type & PERF_SAMPLE_ADDR)
		pfm_record_put(&record, data->addr);
	if (type & PERF_SAMPLE_CPU)
		pfm_record_put_pair(&record, smp_processor_id(), 0);
	if (type & PERF_SAMPLE_PERIOD)
		pfm_record_put(&record, given ? given->period : pmd->value - pmd->last_reset);
	if (type & PERF_SAMPLE_READ)
		pfm_record_put_counts(&record, inst->active, given ? 0 : pmd->sampling.recorded);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		pfm_record_put(&record, depth);
		pfm_record_put_bytes(&record, chain, depth * sizeof(u64));
	}
	if (type & PERF_SAMPLE_RAW)
		put_raw_field(&record, data);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		put_branch_field(&record, data);
	if (type & PFM_USER_STATE_FIELDS)
		pfm_user_state_put(&record, &user);
	if (type & PERF_SAMPLE_WEIGHT)
		pfm_record_put(&record, given ? given->weight : pmd->value);
	if (type & PERF_SAMPLE_DATA_SRC)
		pfm_record_put(&record, data->data_src);
	pfm_ring_leave(&record);
}

static noinline void write_sample_of_any_type(struct pfm_instance *inst,
					      const struct pfm_sample *sample, u64 type)
{
	write_sample_fields(inst, type, sample->pmd, sample->regs, NULL);
}

/**
 * pfm_write_sample - write one overflow to an instance's ring
 * @inst: the instance, which is held on this CPU
 * @sample: the overflow
 *
 * Most samples have one-word fields only. They get a copy of the code that is
 * compiled without the others.
 *
 * Context: interrupts off, or NMI.
 * Return: false, as a ring never fills. It counts a sample that does not fit as lost.
 */
bool pfm_write_sample(struct pfm_instance *inst, const struct pfm_sample *sample)
{
	u64 type = inst->ctx->output.stream->sample_type;

	if (type & ~PFM_WORD_FIELDS)
		write_sample_of_any_type(inst, sample, type);
	else
		write_sample_fields(inst, type & PFM_WORD_FIELDS, sample->pmd, sample->regs, NULL);
	return false;
}

/* Writes a sample of the current thread that no PMD took. Needs interrupts off. */
void pfm_write_given_sample(struct pfm_instance *inst, const struct pfm_given_sample *given)
{
	write_sample_fields(inst, inst->ctx->output.stream->sample_type, NULL, given->regs, given);
}

/* Writes where the current thread is as it leaves this CPU. Needs interrupts off. */
void pfm_write_wait(struct pfm_instance *inst)
{
	const struct pfm_stream *stream = inst->ctx->output.stream;
	struct pfm_given_sample wait = { .id = stream->id, .regs = pfm_user_regs() };

	if (stream->flags & PFM_RING_WAITS_KERNEL)
		wait.depth = pfm_callchain_of_wait(pfm_has_user_chains(stream), &wait.chain);
	wait.ip = wait.depth ? wait.chain[1] : pfm_ip_of(wait.regs);
	wait.misc = PFM_RECORD_MISC_WAIT |
		    (wait.depth ? PERF_RECORD_MISC_KERNEL : pfm_cpu_mode(wait.regs));
	pfm_write_given_sample(inst, &wait);
}

/* Records that the samples with this @id are held back, or no longer. Needs interrupts off. */
void pfm_write_throttle(struct pfm_instance *inst, u64 id, bool on)
{
	struct pfm_record record;

	if (!pfm_record_begin(&record, inst, on ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE,
			      0, 3 * sizeof(u64)))
		return;
	pfm_record_put(&record, record.time);
	pfm_record_put(&record, id);
	pfm_record_put(&record, id);
	pfm_record_end(&record);
}
