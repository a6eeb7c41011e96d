// SPDX-License-Identifier: GPL-2.0
/*
 * These records have the time 0. Whatever changes after the attach is in a
 * ring with a later time, and so replaces them.
 */
#include <glob.h>
#include <limits.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "existing.h"
#include "mapped.h"
#include "stamps.h"
#include "symbols/symtab.h"
#include "util.h"

#define KERNEL_ANCHOR	"_stext"
#define COMM_SIZE	64
#define FORMAT_SIZE	4096

/* The fields of PERF_RECORD_MMAP2. */
struct mmap_fields {
	__u32 pid;
	__u32 tid;
	__u64 start;
	__u64 size;
	__u64 offset;
	union {
		struct perfmon_record_inode inode;
		struct {
			__u8 build_id_size;
			__u8 reserved[3];
			__u8 build_id[DATA_BUILD_ID_MAX];
		};
	};
	__u32 prot;
	__u32 flags;
};

static void add_mapping(struct writer *writer, struct mmap_fields fields, struct build_id id,
			const char *path)
{
	const struct writer_trailer trailer = { .pid = fields.pid, .tid = fields.pid };
	bool kernel = fields.pid == DATA_KERNEL_PID;
	__u16 misc = (kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
		     (id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);

	fields.tid = fields.pid;
	fields.prot |= PROT_READ | (kernel ? PROT_EXEC : 0);
	misc |= fields.prot & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA;
	fields.flags = fields.flags ?: MAP_PRIVATE;
	if (id.size) {
		fields.inode = (struct perfmon_record_inode){};
		fields.build_id_size = id.size;
		memcpy(fields.build_id, id.bytes, id.size);
	}
	writer_synthesize(writer, PERF_RECORD_MMAP2, misc, &fields, sizeof(fields), path, &trailer);
}

/* Returns the address of the lowest module above the kernel's start. */
static __u64 record_modules(struct writer *writer, __u64 kernel_start)
{
	FILE *file = fopen(MODULES_PATH, "re");
	__u64 lowest = ~0ULL;
	struct module module;

	if (!file)
		return lowest;
	while (modules_next(file, &module)) {
		const struct mmap_fields fields = {
			.pid = DATA_KERNEL_PID,
			.start = module.start,
			.size = module.size,
		};
		char *bracketed = xasprintf("[%s]", module.name);

		add_mapping(writer, fields, running_module_build_id(module.name), bracketed);
		if (module.start > kernel_start)
			lowest = MIN(lowest, module.start);
		free(bracketed);
	}
	fclose(file);
	return lowest;
}

void record_kernel_build(struct writer *writer)
{
	struct build_id id = running_kernel_build_id();

	if (id.size)
		writer_envelope(writer, DATA_RECORD_KERNEL_BUILD_ID, &id, sizeof(id));
}

void record_kernel(struct writer *writer)
{
	__u64 start = kallsyms_address(KALLSYMS_PATH, KERNEL_ANCHOR);
	struct mmap_fields kernel = { .pid = DATA_KERNEL_PID, .start = start, .offset = start };

	if (!start) {
		warning("kernel functions will be unnamed: " KALLSYMS_PATH " shows no addresses\n"
			"Run as root, lower kernel.kptr_restrict, or sample user mode with :u.");
		return;
	}
	kernel.size = record_modules(writer, start) - start;
	add_mapping(writer, kernel, running_kernel_build_id(), DATA_KERNEL_NAME KERNEL_ANCHOR);
}

static void add_user_mapping(struct writer *writer, pid_t tid, const struct mmap_fields *fields,
			     const char *path)
{
	const struct perfmon_record mmap = {
		.subject_pid = fields->pid,
		.subject_tid = tid,
		.mmap.start = fields->start,
		.mmap.size = fields->size,
		.mmap.inode = &fields->inode,
		.mmap.path = path,
	};
	int fd = open_mapped_file(&mmap);
	struct build_id id = file_build_id(fd);

	if (fd >= 0)
		close(fd);
	if (!id.size && fields->prot & PROT_EXEC)
		stamp_mapping(writer, &mmap);
	add_mapping(writer, *fields, id, path);
}

/* It asks a thread, because a process whose first thread has exited shows no mappings. */
static bool record_mappings(struct writer *writer, pid_t pid, pid_t tid)
{
	char *path = xasprintf("/proc/%d/maps", tid), *line = NULL, access[5];
	struct mmap_fields mapping = { .pid = pid };
	FILE *file = fopen(path, "re");
	bool any = false;
	size_t room;
	__u64 end;
	int name;

	while (file && getline(&line, &room, file) > 0) {
		if (sscanf(line, "%llx-%llx %4s %llx %x:%x %llu %n", &mapping.start, &end, access,
			   &mapping.offset, &mapping.inode.major, &mapping.inode.minor,
			   &mapping.inode.number, &name) != 7 ||
		    (!strchr(access, 'x') && !writer->events->attr.mmap_data))
			continue;
		line[MIN(strcspn(line, "\n"), (size_t)name + PATH_MAX)] = '\0';
		mapping.size = end - mapping.start;
		mapping.prot = (strchr(access, 'w') ? PROT_WRITE : 0) |
			       (strchr(access, 'x') ? PROT_EXEC : 0);
		mapping.flags = strchr(access, 's') ? MAP_SHARED : MAP_PRIVATE;
		add_user_mapping(writer, tid, &mapping, line[name] ? line + name : "//anon");
		any = true;
	}
	if (file)
		fclose(file);
	free(line);
	free(path);
	return any;
}

/* The threads of a process come together. @mapped is the last process whose mappings are in. */
static void record_thread(struct writer *writer, pid_t pid, pid_t tid, const char *comm,
			  pid_t *mapped)
{
	const struct writer_trailer trailer = { .pid = pid, .tid = tid };
	const __u32 fields[] = { pid, tid };

	writer_synthesize(writer, PERF_RECORD_COMM, 0, fields, sizeof(fields), comm, &trailer);
	if (pid != *mapped && record_mappings(writer, pid, tid))
		*mapped = pid;
}

static void record_all_threads(struct writer *writer)
{
	pid_t pid, tid, mapped = 0;
	char comm[COMM_SIZE];
	glob_t found;

	if (glob("/proc/[0-9]*/task/*/comm", GLOB_NOSORT, NULL, &found))
		return;
	for (char **path = found.gl_pathv; *path; path++)
		if (sscanf(*path, "/proc/%d/task/%d", &pid, &tid) == 2 &&
		    !perfmon_read_line(comm, sizeof(comm), "%s", *path))
			record_thread(writer, pid, tid, comm, &mapped);
	globfree(&found);
}

void record_threads(struct writer *writer, const struct target *target, size_t skip)
{
	const struct perfmon_thread *thread = target->threads.thread;
	pid_t mapped = 0;

	if (target->cpus.nr)
		record_all_threads(writer);
	for (size_t i = skip; i < target->threads.nr; i++)
		record_thread(writer, thread[i].pid, thread[i].tid, thread[i].comm, &mapped);
}

void record_marker_formats(struct writer *writer)
{
	char id[sizeof("4294967295\n")], format[FORMAT_SIZE];
	glob_t found;

	if (glob(PERFMON_SYSFS "/markers/*", 0, NULL, &found))
		return;
	for (char **path = found.gl_pathv; *path; path++)
		if (!perfmon_read_line(id, sizeof(id), "%s/id", *path) &&
		    !perfmon_read_line(format, sizeof(format), "%s/format", *path))
			writer_label(writer, strtoull(id, NULL, 10), basename(*path), format);
	globfree(&found);
}
