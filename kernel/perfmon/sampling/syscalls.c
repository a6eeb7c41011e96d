// SPDX-License-Identifier: GPL-2.0
/* The system calls for a program's own events: checking and copying. */

#include <linux/syscalls.h>
#include <linux/uaccess.h>

#include "../setup.h"
#include "event_word.h"
#include "user_event.h"

/**
 * sys_pfm_event - emit an event to the contexts that watch the caller
 * @flags: 0
 * @type: ``PFM_EVENT_*``
 * @payload: its bytes
 * @size: at most ``PFM_EVENT_MAX_SIZE``
 *
 * Return: 0 or -errno, the same whether or not anybody listens.
 */
SYSCALL_DEFINE4(pfm_event, int, flags, u32, type, const void __user *, payload, size_t, size)
{
	u64 bytes[PFM_EVENT_MAX_SIZE / sizeof(u64)] __uninitialized;

	if (flags || !type || (type > PFM_EVENT_REGION_END && type < PFM_EVENT_PRIVATE))
		return -EINVAL;
	if (size > sizeof(bytes))
		return -E2BIG;
	if (copy_from_user(bytes, payload, size))
		return -EFAULT;

	pfm_user_event(type, bytes, size);
	return 0;
}

/**
 * sys_pfm_event_word - register the word that says if anybody listens
 * @flags: 0
 * @word: the calling thread's own; NULL to have none
 *
 * Return: 0 or -errno.
 */
SYSCALL_DEFINE2(pfm_event_word, int, flags, u32 __user *, word)
{
	if (!pfm_ready)
		return -ENOSYS;
	return flags ? -EINVAL : pfm_event_word_set(word);
}
