// A GPU as warplint knows it: its limits, and every constant of the time model and the cache
// models. The values stand in the files of devices/, each with its origin.
//
// One row of a table here defines a figure. The struct, the file format and `warplint devices` all
// derive from it. A row is X(kind, name, meaning).
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A kind sets a figure's C type, and the range that a file may give it (see device_file.c).
#define DEVICE_TYPE_WHOLE uint32_t
#define DEVICE_TYPE_WHOLE_OR_0 uint32_t
#define DEVICE_TYPE_POWER_OF_2 uint32_t
#define DEVICE_TYPE_SMALL uint32_t // up to 64
#define DEVICE_TYPE_LARGE uint64_t
#define DEVICE_TYPE_REAL double
#define DEVICE_TYPE_RATIO double // up to 100
#define DEVICE_TYPE_SHARE double // up to 1

// What the device allows, as its maker states it: enough for occupancy and cudaDeviceProp. Every
// file needs these, and every report lists them.
#define DEVICE_LIMITS(X)                                                                        \
    X(WHOLE, architecture, "compute capability times ten")                                      \
    X(WHOLE, sm_count, "multiprocessors")                                                       \
    X(WHOLE, schedulers_per_sm, "warp schedulers, each with its share of the registers")        \
    X(WHOLE, max_threads_per_block, "most threads in a block")                                  \
    X(WHOLE, max_warps_per_sm, "most resident warps")                                           \
    X(WHOLE, max_blocks_per_sm, "most resident blocks")                                         \
    X(WHOLE_OR_0, barriers_per_sm, "named barriers for all resident blocks; 0 if no limit")     \
    X(WHOLE, registers_per_sm, "32-bit registers")                                              \
    X(WHOLE, max_registers_per_block, "most registers for a block")                             \
    X(WHOLE, max_registers_per_thread, "most registers for a thread")                           \
    X(WHOLE, register_unit, "registers are given out in multiples of this")                     \
    X(WHOLE, shared_bytes_per_sm, "shared memory at the largest carve-out")                     \
    X(WHOLE, shared_bytes_per_block, "most shared memory for a block, by default")              \
    X(WHOLE, shared_bytes_per_block_opt_in, "most shared memory for a block, on request")       \
    X(WHOLE_OR_0, shared_bytes_reserved, "shared memory that the system takes from each block") \
    X(WHOLE, shared_unit, "shared memory is given out in multiples of this")

// Sizes and peak rates, which differ from card to card. A device without them has no time model.
#define DEVICE_CAPACITIES(X)                                                                 \
    X(LARGE, memory_bytes, "device memory")                                                  \
    X(WHOLE, memory_bus_bits, "width of the memory bus")                                     \
    X(REAL, memory_clock_mhz, "memory clock, as cudaDevAttrMemoryClockRate gives it")        \
    X(WHOLE, l2_bytes, "L2 cache")                                                           \
    X(WHOLE, l1_bytes, "L1 cache and shared memory of an SM together")                       \
    X(WHOLE, copy_engines, "asynchronous copy engines")                                      \
    X(REAL, clock_mhz, "SM clock under load")                                                \
    X(REAL, fp32_lanes, "float results an SM gives a cycle")                                 \
    X(REAL, fp64_lanes, "double results an SM gives a cycle")                                \
    X(REAL, half_lanes, "half2 results an SM gives a cycle")                                 \
    X(REAL, integer_lanes, "integer and logic results an SM gives a cycle")                  \
    X(REAL, special_lanes, "special-function and conversion results an SM gives a cycle")    \
    X(REAL, tensor_flops, "dense tensor operations of an SM a cycle, on half in float")      \
    X(REAL, dram_gbps, "DRAM bandwidth that a long copy reaches, reads and writes together") \
    X(REAL, l2_read_gbps, "bandwidth of reads that hit in L2")                               \
    X(REAL, l2_write_gbps, "bandwidth of writes that stay in L2")                            \
    X(REAL, pinned_gbps, "a large copy to or from pinned host memory")

