// Small polynomials, for the indices that a kernel computes. Anything that one cannot express, or
// has no room for, becomes the factor FACTOR_UNKNOWN.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What a term may multiply. The first four stand for x; add 1 for y and 2 for z.
enum {
    FACTOR_THREAD = 1,
    FACTOR_BLOCK_SIZE = 4,
    FACTOR_BLOCK = 7,
    FACTOR_GRID_SIZE = 10,
    FACTOR_UNKNOWN = 13,
    FACTOR_COUNTER, // of some loop
    FACTOR_SLOT,    // add a slot's number
    FACTOR_COUNT = 128,
    POLYNOMIAL_MOST_TERMS = 12,
};

typedef unsigned __int128 FactorSet; // a bit for each
_Static_assert(FACTOR_COUNT <= 8 * sizeof(FactorSet), "a set has a bit for each factor");

typedef struct Monomial {
    double scale;
    uint32_t factors; // up to four, a byte each, sorted; 0 for the constant
} Monomial;

typedef struct Polynomial {
    unsigned count;
    Monomial terms[POLYNOMIAL_MOST_TERMS];
} Polynomial;

static inline FactorSet factor_set(unsigned first, unsigned count)
{
    return (((FactorSet)1 << count) - 1) << first;
}

#define EACH_TERM(term, polynomial)                  \
    for (const Monomial *term = (polynomial)->terms; \
         term < (polynomial)->terms + (polynomial)->count; term++)

FactorSet term_factors(const Monomial *term);
unsigned term_degree(const Monomial *term);
// A term's factors, with one replaced by another.
uint32_t term_replace(const Monomial *term, unsigned factor, unsigned replacement);

Polynomial polynomial_of(double scale, unsigned factor); // a constant if `factor` is 0
Polynomial polynomial_sum(const Polynomial *a, double times, const Polynomial *b); // a + times b
Polynomial polynomial_product(const Polynomial *a, const Polynomial *b);
FactorSet polynomial_factors(const Polynomial *polynomial);
double polynomial_scale(const Polynomial *polynomial, uint32_t factors); // of that term, or 0
double polynomial_evaluate(const Polynomial *polynomial, const double values[FACTOR_COUNT]);
