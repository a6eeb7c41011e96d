// SPDX-License-Identifier: GPL-2.0
#include <gelf.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <zlib.h>

#include "identity.h"
#include "symtab.h"
#include "util.h"

/* Old versions of perf fill a short ID up with zeros, so the sizes are not compared. */
bool same_build(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT])
{
	for (size_t i = 0; i < id->size; i++)
		sprintf(text + 2 * i, "%02x", id->bytes[i]);
	return id->size ? text : "none";
}

char *build_change(const struct build_id *then, const struct build_id *now, const char *remedy)
{
	char then_text[BUILD_ID_TEXT], now_text[BUILD_ID_TEXT];

	if (same_build(then, now))
		return NULL;
	return xasprintf("it has changed since the recording\nIts build ID was %s and is %s.\n%s",
			 build_id_text(then, then_text), build_id_text(now, now_text), remedy);
}

bool file_is_inode(int fd, const struct perfmon_record_inode *inode)
{
	/* File systems store an int here, although the request has the size of a long. */
	unsigned int generation[2] = {};
	struct statfs file_system;
	struct stat status;

	if (fstat(fd, &status) || status.st_ino != inode->number)
		return false;
	/* A generation outlasts a reboot, which may give the device another number. */
	if (inode->generation && !ioctl(fd, FS_IOC_GETVERSION, generation))
		return generation[0] == inode->generation;
	if (status.st_dev == makedev(inode->major, inode->minor))
		return true;
	/* On these, stat() gives another device than a mapping has. */
	return !fstatfs(fd, &file_system) && ((__u32)file_system.f_type == BTRFS_SUPER_MAGIC ||
					      file_system.f_type == OVERLAYFS_SUPER_MAGIC);
}

static void add_bytes(__u32 *checksum, const Elf_Data *data)
{
	if (data && data->d_buf)
		*checksum = crc32_z(*checksum, data->d_buf, data->d_size);
}

__u32 elf_checksum(Elf *elf)
{
	Elf_Scn *section = NULL;
	__u32 checksum = 0;
	GElf_Shdr header;
	GElf_Ehdr file;

	if (gelf_getehdr(elf, &file))
		add_bytes(&checksum, elf_getdata_rawchunk(elf, file.e_phoff,
							  (size_t)file.e_phnum * file.e_phentsize,
							  ELF_T_BYTE));
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ||
		    header.sh_type == SHT_STRTAB)
			add_bytes(&checksum, elf_rawdata(section, NULL));
	return checksum;
}

bool file_checksum(int fd, __u32 *checksum)
{
	Elf *elf = elf_read_fd(fd);
	bool is_elf = elf;

	*checksum = elf ? elf_checksum(elf) : 0;
	elf_end(elf);
	return is_elf;
}

__u64 timespec_ns(const struct timespec *time)
{
	return time->tv_sec * NSEC_PER_SEC + time->tv_nsec;
}
