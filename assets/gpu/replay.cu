// The kernels that serve a replay (src/gpu/replay): they empty L2, and compare buffers on the card.

__device__ unsigned evicted;

// Reading several times the size of L2 leaves nothing else in it, and no line to write back.
KERNEL warplint_evict(const uint4 *items)
{
    uint4 item = __ldcg(items + thread_index());
    if (item.x == 0x9e3779b9 && item.y + item.z == item.w)
        evicted = item.w;
}

// Sets the flag if any byte differs. The two addresses must be equal modulo 16.
KERNEL compare(const char *expected, const char *actual, u64 size, unsigned *differs)
{
    u64 head = min(size, -(u64)actual % sizeof(uint4)), items = (size - head) / sizeof(uint4);
    u64 tail = head + items * sizeof(uint4);
    bool same = true;
    for (u64 i = thread_index(); i < items; i += thread_count()) {
        uint4 a = ((const uint4 *)(expected + head))[i], b = ((const uint4 *)(actual + head))[i];
        same &= a.x == b.x && a.y == b.y && a.z == b.z && a.w == b.w;
    }
    for (u64 i = thread_index(); i < head + size - tail; i += thread_count()) {
        u64 at = i < head ? i : tail + i - head;
        same &= expected[at] == actual[at];
    }
    if (!same)
        *differs = 1;
}

// Judges a launch over bytes that were all `poison` in place of `before`. Sets `flags[0]` if that
// changed what it wrote to them, and `flags[1]` if it wrote any.
KERNEL judge_poison(const unsigned char *before, const unsigned char *expected,
                    const unsigned char *actual, u64 size, unsigned poison, unsigned *flags)
{
    bool mattered = false, written = false;
    for (u64 i = thread_index(); i < size; i += thread_count()) {
        bool left_alone = actual[i] == poison && expected[i] == before[i];
        mattered |= actual[i] != expected[i] && !left_alone;
        written |= actual[i] != poison;
    }
    if (mattered)
        flags[0] = 1;
    if (written)
        flags[1] = 1;
}
