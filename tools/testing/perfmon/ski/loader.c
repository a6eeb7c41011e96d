// SPDX-License-Identifier: GPL-2.0
/*
 * Loads the files "image" and "initrd" from Ski's working directory, and enters
 * the first. Ski's arguments after the firmware's name are the command line.
 */

#include <linux/elf.h>
#include <linux/sizes.h>
#include <asm/setup.h>

#include "firmware.h"
#include "simulator.h"

#define FOR_READING	1
#define MAX_SEGMENTS	8
#define INITRD_START	SZ_128M
#define INITRD_ROOM	SZ_128M

static void __noreturn fail(const char *why)
{
	while (*why)
		ski_call(*why++, 0, 0, 0, SKI_PUTCHAR);
	ski_call(1, 0, 0, 0, SKI_EXIT);
	unreachable();
}

static long open_file(const char *name)
{
	long file = ski_call((long)name, FOR_READING, 0, 0, SKI_OPEN);

	if (file < 0)
		fail("firmware: there must be an image and an initrd\n");
	return file;
}

/* Return: how many bytes there were. */
static u32 read_file(long file, u64 offset, void *to, u32 size)
{
	struct { void *to; u32 size; } request = { to, size };
	struct { u32 file, size; } done = { file };

	if (ski_call(file, 1, (long)&request, offset, SKI_READ) ||
	    ski_call((long)&done, 0, 0, 0, SKI_WAIT))
		fail("firmware: cannot read a file\n");
	return done.size;
}

static void load_segment(long file, const struct elf64_phdr *segment)
{
	u8 *start = (u8 *)segment->p_paddr;

	read_file(file, segment->p_offset, start, segment->p_filesz);
	for (u64 at = segment->p_filesz; at < segment->p_memsz; at++)
		WRITE_ONCE(start[at], 0);
}

/* Return: the entry point. */
static u64 load_image(void)
{
	static struct elf64_phdr segments[MAX_SEGMENTS];
	static struct elf64_hdr header;
	long file = open_file("image");

	if (read_file(file, 0, &header, sizeof(header)) != sizeof(header) ||
	    header.e_machine != EM_IA_64 || header.e_phnum > MAX_SEGMENTS)
		fail("firmware: the image is not a vmlinux for ia64\n");
	read_file(file, header.e_phoff, segments, sizeof(segments));
	for (struct elf64_phdr *each = segments; each < segments + header.e_phnum; each++)
		if (each->p_type == PT_LOAD)
			load_segment(file, each);
	return header.e_entry;
}

void load_linux(void)
{
	static char command_line[COMMAND_LINE_SIZE];
	static struct ia64_boot_param boot;

	ski_call((long)command_line, 0, 0, 0, SKI_GET_ARGUMENTS);
	boot.command_line = (u64)command_line;
	boot.initrd_start = INITRD_START;
	boot.initrd_size = read_file(open_file("initrd"), 0, (void *)INITRD_START, INITRD_ROOM);
	if (boot.initrd_size == INITRD_ROOM)
		fail("firmware: the initrd must be under 128 MB\n");
	describe_machine(&boot);
	enter_linux(load_image(), &boot);
}
