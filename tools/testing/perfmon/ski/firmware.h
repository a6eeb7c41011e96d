/* SPDX-License-Identifier: GPL-2.0 */
/* The firmware of the simulated machine: what its files share. */
#ifndef SKI_FIRMWARE_H
#define SKI_FIRMWARE_H

#include <linux/types.h>

struct ia64_boot_param;

/* These are the addresses of code, where a C function's name would give its descriptor. */
extern char pal_entry[], sal_entry[], efi_succeed[], efi_refuse[], efi_power_off[];

void describe_machine(struct ia64_boot_param *boot);
void __noreturn load_linux(void);
void __noreturn enter_linux(u64 entry, struct ia64_boot_param *boot);

#endif /* SKI_FIRMWARE_H */
