// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <errno.h>
#include <perfmon/ring.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"
#include "sized.h"

/* The header of a record has 16 bits for its size. */
#define MAX_RECORD_SIZE	UINT16_MAX

static struct pfm_ring_page *ring_page(const struct perfmon_rings *rings, unsigned int index)
{
	return rings->base + index * rings->stride;
}

static size_t mapped_size(const struct perfmon_rings *rings)
{
	return rings->nr * rings->stride + rings->aux_size;
}

int perfmon_rings_map_sized(struct perfmon_rings *rings, size_t size, int fd,
			    struct perfmon_error *err)
{
	struct perfmon_rings new = {};
	struct pfm_ring_page *first;

	if (size < sizeof(new))
		return perfmon_fail_size(err, "perfmon_rings", size);
	/* The first page says how much there is to map. */
	first = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (first == MAP_FAILED)
		return perfmon_fail(err, errno, "cannot map the ring: %m");
	new.nr = first->nr_rings;
	new.stride = first->data_offset + first->data_size;
	new.aux_size = new.nr * first->aux_size;
	munmap(first, getpagesize());

	new.base = mmap(NULL, mapped_size(&new), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (new.base == MAP_FAILED)
		return perfmon_fail(err, errno, "cannot map the ring: %m");
	/*
	 * A program may have thousands of rings, and few records need much of this.
	 * Fresh pages take no memory until they are written, where malloc() would
	 * hand out pages that are in use already.
	 */
	new.joined = mmap(NULL, MAX_RECORD_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (new.joined == MAP_FAILED) {
		munmap(new.base, mapped_size(&new));
		return perfmon_fail_memory(err);
	}
	sized_copy_out(rings, size, &new, sizeof(new));
	return 0;
}

int perfmon_rings_map(struct perfmon_rings *rings, int fd, struct perfmon_error *err)
{
	return perfmon_rings_map_sized(rings, sizeof(*rings), fd, err);
}

static int drain_ring(struct pfm_ring_page *page, void *joined, perfmon_record_fn fn, void *data)
{
	/* Pairs with the kernel's release of the head: the records are whole. */
	__u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	const char *bytes = (char *)page + page->data_offset;
	__u64 tail = page->data_tail, size = page->data_size;

	while (tail != head) {
		size_t offset = tail & (size - 1), to_end = size - offset;
		/* Records are multiples of 8 bytes, so a header never wraps. */
		const struct perf_event_header *record = (const void *)(bytes + offset);
		size_t length = record->size;
		int ret;

		if (!length || length % sizeof(__u64) || length > head - tail || length > size)
			return -EBADMSG;
		if (length > to_end) {
			memcpy(mempcpy(joined, record, to_end), bytes, length - to_end);
			record = joined;
		}
		ret = fn(record, data);
		if (ret)
			return ret;
		tail += length;
		/* The record has been read before the kernel may write over it. */
		__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
	}
	return 0;
}

int perfmon_rings_drain(struct perfmon_rings *rings, perfmon_record_fn fn, void *data)
{
	int ret = 0;

	for (unsigned int i = 0; i < rings->nr && !ret; i++)
		ret = drain_ring(ring_page(rings, i), rings->joined, fn, data);
	return ret;
}

__u64 perfmon_rings_lost(const struct perfmon_rings *rings)
{
	__u64 lost = 0;

	for (unsigned int i = 0; i < rings->nr; i++)
		lost += __atomic_load_n(&ring_page(rings, i)->lost, __ATOMIC_RELAXED);
	return lost;
}

void perfmon_rings_unmap(struct perfmon_rings *rings)
{
	if (rings->base)
		munmap(rings->base, mapped_size(rings));
	if (rings->joined)
		munmap(rings->joined, MAX_RECORD_SIZE);
	*rings = (struct perfmon_rings){};
}
