// SPDX-License-Identifier: GPL-2.0
/* Linux describes both formats in tools/perf/Documentation/: jit-interface and jitdump. */
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "jit_lists.h"

#define DUMP_MAGIC		0x4a695444
/* Its times are from a counter of the processor's, and cannot be compared with ours. */
#define DUMP_OWN_CLOCK		1
#define DUMP_CODE_LOAD		0
#define DUMP_CODE_MOVE		1
#define DUMP_NAME_MAX		4096

struct dump_header {
	__u32 magic;
	__u32 version;
	__u32 size;
	__u32 machine;
	__u32 reserved;
	__u32 pid;
	__u64 time;
	__u64 flags;
};

struct dump_prefix {
	__u32 type;
	__u32 size;
	__u64 time;
};

/* The start of a record. After a load's name comes its code. */
struct dump_record {
	struct dump_prefix prefix;
	__u32 pid;
	__u32 tid;
	__u64 vma;
	union {
		struct {
			__u64 start;
			__u64 size;
			__u64 index;
			char name[DUMP_NAME_MAX];
		} load;
		struct {
			__u64 from;
			__u64 start;
			__u64 size;
			__u64 index;
		} move;
	};
};

bool is_jit_dump(const char *path)
{
	return !fnmatch("jit-[0-9]*.dump", basename(path), 0);
}

void jit_map_read(FILE *map, bool complete, jit_list_fn take, void *data)
{
	struct data_generated code = {};
	char *line = NULL, *name;
	ssize_t length;
	size_t room;

	clearerr(map);
	while ((length = getline(&line, &room, map)) > 0) {
		if (line[length - 1] != '\n' && !complete) {
			fseek(map, -length, SEEK_CUR);
			break;
		}
		line[strcspn(line, "\r\n")] = '\0';
		code.start = strtoull(line, &name, 16);
		code.size = strtoull(name, &name, 16);
		if (code.start && code.start + code.size > code.start && *name == ' ')
			take(code, name + 1, data);
	}
	free(line);
}

/* Returns false unless the whole record is in the file, which ends at @end. */
static bool read_record(FILE *dump, long at, long end, struct dump_record *record)
{
	size_t size;

	if (fseek(dump, at, SEEK_SET) || !fread(&record->prefix, sizeof(record->prefix), 1, dump) ||
	    record->prefix.size < sizeof(record->prefix) || record->prefix.size > end - at)
		return false;
	size = MIN(record->prefix.size, sizeof(*record) - 1) - sizeof(record->prefix);
	memset(&record->pid, 0, sizeof(*record) - sizeof(record->prefix));
	return fread(&record->pid, 1, size, dump) == size;
}

/* A move names its function only by an index. Compilers rarely move code, so it is searched for. */
static bool find_load(FILE *dump, long at, long end, __u64 index, struct dump_record *record)
{
	for (; read_record(dump, at, end, record); at += record->prefix.size)
		if (record->prefix.type == DUMP_CODE_LOAD && record->load.index == index)
			return true;
	return false;
}

void jit_dump_read(FILE *dump, jit_list_fn take, void *data)
{
	struct dump_record record, moved;
	struct dump_header header;
	long at = ftell(dump);
	struct stat status;

	rewind(dump);
	if (!fread(&header, sizeof(header), 1, dump) || header.magic != DUMP_MAGIC ||
	    header.size < sizeof(header) || fstat(fileno(dump), &status)) {
		rewind(dump);
		return;
	}
	for (at = MAX(at, (long)header.size); read_record(dump, at, status.st_size, &record);
	     at += record.prefix.size) {
		struct data_generated code = {
			.time = header.flags & DUMP_OWN_CLOCK ? 0 : record.prefix.time,
		};

		if (record.prefix.type == DUMP_CODE_LOAD) {
			code.start = record.load.start;
			code.size = record.load.size;
			take(code, record.load.name, data);
		} else if (record.prefix.type == DUMP_CODE_MOVE &&
			   find_load(dump, header.size, at, record.move.index, &moved)) {
			code.start = record.move.start;
			code.size = record.move.size;
			take(code, moved.load.name, data);
		}
	}
	fseek(dump, at, SEEK_SET);
}