// The tables from here on say how the hardware behaves, and are grouped by the code that reads
// them. They change little between cards, so a file that leaves a figure out takes the reference
// device's. A new figure belongs in one of these: then files that lack it still open.

enum { PROBED_WARPS = 8 }; // in the block that barrier_cycles and block_turnover_cycles are for

// What turns a launch's counts into its time, in model/.
#define DEVICE_TIMING(X)                                                                         \
    X(REAL, fp64_cycles, "latency of a double instruction")                                      \
    X(REAL, special_cycles, "latency of a special-function instruction")                         \
    X(REAL, shared_cycles, "latency of a shared load")                                           \
    X(REAL, constant_cycles, "latency of an indexed constant load that hits")                    \
    X(REAL, texture_cycles, "latency of a texture fetch that hits in L1")                        \
    X(REAL, l1_cycles, "latency of a global load that hits in L1")                               \
    X(REAL, l2_cycles, "latency of a global load that hits in L2")                               \
    X(REAL, dram_cycles, "latency of a global load from DRAM")                                   \
    X(REAL, call_cycles, "an SM's time for a warp's call and return")                            \
    X(REAL, pointer_call_cycles, "what a call through a pointer adds to that")                   \
    X(REAL, call_latency_cycles, "what a call adds to its warp's time; twice that by pointer")   \
    X(REAL, branch_cycles, "what a taken branch adds to a warp's time")                          \
    X(RATIO, fp64_issue_cycles, "extra issue time of a double instruction, for its registers")   \
    X(RATIO, special_issue_cycles, "extra issue time of a special function or conversion")       \
    X(RATIO, branch_issue_cycles, "extra issue time of a taken branch")                          \
    X(RATIO, uniform_cycles, "time between instructions of a scheduler's uniform datapath")      \
    X(RATIO, scheduler_queue, "a warp's wait for its scheduler, over that of a random queue")    \
    X(REAL, barrier_cycles, "a barrier of 8 warps, none of them late")                           \
    X(REAL, barrier_warp_cycles, "an SM's time for each warp at a barrier")                      \
    X(REAL, fence_cycles, "a fence that makes a thread's writes visible to the device")          \
    X(REAL, system_fence_cycles, "a fence that makes them visible to the host too")              \
    X(REAL, grid_wait_cycles, "from one block's write until another that polls has seen it")     \
    X(REAL, constant_pass_cycles, "an SM's time for each distinct address of a constant load")   \
    X(REAL, constant_miss_cycles, "an SM's time for each line that misses constant_l1_bytes")    \
    X(REAL, shared_swap_cycles, "an SM's time for a turn of a compare-and-swap loop")            \
    X(REAL, tensor_share, "share of tensor_flops that warp-wide matrix instructions reach")      \
    X(REAL, tensor_half_speed, "rate of products summed in half, over halves summed in float")   \
    X(REAL, tensor_tf32_speed, "rate of TF32 products, over halves summed in float")             \
    X(REAL, tensor_fp8_speed, "rate of 8-bit float products, over halves summed in float")       \
    X(REAL, tensor_int8_speed, "rate of 8-bit integer products, over halves summed in float")    \
    X(REAL, tensor_int4_speed, "rate of 4-bit integer products, over halves summed in float")    \
    X(REAL, tensor_bit_speed, "rate of single-bit products, over halves summed in float")        \
    X(REAL, tensor_fp64_speed, "rate of double products, over the FP64 pipe's")                  \
    X(REAL, tensor_small_fp64_speed, "tensor_fp64_speed for the 8x8x4 shape, which wmma uses")   \
    X(REAL, texture_lanes, "fetches with one coordinate that an SM serves a cycle")              \
    X(RATIO, texture_passes, "what a usual texture fetch costs, in fetches with one coordinate") \
    X(WHOLE, least_carve_out_bytes, "shared memory takes L1 in these steps, for the first two")  \
    X(WHOLE, carve_out_step_bytes, "shared memory takes L1 in these steps, after the first two") \
    X(RATIO, l1_usable_share, "share of what shared memory leaves of L1 that holds data")        \
    X(RATIO, l2_usable_share, "share of L2 that distinct data can fill")                         \
    X(SHARE, spill_live_share, "share of a thread's spilled values that are live at a time")     \
    X(REAL, l2_port_bytes, "bytes that an SM reads from L2 a cycle")                             \
    X(REAL, l2_line_packets, "the least that a write to a line costs L2, in written sectors")    \
    X(RATIO, l2_request_packets, "what a request to read a line costs L2, in written sectors")   \
    X(RATIO, l2_fill_packets, "what a sector from DRAM costs L2, in written sectors")            \
    X(SHARE, l2_join_share, "share of its cost that a read saves by joining another")            \
    X(RATIO, dram_one_way_speed, "rate of only reads or only writes, over dram_gbps")            \
    X(REAL, dram_read_growth, "share by which DRAM latency grows under a full load of reads")    \
    X(REAL, dram_write_growth, "share by which it grows besides when half the load is writes")   \
    X(REAL, l2_growth, "share by which L2 latency grows under a full load")                      \
    X(REAL, straggler_share, "share by which a wait grows for each doubling of its fetches")     \
    X(RATIO, even_miss_odds, "odds that misses fall one to each wait, and not at random")        \
    X(REAL, dram_scattered_share, "share of dram_gbps that reads of lone sectors reach")         \
    X(REAL, atomic_address_ns, "time between atomics on one address")                            \
    X(REAL, atomic_sector_ns, "time between atomics on distinct sectors, over the device")       \
    X(REAL, atomic_return_cost, "an atomic that returns a value, over one that does not")        \
    X(REAL, atomic_wait_cycles, "latency of an atomic's result, beyond a load's")                \
    X(REAL, atomic_wait_sector_cycles, "what each of its sectors adds to that")                  \
    X(REAL, atomic_swap_cost, "a compare-and-swap, over an atomic that returns nothing")         \
    X(RATIO, atomic_wide_cost, "a sector of 8-byte atomics, over one of 4-byte atomics")         \
    X(REAL, swap_failure_share, "chance that a rival warp makes a compare-and-swap fail")        \
    X(RATIO, swap_retry_cost, "a compare-and-swap that is tried again, over a first try")        \
    X(REAL, block_start_ns, "time between the starts of blocks, over the device")                \
    X(REAL, block_turnover_cycles, "from the end of a block of 8 warps until the next runs")     \
    X(REAL, warp_start_cycles, "what each further warp adds to block_turnover_cycles")           \
    X(SHARE, early_exit_share, "share of the room left by warps that end early that is reused")  \
    X(RATIO, unlucky_deviations, "work of the busiest SM above the mean, in deviations")         \
    X(REAL, ramp_cycles, "the most that filling and draining busy SMs adds to a launch")         \
    X(SHARE, ramp_share, "the most that it adds, as a share of the busiest unit's time")         \
    X(REAL, cold_start_cycles, "what a launch takes longer when all caches are empty")           \
    X(REAL, code_fetch_cycles, "what each instruction that is not yet cached adds to a launch")  \
    X(WHOLE, code_fetch_instructions, "the most that cost so; the rest are fetched ahead")       \
    X(REAL, code_near_cycles, "a warp's time for an instruction beyond code_near_bytes")         \
    X(REAL, code_far_cycles, "a warp's time for an instruction beyond code_far_bytes")           \
    X(REAL, code_cold_cycles, "a warp's time for an instruction that comes from DRAM")           \
    X(WHOLE, code_preloaded_instructions, "the start of a kernel, which never costs so")         \
    X(WHOLE, code_cold_instructions, "the most that do, in one launch")                          \
    X(REAL, code_miss_issue_cycles, "a scheduler's time for one that misses, with many warps")   \
    X(REAL, heap_call_us, "a lone warp's call of malloc or free, besides its lanes")             \
    X(REAL, heap_lane_us, "what each active lane adds to heap_call_us")                          \
    X(REAL, heap_queue_us, "time between such calls, over a device that is full of them")        \
    X(REAL, heap_lane_queue_us, "what each active lane adds to heap_queue_us")                   \
    X(RATIO, mapped_share, "share of pinned_gbps that a kernel reaches in mapped host memory")   \
    X(SHARE, mapped_duplex_share, "share of that which reads keep while writes run too")         \
    X(REAL, mapped_packet_ns, "time between small accesses to mapped host memory")               \
    X(REAL, mapped_latency_ns, "latency of a load or an atomic in mapped host memory")           \
    X(REAL, kernel_us, "duration of an empty kernel")

