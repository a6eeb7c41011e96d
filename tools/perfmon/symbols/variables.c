// SPDX-License-Identifier: GPL-2.0
/*
 * A recording does not have all of a process's memory: perfmon writes no record for the
 * first thread's stack, for brk(), for the zeros after a program's data or for mremap().
 * So a variable is found from the mapping of its file's code and from that file's
 * segments, and an address that is in no mapping is named by where it lies.
 */
#include "util.h"
#include "variables.h"

static const char stack[] = "[stack]", heap[] = "[heap]", anonymous[] = "[anon]";

static const char *memory_name(struct machine *machine, const char *path)
{
	if (starts_with(path, "[stack"))
		return stack;
	if (!strcmp(path, heap))
		return heap;
	return is_anonymous(path) ? anonymous : machine_intern(machine, basename(path));
}

void machine_add_memory(struct machine *machine, const struct record *mmap)
{
	const struct range mapping = {
		.start = mmap->mmap.start,
		.end = mmap->mmap.start + mmap->mmap.size,
		.owner = (void *)memory_name(machine, mmap->mmap.path),
	};

	ranges_add(&tasks_process(&machine->tasks, mmap->pid)->memory, mapping);
}

static bool is_fileless(const char *name)
{
	return name == stack || name == heap || name == anonymous;
}

/* Finds how far from its linked addresses a file was loaded. */
static bool find_bias(const struct symtab *table, const struct range *code, __u64 *bias)
{
	for (size_t i = 0; i < table->nr_segments; i++) {
		const struct segment *segment = &table->segments[i];

		if (segment->executable && code->offset < segment->offset + segment->size &&
		    segment->offset < code->offset + (code->end - code->start)) {
			*bias = code->start - code->offset + segment->offset - segment->address;
			return true;
		}
	}
	return false;
}

static bool is_loaded(const struct symtab *table, __u64 linked)
{
	for (size_t i = 0; i < table->nr_segments; i++)
		if (linked - table->segments[i].address < table->segments[i].memory_size)
			return true;
	return false;
}

/* Whether the address is in a segment of the file that has this mapping of code. */
static bool find_in_file(struct machine *machine, const struct process *process,
			 const struct range *code, __u64 address, struct variable *variable)
{
	const struct range *now = code ? ranges_find(&process->memory, code->start) : NULL;
	const struct symbol *symbol;
	struct object *object;
	struct image *image;
	__u64 bias;

	/* No record tells of munmap(), but other memory may have taken a library's place. */
	if (!now || is_fileless(now->owner))
		return false;
	object = code->owner;
	image = starts_with(now->owner, object->name) ? object_image(&machine->objects, object) :
							NULL;
	if (!image || !find_bias(&image->table, code, &bias) ||
	    !is_loaded(&image->table, address - bias))
		return false;
	symbol = symtab_find(image_variables(image), address - bias);
	*variable = (struct variable){ symbol ? symbol->name : unknown_name, object->name };
	return true;
}

/*
 * The stack lies above all mappings. mmap() and mremap() fill the space from there down,
 * and the heap is far below them, after the program.
 */
static const char *name_by_place(const struct process *process, __u64 address)
{
	const struct range *above = ranges_from(&process->memory, address);

	if (!above || above->owner == stack)
		return stack;
	return above->start - address > above->start / 8 ? heap : anonymous;
}

struct variable machine_variable(struct machine *machine, __u32 pid, __u64 address)
{
	const struct process *process = tasks_find_process(&machine->tasks, pid);
	const struct range *mapping;
	struct variable variable;
	const char *name;

	if (address >> 63)
		return (struct variable){ unknown_name, machine_intern(machine, DATA_KERNEL_NAME) };
	if (!process || !process->memory.root)
		return (struct variable){ unknown_name, unknown_name };
	/* Data follows its file's code, but some linkers put constants before that. */
	if (find_in_file(machine, process, ranges_up_to(&process->mappings, address), address,
			 &variable) ||
	    find_in_file(machine, process, ranges_from(&process->mappings, address), address,
			 &variable))
		return variable;
	mapping = ranges_find(&process->memory, address);
	name = mapping ? mapping->owner : name_by_place(process, address);
	return (struct variable){ is_fileless(name) ? name : unknown_name, name };
}
