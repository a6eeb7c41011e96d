// SPDX-License-Identifier: GPL-2.0
/*
 * Link this with a static PAPI 7.0 that has the perfmon2 component. Without it,
 * PAPI_library_init() crashes before it makes any perfmon call: loading the
 * presets uses the thread's record before there is one, and asks components
 * whose tables of functions still have holes.
 */

#include "papi_internals.h"

static void __attribute__((constructor)) prepare_papi(void)
{
	static long stand_in[THREAD_RECORD_WORDS];

	_papi_hwi_my_thread = stand_in;
	for (void **component = _papi_hwd; *component; component++)
		_papi_hwi_innoculate_vector(*component);
}
