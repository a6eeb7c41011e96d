/* SPDX-License-Identifier: GPL-2.0 */
/* The names of C++ and Rust functions. */
#ifndef PFM_SYMBOLS_DEMANGLE_H
#define PFM_SYMBOLS_DEMANGLE_H

/* Both return NULL for a name that is not mangled. Free the result. */
char *demangle(const char *name);
/* With no return type, no parameters, and "<>" for the arguments of each template. */
char *demangle_briefly(const char *name);

#endif /* PFM_SYMBOLS_DEMANGLE_H */
