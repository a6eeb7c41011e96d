/* SPDX-License-Identifier: GPL-2.0 */
/* Three of PAPI's private symbols. Its headers for them work in its own build only. */
#ifndef PERFMON_PAPI_INTERNALS_H
#define PERFMON_PAPI_INTERNALS_H

/* More than its ThreadInfo_t has. */
#define THREAD_RECORD_WORDS	64

extern __thread void *_papi_hwi_my_thread;
/* The components, and then NULL. */
extern void *_papi_hwd[];
int _papi_hwi_innoculate_vector(void *component);

#endif /* PERFMON_PAPI_INTERNALS_H */
