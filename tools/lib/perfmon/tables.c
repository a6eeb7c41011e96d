// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * Finds and reads a processor's table. Each architecture has a folder, in which
 * mapfile.csv leads from the processor to a folder of JSON files.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "pmus.h"
#include "tables.h"

#ifndef PERFMON_TABLES_DIR
#define PERFMON_TABLES_DIR	"/usr/share/perfmon/pmu-events"
#endif

#define UNCORE_PREFIX		"uncore-"

/* A table, or why there is none. */
struct known_table {
	struct known_table *next;
	enum table_part part;
	struct table table;
	struct perfmon_error failure;
};

static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
static struct known_table *known_tables;

static const char *text_of(struct json_object *object, const char *field)
{
	struct json_object *value;

	return json_object_object_get_ex(object, field, &value) &&
	       json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

const char *perfmon_entry_text(const struct table_entry *entry, const char *field)
{
	const char *text = text_of(entry->own, field);

	return *text ? text : text_of(entry->standard, field);
}

const char *perfmon_entry_description(const struct table_entry *entry)
{
	const char *brief = perfmon_entry_text(entry, "BriefDescription");

	return *brief ? brief : perfmon_entry_text(entry, "PublicDescription");
}

int perfmon_entry_fields(const struct table_entry *entry,
			 int (*fn)(const char *field, const char *text, void *data), void *data)
{
	struct json_object *objects[] = { entry->standard, entry->own };
	struct json_object_iter field;

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		if (!json_object_is_type(objects[i], json_type_object))
			continue;
		json_object_object_foreachC(objects[i], field) {
			bool is_text = json_object_is_type(field.val, json_type_string);
			int ret = fn(field.key, is_text ? json_object_get_string(field.val) : NULL,
				     data);

			if (ret)
				return ret;
		}
	}
	return 0;
}

bool perfmon_entry_is_core(const struct table_entry *entry)
{
	const char *unit = perfmon_entry_text(entry, "Unit");

	return !*unit || !strncmp(unit, "cpu_", 4);
}

/* Where a hybrid processor shows only one PMU, that is its large cores'. */
bool perfmon_entry_is_for(const struct table_entry *entry, const char *pmu)
{
	const char *unit = perfmon_entry_text(entry, "Unit");

	return !*unit || !strcmp(unit, pmu && strcmp(pmu, "cpu") ? pmu : "cpu_core");
}

