// SPDX-License-Identifier: GPL-2.0
/* Runs OpenCSD over a chunk of ETMv4 or ETE trace. */
#include <opencsd/c_api/opencsd_c_api.h>

#include "etm_decode.h"

struct decoder {
	struct etm_listener *listener;
	/* A taken branch whose target is the next address in the trace, or 0. */
	__u64 branch;
};

static __u32 read_code(const void *arg, const ocsd_vaddr_t address,
		       const ocsd_mem_space_acc_t space, const __u32 size, __u8 *to)
{
	struct etm_listener *listener = ((const struct decoder *)arg)->listener;

	return listener->read_code(listener, address, to, size);
}

static void arrive(struct decoder *decoder, __u64 address)
{
	if (decoder->branch)
		decoder->listener->branch(decoder->listener, decoder->branch, address);
	decoder->branch = 0;
}

static ocsd_datapath_resp_t take_element(const void *arg, const ocsd_trc_index_t index,
					 const __u8 id, const ocsd_generic_trace_elem *element)
{
	struct decoder *decoder = (struct decoder *)arg;
	struct etm_listener *listener = decoder->listener;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		arrive(decoder, element->st_addr);
		listener->range(listener, element->st_addr, element->en_addr,
				element->num_instr_range);
		if (element->last_instr_exec && (element->last_i_type == OCSD_INSTR_BR ||
						 element->last_i_type == OCSD_INSTR_BR_INDIRECT))
			decoder->branch = element->en_addr - element->last_instr_sz;
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		/* It came before the first instruction at the branch's target. */
		if (element->excep_ret_addr)
			arrive(decoder, element->en_addr);
		decoder->branch = 0;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		arrive(decoder, element->st_addr);
		listener->unreadable++;
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		decoder->branch = 0;
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

static ocsd_err_t add_decoder(dcd_tree_handle_t tree, const struct etm_cpu *cpu)
{
	const int flags = OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTPROC_ERR_BAD_PKTS |
			  OCSD_OPFLG_PKTDEC_ERROR_BAD_PKTS;
	const __u64 *regs = cpu->registers;
	const ocsd_etmv4_cfg v4 = {
		.reg_idr0 = regs[ETM_IDR0], .reg_idr1 = regs[ETM_IDR1], .reg_idr2 = regs[ETM_IDR2],
		.reg_idr8 = regs[ETM_IDR8], .reg_configr = regs[ETM_CONFIGR],
		.reg_traceidr = regs[ETM_TRACEIDR], .arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
	const ocsd_ete_cfg ete = {
		.reg_idr0 = v4.reg_idr0, .reg_idr1 = v4.reg_idr1, .reg_idr2 = v4.reg_idr2,
		.reg_idr8 = v4.reg_idr8, .reg_configr = v4.reg_configr,
		.reg_traceidr = v4.reg_traceidr, .arch_ver = v4.arch_ver,
		.core_prof = v4.core_prof, .reg_devarch = regs[ETM_DEVARCH],
	};
	unsigned char id;

	if (cpu->magic == ETM_MAGIC_ETE)
		return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETE, flags, &ete, &id);
	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &v4, &id);
}

bool etm_decode(const struct etm_cpu *cpu, bool raw, const void *bytes, size_t size,
		struct etm_listener *listener)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(raw ? OCSD_TRC_SRC_SINGLE :
							    OCSD_TRC_SRC_FRAME_FORMATTED,
						      OCSD_DFRMTR_FRAME_MEM_ALIGN |
						      OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	struct decoder decoder = { .listener = listener };
	__u32 used = 0;
	bool whole;

	if (!tree)
		return false;
	whole = !add_decoder(tree, cpu) &&
		!ocsd_dt_set_gen_elem_outfn(tree, take_element, &decoder) &&
		!ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, read_code,
					      &decoder) &&
		ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, size, bytes, &used) == OCSD_RESP_CONT &&
		ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL) == OCSD_RESP_CONT;
	ocsd_destroy_dcd_tree(tree);
	return whole && used == size;
}
