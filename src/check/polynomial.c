// Arithmetic on polynomials. Terms are kept in no order. Scales are doubles, so that a division by
// a constant is a product.
#include "check/polynomial.h"

FactorSet term_factors(const Monomial *term)
{
    FactorSet set = 0;
    for (uint32_t rest = term->factors; rest; rest >>= 8)
        set |= factor_set(rest & 0xff, 1);
    return set;
}

unsigned term_degree(const Monomial *term)
{
    return term->factors ? 4 - __builtin_clz(term->factors) / 8 : 0;
}

static uint32_t with_factor(uint32_t factors, unsigned factor)
{
    if (factors >> 24)
        return FACTOR_UNKNOWN;
    if (factors && (factors & 0xff) < factor)
        return with_factor(factors >> 8, factor) << 8 | (factors & 0xff);
    return factors << 8 | factor;
}

uint32_t term_replace(const Monomial *term, unsigned factor, unsigned replacement)
{
    uint32_t factors = 0;
    for (uint32_t rest = term->factors; rest; rest >>= 8)
        factors = with_factor(factors, (rest & 0xff) == factor ? replacement : rest & 0xff);
    return factors;
}

static void add_term(Polynomial *sum, Monomial term)
{
    for (unsigned i = 0; i < sum->count; i++) {
        if (sum->terms[i].factors != term.factors)
            continue;
        sum->terms[i].scale += term.factors == FACTOR_UNKNOWN ? 0 : term.scale;
        if (sum->terms[i].scale == 0)
            sum->terms[i] = sum->terms[--sum->count];
        return;
    }
    if (term.scale == 0)
        return;
    if (sum->count + 1 < POLYNOMIAL_MOST_TERMS || term.factors == FACTOR_UNKNOWN)
        sum->terms[sum->count++] = term;
    else
        add_term(sum, (Monomial){1, FACTOR_UNKNOWN});
}

Polynomial polynomial_of(double scale, unsigned factor)
{
    return (Polynomial){scale != 0, {{scale, factor}}};
}

Polynomial polynomial_sum(const Polynomial *a, double times, const Polynomial *b)
{
    Polynomial sum = *a;
    EACH_TERM (term, b)
        add_term(&sum, (Monomial){times * term->scale, term->factors});
    return sum;
}

Polynomial polynomial_product(const Polynomial *a, const Polynomial *b)
{
    Polynomial product = {0};
    EACH_TERM (left, a) {
        EACH_TERM (right, b) {
            uint32_t factors = left->factors;
            for (uint32_t rest = right->factors; rest; rest >>= 8)
                factors = with_factor(factors, rest & 0xff);
            add_term(&product, (Monomial){left->scale * right->scale, factors});
        }
    }
    return product;
}

FactorSet polynomial_factors(const Polynomial *polynomial)
{
    FactorSet set = 0;
    EACH_TERM (term, polynomial)
        set |= term_factors(term);
    return set;
}

double polynomial_scale(const Polynomial *polynomial, uint32_t factors)
{
    EACH_TERM (term, polynomial)
        if (term->factors == factors)
            return term->scale;
    return 0;
}

double polynomial_evaluate(const Polynomial *polynomial, const double values[FACTOR_COUNT])
{
    double sum = 0;
    EACH_TERM (term, polynomial) {
        double product = term->scale;
        for (uint32_t rest = term->factors; rest; rest >>= 8)
            product *= values[rest & 0xff];
        sum += product;
    }
    return sum;
}