// How suddenly a queue forms at each unit of model/demand.h. A unit that is busy a share `u` of
// the time holds warps up for `u` to this power of theirs. Steady pipes with many ready warps queue
// only when nearly full; memory, whose requests come in bursts, queues earlier.
#define DEVICE_QUEUEING(X)                                                                  \
    X(SMALL, dram_abruptness, "how suddenly a queue forms at DRAM")                         \
    X(SMALL, l2_abruptness, "how suddenly a queue forms at L2")                             \
    X(SMALL, l2_port_abruptness, "how suddenly a queue forms at an SM's link to L2")        \
    X(SMALL, atomics_abruptness, "how suddenly a queue forms for global atomics")           \
    X(SMALL, block_start_abruptness, "how suddenly a queue forms for the start of blocks")  \
    X(SMALL, l1_abruptness, "how suddenly a queue forms at L1 and shared memory")           \
    X(SMALL, constant_abruptness, "how suddenly a queue forms at the constant cache")       \
    X(SMALL, texture_abruptness, "how suddenly a queue forms at the texture unit")          \
    X(SMALL, barriers_abruptness, "how suddenly a queue forms at the barrier unit")         \
    X(SMALL, issue_abruptness, "how suddenly a queue forms at the schedulers")              \
    X(SMALL, fp32_abruptness, "how suddenly a queue forms at the FP32 pipe")                \
    X(SMALL, integer_abruptness, "how suddenly a queue forms at the integer pipe")          \
    X(SMALL, fp64_abruptness, "how suddenly a queue forms at the FP64 pipe")                \
    X(SMALL, special_abruptness, "how suddenly a queue forms at the special-function pipe") \
    X(SMALL, tensor_abruptness, "how suddenly a queue forms at the tensor cores")

