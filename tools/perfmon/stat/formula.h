/* SPDX-License-Identifier: GPL-2.0 */
/* The expressions in which the kernel tree's tables define metrics. */
#ifndef PFM_STAT_FORMULA_H
#define PFM_STAT_FORMULA_H

#include <perfmon/error.h>
#include <stdbool.h>
#include <stddef.h>

enum formula_kind {
	FORMULA_NUMBER,
	/* These have a name. A plain one is an event or another metric. */
	FORMULA_NAME,
	FORMULA_CONSTANT,
	FORMULA_HAS_EVENT,
	FORMULA_SOURCE_COUNT,
	FORMULA_CPUID,
	/* A value that is known only after the run. No text gives one; a resolver does. */
	FORMULA_INPUT,
	/* The rest have operands. Those of an if are the condition, then the two branches. */
	FORMULA_IF,
	FORMULA_NEGATE,
	FORMULA_OR,
	FORMULA_XOR,
	FORMULA_AND,
	FORMULA_LESS,
	FORMULA_GREATER,
	FORMULA_ADD,
	FORMULA_SUBTRACT,
	FORMULA_MULTIPLY,
	FORMULA_DIVIDE,
	FORMULA_REMAINDER,
	FORMULA_MIN,
	FORMULA_MAX,
	FORMULA_D_RATIO,
};

struct formula {
	enum formula_kind kind;
	double number;
	/* Without its backslashes, or a constant's '#'. */
	char *name;
	size_t input;
	struct formula *operand[3];
	/* The levels below it, as it was parsed. */
	int height;
};

/* Returns NULL, and describes the fault, if @text is no formula. */
struct formula *formula_parse(const char *text, struct perfmon_error *err);
struct formula *formula_number(double number);
struct formula *formula_input(size_t input);
void formula_free(struct formula *formula);

/* Gives what stands for a named @leaf: a formula without names, or NULL to give up. */
typedef struct formula *(*formula_resolver)(const struct formula *leaf, void *data);

/*
 * Takes @formula, and returns it without names, or NULL if @resolver gave up. What
 * needs no input is worked out, and the names of a branch that cannot be taken
 * never reach @resolver.
 */
struct formula *formula_resolve(struct formula *formula, formula_resolver resolver, void *data);
/* The value of a resolved formula. It is NaN if a division by zero decides it. */
double formula_value(const struct formula *formula, const double *inputs);

#endif /* PFM_STAT_FORMULA_H */
