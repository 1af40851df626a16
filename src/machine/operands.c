// Finds the cycles that a scheduler loses to reading registers. Its registers lie in two banks, the
// even and the odd, and each gives one operand a cycle. So three fresh operands take a cycle and a
// half at best, and three when they share a bank. An operand that ptxas marked for reuse is kept
// for the next instruction that has it in the same place.
#include "machine/map.h"

#include "support/bits.h"

#include <string.h>

enum { BANKS = 2, READ_AHEAD = 2 }; // reads may lag this many cycles behind issue

typedef struct Ports {
    uint8_t kept[SASS_SOURCES][BANKS];
    unsigned behind[BANKS]; // reads that are still to be made
} Ports;

static unsigned issue(Ports *ports, const SassInstruction *sass)
{
    for (unsigned place = 0; place < SASS_SOURCES; place++) {
        uint8_t source = sass->sources[place], *kept = &ports->kept[place][source % BANKS];
        if (source == SASS_NO_REGISTER)
            continue;
        ports->behind[source % BANKS] += *kept != source;
        *kept = sass->reuses >> place & 1 ? source : SASS_NO_REGISTER;
    }
    unsigned most = MAX(ports->behind[0], ports->behind[1]);
    unsigned cycles = MAX(most, READ_AHEAD + 1) - READ_AHEAD;
    for (unsigned bank = 0; bank < BANKS; bank++)
        ports->behind[bank] -= MIN(ports->behind[bank], cycles);
    return cycles - 1;
}

// The ports carry on from block to block in the order of the code, which is near enough.
void operands_find_stalls(MachineMap *map)
{
    Ports ports = {0};
    memset(ports.kept, SASS_NO_REGISTER, sizeof ports.kept);
    ARRAY_EACH (op, &map->ops)
        op->operand_stall = (uint8_t)issue(&ports, &op->sass);
}
