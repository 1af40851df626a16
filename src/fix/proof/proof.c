// Puts the parts of the proof together: first the launches' writes, and then the printed words.
#include "fix/proof/proof.h"

#include "fix/proof/printed.h"

bool proof_compare(Arena *arena, Evidence original, Evidence changed, double tolerance,
                   WritesDifference *difference, Error *error)
{
    if (!writes_compare(arena, original.writes, changed.writes, difference, error))
        return false;
    if (!difference->bytes)
        return error_set(error, "no launch writes anything, so there are no results to compare");
    if (!difference->identical && tolerance == 0)
        return error_set(error, "the results of `%s` differ by %.1e, and must match bit for bit",
                         difference->kernel, difference->largest);
    if (difference->largest > tolerance)
        return error_set(error, "the results of `%s` differ by %.1e, over the tolerance of %g",
                         difference->kernel, difference->largest, tolerance);
    return printed_compare(changed.program, original.process, changed.process, error);
}
