/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/*
 * A thread reads its own counters without a system call.
 *
 * The result is always the one that pfm_read() would give: wherever the
 * hardware cannot be read directly, the reader makes that call.
 */
#ifndef PERFMON_USER_READ_H
#define PERFMON_USER_READ_H

#include <errno.h>
#include <perfmon/error.h>
#include <perfmon/syscalls.h>
#include <stdint.h>
#include <sys/mman.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct perfmon_reader - one thread's view of one context
 * @thread: the thread that may use @page, or NULL
 * @page: the kernel's page, or NULL
 * @fd: the context, which the reader does not own
 */
struct perfmon_reader {
	const void *thread;
	const struct pfm_user_page *page;
	int fd;
};

#if defined(__aarch64__)
#define PERFMON_HAS_USER_READ 1

PERFMON_ATTRIBUTE(__always_inline__)
static inline const void *perfmon_this_thread(void)
{
	return __builtin_thread_pointer();
}

#define PERFMON_LOW_COUNTERS	"0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define PERFMON_HIGH_COUNTERS	"16,17,18,19,20,21,22,23,24,25,26,27,28,29,30"

/* Each counter has an instruction of its own, so this jumps into a table. */
PERFMON_ATTRIBUTE(__always_inline__)
static inline uint64_t perfmon_read_hardware(uint32_t index)
{
	uint64_t raw;

	__asm__ __volatile__("	adr	%0, 1f - 16\n"
			     "	add	%0, %0, %w1, uxtw #4\n"
			     "	br	%0\n"
			     "	hint	#36\n" /* An index of 0 reads nothing. */
			     "	b	2f\n"
			     "	nop\n"
			     "	nop\n"
			     "1:\n"
			     "	.irp	n, " PERFMON_LOW_COUNTERS "," PERFMON_HIGH_COUNTERS "\n"
			     "	hint	#36\n" /* bti j */
			     "	mrs	%0, pmevcntr\\n\\()_el0\n"
			     "	b	2f\n"
			     "	nop\n"
			     "	.endr\n"
			     "	hint	#36\n"
			     "	mrs	%0, pmccntr_el0\n"
			     "2:" : "=&r"(raw) : "r"(index));
	return raw;
}

/* Counters of 32 bits need one instruction to extend their sign, and not two. */
#define PERFMON_USUAL_SHIFT	32

PERFMON_ATTRIBUTE(__always_inline__)
static inline uint64_t perfmon_read_usual(const struct pfm_user_pmd *pmd)
{
	uint64_t offset, index;

	/* One instruction loads both fields, which GCC does not find by itself. */
#ifdef __clang__
	offset = pmd->offset;
	__builtin_memcpy(&index, (const char *)pmd + sizeof(offset), sizeof(index));
#else
	__asm__("ldp %0, %1, %2" : "=r"(offset), "=r"(index) : "Ump"(*pmd));
#endif
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		index >>= 32;
	return offset + (int32_t)perfmon_read_hardware((uint32_t)index);
}

#elif defined(__x86_64__) || defined(__i386__)
#define PERFMON_HAS_USER_READ 1

PERFMON_ATTRIBUTE(__always_inline__)
static inline const void *perfmon_this_thread(void)
{
	const void *self;

#ifdef __x86_64__
	__asm__("mov %%fs:0, %0" : "=r"(self));
#else
	__asm__("mov %%gs:0, %0" : "=r"(self));
#endif
	return self;
}

PERFMON_ATTRIBUTE(__always_inline__)
static inline uint64_t perfmon_read_hardware(uint32_t index)
{
	unsigned long low, high;

	__asm__ __volatile__("rdpmc" : "=a"(low), "=d"(high) : "c"(index - 1));
	return (uint64_t)high << 32 | low;
}

/* Counters of 48 bits have their sign in the upper half, as a 16-bit number. */
#define PERFMON_USUAL_SHIFT	16

PERFMON_ATTRIBUTE(__always_inline__)
static inline uint64_t perfmon_read_usual(const struct pfm_user_pmd *pmd)
{
	unsigned long low, high;

	__asm__ __volatile__("rdpmc" : "=a"(low), "=d"(high) : "c"(pmd->counter));
	return pmd->offset + low + ((uint64_t)(int16_t)high << 32);
}

#else
#define PERFMON_HAS_USER_READ 0

PERFMON_ATTRIBUTE(__always_inline__)
static inline const void *perfmon_this_thread(void)
{
	return NULL;
}

PERFMON_ATTRIBUTE(__always_inline__)
static inline uint64_t perfmon_read_hardware(uint32_t index)
{
	(void)index;
	__builtin_trap();
}

#define PERFMON_USUAL_SHIFT	0

PERFMON_ATTRIBUTE(__always_inline__)
static inline uint64_t perfmon_read_usual(const struct pfm_user_pmd *pmd)
{
	return perfmon_read_hardware(pmd->index);
}

