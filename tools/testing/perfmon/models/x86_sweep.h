/* SPDX-License-Identifier: GPL-2.0 */
/* A loop over memory, and all that is known of each instruction that it executes. */
#ifndef PERFMON_MODELS_X86_SWEEP_H
#define PERFMON_MODELS_X86_SWEEP_H

#include <stdalign.h>

#include "x86_proof.h"

#define LINE		64
#define PAGE_LINES	(PAGE / LINE)
#define ARENA_SIZE	0x10000

/* Intel's events. */
#define ALL_LOADS	0x81d0
#define ALL_STORES	0x82d0

enum level { L1, L2, L3, DRAM, LEVELS };

/* The lines of each page belong to the levels in this order. */
static const int lines_at[LEVELS] = { 56, 4, 3, 1 };
static const int latency_at[LEVELS] = { 5, 14, 40, 200 };
static const int perf_level[LEVELS] = {
	PERF_MEM_LVLNUM_L1, PERF_MEM_LVLNUM_L2, PERF_MEM_LVLNUM_L3, PERF_MEM_LVLNUM_RAM
};

static inline enum level level_of(__u64 addr)
{
	int line = addr % PAGE / LINE, level = L1;

	while (line >= lines_at[level])
		line -= lines_at[level++];
	return level;
}

/* The instructions of the loop. */
enum { LOAD, STORE, VECTOR_STORE, NOP, ADVANCE, COUNT, BRANCH, SWEEP_LENGTH };

/* The 16-bit addition keeps it within the arena. */
asm(".pushsection .rodata; .balign 8; sweep_ip: .popsection;"
	".macro listed insn:vararg; 8: \\insn; .pushsection .rodata; .quad 8b; .popsection; .endm;"
	".pushsection .text;"
	"sweep: listed mov (%r8), %rax;"
	"listed mov %rax, 8(%r8);"
	"listed movups %xmm0, 16(%r8);"
	"listed nop;"
	"listed add $64, %r8w;"
	"listed dec %ebx;"
	"listed jnz sweep;"
	"jmp *%r11; .popsection");

extern const __u64 sweep_ip[SWEEP_LENGTH];

/* A call would add accesses to the stack, at a level that is not known. */
WORKLOAD(run_sweep_at, "lea 1f(%%rip), %%r11; jmp sweep; 1:")

/* What comes before the loop, and all that is not in it. */
#define SWEEP_ENTRY_INSNS	2
#define SWEEP_ENTRY_BRANCHES	1
#define SWEEP_OTHER_INSNS	(SWEEP_ENTRY_INSNS + 1 + EXIT_INSNS)
#define SWEEP_OTHER_BRANCHES	(SWEEP_ENTRY_BRANCHES + 1 + EXIT_BRANCHES)

#define SWEEPS			(1024 * PAGE_LINES)

static alignas(ARENA_SIZE) char arena[ARENA_SIZE];

static inline void run_sweep(int fd)
{
	/* A page fault would use up the skid. */
	memset(arena, 0, sizeof(arena));
	run_sweep_at(fd, SWEEPS, arena);
}

/* A step is one execution of an instruction of the loop. They are numbered from 0. */
static inline __u64 ip_of(__u64 step)
{
	return sweep_ip[step % SWEEP_LENGTH];
}

static inline __u64 line_of_pass(__u64 pass)
{
	return (__u64)arena + pass * LINE % ARENA_SIZE;
}

static inline __u64 address_of(__u64 step)
{
	int insn = step % SWEEP_LENGTH;

	return insn <= VECTOR_STORE ? line_of_pass(step / SWEEP_LENGTH) + 8 * insn : 0;
}

static inline __u64 rbx_after(__u64 step)
{
	return SWEEPS - (step + SWEEP_LENGTH - COUNT) / SWEEP_LENGTH;
}

static inline __u64 r8_after(__u64 step)
{
	return line_of_pass((step + SWEEP_LENGTH - ADVANCE) / SWEEP_LENGTH);
}

#endif /* PERFMON_MODELS_X86_SWEEP_H */
