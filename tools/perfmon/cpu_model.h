/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PFM_CPU_MODEL_H
#define PFM_CPU_MODEL_H

/*
 * This machine's CPU as perf names it in a recording: the MIDR on arm64, and
 * "vendor,family,model,stepping" on x86. NULL if that is unknown. Free it.
 */
char *cpu_model(void);

#endif /* PFM_CPU_MODEL_H */
