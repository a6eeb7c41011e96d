// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes the output of Arm's Statistical Profiling Extension.
 *
 * A sampled operation gives one record, which is a run of packets that an end
 * packet or a timestamp closes. A packet is a header of one or two bytes and a
 * little-endian payload, whose size is given by bits 5:4 of the last header byte.
 */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "spe_decode.h"

/* 001000ii is the first of two header bytes. "ii" are bits 4:3 of the packet's index. */
#define PREFIX_MASK		0xfc
#define PREFIX			0x20

/* An address packet has the address in bits 55:0, and an exception level in bits 62:61. */
#define ADDRESS_BITS		56
#define ADDRESS_EL_SHIFT	61
#define ADDRESS_EL_MASK		0x3

#define INSTRUCTION_SIZE	4
#define VIRTUAL_BITS		52

/* Bits of an events packet. */
#define EVENT_EXCEPTION		0x01
#define EVENT_RETIRED		0x02
#define EVENT_NOT_TAKEN		0x40

/* The lowest bit of an operation packet. Its meaning depends on the class. */
#define OPERATION_STORE		0x1
#define OPERATION_CONDITIONAL	0x1

/* What the index in a header selects, for each kind of packet that has one. */
enum { ADDRESS_PC, ADDRESS_BRANCH_TARGET, ADDRESS_DATA_VIRTUAL, ADDRESS_DATA_PHYSICAL };
enum { CLASS_OTHER, CLASS_MEMORY, CLASS_BRANCH };
enum { COUNTER_TOTAL_LATENCY, COUNTER_ISSUE_LATENCY, COUNTER_TRANSLATION_LATENCY };

enum packet_kind {
	PACKET_PADDING,
	PACKET_END,
	PACKET_TIMESTAMP,
	PACKET_EVENTS,
	PACKET_DATA_SOURCE,
	PACKET_CONTEXT,
	PACKET_OPERATION,
	PACKET_ADDRESS,
	PACKET_COUNTER,
	NR_PACKET_KINDS,
};

struct packet {
	enum packet_kind kind;
	unsigned int index;
	__u64 payload;
};

/* A header is of a kind if it equals @bits, once its size and index are masked off. */
static const struct header_format {
	__u8 bits, size_mask, index_mask;
	bool has_payload, may_have_prefix;
} formats[NR_PACKET_KINDS] = {
	[PACKET_PADDING]	= { .bits = 0x00 },
	[PACKET_END]		= { .bits = 0x01 },
	[PACKET_TIMESTAMP]	= { .bits = 0x71, .has_payload = true },
	[PACKET_EVENTS]		= { .bits = 0x42, .has_payload = true, .size_mask = 0x30 },
	[PACKET_DATA_SOURCE]	= { .bits = 0x43, .has_payload = true, .size_mask = 0x30 },
	[PACKET_CONTEXT]	= { .bits = 0x64, .has_payload = true, .index_mask = 0x03 },
	[PACKET_OPERATION]	= { .bits = 0x48, .has_payload = true, .index_mask = 0x03 },
	[PACKET_ADDRESS]	= { .bits = 0xb0, .has_payload = true, .index_mask = 0x07,
				    .may_have_prefix = true },
	[PACKET_COUNTER]	= { .bits = 0x98, .has_payload = true, .index_mask = 0x07,
				    .may_have_prefix = true },
};

static const struct header_format *find_format(__u8 header)
{
	for (const struct header_format *f = formats; f < formats + NR_PACKET_KINDS; f++)
		if ((header & ~(f->size_mask | f->index_mask)) == f->bits)
			return f;
	return NULL;
}

/*
 * Reads the packet that starts @offset bytes into the trace, where @left bytes
 * remain. Returns its length, or 0 if it is unknown or cut short.
 */
