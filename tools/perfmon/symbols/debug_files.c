// SPDX-License-Identifier: GPL-2.0
/* Finds what was stripped from a file, in the places where gdb looks. */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "cache.h"
#include "identity.h"
#include "image.h"
#include "util.h"

#define DEBUG_FOLDER		"/usr/lib/debug"
#define DEBUGINFOD_LIBRARY	"libdebuginfod.so.1"
/* Far more than the symbols of any program, so that a damaged section cannot take all memory. */
#define MINI_DEBUG_INFO_MAX	(1024 * 1024 * 1024)

/* The library brings in an HTTP client and its dependencies, so it is loaded only for use. */
static int download(const struct search *search, const char *function, const struct build_id *id)
{
	int (*find)(void *client, const unsigned char *id, int size, char **path);
	const char *servers = getenv("DEBUGINFOD_URLS");
	static void *library, *client;
	void *(*begin)(void);
	static bool tried;

	if (search->no_downloads || !id->size || !servers || !*servers)
		return -1;
	if (!tried) {
		tried = true;
		library = dlopen(DEBUGINFOD_LIBRARY, RTLD_LAZY);
		begin = library ? dlsym(library, "debuginfod_begin") : NULL;
		client = begin ? begin() : NULL;
		if (!client)
			warning("DEBUGINFOD_URLS is set, but %s cannot be used\n"
				"On Debian, install libdebuginfod1.", DEBUGINFOD_LIBRARY);
	}
	find = client ? dlsym(library, function) : NULL;
	return find ? find(client, id->bytes, id->size, NULL) : -1;
}

int download_file(const struct search *search, const struct build_id *id)
{
	return download(search, "debuginfod_find_executable", id);
}

/* Releases @debug unless it is for @image. Only a file without a build ID needs the @crc. */
static Elf *if_it_belongs(const struct image *image, Elf *debug, GElf_Word crc)
{
	struct build_id id = debug ? elf_note_build_id(debug) : (struct build_id){};
	const void *bytes;
	size_t size;

	if (debug && image->id.size && same_build(&image->id, &id))
		return debug;
	bytes = debug && !image->id.size ? elf_rawfile(debug, &size) : NULL;
	if (bytes && crc32_z(0, bytes, size) == crc)
		return debug;
	elf_end(debug);
	return NULL;
}

/* Frees @path, which may be NULL. */
static Elf *try_path(const struct image *image, char *path, GElf_Word crc)
{
	Elf *debug = path ? elf_open(path) : NULL;

	free(path);
	return if_it_belongs(image, debug, crc);
}

static Elf *by_build_id(const struct image *image)
{
	const struct cache_key key = { &image->id, NULL };
	char text[BUILD_ID_TEXT];
	const char *hex = build_id_text(&image->id, text);

	if (!image->id.size)
		return NULL;
	return try_path(image, xasprintf("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
					 image->search->symfs ?: "", hex, hex + 2), 0) ?:
	       try_path(image, cache_path(image->search->cache, key, "debug"), 0);
}

static Elf *by_debug_link(const struct image *image)
{
	/* What comes before the file's own folder, and after it. */
	static const char *const places[][2] = {
		{ "", "" }, { "", ".debug/" }, { DEBUG_FOLDER, "" },
	};
	int folder_size = basename(image->path) - image->path;
	Elf *debug = NULL;
	GElf_Word crc;
	const char *name = dwelf_elf_gnu_debuglink(image->elf, &crc);

	for (size_t i = 0; name && !debug && i < ARRAY_SIZE(places); i++) {
		/* A debug file often has the name of its program, which would pass for it. */
		if (!i && !strcmp(name, basename(image->path)))
			continue;
		debug = try_path(image, xasprintf("%s%s%.*s%s%s", image->search->symfs ?: "",
						  places[i][0], folder_size, image->path,
						  places[i][1], name), crc);
	}
	return debug;
}

static Elf *by_download(const struct image *image)
{
	int fd = download(image->search, "debuginfod_find_debuginfo", &image->id);
	Elf *debug = elf_open_fd(fd);

	if (fd >= 0)
		close(fd);
	return if_it_belongs(image, debug, 0);
}

Elf *find_debug_file(const struct image *image)
{
	return by_build_id(image) ?: by_debug_link(image) ?: by_download(image);
}

/* Returns the bytes of an xz stream, to be freed; or NULL. */
static char *decompress(const Elf_Data *data, size_t *size)
{
	lzma_ret result = LZMA_BUF_ERROR;
	char *plain = NULL;

	for (size_t room = 8 * data->d_size; result == LZMA_BUF_ERROR && room &&
	     room <= MINI_DEBUG_INFO_MAX; room *= 4) {
		uint64_t memory = MINI_DEBUG_INFO_MAX;
		size_t used = 0;

		plain = xreallocarray(plain, room, 1);
		*size = 0;
		result = lzma_stream_buffer_decode(&memory, 0, NULL, data->d_buf, &used,
						   data->d_size, (void *)plain, size, room);
	}
	if (result == LZMA_OK)
		return plain;
	free(plain);
	return NULL;
}

bool read_mini_debug_info(Elf *elf, struct symtab *table)
{
	GElf_Addr address;
	const Elf_Data *data = elf_section_data(elf, ".gnu_debugdata", &address);
	size_t size;
	char *plain = data ? decompress(data, &size) : NULL;
	Elf *inner = plain ? elf_memory(plain, size) : NULL;
	bool found = inner && elf_read_symbols(inner, table);

	elf_end(inner);
	free(plain);
	return found;
}