/* The Makefile links a tree's tables to the folder in which it builds pfm. */
static bool find_beside_program(char folder[PATH_MAX], const char *arch)
{
	char program[PATH_MAX] = "";

	if (getauxval(AT_SECURE) || readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
		return false;
	*basename(program) = '\0';
	return snprintf(folder, PATH_MAX, "%spmu-events/%s", program, arch) < PATH_MAX &&
	       !access(folder, F_OK);
}

static void find_architecture(char folder[PATH_MAX], const char *cpu)
{
	const char *arch = perfmon_cpu_is_arm(cpu) ? "arm64" : "x86";
	const char *given = secure_getenv("PERFMON_PMU_EVENTS");

	if (given && *given)
		snprintf(folder, PATH_MAX, "%s/%s", given, arch);
	else if (!find_beside_program(folder, arch))
		snprintf(folder, PATH_MAX, PERFMON_TABLES_DIR "/%s", arch);
}

/* A line is "pattern,version,folder,type", and the first that matches counts. */
static int find_processor(char folder[PATH_MAX], const char *arch, const char *cpu,
			  struct perfmon_error *err)
{
	char line[1024], pattern[256], name[256];
	bool found = false;
	FILE *map = NULL;

	errno = ENAMETOOLONG;
	if (snprintf(folder, PATH_MAX, "%s/mapfile.csv", arch) < PATH_MAX)
		map = fopen(folder, "re");
	if (!map)
		return perfmon_fail(err, errno,
				    "cannot read Linux's tables of events at %.200s: %m\n"
				    "Set PERFMON_PMU_EVENTS to tools/perf/pmu-events/arch of a Linux tree.",
				    folder);
	while (!found && fgets(line, sizeof(line), map))
		found = sscanf(line, "%255[^#,],%*[^,],%255[^,]", pattern, name) == 2 &&
			perfmon_cpu_matches(cpu, pattern);
	fclose(map);
	if (found && snprintf(folder, PATH_MAX, "%s/%s", arch, name) < PATH_MAX)
		return 0;
	return perfmon_fail(err, ENOENT, "Linux's tables of events lack the processor %s\n"
			    "PERFMON_PMU_EVENTS may name a newer tree's tools/perf/pmu-events/arch.",
			    cpu);
}

/* Each entry keeps its own object alive. A file that is no list describes groups. */
static int read_file(struct table *table, const char *folder, const char *name,
		     struct perfmon_error *err)
{
	struct table_entry *grown;
	struct json_object *list;
	char path[PATH_MAX];
	size_t nr;
	int fd;

	errno = ENAMETOOLONG;
	fd = snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX ?
	     open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	if (fd < 0)
		return perfmon_fail(err, errno, "cannot read %.200s: %m", path);
	list = json_object_from_fd(fd);
	close(fd);
	if (!list)
		return perfmon_fail(err, EINVAL, "the table of events %.200s is not JSON", path);
	nr = json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
	grown = reallocarray(table->entry, table->nr + nr + 1, sizeof(*grown));
	table->entry = grown ?: table->entry;
	for (size_t i = 0; i < nr && grown; i++)
		grown[table->nr++] = (struct table_entry){
			.own = json_object_get(json_object_array_get_idx(list, i)),
		};
	json_object_put(list);
	return grown ? 0 : perfmon_fail_memory(err);
}

static int is_json(const struct dirent *file)
{
	const char *dot = strrchr(file->d_name, '.');

	return dot && !strcmp(dot, ".json");
}

static int read_folder(struct table *table, const char *folder, enum table_part part,
		       struct perfmon_error *err)
{
	struct dirent **files;
	int nr = scandir(folder, &files, is_json, alphasort), ret = 0;

	if (nr < 0)
		return perfmon_fail(err, errno, "cannot read the table of events %.200s: %m",
				    folder);
	for (int i = 0; i < nr; i++) {
		bool uncore = !strncmp(files[i]->d_name, UNCORE_PREFIX, strlen(UNCORE_PREFIX));

		if (!ret && part == (uncore ? TABLE_UNCORE : TABLE_CORE))
			ret = read_file(table, folder, files[i]->d_name, err);
		free(files[i]);
	}
	free(files);
	return ret;
}

static void free_table(struct table *table)
{
	for (size_t i = 0; i < table->nr; i++) {
		json_object_put(table->entry[i].own);
		json_object_put(table->entry[i].standard);
	}
	free(table->entry);
	table->entry = NULL;
	table->nr = 0;
}

static struct json_object *find_standard(const struct table *standards, const char *name)
{
	for (size_t i = 0; i < standards->nr; i++) {
		struct json_object *object = standards->entry[i].own;

		if (!strcasecmp(name, text_of(object, "EventName")) ||
		    !strcasecmp(name, text_of(object, "MetricName")))
			return object;
	}
	return NULL;
}

/* An entry may name one of those that lie beside the map, and has its fields then. */
static int link_standards(struct table *table, const char *arch, struct perfmon_error *err)
{
	struct table standards = {};
	int ret = read_folder(&standards, arch, TABLE_CORE, err);

	for (size_t i = 0; i < table->nr && !ret; i++) {
		struct table_entry *entry = &table->entry[i];
		const char *name = text_of(entry->own, "ArchStdEvent");

		if (*name)
			entry->standard = json_object_get(find_standard(&standards, name));
		entry->event = perfmon_entry_text(entry, "EventName");
		if (*name && !entry->standard)
			ret = perfmon_fail(err, EINVAL,
					   "the tables in %.200s use '%.100s', but do not define it",
					   arch, name);
	}
	free_table(&standards);
	return ret;
}

static int pmu_id(const char *pmu)
{
	struct pmu_list pmus;

	if (!pmu)
		return PERFMON_ANY_PMU;
	perfmon_pmus_read(&pmus);
	for (unsigned int id = 0; id < pmus.nr; id++)
		if (!strcmp(pmu, pmus.name[id]))
			return id;
	return PERFMON_ANY_PMU;
}

static int read_table(struct known_table *known)
{
	struct perfmon_error *err = &known->failure;
	char arch[PATH_MAX], folder[PATH_MAX];

	find_architecture(arch, known->table.cpu);
	return find_processor(folder, arch, known->table.cpu, err) ?:
	       read_folder(&known->table, folder, known->part, err) ?:
	       link_standards(&known->table, arch, err);
}

static struct known_table *get_table(const char cpu[PERFMON_CPU_ID_SIZE], enum table_part part)
{
	struct known_table *known;

	for (known = known_tables; known; known = known->next)
		if (known->part == part && !strcmp(known->table.cpu, cpu))
			return known;
	known = calloc(1, sizeof(*known));
	if (!known)
		return NULL;
	memcpy(known->table.cpu, cpu, PERFMON_CPU_ID_SIZE);
	known->part = part;
	if (read_table(known))
		free_table(&known->table);
	known->next = known_tables;
	known_tables = known;
	return known;
}

int perfmon_table_get(const char *pmu, enum table_part part, const struct table **table,
		      struct perfmon_error *err)
{
	char cpu[PERFMON_CPU_ID_SIZE] = "";
	struct known_table *known;

#ifdef __ia64__
	return perfmon_fail(err, ENOENT, "Linux has no tables of events or metrics for ia64");
#endif
	if (perfmon_cpu_id(pmu_id(pmu), cpu, sizeof(cpu)))
		return perfmon_fail(err, ENOENT, "cannot tell which processor this is\n"
				    "Set PERFMON_CPUID to a name such as GenuineIntel-6-8F-4.");
	pthread_mutex_lock(&known_lock);
	known = get_table(cpu, part);
	pthread_mutex_unlock(&known_lock);
	if (!known)
		return perfmon_fail_memory(err);
	*table = &known->table;
	return known->failure.code ? perfmon_fail_as(err, &known->failure) : 0;
}
