// SPDX-License-Identifier: GPL-2.0
/*
 * Names the addresses of a sample. A profile has few addresses and many samples, so
 * all that is learnt of a place in an object is kept.
 */
#include <stdint.h>
#include <stdlib.h>

#include "demangle.h"
#include "machine.h"
#include "rules.h"
#include "source.h"
#include "sources.h"
#include "util.h"

struct place {
	/* The key of a hash table: the object, and the offset in its file or else the address. */
	__u64 key[2];
	/* The frame of the function that has the symbol, with no ip. */
	struct frame frame;
	/* What to count a sample in, or NULL. */
	struct note *note;
	/* Those of the inlined functions, innermost first. */
	struct frame *inlined;
	size_t nr_inlined;
};

/* Frees @text. */
static const char *intern(struct machine *machine, char *text)
{
	const char *kept = text ? machine_intern(machine, text) : NULL;

	free(text);
	return kept;
}

static void leave_unnamed(struct machine *machine, struct frame *frame)
{
	frame->function = unknown_name;
	frame->label = intern(machine, xasprintf("%s 0x%llx", unknown_name,
						 frame->start ?: frame->address));
	frame->brief = frame->label;
}

static void set_name(struct frame *frame, const char *name, const char *brief)
{
	frame->function = name;
	frame->label = name;
	frame->brief = brief ?: name;
}

static const char *line_of(struct machine *machine, const struct source_line *line)
{
	return line->file ? intern(machine, xasprintf("%s:%d", line->file, line->line)) : NULL;
}

static void add_source(struct machine *machine, struct place *place, struct image *image)
{
	struct source_line lines[SOURCE_DEPTH_MAX];
	size_t nr = source_find(image, place->frame.address, lines);

	/* Without frames for what is inlined, the line is still where the code came from. */
	place->nr_inlined = machine->inlines ? nr - 1 : 0;
	place->frame.line = line_of(machine, &lines[place->nr_inlined]);
	if (place->nr_inlined)
		place->inlined = xcalloc(place->nr_inlined, sizeof(*place->inlined));
	for (size_t i = 0; i < place->nr_inlined; i++) {
		struct frame *frame = &place->inlined[i];
		const char *name = lines[i].inlined;

		*frame = place->frame;
		set_name(frame, intern(machine, demangle(name) ?: xstrdup(name)),
			 intern(machine, demangle_briefly(name)));
		frame->line = line_of(machine, &lines[i]);
		frame->inlined = true;
	}
}

static void describe_place(struct machine *machine, struct place *place, struct object *object)
{
	struct symtab *table = object ? object_symbols(&machine->objects, object) : NULL;
	struct image *image = table ? object->image : NULL;
	struct frame *frame = &place->frame;
	const struct symbol *symbol = NULL;

	frame->object = object ? object->name : unknown_name;
	frame->address = place->key[1];
	if (table) {
		frame->address = symtab_address(table, frame->address) + object->relocation;
		symbol = symtab_find(table, frame->address);
	}
	if (object)
		place->note = &object->notes[symbol ? NOTE_UNSURE :
					     table ? NOTE_STRIPPED : NOTE_REFUSED];
	frame->start = symbol ? symbol->start : image ? rule_function(image, frame->address) : 0;
	if (symbol)
		set_name(frame, symbol->name, symbol->brief);
	else
		leave_unnamed(machine, frame);
	if (image && (machine->lines || machine->inlines))
		add_source(machine, place, image);
}

static const struct place *place_of(struct machine *machine, struct object *object, __u64 where)
{
	const __u64 key[] = { (uintptr_t)object, where };
	struct place *place = hash_find(&machine->places, key, ARRAY_SIZE(key));

	if (!place) {
		place = hash_add(&machine->places, key, ARRAY_SIZE(key), sizeof(*place));
		describe_place(machine, place, object);
	}
	return place;
}

/* Each process lists its own generated code, but one function is still one row. */
static bool name_generated(struct machine *machine, const struct object *object,
			   const struct lookup *lookup, struct frame *frame)
{
	__u32 creator = object->key.kind == OBJECT_JIT ? object->key.pid : lookup->process->pid;
	const struct symbol *symbol = resolve_generated(&machine->objects, creator, lookup);

	if (!symbol)
		return false;
	*frame = (struct frame){ .address = lookup->ip, .object = object->name };
	frame->start = symbol->start;
	set_name(frame, machine_intern(machine, symbol->name),
		 symbol->brief ? machine_intern(machine, symbol->brief) : NULL);
	return true;
}

/* Where the next frames go. */
static struct frame *room_for(struct machine *machine, size_t depth, size_t more)
{
	if (depth + more > machine->stack_room) {
		machine->stack_room = 2 * (depth + more);
		machine->stack = xreallocarray(machine->stack, machine->stack_room,
					       sizeof(*machine->stack));
	}
	return machine->stack + depth;
}

/*
 * Puts the frames of one address at @depth in the stack, and returns the new depth.
 *
 * A return address follows its call, and is in the next function if the call
 * was the last instruction. So a caller is looked up one byte earlier.
 */
static size_t add_frames(struct machine *machine, size_t depth, const struct record *sample,
			 struct space space, __u64 ip, bool caller)
{
	const struct lookup lookup = { sample->raw, space.process, ip - caller, sample->time };
	const struct range *mapping = ranges_find(space.mappings, lookup.ip);
	struct object *object = mapping ? mapping->owner : NULL;
	bool in_jit = object && object->key.kind == OBJECT_JIT;
	struct frame *frames = room_for(machine, depth, 1);
	const struct place *place = NULL;
	size_t nr = 1;