// What the host's calls cost, in model/timeline.c.
#define DEVICE_HOST(X)                                                                           \
    X(REAL, launch_call_us, "host time of a launch call")                                        \
    X(REAL, queue_call_us, "host time of a memset, a queued copy, or a small allocation")        \
    X(REAL, graph_node_us, "what a kernel in a graph adds, in place of a launch call")           \
    X(REAL, synchronize_us, "from the end of device work until a waiting host goes on")          \
    X(REAL, copy_call_us, "a blocking copy of a few bytes")                                      \
    X(REAL, handover_us, "what a download adds when it has to wait for a kernel")                \
    X(REAL, pageable_gbps, "a large copy to or from pageable host memory")                       \
    X(REAL, duplex_share, "share of pinned_gbps that a copy keeps while one runs the other way") \
    X(REAL, pinning_gbps, "allocating pinned host memory")                                       \
    X(REAL, pinning_us, "the least that a new page of pinned host memory takes")                 \
    X(REAL, unpinning_gbps, "freeing pinned host memory")                                        \
    X(REAL, registering_gbps, "registering host memory, or unregistering it")                    \
    X(REAL, mapping_us, "allocating or freeing device memory that needs pages of its own")       \
    X(REAL, unmapping_gbps, "freeing a large allocation on the device, besides")                 \
    X(REAL, pool_gbps, "growing a pool, with giving that memory back later")                     \
    X(REAL, managed_fault_gbps, "managed memory moved by page faults")                           \
    X(REAL, managed_prefetch_gbps, "managed memory moved by a prefetch")