static size_t read_packet(const __u8 *trace, size_t offset, size_t left, struct packet *packet)
{
	const __u8 *bytes = trace + offset;
	bool prefixed = (bytes[0] & PREFIX_MASK) == PREFIX;
	unsigned int prefix_bits = prefixed ? bytes[0] & ~PREFIX_MASK : 0;
	size_t header_size = 1 + prefixed, payload_size;
	const struct header_format *format;
	__u64 payload = 0;
	__u8 header;

	if (left < header_size)
		return 0;
	header = bytes[header_size - 1];
	format = find_format(header);
	if (!format)
		return 0;
	packet->kind = format - formats;

	/* With a prefix, padding reaches to the next multiple of 2, 4, 8 or 16 bytes. */
	if (prefixed && packet->kind == PACKET_PADDING) {
		size_t alignment = 2 << prefix_bits;

		return left < alignment ? 0 : alignment - offset % alignment;
	}

	payload_size = format->has_payload ? 1 << (header >> 4 & 3) : 0;
	if ((prefixed && !format->may_have_prefix) || left < header_size + payload_size)
		return 0;
	memcpy(&payload, bytes + header_size, payload_size);
	packet->payload = le64toh(payload);
	packet->index = prefix_bits << 3 | (header & format->index_mask);
	return header_size + payload_size;
}

static void add_address(struct spe_sample *sample, const struct packet *packet)
{
	/* The top byte of a virtual address repeats bit 55, which is set for the kernel. */
	__u64 virtual = (__s64)(packet->payload << (64 - ADDRESS_BITS)) >> (64 - ADDRESS_BITS);

	switch (packet->index) {
	case ADDRESS_PC:
		sample->pc = virtual;
		sample->el = packet->payload >> ADDRESS_EL_SHIFT & ADDRESS_EL_MASK;
		break;
	case ADDRESS_BRANCH_TARGET:
		sample->target = virtual;
		break;
	case ADDRESS_DATA_VIRTUAL:
		sample->virt = virtual;
		break;
	case ADDRESS_DATA_PHYSICAL:
		sample->phys = packet->payload & ((1ULL << ADDRESS_BITS) - 1);
		break;
	}
}

static void add_operation(struct spe_sample *sample, const struct packet *packet)
{
	if (packet->index == CLASS_MEMORY) {
		sample->op = packet->payload & OPERATION_STORE ? SPE_STORE : SPE_LOAD;
		return;
	}
	if (packet->index == CLASS_BRANCH)
		sample->op = SPE_BRANCH;
	sample->conditional = packet->payload & OPERATION_CONDITIONAL;
}

static void add_packet(struct spe_sample *sample, const struct packet *packet)
{
	switch (packet->kind) {
	case PACKET_ADDRESS:
		add_address(sample, packet);
		break;
	case PACKET_TIMESTAMP:
		sample->timestamp = packet->payload;
		break;
	case PACKET_COUNTER:
		if (packet->index == COUNTER_TOTAL_LATENCY)
			sample->latency = packet->payload;
		else if (packet->index == COUNTER_ISSUE_LATENCY)
			sample->issue_latency = packet->payload;
		else if (packet->index == COUNTER_TRANSLATION_LATENCY)
			sample->translation_latency = packet->payload;
		break;
	case PACKET_DATA_SOURCE:
		sample->has_source = true;
		sample->source = packet->payload;
		break;
	case PACKET_CONTEXT:
		sample->has_context = true;
		sample->context = packet->payload;
		break;
	case PACKET_OPERATION:
		add_operation(sample, packet);
		break;
	case PACKET_EVENTS:
		sample->events = packet->payload;
		sample->exception = packet->payload & EVENT_EXCEPTION;
		sample->retired = packet->payload & EVENT_RETIRED;
		sample->not_taken = packet->payload & EVENT_NOT_TAKEN;
		break;
	default:
		break;
	}
}

static int append_sample(struct spe_samples *samples, const struct spe_sample *sample)
{
	if (samples->count == samples->capacity) {
		size_t capacity = 2 * samples->capacity + 1024;
		void *at = realloc(samples->at, capacity * sizeof(*sample));

		if (!at)
			return -ENOMEM;
		samples->at = at;
		samples->capacity = capacity;
	}
	samples->at[samples->count++] = *sample;
	return 0;
}