	if (!in_jit)
		place = place_of(machine, object, object && object_is_elf(object) ?
				 lookup.ip - mapping->start + mapping->offset : lookup.ip);
	if ((in_jit ||
	     (object && object->may_be_generated && place->frame.function == unknown_name)) &&
	    name_generated(machine, object, &lookup, frames)) {
		place = NULL;
	} else if (in_jit) {
		*frames = (struct frame){ .address = lookup.ip, .object = object->name };
		leave_unnamed(machine, frames);
	}

	if (place) {
		nr += place->nr_inlined;
		frames = room_for(machine, depth, nr);
		for (size_t i = 0; i < place->nr_inlined; i++)
			frames[i] = place->inlined[i];
		frames[nr - 1] = place->frame;
		/* Most stacks start in a stripped C library, which is not worth a warning. */
		if (object && !(caller && place->note == &object->notes[NOTE_STRIPPED]))
			note_hit(place->note, lookup.sample);
	}
	for (size_t i = 0; i < nr; i++) {
		frames[i].ip = ip;
		frames[i].address += caller;
		frames[i].kernel = space.mappings == &machine->kernel;
	}
	return depth + nr;
}

static size_t add_own_frames(struct machine *machine, size_t depth, const struct record *sample)
{
	struct space space = machine_space(machine, sample->pid, record_mode(sample));

	return add_frames(machine, depth, sample, space, sample->sample.ip, false);
}

struct frame machine_locate(struct machine *machine, const struct record *sample)
{
	add_own_frames(machine, 0, sample);
	return machine->stack[0];
}

struct frame machine_locate_ip(struct machine *machine, __u32 pid, __u64 ip)
{
	const struct record sample = {
		.pid = pid,
		.misc = ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.sample.ip = ip,
	};

	return machine_locate(machine, &sample);
}

static enum mode mode_of_context(__u64 context)
{
	if (context == (__u64)PERF_CONTEXT_KERNEL)
		return MODE_KERNEL;
	return context == (__u64)PERF_CONTEXT_USER ? MODE_USER : MODE_FOREIGN;
}

/* Puts the frames of a sample's call chain at @depth in the stack, and returns the new depth. */
static size_t add_chain(struct machine *machine, size_t depth, const struct record *sample)
{
	struct space space = machine_space(machine, sample->pid, record_mode(sample));
	size_t context_start = depth;

	for (size_t i = 0; i < sample->sample.nr_chain; i++) {
		__u64 ip = sample->sample.chain[i];

		if (ip >= (__u64)PERF_CONTEXT_MAX) {
			space = machine_space(machine, sample->pid, mode_of_context(ip));
			context_start = depth;
		} else if (ip) {
			depth = add_frames(machine, depth, sample, space, ip,
					   depth > context_start);
		}
	}
	return depth;
}

/* With --call-graph lbr, the records are the calls in user mode, innermost first. */
static size_t add_lbr_callers(struct machine *machine, size_t start, size_t depth,
			      const struct record *sample)
{
	struct space space = machine_space(machine, sample->pid, MODE_USER);
	const struct perf_branch_entry *calls = sample->sample.branches;
	size_t user = start;

	while (user < depth && machine->stack[user].kernel)
		user++;
	while (user < depth && machine->stack[user].inlined)
		user++;
	/* Unless the chain says where the thread entered the kernel, the last call must. */
	depth = user < depth ? user + 1 :
			       add_frames(machine, depth, sample, space, calls[0].to, false);
	for (size_t i = 0; i < sample->sample.nr_branches; i++)
		depth = add_frames(machine, depth, sample, space, calls[i].from, false);
	return depth;
}

static size_t add_stack(struct machine *machine, size_t start, const struct record *sample)
{
	size_t depth = add_chain(machine, start, sample);

	if (depth == start)
		depth = add_own_frames(machine, start, sample);
	if (sample->sample.nr_branches && data_has_lbr_stacks(sample->event))
		depth = add_lbr_callers(machine, start, depth, sample);
	return depth;
}

/*
 * The chain of a precise sample is from the interrupt, some instructions later. If the
 * sampled function is still in it, what that has called since is dropped. If not, it has
 * returned, most likely to the chain's first function of that mode.
 */
static size_t add_precise_frames(struct machine *machine, const struct record *sample)
{
	size_t own = add_own_frames(machine, 0, sample), depth = add_stack(machine, own, sample);
	const struct frame *stack = machine->stack, *function = &stack[own - 1];
	size_t callers = own, found;

	while (callers < depth && stack[callers].kernel && !function->kernel)
		callers++;
	for (found = callers; found < depth; found++)
		if (!stack[found].inlined && stack[found].label == function->label &&
		    stack[found].object == function->object)
			break;
	if (found < depth)
		callers = found + 1;
	else
		machine->late_stacks += callers < depth;
	memmove(machine->stack + own, stack + callers, (depth - callers) * sizeof(*stack));
	return own + depth - callers;
}

size_t machine_unwind(struct machine *machine, const struct record *sample)
{
	if (sample->misc & PERF_RECORD_MISC_EXACT_IP || sample->event->attr.precise_ip)
		return add_precise_frames(machine, sample);
	return add_stack(machine, 0, sample);
}

static void place_free(void *item)
{
	struct place *place = item;

	free(place->inlined);
	free(place);
}

void machine_free_places(struct machine *machine)
{
	hash_free(&machine->places, place_free);
}
