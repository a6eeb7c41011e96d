// SPDX-License-Identifier: GPL-2.0
/* The names come from libseccomp, which knows those of every architecture. */
#include <stdlib.h>

#include "marker.h"
#include "numbered.h"
#include "syscalls.h"
#include "util.h"

struct open_call {
	/* The key of a tree of numbered.h, so it comes first. */
	__u32 tid;
	struct record entry;
	char *name;
};

#ifdef WITHOUT_SECCOMP
static char *look_up(struct machine *machine, __u32 pid, int number)
{
	return NULL;
}
#else
#include <seccomp.h>

/* Only a 64-bit process has its vDSO above 4 GiB. */
static __u32 arch_of(struct machine *machine, __u32 pid)
{
	const struct ranges *mappings = machine_space(machine, pid, MODE_USER).mappings;
	bool narrow = mappings->root && !ranges_from(mappings, 1ULL << 32);
	__u32 arch = seccomp_arch_resolve_name(origin_arch(&machine->objects.origin));

	if (narrow && arch == SCMP_ARCH_X86_64)
		return SCMP_ARCH_X86;
	return narrow && arch == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : arch;
}

static char *look_up(struct machine *machine, __u32 pid, int number)
{
	__u32 arch = arch_of(machine, pid);

	return arch && number >= 0 ? seccomp_syscall_resolve_num_arch(arch, number) : NULL;
}
#endif

static char *name_of(struct input *input, const struct record *entry)
{
	struct cursor arguments = { entry->payload.bytes, entry->payload.size, false };
	int number = take_u64(&arguments);

	return look_up(&input->machine, entry->pid, number) ?: xasprintf("syscall %d", number);
}

/* @exit is NULL for a call that is not to be paired. */
static void close_call(struct syscalls *syscalls, struct open_call *call, const struct record *exit)
{
	syscalls->handle(exit ? call->name : NULL, &call->entry, exit, syscalls->arg);
	numbered_remove(&syscalls->threads, call);
	free(call->name);
	free(call);
}

bool syscalls_update(struct syscalls *syscalls, const struct record *record)
{
	const char *marker = record->type != PFM_RECORD_MARKER ? "" :
			     marker_name(&syscalls->input->reader, record);
	bool enters = !strcmp(marker, "syscall_entry"), exits = !strcmp(marker, "syscall_exit");
	struct open_call *call = numbered_find(&syscalls->threads, record->tid);

	/* A user event is made by a system call, whose slice would overlap a region's. */
	if (call && (enters || exits || record->type == PERF_RECORD_EXIT ||
		     record->type == PFM_RECORD_USER_EVENT))
		close_call(syscalls, call, exits ? record : NULL);
	else if (exits)
		syscalls->handle(NULL, NULL, record, syscalls->arg);

	if (enters) {
		call = numbered_get(&syscalls->threads, record->tid, sizeof(*call));
		call->entry = *record;
		call->name = name_of(syscalls->input, record);
	}
	return enters || exits;
}

void syscalls_finish(struct syscalls *syscalls)
{
	while (syscalls->threads)
		close_call(syscalls, *(struct open_call **)syscalls->threads, NULL);
}
