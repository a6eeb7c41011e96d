// SPDX-License-Identifier: GPL-2.0
/*
 * Writing a sample to a ring, as a PERF_RECORD_SAMPLE. The entries of perfmon
 * v3's own buffer are written in format_default.c.
 */

#include "callchain.h"
#include "ring.h"
#include "user_state.h"
#include "write_sample.h"

static u16 sample_cpu_mode(struct pt_regs *regs)
{
	if (!regs)
		return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	return user_mode(regs) ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
}

/* Raw data follows its 32-bit size, and is padded so that the two fill whole words. */
static size_t raw_field_size(const struct pfm_sample_data *data)
{
	return ALIGN(sizeof(u32) + data->raw_size, sizeof(u64));
}

/* Fills in @data for the fields in @type. Return: the bytes that those take. */
static size_t get_backend_data(struct pfm_instance *inst, const struct pfm_sample *sample,
			       u64 type, struct pfm_sample_data *data)
{
	const struct pfm_sample_ops *ops = &pfm_pmd_backend(inst->regs, sample->slot)->samples;

	*data = (struct pfm_sample_data) {};
	if (ops->fill)
		ops->fill(&sample->pmd->counter, type & ops->fields, data);
	if (WARN_ON_ONCE(data->raw_size > PFM_MAX_RAW_SIZE))
		data->raw_size = 0;

	return hweight64(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC)) * sizeof(u64) +
	       (type & PERF_SAMPLE_RAW ? raw_field_size(data) : 0);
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
 * The fields come in the order that <uapi/linux/perf_event.h> gives. For a @wait,
 * @sample has no PMD, and its registers are those of user mode.
 */
static __always_inline void write_sample_fields(struct pfm_instance *inst,
						const struct pfm_sample *sample, u64 type,
						bool wait)
{
	const struct pfm_stream *stream = inst->ctx->output.stream;
	bool wait_in_kernel = wait && stream->flags & PFM_RING_WAITS_KERNEL;
	struct pfm_record claimed __uninitialized, record;
	struct pfm_sample_data data __uninitialized;
	struct pfm_user_state user __uninitialized;
	const struct pfm_pmd *pmd = sample->pmd;
	u16 misc = sample_cpu_mode(sample->regs);
	size_t size = stream->sample_size;
	const u64 *chain = NULL;
	unsigned int depth = 0;

	if (type & PFM_BACKEND_FIELDS)
		size += get_backend_data(inst, sample, type, &data);
	if (type & PERF_SAMPLE_READ)
		size += pfm_counts_size(wait ? 0 : pmd->sampling.recorded);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		bool user_chain = !(stream->flags & PFM_RING_NO_USER_CHAIN);

		depth = wait_in_kernel ? pfm_callchain_of_wait(user_chain, &chain) :
					 pfm_callchain(sample->regs, user_chain, &chain);
		size += (1 + depth) * sizeof(u64);
	}
	if (type & PFM_USER_STATE_FIELDS)
		size += pfm_user_state_get(inst, sample->regs, wait, &user);
	wait_in_kernel &= !!depth;
	if (wait)
		misc = PFM_RECORD_MISC_WAIT | (wait_in_kernel ? PERF_RECORD_MISC_KERNEL : misc);
	if (!pfm_record_begin_sample(&claimed, inst, misc, size, wait ? 0 : inst->stamp))
		return;
	/* For one-word fields no function is given this copy, so it can stay in registers. */
	record = claimed;

	if (type & PERF_SAMPLE_IDENTIFIER)
		pfm_record_put(&record, wait ? stream->id : pmd->sampling.id);
	if (type & PERF_SAMPLE_IP)
		pfm_record_put(&record, wait_in_kernel ? chain[1] : pfm_sample_ip(sample));
	if (type & PERF_SAMPLE_TID)
		pfm_record_put_task(&record, current);
	if (type & PERF_SAMPLE_TIME)
		pfm_record_put(&record, record.time);
	if (type & PERF_SAMPLE_ADDR)
		pfm_record_put(&record, data.addr);
	if (type & PERF_SAMPLE_CPU)
		pfm_record_put_pair(&record, smp_processor_id(), 0);
	if (type & PERF_SAMPLE_PERIOD)
		pfm_record_put(&record, wait ? 0 : pmd->value - pmd->last_reset);
	if (type & PERF_SAMPLE_READ)
		pfm_record_put_counts(&record, inst->active, wait ? 0 : pmd->sampling.recorded);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		pfm_record_put(&record, depth);
		pfm_record_put_bytes(&record, chain, depth * sizeof(u64));
	}
	if (type & PERF_SAMPLE_RAW)
		put_raw_field(&record, &data);
	if (type & PFM_USER_STATE_FIELDS)
		pfm_user_state_put(&record, &user);
	if (type & PERF_SAMPLE_WEIGHT)
		pfm_record_put(&record, wait ? 0 : pmd->value);
	if (type & PERF_SAMPLE_DATA_SRC)
		pfm_record_put(&record, data.data_src);
	pfm_record_end_sample(&claimed);
}

static noinline void write_sample_of_any_type(struct pfm_instance *inst,
					      const struct pfm_sample *sample, u64 type)
{
	write_sample_fields(inst, sample, type, false);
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
		write_sample_fields(inst, sample, type & PFM_WORD_FIELDS, false);
	return false;
}

/* Writes where the current thread is as it leaves this CPU. Needs interrupts off. */
void pfm_write_wait(struct pfm_instance *inst)
{
	const struct pfm_sample sample = { .regs = pfm_user_regs() };

	write_sample_fields(inst, &sample,
			    inst->ctx->output.stream->sample_type & ~PFM_BACKEND_FIELDS, true);
}
