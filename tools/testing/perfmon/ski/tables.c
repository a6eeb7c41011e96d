// SPDX-License-Identifier: GPL-2.0
/* What the firmware tells Linux of the machine. It has one CPU and no device, so no ACPI. */

#include <linux/efi.h>
#include <linux/sizes.h>
#include <asm/sal.h>
#include <asm/sections.h>
#include <asm/setup.h>

#include "firmware.h"

/* The firmware keeps one granule of memory to itself. */
#define FIRMWARE_END	SZ_16M
#define MEMORY_END	SZ_512M

static const efi_memory_desc_t memory[] = {
	{
		.type		= EFI_PAL_CODE,
		.num_pages	= FIRMWARE_END >> EFI_PAGE_SHIFT,
		.attribute	= EFI_MEMORY_WB,
	}, {
		.type		= EFI_CONVENTIONAL_MEMORY,
		.phys_addr	= FIRMWARE_END,
		.num_pages	= (MEMORY_END - FIRMWARE_END) >> EFI_PAGE_SHIFT,
		.attribute	= EFI_MEMORY_WB,
	},
};

static const struct {
	struct ia64_sal_systab header;
	ia64_sal_desc_entry_point_t entries;
} sal = {
	{ .signature = "SST_", .size = sizeof(sal), .sal_rev_major = 3, .entry_count = 1,
	  .oem_id = "Ski" },
	{ .type = SAL_DESC_ENTRY_POINT, .pal_proc = (u64)pal_entry, .sal_proc = (u64)sal_entry },
};

/* Linux makes only the first of these calls at a physical address. */
static const struct fdesc go_virtual = { (u64)efi_succeed };
static const struct fdesc refuse = { (u64)efi_refuse + PAGE_OFFSET };
static const struct fdesc power_off = { (u64)efi_power_off + PAGE_OFFSET };

static const efi_runtime_services_t services = {
	.set_virtual_address_map	= (void *)&go_virtual,
	.get_time			= (void *)&refuse,
	.get_variable			= (void *)&refuse,
	.get_next_variable		= (void *)&refuse,
	.reset_system			= (void *)&power_off,
};

static const efi_config_table_t tables[] = {
	{ .guid = SAL_SYSTEM_TABLE_GUID, .table = (void *)&sal },
};

static const efi_system_table_t efi_table = {
	.hdr = { .signature = EFI_SYSTEM_TABLE_SIGNATURE,
		 .revision = EFI_1_10_SYSTEM_TABLE_REVISION, .headersize = sizeof(efi_table) },
	.fw_vendor	= (u64)u"perfmon's tests",
	.runtime	= (void *)&services,
	.nr_tables	= ARRAY_SIZE(tables),
	.tables		= (u64)tables,
};

void describe_machine(struct ia64_boot_param *boot)
{
	boot->efi_systab = (u64)&efi_table;
	boot->efi_memmap = (u64)memory;
	boot->efi_memmap_size = sizeof(memory);
	boot->efi_memdesc_size = sizeof(memory[0]);
	boot->efi_memdesc_version = 1;
}
