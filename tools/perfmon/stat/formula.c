// SPDX-License-Identifier: GPL-2.0
/*
 *	formula	= binary [ "if" binary "else" formula ]
 *	binary	= unary { operator unary }
 *	unary	= "-" unary | "(" formula ")" | number | "NaN" | name | "#" name
 *		| ( "min" | "max" | "d_ratio" ) "(" formula "," formula ")"
 *		| ( "has_event" | "source_count" | "strcmp_cpuid_str" ) "(" name ")"
 *
 * A name has '@' for the slashes of an event, and a backslash before '-', ',' and '='.
 */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "formula.h"
#include "util.h"

/* Everything here recurses over the tree. The tables' formulas stay far below this. */
#define MAX_DEPTH	256

static const struct binary {
	char sign;
	/* The higher binds first. */
	int rank;
	enum formula_kind kind;
} binaries[] = {
	{ '|', 1, FORMULA_OR },
	{ '^', 2, FORMULA_XOR },
	{ '&', 3, FORMULA_AND },
	{ '<', 4, FORMULA_LESS },
	{ '>', 4, FORMULA_GREATER },
	{ '+', 5, FORMULA_ADD },
	{ '-', 5, FORMULA_SUBTRACT },
	{ '*', 6, FORMULA_MULTIPLY },
	{ '/', 6, FORMULA_DIVIDE },
	{ '%', 6, FORMULA_REMAINDER },
};

static const struct function {
	const char *name;
	enum formula_kind kind;
	bool takes_name;
} functions[] = {
	{ "min", FORMULA_MIN, false },
	{ "max", FORMULA_MAX, false },
	{ "d_ratio", FORMULA_D_RATIO, false },
	{ "has_event", FORMULA_HAS_EVENT, true },
	{ "source_count", FORMULA_SOURCE_COUNT, true },
	{ "strcmp_cpuid_str", FORMULA_CPUID, true },
};

/* After a fault it sees the end of the text, and so unwinds with a tree that has gaps. */
struct reader {
	const char *at;
	struct perfmon_error *err;
	bool failed;
};

static void set_operand(struct formula *formula, size_t index, struct formula *operand)
{
	formula->operand[index] = operand;
	if (operand)
		formula->height = MAX(formula->height, operand->height + 1);
}

static struct formula *node(enum formula_kind kind, struct formula *first, struct formula *second)
{
	struct formula *formula = xcalloc(1, sizeof(*formula));

	formula->kind = kind;
	set_operand(formula, 0, first);
	set_operand(formula, 1, second);
	return formula;
}

struct formula *formula_number(double number)
{
	struct formula *formula = node(FORMULA_NUMBER, NULL, NULL);

	formula->number = number;
	return formula;
}

struct formula *formula_input(size_t input)
{
	struct formula *formula = node(FORMULA_INPUT, NULL, NULL);

	formula->input = input;
	return formula;
}

void formula_free(struct formula *formula)
{
	if (!formula)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(formula->operand); i++)
		formula_free(formula->operand[i]);
	free(formula->name);
	free(formula);
}

static char peek(struct reader *reader)
{
	while (isspace((unsigned char)*reader->at))
		reader->at++;
	return *reader->at;
}

static struct formula *fail(struct reader *reader, const char *fault)
{
	if (!reader->failed && peek(reader))
		perfmon_fail(reader->err, EINVAL, "a formula %s at '%.30s'", fault, reader->at);
	else if (!reader->failed)
		perfmon_fail(reader->err, EINVAL, "a formula %s at its end", fault);
	reader->failed = true;
	reader->at = "";
	return NULL;
}

static bool take_sign(struct reader *reader, char sign)
{
	if (peek(reader) != sign)
		return false;
	reader->at++;
	return true;
}

static void expect(struct reader *reader, char sign)
{
	char fault[16];

	snprintf(fault, sizeof(fault), "lacks '%c'", sign);
	if (!take_sign(reader, sign))
		fail(reader, fault);
}

static size_t word_length(const char *text)
{
	const char *end = text;

	for (;; end++) {
		if (*end == '\\' && end[1])
			end++;
		else if (!*end || (!isalnum((unsigned char)*end) && !strchr("_.:@?", *end)))
			return end - text;
	}
}

static bool take_word(struct reader *reader, const char *word)
{
	if (!peek(reader) || word_length(reader->at) != strlen(word) ||
	    !starts_with(reader->at, word))
		return false;
	reader->at += strlen(word);
	return true;
}

static struct formula *read_name(struct reader *reader, enum formula_kind kind)
{
	size_t length = peek(reader) ? word_length(reader->at) : 0;
	const char *end = reader->at + length;
	struct formula *leaf;
	char *copy;

	if (!length)
		return fail(reader, "lacks a value");
	leaf = node(kind, NULL, NULL);
	leaf->name = xcalloc(length + 1, 1);
	for (copy = leaf->name; reader->at < end; reader->at++) {
		reader->at += *reader->at == '\\';
		*copy++ = *reader->at;
	}
	return leaf;
}

/* A word may start with digits and yet be a name. */
static bool take_number(struct reader *reader, double *number)
{
	char *end;

	if (!isdigit((unsigned char)peek(reader)) && peek(reader) != '.')
		return false;
	*number = strtod(reader->at, &end);
	if (end < reader->at + word_length(reader->at))
		return false;
	reader->at = end;
	return true;
}

static struct formula *read_formula(struct reader *reader, int depth);

static struct formula *read_call(struct reader *reader, const struct function *function, int depth)
{
	struct formula *call;

