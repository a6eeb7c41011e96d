/* SPDX-License-Identifier: GPL-2.0 */
/* Where the code is that a proof traces. */
#ifndef ARM_CODE_H
#define ARM_CODE_H

#include <fcntl.h>
#include <linux/elf.h>

#include "decoded.h"
#include "perf_aux.h"

/* Reads the kernel's code, as patched at boot, from /proc/kcore. */
static inline size_t read_any_code(__u64 address, void *to, size_t size)
{
	static struct elf64_phdr segments[64];
	static struct elf64_hdr header;
	static int kcore = -1;

	if (!(address >> 63))
		return ete_read_own_code(address, to, size);

	if (kcore < 0) {
		kcore = open("/proc/kcore", O_RDONLY);
		if (read(kcore, &header, sizeof(header)) < 0 ||
		    pread(kcore, segments, sizeof(segments), header.e_phoff) < 0)
			return 0;
	}
	for (size_t i = 0; i < header.e_phnum && i < ARRAY_SIZE(segments); i++) {
		__u64 offset = address - segments[i].p_vaddr;

		if (segments[i].p_type == PT_LOAD && offset < segments[i].p_memsz)
			return pread(kcore, to, size, segments[i].p_offset + offset) > 0 ? size : 0;
	}
	return 0;
}

extern const char __executable_start[];

/* perf takes the addresses of a filter as offsets in a file. */
static inline unsigned long file_offset(const void *address)
{
	return WL_ADDR(address) - WL_ADDR(__executable_start);
}

#endif /* ARM_CODE_H */
