// SPDX-License-Identifier: GPL-2.0
/*
 * pfm's decoder of SPE packets must make of any bytes what perf's makes of them:
 * the same samples, and the same verdict on damage. Build it with a sanitizer,
 * which then also catches a read past the end.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spe_by_perf.h"
#include "tap.h"

#define END		0x01
#define STREAMS		300
#define RECORDS		4
#define REAL_RECORDS	6
#define MAX_PACKETS	8
#define MAX_PACKET_SIZE	16

static unsigned long nr_samples, nr_refusals;

static bool is_same_sample(const struct spe_sample *a, const struct spe_sample *b)
{
	return a->pc == b->pc && a->target == b->target && a->virt == b->virt &&
	       a->phys == b->phys && a->timestamp == b->timestamp && a->context == b->context &&
	       a->el == b->el && a->latency == b->latency && a->op == b->op &&
	       a->has_context == b->has_context && a->conditional == b->conditional &&
	       a->retired == b->retired && a->not_taken == b->not_taken &&
	       a->exception == b->exception && a->events == b->events &&
	       a->has_source == b->has_source && a->source == b->source &&
	       a->issue_latency == b->issue_latency &&
	       a->translation_latency == b->translation_latency;
}

static bool decoders_agree(const __u8 *bytes, size_t size)
{
	static struct spe_samples ours, perfs;
	void *exact;
	bool same;
	int ret;

	if (posix_memalign(&exact, MAX_PACKET_SIZE, size))
		return false;
	memcpy(exact, bytes, size);
	ours.count = 0;
	perfs.count = 0;
	ret = spe_decode(exact, size, &ours);
	same = ret == spe_decode_by_perf(exact, size, &perfs) && ours.count == perfs.count;
	for (size_t i = 0; same && i < ours.count; i++)
		same = is_same_sample(&ours.at[i], &perfs.at[i]);
	free(exact);

	nr_samples += ours.count;
	nr_refusals += !!ret;
	for (size_t i = 0; !same && i < size; i++)
		printf("%s%02x%s", i ? " " : "# They differ on ", bytes[i],
		       i + 1 < size ? "" : "\n");
	return same;
}

/* Writes a random packet that does not close a record, and returns its length. */
static size_t write_packet(__u8 *to, size_t offset)
{
	static const __u8 headers[] = {
		0x42, 0x52, 0x62, 0x72, 0x43, 0x53, 0x64, 0x65, 0x48, 0x49, 0x4a, 0x4b,
		0x98, 0x99, 0x9a, 0xb0, 0xb1, 0xb2, 0xb3, 0xb4,
	};
	__u8 header = headers[rand() % sizeof(headers)];
	size_t length = 0, alignment = 2 << rand() % 4;

	if (rand() % 8 == 0) {
		length = alignment - offset % alignment;
		memset(to, 0, length);
		if (length > 1)
			to[0] = 0x20 + __builtin_ctz(alignment) - 1;
		return length;
	}
	if (header >= 0x98 && rand() % 4 == 0)
		to[length++] = 0x20 + rand() % 4;
	to[length++] = header;
	for (int i = 0; i < 1 << (header >> 4 & 3); i++)
		to[length++] = rand();
	return length;
}

static size_t write_stream(__u8 *to)
{
	size_t size = 0;

	for (int record = 0; record < RECORDS; record++) {
		bool stamped = rand() % 2;

		for (int n = rand() % MAX_PACKETS; n; n--)
			size += write_packet(to + size, size);
		to[size++] = stamped ? 0x71 : END;
		for (int i = 0; stamped && i < 8; i++)
			to[size++] = rand();
	}
	memset(to + size, 0, MAX_PACKET_SIZE);
	return size + MAX_PACKET_SIZE;
}

static __u8 stream[(RECORDS * MAX_PACKETS + 1) * MAX_PACKET_SIZE];

TEST(whole_records)
{
	for (int n = 0; n < 10 * STREAMS; n++)
		REQUIRE(decoders_agree(stream, write_stream(stream)));
	CHECK(nr_samples == 10 * STREAMS * RECORDS && !nr_refusals);
}

TEST(every_header_of_one_or_two_bytes)
{
	for (unsigned int header = 0; header <= 0xffff; header++) {
		/* Whatever the payload's size, the rest of these bytes are end packets. */
		memset(stream, END, MAX_PACKET_SIZE + 2);
		stream[0] = header >> 8;
		stream[1] = header;
		REQUIRE(decoders_agree(stream, MAX_PACKET_SIZE + 2));
	}
	CHECK(nr_samples && nr_refusals);
}

TEST(records_cut_at_every_byte)
{
	for (int n = 0; n < STREAMS; n++)
		for (size_t size = write_stream(stream); size--;)
			REQUIRE(decoders_agree(stream, size));
	CHECK(nr_samples && nr_refusals);
}

TEST(records_with_any_one_byte_damaged)
{
	for (int n = 0; n < STREAMS; n++) {
		size_t size = write_stream(stream);

		for (size_t at = 0; at < size; at++) {
			__u8 damage = 1 + rand() % 255;

			stream[at] ^= damage;
			REQUIRE(decoders_agree(stream, size));
			stream[at] ^= damage;
		}
	}
	CHECK(nr_samples && nr_refusals);
}

/* As hardware writes it. The payloads are full of bytes that look like headers. */
static size_t write_real_record(__u8 *to, __u64 pc, size_t *headers)
{
	static const __u8 kinds[] = { 0xb0, 0x99, 0x98, 0x52, 0x49, 0xb2, 0x9a, 0x53, 0x71 };
	static const __u8 lures[] = { END, END, 0x00, 0x71, 0xb0, 0x98, 0x49, 0x42 };
	size_t size = 0;

	*headers = 0;
	for (size_t n = 0; n < sizeof(kinds); n++) {
		*headers |= 1UL << size;
		to[size++] = kinds[n];
		for (int i = 0; i < 1 << (kinds[n] >> 4 & 3); i++)
			to[size++] = n ? lures[rand() % sizeof(lures)] : pc >> 8 * i;
	}
	return size;
}

TEST(reading_goes_on_after_a_bad_packet_and_invents_nothing)
{
	for (int n = 0; n < 100 * STREAMS; n++) {
		size_t size = 0, length = 0, headers, at, nr = 0;
		struct spe_reader reader = { .data = stream };
		struct spe_samples whole = {};
		struct spe_sample sample;
		bool at_the_end;

		for (int record = 0; record < REAL_RECORDS; record++, size += length)
			length = write_real_record(stream + size, 0xb00100 + 4 * record, &headers);
		REQUIRE(!spe_decode(stream, size, &whole) && whole.count == REAL_RECORDS);
		do {
			at = rand() % length;
		} while (!(headers >> at & 1));
		/* Without the end of the second record, the start of the third is unknown. */
		at_the_end = stream[length + at] == 0x71;
		stream[length + at] = 0xff;

		for (reader.size = size; spe_next(&reader, &sample); nr++) {
			size_t record = (sample.pc - whole.at[0].pc) / 4;

			REQUIRE(record < REAL_RECORDS && record != 1);
			REQUIRE(is_same_sample(&sample, &whole.at[record]));
		}
		REQUIRE(nr >= REAL_RECORDS - 2U - at_the_end);
		REQUIRE(reader.damaged == 1 && reader.dropped == (REAL_RECORDS - nr) * length);
		free(whole.at);
	}
}

int main(void)
{
	return tap_run();
}
