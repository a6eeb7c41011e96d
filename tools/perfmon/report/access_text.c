// SPDX-License-Identifier: GPL-2.0
#include "access_text.h"
#include "symbols/variables.h"

/* Each list has a word for each bit of one part of a data source, from the lowest. */
#define WORDS(...)	((const char *const []) { __VA_ARGS__, NULL })

void print_access(struct input *input, __u32 pid, const struct access *access)
{
	static const char *const operations[] = {
		[OPERATION_OTHER] = "other", [OPERATION_LOAD] = "load",
		[OPERATION_STORE] = "store", [OPERATION_BRANCH] = "branch",
	};
	bool only_address = access->has_address && !access->operation && !access->latency;

	fputs(only_address ? "address" : operations[access->operation], input->out);
	if (access->has_address && (only_address || is_load_or_store(access))) {
		fprintf(input->out, " %llx", access->address);
		text_print(input->out, " ",
			   machine_variable(&input->machine, pid, access->address).name);
	}
	if (is_load_or_store(access))
		fprintf(input->out, ", %s%s", level_names[access->level],
			access->tlb_miss ? ", TLB miss" : "");
	if (!only_address)
		fprintf(input->out, ", latency %llu", access->latency);
}

/* Prints the word for each bit that is set. Returns false, after "N/A", if there is none. */
static bool print_bits(FILE *out, unsigned int bits, const char *const *words)
{
	bool any = false;

	for (; *words; words++, bits >>= 1) {
		if (bits & 1)
			fprintf(out, "%s%s", any ? " or " : "", *words);
		any |= bits & 1;
	}
	fputs(any ? "" : "N/A", out);
	return any;
}

static const char *first_word(unsigned int bits, const char *const *words, const char *none)
{
	for (; *words; words++, bits >>= 1)
		if (bits & 1)
			return *words;
	return none;
}

static void print_numbered_level(FILE *out, union perf_mem_data_src source)
{
	/* The system's header may be too old to name all these numbers. */
	static const char *const levels[PERF_MEM_LVLNUM_NA] = {
		[1] = "L1", "L2", "L3", "L4", "L2 MHB", "Memory-side Cache",
		[8] = "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM",
	};
	static const char *const hops[] = {
		"", "core, same node ", "node, same socket ", "socket, same board ", "board ",
	};

	fprintf(out, "%s%s", source.mem_remote ? "Remote " : "",
		source.mem_hops < ARRAY_SIZE(hops) ? hops[source.mem_hops] : "");
	if (levels[source.mem_lvl_num])
		fputs(levels[source.mem_lvl_num], out);
	else
		fprintf(out, "Unknown level %u", (unsigned int)source.mem_lvl_num);
}

static void print_level(FILE *out, union perf_mem_data_src source)
{
	if (source.mem_lvl_num && source.mem_lvl_num != PERF_MEM_LVLNUM_NA)
		print_numbered_level(out, source);
	else if (!print_bits(out, source.mem_lvl / PERF_MEM_LVL_L1,
			     WORDS("L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)",
				   "Remote RAM (2 hops)", "Remote Cache (1 hop)",
				   "Remote Cache (2 hops)", "I/O", "Uncached")))
		return;
	fprintf(out, " %s",
		first_word(source.mem_lvl / PERF_MEM_LVL_HIT, WORDS("hit", "miss"), ""));
}

static void print_tlb(FILE *out, unsigned int bits)
{
	print_bits(out, (bits & PERF_MEM_TLB_NA) | bits / PERF_MEM_TLB_L1 << 1,
		   WORDS("N/A", "L1", "L2", "Walker", "Fault"));
	fprintf(out, "%s%s", bits & PERF_MEM_TLB_HIT ? " hit" : "",
		bits & PERF_MEM_TLB_MISS ? " miss" : "");
}

void print_data_source(FILE *out, __u64 value)
{
	const union perf_mem_data_src source = { .val = value };

	fprintf(out, "%16llx |OP %s|LVL ", value,
		first_word(source.mem_op, WORDS("N/A", "LOAD", "STORE", "PFETCH", "EXEC"), "No"));
	print_level(out, source);
	fputs("|SNP ", out);
	print_bits(out, source.mem_snoop | source.mem_snoopx * 2 * PERF_MEM_SNOOP_HITM,
		   WORDS("N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"));
	fputs("|TLB ", out);
	print_tlb(out, source.mem_dtlb);
	fprintf(out, "|LCK %s|BLK ", first_word(source.mem_lock, WORDS("N/A", "Yes"), "No"));
	if (!source.mem_blk || source.mem_blk & PERF_MEM_BLK_NA)
		fputs(" N/A", out);
	else
		fprintf(out, "%s%s", source.mem_blk & PERF_MEM_BLK_DATA ? " Data" : "",
			source.mem_blk & PERF_MEM_BLK_ADDR ? " Addr" : "");
}