#endif

/**
 * perfmon_reader_open() - prepare to read a context
 * @reader: filled in, and usable whatever the result
 * @fd: a context that is attached to the calling thread
 *
 * Return: 0 if this thread's reads can do without a system call, or the
 * negative errno that says why they cannot.
 */
static inline int perfmon_reader_open(struct perfmon_reader *reader, int fd)
{
	void *page;

	reader->thread = NULL;
	reader->page = NULL;
	reader->fd = fd;
	if (!PERFMON_HAS_USER_READ)
		return -EOPNOTSUPP;

	page = mmap(NULL, sizeof(*reader->page), PROT_READ, MAP_SHARED, fd, PFM_USER_PAGE_OFFSET);
	if (page == MAP_FAILED)
		return -errno;
	reader->page = (struct pfm_user_page *)page;
	reader->thread = perfmon_this_thread();
	return 0;
}

/**
 * perfmon_reader_close() - give up the page, and access to the hardware
 * @reader: one that no thread is reading through
 */
static inline void perfmon_reader_close(struct perfmon_reader *reader)
{
	if (reader->page)
		munmap((void *)reader->page, sizeof(*reader->page));
	reader->thread = NULL;
	reader->page = NULL;
}

PERFMON_ATTRIBUTE(__noinline__, __cold__, __unused__)
static int perfmon_reader_call(const struct perfmon_reader *reader, uint16_t set, uint16_t first,
			       unsigned int count, uint64_t *values)
{
	struct pfarg_pmr pmds[PFM_USER_PMDS];
	unsigned int i;
	int result;

	if (count > PFM_USER_PMDS || first + count > PFM_MAX_REGS)
		return -EINVAL;
	for (i = 0; i < count; i++) {
		struct pfarg_pmr pmd = { (uint16_t)(first + i), set, 0, 0 };

		pmds[i] = pmd;
	}
	result = perfmon_sys_read(reader->fd, 0, PFM_RW_PMD, pmds, count * sizeof(*pmds));
	for (i = 0; i < count && result >= 0; i++) {
		values[i] = pmds[i].reg_value;
		result |= pmds[i].reg_flags & PFM_REGFL_STATUS;
	}
	return result;
}

PERFMON_ATTRIBUTE(__always_inline__)
/**
 * perfmon_reader_read() - read consecutive PMDs
 * @reader: from perfmon_reader_open(), in any thread or process
 * @set: their event set
 * @first: the number of the first
 * @count: how many, from 1 to ``PFM_USER_PMDS``
 * @values: receives them; undefined after an error
 *
 * Safe in a signal handler.
 *
 * Return: 0 if the values are exact; the ``PFM_REGFL_STATUS`` bits that any of
 * them has; or the negative errno of pfm_read().
 */
static inline int perfmon_reader_read(const struct perfmon_reader *reader, uint16_t set,
				      uint16_t first, unsigned int count, uint64_t *values)
{
	const struct pfm_user_page *page = reader->page;
	uint32_t seq, shift, flags;
	uint64_t checked;
	unsigned int i;

	if (!PERFMON_HAS_USER_READ || reader->thread != perfmon_this_thread() ||
	    first >= PFM_USER_PMDS || count - 1 >= (unsigned int)(PFM_USER_PMDS - first))
		goto call;

	/* The kernel writes only while this thread is interrupted: no CPU barrier. */
	checked = (PFM_USER_ABSENT(first) << count) - PFM_USER_ABSENT(first) + UINT32_MAX;
	seq = page->seq;
	__asm__ __volatile__("" : "+r"(seq) : : "memory");
	if (__builtin_expect((page->summary & checked) == PFM_USER_EXACT(set, PERFMON_USUAL_SHIFT),
			     1)) {
#pragma GCC unroll 4
		for (i = 0; i < count; i++)
			values[i] = perfmon_read_usual(&page->pmds[first + i]);
		__asm__ __volatile__("" : : : "memory");
		if (__builtin_expect(page->seq == seq, 1))
			return 0;
	}

	do {
		seq = page->seq;
		__asm__ __volatile__("" : "+r"(seq) : : "memory");
		if (page->live_set != set + 1u)
			goto call;
		shift = page->shift;
		flags = page->flags;
#pragma GCC unroll 4
		for (i = 0; i < count; i++) {
			uint32_t index = page->pmds[first + i].index;

			/* The index that is tested must be the one that is used. */
			__asm__("" : "+r"(index));
			if (__builtin_expect(!index, 0))
				goto call;
			values[i] = page->pmds[first + i].offset +
				    ((int64_t)(perfmon_read_hardware(index) << shift) >> shift);
		}
		__asm__ __volatile__("" : : : "memory");
	} while (__builtin_expect(page->seq != seq, 0));
	return flags;

call:
	return perfmon_reader_call(reader, set, first, count, values);
}

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_USER_READ_H */