static bool ends_record(const struct packet *packet)
{
	return packet->kind == PACKET_END || packet->kind == PACKET_TIMESTAMP;
}

int spe_decode(const void *data, size_t size, struct spe_samples *samples)
{
	struct spe_sample sample = {};
	bool in_record = false;

	for (size_t offset = 0, length; offset < size; offset += length) {
		struct packet packet = {};

		length = read_packet(data, offset, size - offset, &packet);
		if (!length)
			return -EBADMSG;
		if (packet.kind == PACKET_PADDING)
			continue;

		add_packet(&sample, &packet);
		in_record = !ends_record(&packet);
		if (in_record)
			continue;
		if (append_sample(samples, &sample))
			return -ENOMEM;
		sample = (struct spe_sample){};
	}
	return in_record ? -EBADMSG : 0;
}

static size_t skip_padding(const struct spe_reader *reader, size_t offset)
{
	while (offset < reader->size) {
		struct packet packet;
		size_t length = read_packet(reader->data, offset, reader->size - offset, &packet);

		if (!length || packet.kind != PACKET_PADDING)
			break;
		offset += length;
	}
	return offset;
}

/* Instructions are aligned, and only user mode has those of the lower half. */
static bool has_possible_pc(const struct spe_sample *sample)
{
	return !(sample->pc % INSTRUCTION_SIZE) &&
	       (__s64)sample->pc >> VIRTUAL_BITS == (sample->el ? -1 : 0);
}

/*
 * Reads the record at @offset, and returns its end, or 0 if it is damaged. A packet that
 * comes twice shows that two records have run together. A record that is @in_doubt may be
 * only the payloads of others, so it must have all that the architecture promises.
 */
static size_t read_record(const struct spe_reader *reader, size_t offset, bool in_doubt,
			  struct spe_sample *sample)
{
	__u32 seen[NR_PACKET_KINDS] = {};
	struct packet packet = {};

	*sample = (struct spe_sample){};
	while (!ends_record(&packet)) {
		size_t length = offset >= reader->size ? 0 :
			read_packet(reader->data, offset, reader->size - offset, &packet);

		if (!length)
			return 0;
		offset += length;
		if (packet.kind == PACKET_PADDING)
			continue;
		if (seen[packet.kind] & 1U << packet.index)
			return 0;
		seen[packet.kind] |= 1U << packet.index;
		add_packet(sample, &packet);
	}
	if (in_doubt && !(seen[PACKET_OPERATION] && seen[PACKET_EVENTS] &&
			  seen[PACKET_COUNTER] & 1U << COUNTER_TOTAL_LATENCY &&
			  has_possible_pc(sample)))
		return 0;
	return seen[PACKET_ADDRESS] & 1U << ADDRESS_PC ? offset : 0;
}

/*
 * Damage hides where packets start, and payloads may look like the end of a record, or even
 * like a whole one. So the first record that follows an end only serves to find the packets
 * again. Returns the start of the second.
 */
static size_t find_record(const struct spe_reader *reader, size_t offset)
{
	struct spe_sample first, next;

	for (; offset < reader->size; offset++) {
		struct packet packet;
		size_t length = read_packet(reader->data, offset, reader->size - offset, &packet);
		size_t second = length && ends_record(&packet) ?
				read_record(reader, offset + length, true, &first) : 0;

		if (second && read_record(reader, second, true, &next) &&
		    !first.timestamp == !next.timestamp)
			return second;
	}
	return reader->size;
}

bool spe_next(struct spe_reader *reader, struct spe_sample *sample)
{
	for (;;) {
		size_t start = skip_padding(reader, reader->offset);

		if (start == reader->size)
			return false;
		reader->offset = read_record(reader, start, false, sample);
		if (reader->offset)
			return true;
		reader->offset = find_record(reader, start);
		reader->damaged++;
		reader->dropped += reader->offset - start;
	}
}
