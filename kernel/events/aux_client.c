// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware trace of one task, for users inside the kernel.
 *
 * A client has a kernel event on its task that is never enabled. So perf never
 * schedules it, but does count it when it keeps other events off an exclusive
 * PMU. The client's user puts it on the hardware and takes it off, in that task
 * and with interrupts off. Neither takes a lock of perf's, which is what lets a
 * stop be complete before anybody else can see that the task has stopped.
 *
 * When the AUX area is full, perf disables an ordinary event until its owner
 * enables it again. A client instead announces the gap once, and tries again
 * by timer until its reader has made room.
 *
 * Drivers that end their output from NMI are not supported.
 */

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/perf_aux_client.h>
#include <linux/perf_event.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "internal.h"

#define RETRY_NS	NSEC_PER_MSEC

/**
 * struct perf_aux_client - an event and the memory that it traces into
 * @event: the event
 * @rb: its buffer, which has no data pages, and whose AUX pages are the sink's
 * @sink: the user's
 * @cpu: where it is started, or -1
 * @added: the driver has it
 * @in_gap: a truncation has been announced, and trace has not resumed
 * @stall: takes it from the driver after a truncation
 * @retry: gives it back
 */
struct perf_aux_client {
	struct perf_event *event;
	struct perf_buffer *rb;
	struct perf_aux_sink *sink;
	int cpu;
	bool added;
	bool in_gap;
	struct irq_work stall;
	struct hrtimer retry;
};

/* Never called, as the event is never active. Its address marks an event as a client's. */
static void no_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	WARN_ON_ONCE(1);
}

static struct perf_aux_client *client_of(struct perf_event *event)
{
	return event->overflow_handler == no_overflow ? event->overflow_handler_context : NULL;
}

/* perf_aux_output_begin() trusts this value no more than one from user space. */
static void fetch_tail(struct perf_aux_client *client)
{
	WRITE_ONCE(client->rb->user_page->aux_tail, READ_ONCE(*client->sink->tail));
}

bool perf_aux_client_output(struct perf_event *event, u64 offset, u64 size, u64 flags)
{
	struct perf_aux_client *client = client_of(event);
	struct perf_aux_sink *sink;
	bool news;

	if (!client)
		return false;

	/* Padding moves the head too, and a reader must be able to free it. */
	sink = client->sink;
	news = flags & ~(u64)PERF_AUX_FLAG_PMU_FORMAT_TYPE_MASK &&
	       (!client->in_gap || offset != sink->head);
	if (size || news) {
		sink->head = offset + size;
		sink->output(sink, size, flags);
	}

	if (flags & PERF_AUX_FLAG_TRUNCATED) {
		client->in_gap = true;
		irq_work_queue(&client->stall);
	}
	/* A driver's interrupt handler begins its next chunk at once, and needs the new tail. */
	fetch_tail(client);
	return true;
}

bool perf_aux_client_output_id(struct perf_event *event, u64 hw_id)
{
	struct perf_aux_client *client = client_of(event);

	if (client)
		client->sink->output_id(client->sink, hw_id);
	return client;
}

static void add_to_driver(struct perf_aux_client *client)
{
	struct perf_event *event = client->event;

	fetch_tail(client);
	perf_pmu_disable(event->pmu);
	client->added = !event->pmu->add(event, PERF_EF_START);
	perf_pmu_enable(event->pmu);

	/* Drivers do not announce every failure: this CPU may lack the hardware. */
	if (client->added)
		client->in_gap = false;
	else
		perf_aux_client_output(event, client->rb->aux_head, 0, PERF_AUX_FLAG_TRUNCATED);
}

static void del_from_driver(struct perf_aux_client *client)
{
	struct perf_event *event = client->event;

	if (!client->added)
		return;

	perf_pmu_disable(event->pmu);
	event->pmu->del(event, 0);
	perf_pmu_enable(event->pmu);
	client->added = false;
}

/* After a truncation, a driver runs pending irq_work and expects that to stop its event. */
static void stall_after_truncation(struct irq_work *work)
{
	struct perf_aux_client *client = container_of(work, struct perf_aux_client, stall);

	if (READ_ONCE(client->cpu) == smp_processor_id() && client->in_gap) {
		del_from_driver(client);
		hrtimer_start(&client->retry, RETRY_NS, HRTIMER_MODE_REL_PINNED_HARD);
	}
}

