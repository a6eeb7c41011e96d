// SPDX-License-Identifier: GPL-2.0
/* A context's subscriptions to markers, which all its instances share. */

#include <linux/glob.h>

#include "../policy.h"
#include "../sampling/ring.h"
#include "marker.h"
#include "subscribe.h"

static int subscribe_to_pattern(struct pfm_context *ctx, const struct pfarg_marker *wanted)
{
	struct marker *marker;
	bool matched = false;
	unsigned long slot;
	int err;

	if (!memchr(wanted->pattern, 0, sizeof(wanted->pattern)))
		return -EINVAL;

	guard(mutex)(&marker_lock);

	xa_for_each(&marker_slots, slot, marker) {
		if (!marker_is_listed(marker) || !glob_match(wanted->pattern, marker->name))
			continue;
		matched = true;
		if (test_bit(slot, ctx->markers))
			continue;

		err = marker_subscribe(marker);
		if (err)
			return err;
		set_bit(slot, ctx->markers);
	}
	return matched ? 0 : -ENOENT;
}

/* Takes a vector of &struct pfarg_marker, under the context's lock. */
int pfm_write_markers(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfm_stream *stream = ctx->output.stream;
	const struct pfarg_marker *wanted = vector;
	int err;

	if (!stream || !pfm_stamps_events(stream->sample_type))
		return -EINVAL;

	err = pfm_allow(PFM_ACCESS_TRACE) ?: pfm_allow_observing(ctx, false);
	for (unsigned int i = 0; i < count && !err; i++)
		err = subscribe_to_pattern(ctx, &wanted[i]);
	return err;
}

/* For a context that is attached nowhere, and is about to be freed. */
void pfm_markers_unsubscribe(struct pfm_context *ctx)
{
	unsigned int slot;

	if (!pfm_has_markers(ctx))
		return;

	guard(mutex)(&marker_lock);

	for_each_set_bit(slot, ctx->markers, PFM_MAX_MARKERS)
		marker_unsubscribe(xa_load(&marker_slots, slot));
}
