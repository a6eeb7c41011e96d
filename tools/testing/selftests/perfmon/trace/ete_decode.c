// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <link.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "ete_decode.h"

#define DEVARCH_VERSION(devarch)	((devarch) >> 12 & 0xf)
#define FIRST_RESERVED_ID		0x70

struct decoder {
	struct ete_trace *trace;
	ocsd_pe_context context;
	__u8 trace_id;
	int error;
};

/* Narrows the range at @arg to the segment in which it starts, if that is in @object. */
static int find_segment(struct dl_phdr_info *object, size_t unused, void *arg)
{
	struct iovec *range = arg;

	for (int i = 0; i < object->dlpi_phnum; i++) {
		typeof(object->dlpi_phdr) segment = &object->dlpi_phdr[i];
		size_t offset = (size_t)range->iov_base - object->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_memsz) {
			range->iov_len = MIN(range->iov_len, segment->p_memsz - offset);
			return 1;
		}
	}
	return 0;
}

size_t ete_read_own_code(__u64 address, void *to, size_t size)
{
	struct iovec range = { (void *)address, size };

	if (!dl_iterate_phdr(find_segment, &range))
		return 0;
	memcpy(to, range.iov_base, range.iov_len);
	return range.iov_len;
}

static int read_register(unsigned int cpu, const char *name, __u32 *value)
{
	char path[128];
	FILE *file;
	int found;

	snprintf(path, sizeof(path), "/sys/bus/coresight/devices/ete%u/%s", cpu, name);
	if (access(path, F_OK))
		snprintf(path, sizeof(path), "/sys/bus/coresight/devices/etm%u/%s", cpu, name);
	file = fopen(path, "r");
	if (!file)
		return -errno;
	found = fscanf(file, "%x", value);
	fclose(file);
	return found == 1 ? 0 : -EIO;
}

int ete_config_init(struct ete_config *config, unsigned int cpu)
{
	*config = (struct ete_config){ .read_code = ete_read_own_code };

	return read_register(cpu, "trcidr/trcidr0", &config->idr0) ?:
	       read_register(cpu, "trcidr/trcidr1", &config->idr1) ?:
	       read_register(cpu, "trcidr/trcidr2", &config->idr2) ?:
	       read_register(cpu, "trcidr/trcidr8", &config->idr8) ?:
	       read_register(cpu, "mgmt/trcdevarch", &config->devarch);
}

static __u32 read_code(const void *arg, const ocsd_vaddr_t address,
		       const ocsd_mem_space_acc_t space, const __u32 size, __u8 *to)
{
	const struct ete_config *config = arg;

	return config->read_code(address, to, size);
}

static int append(struct ete_trace *trace, const struct ete_element *element)
{
	if (trace->count == trace->capacity) {
		size_t capacity = 2 * trace->capacity + 1024;
		void *at = realloc(trace->at, capacity * sizeof(*element));

		if (!at)
			return -ENOMEM;
		trace->at = at;
		trace->capacity = capacity;
	}
	trace->at[trace->count++] = *element;
	return 0;
}

static ocsd_datapath_resp_t add_element(const void *arg, const ocsd_trc_index_t index,
					const __u8 id, const ocsd_generic_trace_elem *in)
{
	struct decoder *decoder = (struct decoder *)arg;
	struct ete_element out = {
		.el = decoder->context.exception_level,
		.has_context = decoder->context.ctxt_id_valid || decoder->context.vmid_valid,
		/* A kernel at EL2 keeps the thread ID in what the trace calls the VMID. */
		.context = decoder->context.vmid_valid ? decoder->context.vmid :
							 decoder->context.context_id,
		.trace_id = decoder->trace_id,
	};

	switch (in->elem_type) {
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		decoder->context = in->context;
		return OCSD_RESP_CONT;
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		out.kind = ETE_RANGE;
		out.start = in->st_addr;
		out.end = in->en_addr;
		out.complete = in->last_i_type != OCSD_INSTR_OTHER;
		out.taken = out.complete && in->last_instr_exec;
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		out.kind = ETE_EXCEPTION;
		out.end = in->en_addr;
		out.exception = in->exception_number;
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		out.kind = ETE_TRACE_ON;
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		out.kind = ETE_TIMESTAMP;
		out.timestamp = in->timestamp;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		out.kind = ETE_NO_CODE;
		out.start = in->st_addr;
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (in->unsync_eot_info == UNSYNC_BAD_PACKET)
			return OCSD_RESP_FATAL_INVALID_DATA;
		return OCSD_RESP_CONT;
	default:
		return OCSD_RESP_CONT;
	}

	decoder->error = append(decoder->trace, &out);
	return decoder->error ? OCSD_RESP_FATAL_SYS_ERR : OCSD_RESP_CONT;
}

