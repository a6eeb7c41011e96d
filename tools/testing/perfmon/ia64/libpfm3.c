// SPDX-License-Identifier: GPL-2.0
/*
 * Compiles for ia64 only if our structures, numbers and register fields are
 * those in libpfm-3.y's headers. The kernel's types stand in for a C library.
 */

#include <linux/build_bug.h>
#include <linux/stddef.h>
#include <uapi/linux/perfmon.h>

#include "fields.h"

#define FOR_EACH_NUMBER(F)								\
	F(FL_NOTIFY_BLOCK) F(FL_SYSTEM_WIDE) F(FL_SMPL_FMT) F(FL_OVFL_NO_MSG)		\
	F(RW_PMD) F(RW_PMC) F(RW_PMD_ATTR) F(NO_TARGET)					\
	F(ST_START) F(ST_STOP) F(ST_RESTART) F(MSG_OVFL) F(MSG_END)			\
	F(REGFL_OVFL_NOTIFY) F(REGFL_RANDOM) F(REGFL_NO_EMUL64)				\
	F(SETFL_OVFL_SWITCH) F(SETFL_TIME_SWITCH) F(DFL_SMPL_VERSION)

/* libpfm's headers are about to redefine these. */
#define KEEP(name)	OUR_##name = PFM_##name,
enum { FOR_EACH_NUMBER(KEEP) };

#include <perfmon/perfmon.h>
#include <perfmon/perfmon_dfl_smpl.h>
#include <perfmon/pfmlib_gen_ia64.h>
#include <perfmon/pfmlib_itanium.h>
#include <perfmon/pfmlib_itanium2.h>
#include <perfmon/pfmlib_montecito.h>

#define SAME_NUMBER(name)	OUR_##name == PFM_##name &&
static_assert(FOR_EACH_NUMBER(SAME_NUMBER) true);

static_assert(PFM_MAX_REGS == PFM_MAX_PMCS && PFM_MAX_REGS == PFM_MAX_PMDS);

