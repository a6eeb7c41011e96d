// SPDX-License-Identifier: GPL-2.0
/* Runs OpenCSD over chunks of ETMv4 or ETE trace. */
#include <sys/param.h>

#include "etm_decode.h"
#include "util.h"

#ifdef WITHOUT_OPENCSD
enum etm_result etm_decode(struct etm_decoder *decoder, bool raw, const void *bytes, size_t size,
			   const struct etm_listener *listener)
{
	die("this pfm was built without OpenCSD, so it cannot decode a branch trace");
}

void etm_decoder_close(struct etm_decoder *decoder)
{
}
#else
#include <opencsd/c_api/opencsd_c_api.h>

/* Raw trace has no IDs in it, so the one in the file, which may be invalid, plays no part. */
#define ANY_TRACE_ID	0x10
/* TRBE aligns a chunk with these. */
#define PACKET_IGNORE	0x70

static const __u8 sync_packet[] = { [11] = 0x80 };

static __u32 read_code(const void *arg, const ocsd_vaddr_t address,
		       const ocsd_mem_space_acc_t space, const __u32 size, __u8 *to)
{
	const struct etm_listener *listener = ((const struct etm_decoder *)arg)->listener;

	return listener->read_code(listener->arg, address, to, size);
}

static void tell(const struct etm_decoder *decoder, struct etm_event event)
{
	decoder->listener->take(decoder->listener->arg, &event);
}

static void arrive(struct etm_decoder *decoder, __u64 address)
{
	decoder->branch.to = address;
	if (decoder->in_branch)
		tell(decoder, (struct etm_event){ ETM_BRANCH, .branch = decoder->branch });
	decoder->in_branch = false;
}

static void tell_gap(struct etm_decoder *decoder)
{
	decoder->in_branch = false;
	tell(decoder, (struct etm_event){ .kind = ETM_GAP });
}

static enum branch_kind kind_of(const ocsd_generic_trace_elem *element)
{
	switch (element->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return BRANCH_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return BRANCH_RETURN;
	default:
		return element->last_i_type == OCSD_INSTR_BR ? BRANCH_JUMP : BRANCH_INDIRECT;
	}
}

static void take_range(struct etm_decoder *decoder, const ocsd_generic_trace_elem *element)
{
	arrive(decoder, element->st_addr);
	tell(decoder, (struct etm_event){
		ETM_RANGE, .range = { element->st_addr, element->en_addr, element->num_instr_range }
	});
	decoder->in_branch = element->last_instr_exec &&
			     (element->last_i_type == OCSD_INSTR_BR ||
			      element->last_i_type == OCSD_INSTR_BR_INDIRECT);
	decoder->branch = (struct etm_branch){
		.kind = kind_of(element),
		.from = element->en_addr - element->last_instr_sz,
		.next = element->en_addr,
	};
}