static ocsd_err_t create_decoder(dcd_tree_handle_t tree, const struct ete_config *config,
				 __u8 trace_id)
{
	const int flags = OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTPROC_ERR_BAD_PKTS |
			  OCSD_OPFLG_PKTDEC_ERROR_BAD_PKTS;
	const ocsd_ete_cfg ete = {
		.reg_idr0 = config->idr0,
		.reg_idr1 = config->idr1,
		.reg_idr2 = config->idr2,
		.reg_idr8 = config->idr8,
		.reg_devarch = config->devarch,
		.reg_configr = config->configr,
		.reg_traceidr = trace_id,
		.arch_ver = ARCH_AA64,
	};
	const ocsd_etmv4_cfg etm = {
		.reg_idr0 = config->idr0,
		.reg_idr1 = config->idr1,
		.reg_idr2 = config->idr2,
		.reg_idr8 = config->idr8,
		.reg_configr = config->configr,
		.reg_traceidr = trace_id,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
	unsigned char id;

	if (DEVARCH_VERSION(config->devarch) == 4)
		return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &etm, &id);
	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETE, flags, &ete, &id);
}

/* Raw trace has one source, and for it @trace_id is 0. */
static int decode_source(const struct ete_config *config, __u8 trace_id, const void *data,
			 size_t size, struct ete_trace *trace)
{
	const int framing = OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC;
	struct decoder decoder = { .trace = trace, .trace_id = trace_id };
	ocsd_datapath_resp_t response;
	dcd_tree_handle_t tree;
	__u32 used;

	if (!size)
		return 0;

	tree = trace_id ? ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, framing) :
			  ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	if (!tree)
		return -ENOMEM;
	if (create_decoder(tree, config, trace_id ?: 1) ||
	    ocsd_dt_set_gen_elem_outfn(tree, add_element, &decoder) ||
	    ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, read_code,
					 config)) {
		ocsd_destroy_dcd_tree(tree);
		return -ENOMEM;
	}

	response = ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, size, data, &used);
	if (response == OCSD_RESP_CONT)
		response = ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_destroy_dcd_tree(tree);

	return decoder.error ?: response == OCSD_RESP_CONT && used == size ? 0 : -EBADMSG;
}

int ete_decode(const struct ete_config *config, const void *data, size_t size,
	       struct ete_trace *trace)
{
	return decode_source(config, 0, data, size, trace);
}

int ete_decode_frames(const struct ete_config *config, unsigned int trace_id, const void *data,
		      size_t size, struct ete_trace *trace)
{
	struct ete_frames frames = {};
	int error = 0;

	if (size % ETE_FRAME_SIZE)
		return -EBADMSG;
	if (trace_id != ETE_EVERY_ID)
		return decode_source(config, trace_id, data, size, trace);

	ete_count_frames(data, size, &frames);
	for (int id = 1; id < FIRST_RESERVED_ID && !error; id++)
		if (frames.bytes[id])
			error = decode_source(config, id, data, size, trace);
	return error;
}

/*
 * An even byte with bit 0 set is an ID. The last byte has a bit for each, which
 * says that the byte after it still belongs to the old source.
 */
void ete_count_frames(const void *data, size_t size, struct ete_frames *frames)
{
	static const __u32 barrier[] = { 0x7fffffff, 0x7fffffff, 0x7fffffff, 0x7fffffff };
	const int last = ETE_FRAME_SIZE - 1;
	unsigned int id = 0;

	for (const __u8 *f = data; size >= ETE_FRAME_SIZE; size -= ETE_FRAME_SIZE, f += last + 1) {
		if (!memcmp(f, barrier, sizeof(barrier))) {
			frames->barriers++;
			id = 0;
			continue;
		}
		for (int i = 0; i < last; i += 2) {
			bool is_id = f[i] & 1, delayed = f[last] >> i / 2 & 1;
			unsigned int old = id;

			if (is_id)
				id = f[i] >> 1;
			else
				frames->bytes[id]++;
			if (old && id && id != old)
				++*(delayed ? &frames->delayed : &frames->immediate);
			if (i + 1 < last)
				frames->bytes[delayed ? old : id]++;
		}
	}
}
