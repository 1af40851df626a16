// Collects what each warp prints, and writes it out sorted.
#include "exec/printed.h"

static int compare_printed(const void *left, const void *right)
{
    const Printed *a = left, *b = right;
    size_t key = 0;
    while (key + 1 < COUNT_OF(a->order) && a->order[key] == b->order[key])
        key++;
    return (a->order[key] > b->order[key]) - (a->order[key] < b->order[key]);
}

void printed_write_out(ExecRun *run)
{
    ARRAY_SORT(&run->printed, compare_printed);
    ARRAY_EACH (printed, &run->printed)
        fwrite(printed->text, 1, printed->size, run->launch->output);
    arena_free(&run->arena);
    memset(&run->printed, 0, sizeof run->printed);
}

void semantic_print(SemanticCall *call, const char *text, size_t size)
{
    enum { MOST_HELD = 1 << 18 }; // past that, order gives way to bounded memory
    const Team *team = call->warp->team;
    ExecRun *run = team->worker->run;
    if (!run->launch->output)
        return;
    pthread_mutex_lock(&run->lock);
    ARRAY_PUSH(&run->arena, &run->printed,
               (Printed){{team->identity.block, team->block->turns, call->warp->member,
                          run->printed.count},
                         arena_copy(&run->arena, text, size),
                         size});
    if (run->printed.count == MOST_HELD)
        printed_write_out(run);
    pthread_mutex_unlock(&run->lock);
}
