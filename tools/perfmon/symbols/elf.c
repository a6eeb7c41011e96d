// SPDX-License-Identifier: GPL-2.0
/* Reads build IDs, segments and functions from ELF files. */
#include <errno.h>
#include <gelf.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "array.h"
#include "data/cursor.h"
#include "symtab.h"
#include "util.h"

#define KERNEL_NOTES	"/sys/kernel/notes"
#define NOTES_MAX	4096
#define NOTE_ALIGN	4

Elf *elf_open_fd(int fd)
{
	Elf *elf;

	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD)) {
		elf_end(elf);
		elf = NULL;
	}
	errno = ENOEXEC;
	return elf;
}

Elf *elf_read_fd(int fd)
{
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

Elf *elf_open(const char *path)
{
	int fd = open_regular(path);
	Elf *elf = elf_open_fd(fd);

	if (fd >= 0)
		close(fd);
	return elf;
}

Elf *elf_open_vdso(void)
{
	typeof(ElfW(Ehdr)) *header = (void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return NULL;
	elf_version(EV_CURRENT);
	return elf_memory((char *)header, header->e_shoff + header->e_shnum * header->e_shentsize);
}

static struct build_id find_build_id(struct cursor notes)
{
	struct build_id id = {};

	while (!notes.overrun) {
		struct cursor name, content;
		Elf32_Nhdr note;

		take_into(&notes, &note, sizeof(note));
		name = take_cursor(&notes, note.n_namesz + (-note.n_namesz & (NOTE_ALIGN - 1)));
		content = take_cursor(&notes, note.n_descsz + (-note.n_descsz & (NOTE_ALIGN - 1)));
		if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= sizeof(id.bytes) &&
		    !strcmp(take_string(&name), ELF_NOTE_GNU)) {
			id.size = note.n_descsz;
			take_into(&content, id.bytes, id.size);
			break;
		}
	}
	return id;
}

struct build_id elf_build_id(Elf *elf)
{
	struct build_id id = {};
	GElf_Phdr segment;

	for (int i = 0; !id.size && gelf_getphdr(elf, i, &segment); i++) {
		Elf_Data *data = segment.p_type != PT_NOTE ? NULL :
			elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE);

		if (data && data->d_buf)
			id = find_build_id((struct cursor){ data->d_buf, data->d_size, false });
	}
	return id;
}

struct build_id elf_note_build_id(Elf *elf)
{
	Elf_Scn *section = NULL;
	struct build_id id = {};
	GElf_Shdr header;

	while (!id.size && (section = elf_nextscn(elf, section))) {
		bool notes = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE;
		Elf_Data *data = notes ? elf_rawdata(section, NULL) : NULL;

		if (data && data->d_buf)
			id = find_build_id((struct cursor){ data->d_buf, data->d_size, false });
	}
	return id;
}

struct build_id file_build_id(int fd)
{
	Elf *elf = elf_read_fd(fd);
	struct build_id id = elf ? elf_build_id(elf) : (struct build_id){};

	elf_end(elf);
	return id;
}

static struct build_id sysfs_build_id(const char *path)
{
	FILE *file = fopen(path, "re");
	char notes[NOTES_MAX];
	size_t size = 0;

	if (file) {
		size = fread(notes, 1, sizeof(notes), file);
		fclose(file);
	}
	return find_build_id((struct cursor){ .at = notes, .left = size });
}

struct build_id running_kernel_build_id(void)
{
	return sysfs_build_id(KERNEL_NOTES);
}

struct build_id running_module_build_id(const char *name)
{
	char *path = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", name);
	struct build_id id = sysfs_build_id(path);

	free(path);
	return id;
}

void elf_read_segments(Elf *elf, struct symtab *table)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		table->segments = must(array_grow(table->segments, table->nr_segments,
						  sizeof(*table->segments)));
		table->segments[table->nr_segments++] = (struct segment){
			segment.p_offset, segment.p_filesz, segment.p_vaddr, segment.p_memsz,
			segment.p_flags & PF_X,
		};
	}
}

static enum symbol_binding binding_of(const GElf_Sym *entry)
{
	int binding = GELF_ST_BIND(entry->st_info);

	return binding == STB_GLOBAL ? SYMBOL_GLOBAL :
	       binding == STB_WEAK ? SYMBOL_WEAK : SYMBOL_LOCAL;
}

typedef void (*symbol_adder)(Elf *elf, const GElf_Sym *entry, const char *name,
			     struct symtab *table);

static void add_function(Elf *elf, const GElf_Sym *entry, const char *name, struct symtab *table)
{
	struct symbol symbol = { .start = entry->st_value, .open_ended = !entry->st_size };
	int type = GELF_ST_TYPE(entry->st_info);
	GElf_Shdr section;
	GElf_Ehdr file;

	if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
		return;
	/* Arm's $x, $d and the like only tell code from data. */
	if (!name || !*name || (type == STT_NOTYPE && *name == '$'))
		return;
	if (!gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	/* The low bit marks Thumb code. */
	if (gelf_getehdr(elf, &file) && file.e_machine == EM_ARM)
		symbol.start &= ~1ULL;
	symbol.end = symbol.open_ended ? section.sh_addr + section.sh_size :
					 symbol.start + entry->st_size;
	symbol.binding = binding_of(entry);
	symtab_add(table, symbol, name);
}

static void add_variable(Elf *elf, const GElf_Sym *entry, const char *name, struct symtab *table)
{
	const struct symbol symbol = {
		.start = entry->st_value,
		.end = entry->st_value + entry->st_size,
		.binding = binding_of(entry),
	};

	if (GELF_ST_TYPE(entry->st_info) == STT_OBJECT && entry->st_size && name && *name &&
	    entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS)
		symtab_add(table, symbol, name);
}

/*
 * A symbol with no size reaches to the next one. Among exported symbols alone, that
 * would give its name to all the unexported functions between them.
 */
static void add_symbols(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, symbol_adder add,
			struct symtab *table)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(data, i, &entry); i++)
		if (entry.st_size || header->sh_type == SHT_SYMTAB)
			add(elf, &entry, elf_strptr(elf, header->sh_link, entry.st_name), table);
}

static bool read_tables(Elf *elf, symbol_adder add, struct symtab *table)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	bool full = false;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			add_symbols(elf, section, &header, add, table);
		full |= header.sh_type == SHT_SYMTAB;
	}
	return full;
}

bool elf_read_symbols(Elf *elf, struct symtab *table)
{
	return read_tables(elf, add_function, table);
}

bool elf_read_variables(Elf *elf, struct symtab *table)
{
	return read_tables(elf, add_variable, table);
}

Elf_Data *elf_section_data(Elf *elf, const char *name, GElf_Addr *address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *data;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (strcmp(elf_strptr(elf, names, header.sh_name) ?: "", name))
			continue;
		data = elf_rawdata(section, NULL);
		*address = header.sh_addr;
		return data && data->d_buf ? data : NULL;
	}
	return NULL;
}
