/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Marks and regions, for "pfm record --user-events". This header needs no
 * library and no perfmon kernel header, and does nothing on other kernels.
 *
 * A thread's first call registers a word with the kernel, which then keeps it
 * at 1 while somebody may listen and at 0 otherwise. So a call that nobody
 * listens to is one load and one branch. No call changes errno.
 *
 * The kernel must not be left writing into a library that has been unloaded.
 * Code compiled with -fPIC therefore registers nothing, and makes a system
 * call for each event, unless it defines PFM_MARK_NODELETE: a promise that it
 * ends up in a program, or in a library linked with -z nodelete.
 */
#ifndef PERFMON_MARK_H
#define PERFMON_MARK_H

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From <linux/perfmon.h>. */
enum {
	PFM_MARK_SYS_EVENT = 7,
	PFM_MARK_SYS_EVENT_WORD = 8,
	PFM_MARK_TYPE_MARK = 1,
	PFM_MARK_TYPE_BEGIN = 2,
	PFM_MARK_TYPE_END = 3,
	PFM_MARK_MAX_SIZE = 512
};

enum { PFM_MARK_IDLE, PFM_MARK_LISTENING, PFM_MARK_UNREGISTERED };

#define PFM_MARK_ATTRIBUTE(...) __attribute__((__VA_ARGS__))

/* One of each for a whole program or library, however many files include this. */
#define PFM_MARK_SHARED PFM_MARK_ATTRIBUTE(__weak__, __visibility__("hidden"))
extern __thread unsigned int pfm_mark_word PFM_MARK_SHARED;
__thread unsigned int pfm_mark_word = PFM_MARK_UNREGISTERED;
/* The first system call's number; 0 until it is known, -1 if there is none. */
extern long pfm_mark_base PFM_MARK_SHARED;
long pfm_mark_base;

/* A strict -std hides syscall() and O_CLOEXEC. */
long pfm_mark_syscall(long number, ...) __asm__("syscall");
#ifdef O_CLOEXEC
#define PFM_MARK_OPEN (O_RDONLY | O_CLOEXEC)
#else
#define PFM_MARK_OPEN O_RDONLY
#endif

#if !defined(__PIC__) || defined(__PIE__) || defined(PFM_MARK_NODELETE)
#define PFM_MARK_REGISTERS 1
#else
#define PFM_MARK_REGISTERS 0
#endif

static inline long pfm_mark_find_base(void)
{
	long base = __atomic_load_n(&pfm_mark_base, __ATOMIC_RELAXED);
	char text[16] = "";
	int fd;

	if (base)
		return base;
	fd = open("/sys/kernel/perfmon/syscall", PFM_MARK_OPEN);
	/* A shortage may pass, so the next call tries again. */
	if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		return 0;
	if (fd >= 0) {
		if (read(fd, text, sizeof(text) - 1) > 0)
			base = atol(text);
		close(fd);
	}
	base = base > 0 ? base : -1;
	__atomic_store_n(&pfm_mark_base, base, __ATOMIC_RELAXED);
	return base;
}

static inline unsigned int pfm_mark_state(void)
{
	return __atomic_load_n(&pfm_mark_word, __ATOMIC_RELAXED);
}

static inline void pfm_mark_register(void)
{
	long base = pfm_mark_find_base();

	if (!base)
		return;
	/* If the thread has another word already, this one stays at "listening". */
	__atomic_store_n(&pfm_mark_word, base < 0 ? PFM_MARK_IDLE : PFM_MARK_LISTENING,
			 __ATOMIC_RELAXED);
	if (base > 0 && PFM_MARK_REGISTERS)
		pfm_mark_syscall(base + PFM_MARK_SYS_EVENT_WORD, 0L, &pfm_mark_word);
}

PFM_MARK_ATTRIBUTE(__noinline__, __cold__, __unused__)
static void pfm_mark_emit(long type, const char *name)
{
	int saved = errno;

	if (pfm_mark_state() == PFM_MARK_UNREGISTERED)
		pfm_mark_register();
	if (pfm_mark_state() == PFM_MARK_LISTENING) {
		size_t size = name ? strlen(name) : 0;

		if (size > PFM_MARK_MAX_SIZE)
			size = PFM_MARK_MAX_SIZE;
		pfm_mark_syscall(pfm_mark_find_base() + PFM_MARK_SYS_EVENT, 0L, type, name, size);
	}
	errno = saved;
}

/**
 * pfm_mark() - note a moment
 * @name: any text; its first 512 bytes are recorded
 */
static inline void pfm_mark(const char *name)
{
	if (__builtin_expect(pfm_mark_state(), PFM_MARK_IDLE))
		pfm_mark_emit(PFM_MARK_TYPE_MARK, name);
}

/**
 * pfm_region_begin() - enter a region of the calling thread
 * @name: as for pfm_mark(). Regions may nest.
 */
static inline void pfm_region_begin(const char *name)
{
	if (__builtin_expect(pfm_mark_state(), PFM_MARK_IDLE))
		pfm_mark_emit(PFM_MARK_TYPE_BEGIN, name);
}

/**
 * pfm_region_end() - leave a region
 * @name: the text that pfm_region_begin() was given
 */
static inline void pfm_region_end(const char *name)
{
	if (__builtin_expect(pfm_mark_state(), PFM_MARK_IDLE))
		pfm_mark_emit(PFM_MARK_TYPE_END, name);
}

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_MARK_H */
