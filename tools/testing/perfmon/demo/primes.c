// SPDX-License-Identifier: GPL-2.0
/*
 * Something to measure: counts primes in three ways, each in a named region.
 * With the argument "forever" it keeps at it, for a tool to attach to.
 */
#include <perfmon/mark.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define SIEVE_LIMIT	1000000
#define TEST_LIMIT	60000
#define ROUNDS		4

static void cross_out_multiples(uint32_t *factor, uint64_t prime)
{
	for (uint64_t n = prime * prime; n < SIEVE_LIMIT; n += prime)
		factor[n] = prime;
}

static void find_factors(uint32_t *factor)
{
	pfm_region_begin("cross out");
	for (uint32_t n = 2; n * n < SIEVE_LIMIT; n++)
		if (!factor[n])
			cross_out_multiples(factor, n);
	pfm_region_end("cross out");
}

static unsigned int count_survivors(const uint32_t *factor)
{
	unsigned int count = 0;

	pfm_region_begin("count");
	for (uint32_t n = 2; n < SIEVE_LIMIT; n++)
		count += !factor[n];
	pfm_region_end("count");
	return count;
}

static unsigned int sieve(void)
{
	unsigned int count;
	uint32_t *factor;

	pfm_region_begin("sieve");
	factor = calloc(SIEVE_LIMIT, sizeof(*factor));
	if (!factor)
		abort();
	find_factors(factor);
	count = count_survivors(factor);
	free(factor);
	pfm_region_end("sieve");
	return count;
}

static bool trial_division(uint32_t n)
{
	for (uint32_t divisor = 3; divisor * divisor <= n; divisor += 2)
		if (n % divisor == 0)
			return false;
	return true;
}

static uint32_t multiply_mod(uint64_t a, uint64_t b, uint32_t n)
{
	return a * b % n;
}

static uint32_t power_mod(uint32_t base, uint32_t exponent, uint32_t n)
{
	uint32_t result = 1;

	for (; exponent; exponent /= 2) {
		if (exponent % 2)
			result = multiply_mod(result, base, n);
		base = multiply_mod(base, base, n);
	}
	return result;
}

static bool probably_prime(uint32_t n, uint32_t base)
{
	int twos = __builtin_ctz(n - 1);
	uint32_t x = power_mod(base, (n - 1) >> twos, n);

	if (x == 1)
		return true;
	while (--twos && x != n - 1)
		x = multiply_mod(x, x, n);
	return x == n - 1;
}

/* These two bases leave no doubt below 1,373,653. */
static bool miller_rabin(uint32_t n)
{
	return n == 3 || (probably_prime(n, 2) && probably_prime(n, 3));
}

static unsigned int test_odd_numbers(const char *region, bool (*is_prime)(uint32_t n))
{
	unsigned int count = 1; /* for 2 */

	for (uint32_t from = 0; from < TEST_LIMIT; from += TEST_LIMIT / ROUNDS) {
		pfm_region_begin(region);
		for (uint32_t n = from + 1; n < from + TEST_LIMIT / ROUNDS; n += 2)
			count += n > 1 && is_prime(n);
		pfm_region_end(region);
	}
	return count;
}

int main(int argc, char **argv)
{
	unsigned int sieved, divided, tested;

	do {
		sieved = sieve();
		divided = test_odd_numbers("trial division", trial_division);
		tested = test_odd_numbers("Miller-Rabin", miller_rabin);
	} while (argc > 1 && !strcmp(argv[1], "forever"));
	printf("%u primes below %d, and %u below %d\n", sieved, SIEVE_LIMIT, tested, TEST_LIMIT);
	return divided != tested;
}