	expect(reader, '(');
	if (function->takes_name) {
		call = read_name(reader, function->kind);
	} else {
		call = node(function->kind, read_formula(reader, depth + 1), NULL);
		expect(reader, ',');
		set_operand(call, 1, read_formula(reader, depth + 1));
	}
	expect(reader, ')');
	return call;
}

static struct formula *read_unary(struct reader *reader, int depth)
{
	struct formula *inner;
	double number = NAN;

	if (depth > MAX_DEPTH)
		return fail(reader, "is nested too deeply");
	if (take_sign(reader, '-'))
		return node(FORMULA_NEGATE, read_unary(reader, depth + 1), NULL);
	if (take_sign(reader, '#'))
		return read_name(reader, FORMULA_CONSTANT);
	if (take_sign(reader, '(')) {
		inner = read_formula(reader, depth + 1);
		expect(reader, ')');
		return inner;
	}
	if (take_word(reader, "NaN") || take_number(reader, &number))
		return formula_number(number);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (take_word(reader, functions[i].name))
			return read_call(reader, &functions[i], depth);
	return read_name(reader, FORMULA_NAME);
}

static const struct binary *take_binary(struct reader *reader, int least_rank)
{
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		if (binaries[i].rank >= least_rank && take_sign(reader, binaries[i].sign))
			return &binaries[i];
	return NULL;
}

static struct formula *read_binary(struct reader *reader, int least_rank, int depth)
{
	struct formula *left = read_unary(reader, depth);
	const struct binary *binary;

	/* Each operator pushes all that precedes it one level down. */
	while ((binary = take_binary(reader, least_rank))) {
		left = node(binary->kind, left, read_binary(reader, binary->rank + 1, depth + 1));
		if (depth + left->height > MAX_DEPTH)
			fail(reader, "is nested too deeply");
	}
	return left;
}

static struct formula *read_formula(struct reader *reader, int depth)
{
	struct formula *first = read_binary(reader, 0, depth), *choice;

	if (!take_word(reader, "if"))
		return first;
	choice = node(FORMULA_IF, read_binary(reader, 0, depth + 1), first);
	if (!take_word(reader, "else"))
		fail(reader, "lacks 'else'");
	set_operand(choice, 2, read_formula(reader, depth + 1));
	return choice;
}

struct formula *formula_parse(const char *text, struct perfmon_error *err)
{
	struct reader reader = { text, err, false };
	struct formula *formula = read_formula(&reader, 0);

	if (peek(&reader))
		fail(&reader, "lacks an operator");
	if (!reader.failed)
		return formula;
	formula_free(formula);
	return NULL;
}

static double apply(enum formula_kind kind, double a, double b)
{
	switch (kind) {
	case FORMULA_OR:
		return a || b;
	case FORMULA_XOR:
		return !a != !b;
	case FORMULA_AND:
		return a && b;
	case FORMULA_LESS:
		return a < b;
	case FORMULA_GREATER:
		return a > b;
	case FORMULA_ADD:
		return a + b;
	case FORMULA_SUBTRACT:
		return a - b;
	case FORMULA_MULTIPLY:
		return a * b;
	case FORMULA_DIVIDE:
		return b ? a / b : NAN;
	case FORMULA_REMAINDER:
		return fmod(trunc(a), trunc(b));
	case FORMULA_MIN:
		return fmin(a, b);
	case FORMULA_MAX:
		return fmax(a, b);
	case FORMULA_D_RATIO:
		return b ? a / b : 0;
	default:
		return NAN;
	}
}

/* Whether the first operand of an operator leaves no say to the second. */
static bool decides(enum formula_kind kind, double first)
{
	return !isnan(first) && (first ? kind == FORMULA_OR : kind == FORMULA_AND);
}

double formula_value(const struct formula *formula, const double *inputs)
{
	double first, second;

	if (formula->kind == FORMULA_NUMBER)
		return formula->number;
	if (formula->kind == FORMULA_INPUT)
		return inputs[formula->input];
	/* No min(), max() or comparison may turn an undefined value into a plausible one. */
	first = formula_value(formula->operand[0], inputs);
	if (isnan(first))
		return NAN;
	if (formula->kind == FORMULA_IF)
		return formula_value(formula->operand[first ? 1 : 2], inputs);
	if (formula->kind == FORMULA_NEGATE)
		return -first;
	if (decides(formula->kind, first))
		return !!first;
	second = formula_value(formula->operand[1], inputs);
	return isnan(second) ? NAN : apply(formula->kind, first, second);
}

static struct formula *replace(struct formula *old, struct formula *new)
{
	formula_free(old);
	return new;
}

struct formula *formula_resolve(struct formula *formula, formula_resolver resolver, void *data)
{
	struct formula **operand = formula->operand, *taken;
	bool constant = true;

	if (formula->name)
		return replace(formula, resolver(formula, data));
	if (!operand[0])
		return formula;
	for (size_t i = 0; i < ARRAY_SIZE(formula->operand) && operand[i]; i++) {
		operand[i] = formula_resolve(operand[i], resolver, data);
		if (!operand[i])
			return replace(formula, NULL);
		constant &= operand[i]->kind == FORMULA_NUMBER;
		if (i || !constant || isnan(operand[0]->number))
			continue;
		if (decides(formula->kind, operand[0]->number))
			break;
		if (formula->kind == FORMULA_IF) {
			i = operand[0]->number ? 1 : 2;
			taken = operand[i];
			operand[i] = NULL;
			return replace(formula, formula_resolve(taken, resolver, data));
		}
	}
	return constant ? replace(formula, formula_number(formula_value(formula, NULL))) : formula;
}