#define SAME_SIZE(name)								\
	static_assert(sizeof(struct name) == sizeof(name##_t) &&		\
		      __alignof__(struct name) == __alignof__(name##_t))
#define SAME_PLACE(name, ours, theirs)						\
	static_assert(offsetof(struct name, ours) == offsetof(name##_t, theirs) &&	\
		      sizeof_field(struct name, ours) == sizeof_field(name##_t, theirs))
#define SAME(name, field)	SAME_PLACE(name, field, field)

SAME_SIZE(pfarg_sinfo);
SAME(pfarg_sinfo, sif_avail_pmcs);
SAME(pfarg_sinfo, sif_avail_pmds);

SAME_SIZE(pfarg_pmr);
SAME(pfarg_pmr, reg_num);
SAME(pfarg_pmr, reg_set);
SAME(pfarg_pmr, reg_flags);
SAME(pfarg_pmr, reg_value);

SAME_SIZE(pfarg_pmd_attr);
SAME(pfarg_pmd_attr, reg_num);
SAME(pfarg_pmd_attr, reg_set);
SAME(pfarg_pmd_attr, reg_flags);
SAME(pfarg_pmd_attr, reg_value);
SAME(pfarg_pmd_attr, reg_long_reset);
SAME(pfarg_pmd_attr, reg_short_reset);
SAME(pfarg_pmd_attr, reg_random_mask);
SAME(pfarg_pmd_attr, reg_smpl_pmds);
SAME(pfarg_pmd_attr, reg_reset_pmds);
SAME(pfarg_pmd_attr, reg_ovfl_swcnt);
SAME(pfarg_pmd_attr, reg_smpl_eventid);
SAME(pfarg_pmd_attr, reg_last_value);

SAME_SIZE(pfarg_set_desc);
SAME(pfarg_set_desc, set_id);
SAME(pfarg_set_desc, set_flags);
SAME(pfarg_set_desc, set_timeout);

SAME_SIZE(pfarg_set_info);
SAME(pfarg_set_info, set_id);
SAME(pfarg_set_info, set_ovfl_pmds);
SAME(pfarg_set_info, set_runs);
SAME(pfarg_set_info, set_timeout);
SAME(pfarg_set_info, set_duration);

SAME_SIZE(pfarg_msg);
SAME(pfarg_msg, type);
SAME_PLACE(pfarg_msg, msg_ovfl_pid, pfm_ovfl_msg.msg_ovfl_pid);
SAME_PLACE(pfarg_msg, msg_active_set, pfm_ovfl_msg.msg_active_set);
SAME_PLACE(pfarg_msg, msg_ovfl_cpu, pfm_ovfl_msg.msg_ovfl_cpu);
SAME_PLACE(pfarg_msg, msg_ovfl_tid, pfm_ovfl_msg.msg_ovfl_tid);
SAME_PLACE(pfarg_msg, msg_ovfl_ip, pfm_ovfl_msg.msg_ovfl_ip);
SAME_PLACE(pfarg_msg, msg_ovfl_pmds, pfm_ovfl_msg.msg_ovfl_pmds);

SAME_SIZE(pfm_dfl_smpl_arg);
SAME(pfm_dfl_smpl_arg, buf_size);
SAME(pfm_dfl_smpl_arg, buf_flags);

SAME_SIZE(pfm_dfl_smpl_hdr);
SAME(pfm_dfl_smpl_hdr, hdr_count);
SAME(pfm_dfl_smpl_hdr, hdr_cur_offs);
SAME(pfm_dfl_smpl_hdr, hdr_overflows);
SAME(pfm_dfl_smpl_hdr, hdr_buf_size);
SAME(pfm_dfl_smpl_hdr, hdr_min_buf_space);
SAME(pfm_dfl_smpl_hdr, hdr_version);
SAME(pfm_dfl_smpl_hdr, hdr_buf_flags);

SAME_SIZE(pfm_dfl_smpl_entry);
SAME(pfm_dfl_smpl_entry, pid);
SAME(pfm_dfl_smpl_entry, ovfl_pmd);
SAME(pfm_dfl_smpl_entry, last_reset_val);
SAME(pfm_dfl_smpl_entry, ip);
SAME(pfm_dfl_smpl_entry, tstamp);
SAME(pfm_dfl_smpl_entry, cpu);
SAME(pfm_dfl_smpl_entry, set);
SAME(pfm_dfl_smpl_entry, tgid);

static_assert(FIRST_COUNTER == PMU_GEN_IA64_FIRST_COUNTER);

#define SAME_COUNTERS(ours, theirs)						\
	static_assert(FIRST_COUNTER == PMU_##theirs##_FIRST_COUNTER &&		\
		      ours##_COUNTERS == PMU_##theirs##_NUM_COUNTERS &&		\
		      ours##_WIDTH == PMU_##theirs##_COUNTER_WIDTH)

SAME_COUNTERS(ITANIUM, ITA);
SAME_COUNTERS(ITANIUM2, ITA2);
SAME_COUNTERS(MONTECITO, MONT);

/* The place of a bit-field is no constant expression, but the optimizer knows it. */
#define BITS(type, view, field) ({						\
	type __reg = { .pmc_val = 0 };						\
										\
	__reg.view.pmc_##field--;						\
	__reg.pmc_val;								\
})
#define GEN(field)	BITS(pfm_gen_ia64_pmc_reg_t, pmc_gen_count_reg, field)
#define ITA(field)	BITS(pfm_ita_pmc_reg_t, pmc_ita_count_reg, field)
#define ITA2(field)	BITS(pfm_ita2_pmc_reg_t, pmc_ita2_counter_reg, field)
#define MONT(field)	BITS(pfm_mont_pmc_reg_t, pmc_mont_counter_reg, field)

#define SAME_BITS(ours, theirs)	BUILD_BUG_ON((ours) != (theirs))

void compare_register_fields(void)
{
	SAME_BITS(PMC_PLM, GEN(plm));
	SAME_BITS(PMC_OI, GEN(oi));
	SAME_BITS(PMC_PM, GEN(pm));
	SAME_BITS(PMC_ENABLE, ITA2(enable));
	SAME_BITS(PMC_ISM, MONT(ism));

	SAME_BITS(GENERIC_USER_BITS, GEN(plm) | GEN(es));
	SAME_BITS(ITANIUM_USER_BITS, ITA(plm) | ITA(es) | ITA(umask) | ITA(thres) | ITA(ism));
	SAME_BITS(ITANIUM2_USER_BITS, ITA2(plm) | ITA2(es) | ITA2(umask) | ITA2(thres) | ITA2(ism));
	SAME_BITS(MONTECITO_USER_BITS, MONT(plm) | MONT(es) | MONT(umask) | MONT(thres) |
				       MONT(m) | MONT(e) | MONT(s) | MONT(i));
}