static ocsd_datapath_resp_t take_element(const void *arg, const ocsd_trc_index_t index,
					 const __u8 id, const ocsd_generic_trace_elem *element)
{
	struct etm_decoder *decoder = (struct etm_decoder *)arg;
	__u64 address;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		/* It came before the first instruction at the branch's target. */
		address = element->excep_ret_addr ? element->en_addr : ETM_NOWHERE;
		arrive(decoder, address);
		tell(decoder, (struct etm_event){ ETM_EXCEPTION, .address = address });
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		arrive(decoder, element->st_addr);
		tell(decoder, (struct etm_event){ .kind = ETM_UNREADABLE });
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		tell(decoder, (struct etm_event){ ETM_TIMESTAMP, .timestamp = element->timestamp });
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (element->trace_on_reason == TRACE_ON_OVERFLOW)
			tell_gap(decoder);
		arrive(decoder, ETM_NOWHERE);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (element->unsync_eot_info == UNSYNC_OVERFLOW)
			tell_gap(decoder);
		decoder->in_branch = false;
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

static ocsd_err_t add_decoder(dcd_tree_handle_t tree, const struct etm_cpu *cpu, bool raw)
{
	const int flags = OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTPROC_ERR_BAD_PKTS |
			  OCSD_OPFLG_PKTDEC_ERROR_BAD_PKTS;
	const __u64 *regs = cpu->registers;
	const ocsd_etmv4_cfg v4 = {
		.reg_idr0 = regs[ETM_IDR0], .reg_idr1 = regs[ETM_IDR1], .reg_idr2 = regs[ETM_IDR2],
		.reg_idr8 = regs[ETM_IDR8], .reg_configr = regs[ETM_CONFIGR],
		.reg_traceidr = raw ? ANY_TRACE_ID : regs[ETM_TRACEIDR], .arch_ver = ARCH_AA64,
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

void etm_decoder_close(struct etm_decoder *decoder)
{
	if (decoder->tree)
		ocsd_destroy_dcd_tree(decoder->tree);
	decoder->tree = NULL;
}

static bool open_tree(struct etm_decoder *decoder)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(decoder->raw ? OCSD_TRC_SRC_SINGLE :
								     OCSD_TRC_SRC_FRAME_FORMATTED,
						      OCSD_DFRMTR_FRAME_MEM_ALIGN |
						      OCSD_DFRMTR_RESET_ON_4X_FSYNC);

	decoder->tree = tree;
	return tree && !add_decoder(tree, &decoder->cpu, decoder->raw) &&
	       !ocsd_dt_set_gen_elem_outfn(tree, take_element, decoder) &&
	       !ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, read_code,
					     decoder);
}

static bool signal_tree(struct etm_decoder *decoder, ocsd_datapath_op_t operation)
{
	return ocsd_dt_process_data(decoder->tree, operation, 0, 0, NULL, NULL) == OCSD_RESP_CONT;
}

/* Returns false if OpenCSD gave up, after @used bytes. */
static bool run(struct etm_decoder *decoder, const __u8 *bytes, size_t size, __u32 *used)
{
	*used = 0;
	if ((decoder->tree ? signal_tree(decoder, OCSD_OP_RESET) : open_tree(decoder)) &&
	    ocsd_dt_process_data(decoder->tree, OCSD_OP_DATA, 0, size, bytes, used) ==
	    OCSD_RESP_CONT && *used == size && signal_tree(decoder, OCSD_OP_EOT)) {
		arrive(decoder, ETM_NOWHERE);
		return true;
	}
	etm_decoder_close(decoder);
	tell_gap(decoder);
	return false;
}

static bool is_padding(const __u8 *bytes, const __u8 *end)
{
	while (bytes < end && (!*bytes || *bytes == PACKET_IGNORE))
		bytes++;
	return bytes == end;
}

static enum etm_result decode_raw(struct etm_decoder *decoder, const __u8 *bytes, const __u8 *end)
{
	const __u8 *sync = memmem(bytes, end - bytes, sync_packet, sizeof(sync_packet));
	enum etm_result result = ETM_WHOLE;
	__u32 used;

	if (!is_padding(bytes, sync ?: end)) {
		tell_gap(decoder);
		result = sync ? ETM_WHOLE : ETM_NO_SYNC;
	}
	while (sync && !run(decoder, sync, end - sync, &used)) {
		bytes = sync + MAX(used, 1);
		sync = memmem(bytes, end - bytes, sync_packet, sizeof(sync_packet));
		result = ETM_REJECTED;
	}
	return result;
}

enum etm_result etm_decode(struct etm_decoder *decoder, bool raw, const void *bytes, size_t size,
			   const struct etm_listener *listener)
{
	__u32 used;

	if (raw != decoder->raw)
		etm_decoder_close(decoder);
	decoder->raw = raw;
	decoder->listener = listener;
	if (raw)
		return decode_raw(decoder, bytes, bytes + size);
	return run(decoder, bytes, size, &used) ? ETM_WHOLE : ETM_REJECTED;
}
#endif
