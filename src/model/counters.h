// The counters of memory accesses: requests, sectors, passes and cache traffic. They are doubles,
// which are exact to 2^53, so that a set of them can be added and scaled as one array. A row is
// X(name, meaning); reports use the same names.
#pragma once

// Counted on every access. Local counters cover arrays only: spills are in MachineCounts.
#define COUNTED_COUNTERS(X)                                                                    \
    X(global_load_requests, "a warp's load with any lane active")                              \
    X(global_load_sectors, "distinct 32-byte sectors in each request")                         \
    X(global_load_sectors_ideal, "the fewest that would hold its distinct bytes")              \
    X(global_store_requests, "a warp's store with any lane active")                            \
    X(global_store_sectors, "distinct 32-byte sectors in each request")                        \
    X(global_store_sectors_ideal, "the fewest that would hold its distinct bytes")             \
    X(global_atomic_requests, "a warp's atomic with any lane active")                          \
    X(global_atom_sectors, "of atomics that return a value; lanes on one address count apart") \
    X(global_red_sectors, "of atomics that return nothing, counted likewise")                  \
    X(uniform_requests, "global loads in which all lanes read one address")                    \
    X(local_load_requests, "a warp's load from local memory")                                  \
    X(local_load_sectors, "distinct sectors in each local load")                               \
    X(local_store_requests, "a warp's store to local memory")                                  \
    X(local_store_sectors, "distinct sectors in each local store")                             \
    X(texture_requests, "a warp's fetch from a texture or surface")                            \
    X(texture_sectors, "distinct sectors in each fetch")                                       \
    X(l1_lines, "distinct 128-byte lines in each global or local request")                     \
    X(l1_wavefronts, "passes of global and local requests through the L1's data banks")        \
    X(atomic_wide_sectors,                                                                     \
      "sectors of atomics that carry 8 bytes or more for each of several lanes")               \
    X(cas_sectors, "sectors of compare-and-swaps in a loop")                                   \
    X(shared_load_instructions, "a warp's shared load")                                        \
    X(shared_store_instructions, "a warp's shared store")                                      \
    X(shared_atomic_instructions, "a warp's shared atomic")                                    \
    X(shared_wavefronts, "passes through the banks")                                           \
    X(shared_wavefronts_ideal, "passes through the banks, were there no conflicts")            \
    X(shared_atomic_repeats, "extra turns for lanes whose shared atomics meet on an address")  \
    X(shared_cas_turns, "turns round a compare-and-swap loop, if no other warp interferes")    \
    X(constant_requests, "a warp's load from constant memory")                                 \
    X(constant_passes, "distinct addresses in each constant load")

// Estimated from samples, by the cache models.
#define ESTIMATED_COUNTERS(X)                                                                     \
    X(l2_read_sectors, "sectors that missed in L1")                                               \
    X(l2_read_lines, "lines with a sector that missed in L1, for each request")                   \
    X(l2_joined_sectors, "l2_read_sectors that L2 sends to several SMs at once")                  \
    X(l2_write_sectors, "global and local sectors stored, since L1 writes through")               \
    X(l2_write_lines, "lines with a stored sector, for each request")                             \
    X(l2_partial_lines, "stored lines with a sector that is written only in part")                \
    X(l2_trips, "load requests that had to wait for L2 or beyond")                                \
    X(dram_trips, "load requests that had to wait for DRAM")                                      \
    X(dram_read_bytes, "fetched into L2")                                                         \
    X(dram_write_bytes, "written back from L2 during the launch")                                 \
    X(dram_scattered_bytes, "DRAM bytes that were moved apart from the rest of their line")       \
    X(footprint_bytes, "in sectors that the launch had not touched before")                       \
    X(reloaded_bytes, "loaded, lane by lane, from sectors that the block had touched before")     \
    X(repeated_requests, "loads of what the warp had just accessed; stores over its own")         \
    X(constant_misses, "lines that constant loads miss in the first constant cache")              \
    X(atomic_queue, "atomics that waited their turn on the launch's busiest sector")              \
    X(atomic_delay, "the longest wait at any sector or L2 slice, in turns of a float atomic")     \
    X(host_read_bytes, "read from mapped host memory, over the link")                             \
    X(host_write_bytes, "written to mapped host memory")                                          \
    X(host_packets, "lines read from it, unbroken runs written to it, and atomics on it")         \
    X(host_trips, "load requests that had to wait for it")                                        \
    X(host_atomic_queue, "the part of atomic_queue that is in mapped host memory")                \
    X(cas_settling_sectors, "cas_sectors of loops that seldom change the word, as for a minimum") \
    X(cas_skipped_requests, "warps that read such a word, and left it because it was better")     \
    X(cas_overlap, "cas_sectors, times the chance that any one warp wants the same sector")       \
    X(shared_cas_overlap, "shared_cas_turns, times the chance that any one warp wants the word")

#define COUNTERS(X) COUNTED_COUNTERS(X) ESTIMATED_COUNTERS(X)

typedef struct Counters {
#define X(name, meaning) double name;
    COUNTERS(X)
#undef X
} Counters;

void counters_add(Counters *total, const Counters *part, double times);
void counters_scale_dram(Counters *counters, double factor); // the three counts of DRAM bytes