// What the estimated counters depend on, in observe/counting/.
#define DEVICE_CACHES(X)                                                                           \
    X(POWER_OF_2, constant_l1_bytes, "the first-level constant cache, beyond which loads miss")    \
    X(WHOLE, code_near_bytes, "the first instruction cache whose misses cost time")                \
    X(WHOLE, code_far_bytes, "the instruction cache behind it, beyond which code comes from L2")   \
    X(SHARE, cache_spread, "how far a line's stay in L1 or L2 varies about the capacity")          \
    X(SMALL, warp_turn_requests, "requests that a warp makes of L1 before the next has its turn")  \
    X(REAL, store_queue_sectors, "stores that L1 holds back, to join them with the next")          \
    X(RATIO, store_queue_line_sectors, "room that each line of a store takes there besides")       \
    X(RATIO, store_queue_spread, "share by which a store overfills that queue when none joins")    \
    X(RATIO, l2_dirty_share, "share of L2 that may wait to be written back")                       \
    X(WHOLE, dram_page_window_bytes, "traffic within which a line's halves find one page open")    \
    X(WHOLE, dram_wait_instructions, "what other warps run while one line comes from DRAM")        \
    X(WHOLE, l2_join_instructions, "what they run while a read of L2 can be joined by another")    \
    X(SMALL, dram_dense_lines, "a request over more neighbouring lines is never scattered")        \
    X(RATIO, dram_lone_write_lines, "scattered traffic that writing back a lone sector counts as") \
    X(RATIO, dram_lone_fill_lines,                                                                 \
      "what reading that sector first adds, if it is written in part")                             \
    X(RATIO, atomic_slice_turn, "an atomic's time in a slice of L2, over atomic_address_ns")       \
    X(RATIO, atomic_wide_slice_turn, "atomic_slice_turn for a sector of 8-byte atomics")           \
    X(SHARE, atomic_slice_relief, "share of an even load that slices beyond the model's 64 take")

// Rough latencies, with which machine/ decides which of a warp's loads overlap which. What a wait
// then costs is in DEVICE_TIMING.
#define DEVICE_OVERLAP(X)                                                                      \
    X(REAL, typical_global_cycles, "for overlap: latency of a global load or a texture fetch") \
    X(REAL, typical_local_cycles, "for overlap: latency of a local load")                      \
    X(REAL, typical_shared_cycles, "for overlap: of shared and constant loads, and shuffles")  \
    X(REAL, typical_other_cycles, "for overlap: of any other result that is waited for")       \
    X(REAL, typical_reading_cycles, "until a load or a store has read its registers")          \
    X(SMALL, typical_stall_cycles, "time between instructions, when there is no machine code")

// What the rules price a repair with, and what the stand-in tells a program.
#define DEVICE_OTHER(X)                                                                         \
    X(REAL, arithmetic_cycles, "latency of a float or integer instruction")                     \
    X(SHARE, float_division_share, "instructions of a float division or root, over a double's") \
    X(SHARE, float_library_share, "instructions of a float math function, over a double's")     \
    X(WHOLE, constant_working_set_bytes, "the largest table that is worth constant memory")     \
    X(WHOLE, uniform_load_bytes, "constants that one uniform instruction fetches for a warp")   \
    X(SHARE, l2_persisting_share, "most of L2 that a program may set aside, from sm_80 on")

#define DEVICE_BEHAVIOUR(X) \
    DEVICE_TIMING(X)        \
    DEVICE_QUEUEING(X) DEVICE_HOST(X) DEVICE_CACHES(X) DEVICE_OVERLAP(X) DEVICE_OTHER(X)

#define DEVICE_FIELDS(X) DEVICE_LIMITS(X) DEVICE_CAPACITIES(X) DEVICE_BEHAVIOUR(X)

typedef struct Device {
    const char *name;      // as --device takes it: "h100"
    const char *full_name; // as cudaDeviceProp gives it: "NVIDIA H100 80GB HBM3"
    bool has_model;        // it has the capacities and the behaviour, so times can be estimated
    bool checked;          // its estimates have been compared with the hardware
#define X(kind, name, meaning) DEVICE_TYPE_##kind name;
    DEVICE_FIELDS(X)
#undef X
} Device;
