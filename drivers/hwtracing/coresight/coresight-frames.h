/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking apart the frames in which a formatter mixes the trace of its sources.
 *
 * A frame has 16 bytes. The odd ones are data, but for the last, which has a bit
 * for each even one. An even byte with bit 0 clear is data, and that is its bit 0.
 * Otherwise it is a new ID, and that bit says that the next byte is the old ID's.
 */
#ifndef _CORESIGHT_FRAMES_H
#define _CORESIGHT_FRAMES_H

#include <linux/bitops.h>
#include <linux/string.h>
#include <linux/unaligned.h>

#define CORESIGHT_FRAME_SIZE	16
#define CORESIGHT_RUN_SIZE	256
#define CORESIGHT_EVEN_BIT_0S	0x0001000100010001ULL

/**
 * struct coresight_unpacker - gathers the bytes of one source after another
 * @take: gets each run of them. Its ID is from 1 to 127.
 * @id: the source whose bytes come now. Begin with 0, which is nobody's.
 * @size: for @take, the bytes in @run
 * @run: those bytes
 */
struct coresight_unpacker {
	void (*take)(struct coresight_unpacker *unpacker);
	u8 id;
	size_t size;
	u8 run[CORESIGHT_RUN_SIZE + 2 * CORESIGHT_FRAME_SIZE];
};

/* Passes on the run of @size bytes. Return: the size of the next so far. */
static inline size_t coresight_end_run(struct coresight_unpacker *unpacker, size_t size)
{
	unpacker->size = size;
	if (size && unpacker->id)
		unpacker->take(unpacker);
	return 0;
}

/* A whole frame's length is quicker to copy than @nr bytes, and both ends have room for it. */
static inline size_t coresight_add_to_run(struct coresight_unpacker *unpacker, size_t size,
					  const u8 *bytes, size_t nr)
{
	memcpy(unpacker->run + size, bytes, CORESIGHT_FRAME_SIZE);
	return size + nr;
}

/* Moves the four low bits of @bits to bit 0 of each even byte. */
static inline u64 coresight_spread_bits(u8 bits)
{
	return (bits & 0xf) * 0x0000200040008001ULL & CORESIGHT_EVEN_BIT_0S;
}

/* Return: the size of the run after @frame, as @size is before it. */
static inline size_t coresight_unpack_frame(struct coresight_unpacker *unpacker, const u8 *frame,
					    size_t size)
{
	u64 low = get_unaligned_le64(frame), high = get_unaligned_le64(frame + 8);
	u64 low_ids = low & CORESIGHT_EVEN_BIT_0S, high_ids = high & CORESIGHT_EVEN_BIT_0S;
	u8 bytes[2 * CORESIGHT_FRAME_SIZE] = {}, bits = high >> 56;
	unsigned int from = 0;

	put_unaligned_le64(low | coresight_spread_bits(bits), bytes);
	put_unaligned_le64(high | coresight_spread_bits(bits >> 4), bytes + 8);
	while (low_ids | high_ids) {
		u64 *ids = low_ids ? &low_ids : &high_ids;
		unsigned int at = (low_ids ? 0 : 8) + __ffs64(*ids) / 8;

		*ids &= *ids - 1;
		size = coresight_add_to_run(unpacker, size, bytes + from, at - from);
		from = at + 1;
		if (bits & BIT(at / 2) && from < CORESIGHT_FRAME_SIZE - 1)
			unpacker->run[size++] = bytes[from++];
		if (bytes[at] >> 1 != unpacker->id)
			size = coresight_end_run(unpacker, size);
		unpacker->id = bytes[at] >> 1;
	}
	return coresight_add_to_run(unpacker, size, bytes + from, CORESIGHT_FRAME_SIZE - 1 - from);
}

/**
 * coresight_unpack_frames - pass on the bytes of each source, in their order
 * @unpacker: goes on from the frames before these
 * @frames: whole frames
 * @bytes: their length
 */
static inline void coresight_unpack_frames(struct coresight_unpacker *unpacker,
					   const u8 *frames, size_t bytes)
{
	size_t size = 0;

	for (size_t at = 0; at + CORESIGHT_FRAME_SIZE <= bytes; at += CORESIGHT_FRAME_SIZE) {
		size = coresight_unpack_frame(unpacker, frames + at, size);
		if (size >= CORESIGHT_RUN_SIZE)
			size = coresight_end_run(unpacker, size);
	}
	coresight_end_run(unpacker, size);
}

#endif /* _CORESIGHT_FRAMES_H */
