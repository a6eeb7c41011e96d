// SPDX-License-Identifier: GPL-2.0
/* Records stay true beside what a distribution's kernel has: overlayfs and uprobes. */

#include <sys/auxv.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "sampling.h"

#define UPROBE_TYPE	"/sys/bus/event_source/devices/uprobe/type"
#define UPROBE_RETURN	1

FIXTURE_NEEDING(overlay, strstr(read_text("/proc/filesystems"), "overlay"), "no overlayfs")
FIXTURE_NEEDING(uprobes, *read_text(UPROBE_TYPE), "no uprobes")

TEST_F(overlay, a_mapping_names_the_file_that_stat_does)
{
	struct ring ring = roomy_ring(0, PFM_RING_MMAP);
	struct record record;
	struct stat status;
	int file;

	must(unshare(CLONE_NEWNS));
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(mount("none", "/tmp", "tmpfs", 0, NULL));
	must(chdir("/tmp"));
	must(mkdir("a", 0700) ?: mkdir("b", 0700) ?: mkdir("both", 0700));
	close(must(creat("a/code", 0700)));
	must(mount("none", "both", "overlay", 0, "lowerdir=a:b"));
	file = must(open("both/code", O_RDONLY));
	must(fstat(file, &status));

	start_on_self(ring.fd);
	map_context(file, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE);
	ASSERT_TRUE(ring_find(&ring, PERF_RECORD_MMAP2, &record));
	ASSERT_NE(NULL, record.mmap.inode);
	EXPECT_STREQ("/tmp/both/code", record.mmap.path);
	EXPECT_EQ(status.st_dev, makedev(record.mmap.inode->major, record.mmap.inode->minor));
	EXPECT_EQ(status.st_ino, record.mmap.inode->number);
}

static uintptr_t returns_to;

static __attribute_noinline__ void work(void)
{
	spin_for(5 * MSEC);
	asm volatile("");
}

static __attribute_noinline__ void probed(void)
{
	returns_to = (uintptr_t)__builtin_return_address(0);
	work();
	asm volatile("");
}

static __attribute_noinline__ void call_probed(void)
{
	probed();
	asm volatile("");
}

static void probe_return(void (*function)(void))
{
	/* The file begins with its header, and the program headers come right after. */
	uintptr_t base = getauxval(AT_PHDR) & -getpagesize();
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = read_number(UPROBE_TYPE), .config = UPROBE_RETURN,
		.uprobe_path = (uintptr_t)"/proc/self/exe",
		.probe_offset = (uintptr_t)function - base,
	};

	must(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
}

TEST_F(uprobes, a_call_chain_has_the_caller_and_not_the_trampoline)
{
	struct ring ring = ring_open(0, (struct pfm_ring_arg) { RING_SIZE, PERF_SAMPLE_CALLCHAIN });
	struct record record;
	uintptr_t caller;
	int found = 0;

	call_probed();
	caller = returns_to;
	probe_return(probed);
	start_on_self(arm(ring.fd, every(CLOCK, PERIOD)));
	call_probed();
	must(stop(ring.fd));

	ASSERT_NE(caller, returns_to);
	while (ring_find(&ring, PERF_RECORD_SAMPLE, &record)) {
		for (size_t i = 0; i < record.sample.nr_chain; i++) {
			EXPECT_NE(returns_to, record.sample.chain[i]);
			found += record.sample.chain[i] == caller;
		}
	}
	EXPECT_GE(found, 3);
}

TEST_HARNESS_MAIN
