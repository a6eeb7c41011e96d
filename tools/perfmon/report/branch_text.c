// SPDX-License-Identifier: GPL-2.0
#include "branch_text.h"
#include "fields.h"

static const char *type_of(const struct perf_branch_entry *branch)
{
	static const char *const types[] = {
		"", "COND", "UNCOND", "IND", "CALL", "IND_CALL", "RET", "SYSCALL", "SYSRET",
		"COND_CALL", "COND_RET", "ERET", "IRQ", "SERROR", "NO_TX",
	};
	static const char *const later_types[] = {
		"FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1", "ARCH_2", "ARCH_3", "ARCH_4",
		"ARCH_5",
	};

	if (branch->type < ARRAY_SIZE(types))
		return types[branch->type];
	return branch->new_type < ARRAY_SIZE(later_types) ? later_types[branch->new_type] : "";
}

static void print_end(struct input *input, const struct record *sample, __u64 ip,
		      unsigned int fields)
{
	struct frame frame = {};

	if (!(fields & FIELD_BRANCHES) || fields & FIELD_DSO)
		frame = machine_locate_ip(&input->machine, sample->pid, ip);
	if (fields & FIELD_BRANCHES) {
		fprintf(input->out, "0x%llx", ip);
	} else {
		text_print(input->out, "", frame.function);
		if (frame.function != unknown_name)
			fprintf(input->out, "+0x%llx", frame.address - frame.start);
	}
	if (fields & FIELD_DSO) {
		text_print(input->out, "(", frame.object);
		fputc(')', input->out);
	}
}

void print_branches(struct input *input, const struct record *sample, unsigned int fields)
{
	static const char *const speculation[] = {
		"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH",
	};

	for (size_t i = 0; i < sample->sample.nr_branches; i++) {
		const struct perf_branch_entry *branch = &sample->sample.branches[i];

		fputc(' ', input->out);
		print_end(input, sample, branch->from, fields);
		fputc('/', input->out);
		print_end(input, sample, branch->to, fields);
		fprintf(input->out, "/%c/%c/%c/%u/%s/%s",
			branch->predicted ? 'P' : branch->mispred ? 'M' : '-',
			branch->in_tx ? 'X' : '-', branch->abort ? 'A' : '-',
			(unsigned int)branch->cycles, type_of(branch), speculation[branch->spec]);
	}
}