static enum hrtimer_restart retry_after_stall(struct hrtimer *timer)
{
	add_to_driver(container_of(timer, struct perf_aux_client, retry));
	return HRTIMER_NORESTART;
}

/**
 * perf_aux_client_start - begin to trace, unless it has begun
 * @client: the client
 *
 * Context: the client's task, with interrupts off, and not NMI. The caller
 * stops the client before that task leaves the CPU.
 */
void perf_aux_client_start(struct perf_aux_client *client)
{
	lockdep_assert_irqs_disabled();

	if (client->cpu < 0) {
		WRITE_ONCE(client->cpu, smp_processor_id());
		add_to_driver(client);
	}
}

/**
 * perf_aux_client_stop - cease to trace, and announce all trace so far
 * @client: the client
 *
 * Context: as for perf_aux_client_start(), or any if the client is stopped.
 */
void perf_aux_client_stop(struct perf_aux_client *client)
{
	if (client->cpu < 0)
		return;

	lockdep_assert_irqs_disabled();
	WARN_ON_ONCE(client->cpu != smp_processor_id());
	/* The timer is this CPU's, so it cannot be running. */
	hrtimer_try_to_cancel(&client->retry);
	del_from_driver(client);
	WRITE_ONCE(client->cpu, -1);
}

static int usable_pmu_type(struct pmu *pmu)
{
	/*
	 * Only on an exclusive PMU does our event keep perf's own off the hardware.
	 * The driver must also take scattered pages, as the sink is from vmalloc().
	 */
	if (!pmu->setup_aux || !(pmu->capabilities & PERF_PMU_CAP_EXCLUSIVE) ||
	    pmu->capabilities & PERF_PMU_CAP_AUX_NO_SG)
		return -EOPNOTSUPP;
	return pmu->type;
}

static int open_event(struct perf_aux_client *client, struct task_struct *task,
		      struct perf_aux_source *source)
{
	struct perf_event_attr *attr = &source->attr;
	int type = perf_pmu_inspect(source->pmu, usable_pmu_type);
	struct perf_event *event;
	int err;

	if (type < 0)
		return type;
	/* CoreSight would take an empty mask to mean the kernel. */
	if (attr->exclude_user && attr->exclude_kernel)
		return -EINVAL;

	/* The checks of perf_event_open(), which kernel events skip. */
	err = security_perf_event_open(PERF_SECURITY_OPEN);
	if (!err && !attr->exclude_kernel)
		err = perf_allow_kernel();
	if (err)
		return err;

	attr->type = type;
	attr->size = sizeof(*attr);
	attr->disabled = 1;
	event = perf_event_create_kernel_counter(attr, -1, task, no_overflow, client);
	if (IS_ERR(event))
		return PTR_ERR(event);
	client->event = event;

	/* A driver may have put a period that it can keep in place of ours. */
	return event->hw.sample_period == attr->sample_period ? 0 : -EINVAL;
}

/* The filters name no file, so perf leaves them alone until it frees them. */
static int set_ranges(struct perf_event *event, const struct perf_aux_source *source)
{
	struct perf_addr_filters_head *head = &event->addr_filters;
	unsigned int count = 0;

	for (unsigned int i = 0; i < PERF_AUX_MAX_RANGES; i++) {
		struct perf_addr_filter *filter;

		if (!source->ranges[i].size)
			continue;
		if (count == event->pmu->nr_addr_filters)
			return -EOPNOTSUPP;
		filter = kzalloc(sizeof(*filter), GFP_KERNEL_ACCOUNT);
		if (!filter)
			return -ENOMEM;

		filter->action = PERF_ADDR_FILTER_ACTION_FILTER;
		filter->offset = source->ranges[i].start;
		filter->size = source->ranges[i].size;
		scoped_guard(raw_spinlock_irq, &head->lock) {
			list_add_tail(&filter->entry, &head->list);
			event->addr_filter_ranges[count].start = filter->offset;
			event->addr_filter_ranges[count++].size = filter->size;
			event->addr_filters_gen++;
		}
	}
	return count ? event->pmu->addr_filters_validate(&head->list) : 0;
}

