// SPDX-License-Identifier: GPL-2.0
/* A library with a variable, for memory.c. */
static char in_library[2 << 20];

char *library_array(void)
{
	return in_library;
}
