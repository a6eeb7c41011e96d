/* SPDX-License-Identifier: GPL-2.0 */
/* A context's descriptor. */
#ifndef _PERFMON_FILE_H
#define _PERFMON_FILE_H

#include <linux/file.h>
#include <linux/fs.h>

#include "context.h"

extern const struct file_operations pfm_fops;

/* Return: the context behind @f, or NULL if it is no context's descriptor. */
static inline struct pfm_context *pfm_fd_context(struct fd f)
{
	if (!fd_file(f) || fd_file(f)->f_op != &pfm_fops)
		return NULL;
	return fd_file(f)->private_data;
}

int pfm_file_install(struct pfm_context *ctx);

#endif /* _PERFMON_FILE_H */
