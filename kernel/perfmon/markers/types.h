/* SPDX-License-Identifier: GPL-2.0 */
/* The structures that the files of markers share. marker.c has the overview. */
#ifndef _PERFMON_MARKERS_TYPES_H
#define _PERFMON_MARKERS_TYPES_H

#include <linux/kobject.h>
#include <linux/marker.h>
#include <linux/module.h>
#include <linux/ratelimit.h>

#include "../limits.h"

/**
 * struct marker_layout - what a format says of its arguments
 * @nr_args: how many there are
 * @strings: a bit for each that is a string
 * @wide: a bit for each that takes 64 bits in a call
 * @is_signed: a bit for each that has a sign
 */
struct marker_layout {
	unsigned int nr_args;
	u8 strings;
	u8 wide;
	u8 is_signed;
};

/**
 * struct marker_folder - a marker in sysfs
 * @id: a file
 * @format: another
 * @attrs: both
 * @group: the folder
 */
struct marker_folder {
	struct kobj_attribute id;
	struct kobj_attribute format;
	struct attribute *attrs[3];
	struct attribute_group group;
};

/**
 * struct marker - a name and a format, with the sites that fire it and its listeners
 * @id: names it in records, and is never used again
 * @slot: its bit in a context's subscriptions
 * @subscribers: contexts that have that bit set
 * @layout: of its arguments
 * @probes: the kernel's own listeners, under RCU
 * @sites: where it is fired
 * @name: its name
 * @format: its format
 * @ratelimit: of its lines in the kernel log
 * @folder: there while it has sites
 * @rcu: delays freeing until no site can be firing it
 */
struct marker {
	u32 id;
	unsigned int slot;
	unsigned int subscribers;
	struct marker_layout layout;
	struct list_head probes;
	struct list_head sites;
	const char *name;
	const char *format;
	struct ratelimit_state ratelimit;
	struct marker_folder folder;
	struct rcu_head rcu;
};

/**
 * struct marker_table - the sites of the kernel proper, or of a module
 * @node: in the list of all tables
 * @mod: the module, or NULL
 * @init_gone: the module's init text is about to be freed, or has been
 * @sites: its sites
 * @nr_sites: those of them that have joined their markers
 * @nops: where its kprobes go
 * @nr_nops: length of @nops
 * @kprobes: those that are in place
 */
struct marker_table {
	struct list_head node;
	struct module *mod;
	bool init_gone;
	struct marker_site *sites;
	unsigned int nr_sites;
	const struct marker_nop *nops;
	unsigned int nr_nops;
	struct list_head kprobes;
};

/* The linker's bounds of the kernel's own table. */
extern struct marker_site __start___markers[], __stop___markers[];
extern const struct marker_nop __start___marker_nops[], __stop___marker_nops[];

/* A marker whose module has gone lives on for those who listen, but is not listed. */
static inline bool marker_is_listed(const struct marker *marker)
{
	return !list_empty(&marker->sites);
}

/* A kernel without modules has their notifier, but no names for their states. */
#ifdef CONFIG_MODULES
static inline bool module_is_now_live(unsigned long state) { return state == MODULE_STATE_LIVE; }
static inline bool module_is_now_going(unsigned long state) { return state == MODULE_STATE_GOING; }
#else
static inline bool module_is_now_live(unsigned long state) { return false; }
static inline bool module_is_now_going(unsigned long state) { return false; }
#endif

#endif /* _PERFMON_MARKERS_TYPES_H */