static void *setup_aux(struct perf_event *event, void **pages, int nr_pages)
{
	struct task_struct *tombstone = event->owner;
	void *private;

	/*
	 * A CoreSight sink that CPUs share takes the trace of all events with one
	 * owner, and gives it to whichever stops last. Owned by the traced task,
	 * each client is a session to itself: while one has the sink, another's
	 * start fails, and that is announced as a gap.
	 */
	WRITE_ONCE(event->owner, event->hw.target);
	private = event->pmu->setup_aux(event, pages, nr_pages, false);
	WRITE_ONCE(event->owner, tombstone);
	return private;
}

static int attach_buffer(struct perf_aux_client *client)
{
	struct perf_aux_sink *sink = client->sink;
	int nr_pages = sink->size >> PAGE_SHIFT;
	struct perf_event *event = client->event;
	struct perf_buffer *rb;

	rb = rb_alloc(0, 0, -1, RING_BUFFER_WRITABLE);
	if (!rb)
		return -ENOMEM;
	client->rb = rb;

	rb->aux_pages = kvmalloc_array(nr_pages, sizeof(void *), GFP_KERNEL_ACCOUNT);
	if (!rb->aux_pages)
		return -ENOMEM;
	for (int i = 0; i < nr_pages; i++)
		rb->aux_pages[i] = page_address(vmalloc_to_page(sink->base + i * PAGE_SIZE));

	rb->aux_priv = setup_aux(event, rb->aux_pages, nr_pages);
	if (!rb->aux_priv)
		return -ENODEV;

	rb->aux_nr_pages = nr_pages;
	rb->aux_watermark = sink->size / 2;
	rb->aux_head = sink->head;
	rb->aux_wakeup = round_down(sink->head, sink->size / 2);
	/* These last until perf_aux_client_destroy(), so perf never frees the pages. */
	refcount_set(&rb->aux_refcount, 1);
	atomic_set(&rb->aux_mmap_count, 1);
	/* Pairs with the rcu_dereference() in ring_buffer_get(). */
	smp_store_release(&event->rb, rb);
	return 0;
}

/**
 * perf_aux_client_create - reserve a task's trace hardware
 * @task: the task, which the caller has the right to trace
 * @source: what to trace
 * @sink: where to; trace goes on from its head
 *
 * The caller's privilege and PID namespace count as an event owner's would.
 *
 * Context: may sleep, and takes the CPU hotplug lock.
 * Return: a stopped client, or an error pointer: -ENODEV if there is no such
 * PMU or it has nowhere to write, -EBUSY if it traces this task or any CPU for
 * somebody else, or an error of perf_event_open().
 */
struct perf_aux_client *perf_aux_client_create(struct task_struct *task,
					       struct perf_aux_source *source,
					       struct perf_aux_sink *sink)
{
	struct perf_aux_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);
	int err;

	if (!client)
		return ERR_PTR(-ENOMEM);

	client->sink = sink;
	client->cpu = -1;
	client->stall = IRQ_WORK_INIT_HARD(stall_after_truncation);
	hrtimer_init(&client->retry, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	client->retry.function = retry_after_stall;

	err = open_event(client, task, source) ?: set_ranges(client->event, source) ?:
	      attach_buffer(client);
	if (err) {
		perf_aux_client_destroy(client);
		return ERR_PTR(err);
	}
	return client;
}

/**
 * perf_aux_client_destroy - give the hardware back
 * @client: a stopped client
 *
 * Context: may sleep.
 */
void perf_aux_client_destroy(struct perf_aux_client *client)
{
	struct perf_event *event = client->event;
	struct perf_buffer *rb = client->rb;

	irq_work_sync(&client->stall);
	if (rb) {
		WRITE_ONCE(event->rb, NULL);
		if (rb->aux_priv)
			event->pmu->free_aux(rb->aux_priv);
		kvfree(rb->aux_pages);
		ring_buffer_put(rb);
	}
	if (event)
		perf_event_release_kernel(event);
	kfree(client);
}
