// What a GPU is. One row of a table here defines a field: the struct, the device files, their
// loader and the probe all derive from it. A row is X(type, name, meaning).
#pragma once

#include <stdbool.h>
#include <stdint.h>

// What the device allows, as its maker states it: enough for occupancy and cudaDeviceProp.
#define DEVICE_LIMITS(X)                                                                      \
    X(uint32_t, architecture, "compute capability times ten")                                 \
    X(uint32_t, sm_count, "multiprocessors")                                                  \
    X(uint32_t, schedulers_per_sm, "warp schedulers, each with its share of the registers")   \
    X(uint32_t, max_threads_per_block, "most threads in a block")                             \
    X(uint32_t, max_warps_per_sm, "most resident warps")                                      \
    X(uint32_t, max_blocks_per_sm, "most resident blocks")                                    \
    X(uint32_t, barriers_per_sm, "named barriers for all resident blocks; 0 if no limit")     \
    X(uint32_t, registers_per_sm, "32-bit registers")                                         \
    X(uint32_t, max_registers_per_block, "most registers for a block")                        \
    X(uint32_t, max_registers_per_thread, "most registers for a thread")                      \
    X(uint32_t, register_unit, "registers are given out in multiples of this")                \
    X(uint32_t, shared_bytes_per_sm, "shared memory at the largest carve-out")                \
    X(uint32_t, shared_bytes_per_block, "most shared memory for a block, by default")         \
    X(uint32_t, shared_bytes_per_block_opt_in, "most shared memory for a block, on request")  \
    X(uint32_t, shared_bytes_reserved, "shared memory that the system takes from each block") \
    X(uint32_t, shared_unit, "shared memory is given out in multiples of this")

// What differs from card to card. A device without these serves for occupancy only.
#define DEVICE_CAPACITIES(X)                                                                   \
    X(uint64_t, memory_bytes, "device memory")                                                 \
    X(uint32_t, memory_bus_bits, "width of the memory bus")                                    \
    X(double, memory_clock_mhz, "memory clock, as cudaDevAttrMemoryClockRate gives it")        \
    X(uint32_t, l2_bytes, "L2 cache")                                                          \
    X(uint32_t, l1_bytes, "L1 cache and shared memory of an SM together")                      \
    X(uint32_t, copy_engines, "asynchronous copy engines")                                     \
    X(double, clock_mhz, "SM clock under load")                                                \
    X(double, fp32_lanes, "float results an SM gives a cycle")                                 \
    X(double, fp64_lanes, "double results an SM gives a cycle")                                \
    X(double, half_lanes, "half2 results an SM gives a cycle")                                 \
    X(double, integer_lanes, "integer and logic results an SM gives a cycle")                  \
    X(double, special_lanes, "special-function and conversion results an SM gives a cycle")    \
    X(double, tensor_flops, "dense tensor operations of an SM a cycle, on half in float")      \
    X(double, dram_gbps, "DRAM bandwidth that a long copy reaches, reads and writes together") \
    X(double, l2_read_gbps, "bandwidth of reads that hit in L2")                               \
    X(double, l2_write_gbps, "bandwidth of writes that stay in L2")                            \
    X(double, pinned_gbps, "a large copy to or from pinned host memory")

// How the hardware behaves. These change little between cards, so a file that leaves one out
// takes it from the reference device, where it was measured.
#define DEVICE_BEHAVIOUR(X)                                                                        \
    X(double, arithmetic_cycles, "latency of a float or integer instruction")                      \
    X(double, fp64_cycles, "latency of a double instruction")                                      \
    X(double, special_cycles, "latency of a special-function instruction")                         \
    X(double, shared_cycles, "latency of a shared load")                                           \
    X(double, constant_cycles, "latency of an indexed constant load that hits")                    \
    X(double, texture_cycles, "latency of a texture fetch that hits in L1")                        \
    X(double, l1_cycles, "latency of a global load that hits in L1")                               \
    X(double, l2_cycles, "latency of a global load that hits in L2")                               \
    X(double, dram_cycles, "latency of a global load from DRAM")                                   \
    X(double, branch_cycles, "what a taken branch adds to a warp's time")                          \
    X(double, barrier_cycles, "a barrier of 8 warps, none of them late")                           \
    X(double, barrier_warp_cycles, "an SM's time for each warp at a barrier")                      \
    X(double, fence_cycles, "a fence that makes a thread's writes visible to the device")          \
    X(double, system_fence_cycles, "and one that makes them visible to the host")                  \
    X(double, grid_wait_cycles, "from one block's write until another that polls has seen it")     \
    X(double, constant_pass_cycles, "an SM's time for each distinct address of a constant load")   \
    X(double, constant_miss_cycles, "and more for each line that misses the first constant cache") \
    X(double, shared_swap_cycles, "an SM's time for a turn of a compare-and-swap loop")            \
    X(double, tensor_share, "share of tensor_flops that warp-wide matrix instructions reach")      \
    X(double, tensor_half_speed, "products summed in half, over those summed in float")            \
    X(double, tensor_tf32_speed, "the same for products of TF32")                                  \
    X(double, tensor_fp8_speed, "the same for 8-bit floats")                                       \
    X(double, tensor_int8_speed, "the same for 8-bit integers")                                    \
    X(double, tensor_int4_speed, "the same for 4-bit integers")                                    \
    X(double, tensor_bit_speed, "the same for single bits")                                        \
    X(double, tensor_fp64_speed, "products of doubles, over the FP64 pipe")                        \
    X(double, tensor_small_fp64_speed, "the same in the 8x8x4 shape, which wmma uses")             \
    X(double, texture_lanes, "texture fetches an SM serves a cycle")                               \
    X(double, l1_usable_share, "share of what shared memory leaves of L1 that holds data")         \
    X(double, store_queue_sectors, "stores that L1 holds back, to join them with the next")        \
    X(double, l2_usable_share, "share of L2 that distinct data can fill")                          \
    X(double, l2_dirty_share, "share of L2 that may wait to be written back")                      \
    X(double, l2_port_bytes, "bytes that an SM reads from L2 a cycle")                             \
    X(double, l2_line_packets, "the least that a write to a line costs, in sectors")               \
    X(double, dram_read_growth, "share by which DRAM latency grows under a full load of reads")    \
    X(double, dram_write_growth, "and besides when half of that load is writes")                   \
    X(double, l2_growth, "share by which L2 latency grows under a full load")                      \
    X(double, straggler_share, "and any latency, for each doubling of the fetches awaited")        \
    X(double, dram_scattered_share, "share of dram_gbps that reads of lone sectors reach")         \
    X(double, atomic_address_ns, "time between atomics on one address")                            \
    X(double, atomic_sector_ns, "time between atomics on distinct sectors, over the device")       \
    X(double, atomic_return_cost, "an atomic that returns a value, over one that does not")        \
    X(double, atomic_swap_cost, "the same for a compare-and-swap")                                 \
    X(double, swap_failure_share, "chance that a rival warp makes a compare-and-swap fail")        \
    X(double, block_start_ns, "time between the starts of blocks, over the device")                \
    X(double, block_turnover_cycles, "from the end of 8 warps' block until the next runs")         \
    X(double, warp_start_cycles, "and more for each of its warps")                                 \
    X(double, ramp_cycles, "what filling and draining busy SMs adds to a launch")                  \
    X(double, code_fetch_cycles, "and fetching each instruction that is not yet cached")           \
    X(double, kernel_us, "duration of an empty kernel")                                            \
    X(double, launch_call_us, "host time of a launch call")                                        \
    X(double, graph_node_us, "what a kernel in a graph adds, in place of a launch call")           \
    X(double, synchronize_us, "from the end of device work until a waiting host goes on")          \
    X(double, copy_call_us, "a blocking copy of a few bytes")                                      \
    X(double, pageable_gbps, "a large copy to or from pageable host memory")                       \
    X(double, duplex_share, "share of pinned_gbps that a copy keeps while one runs the other way") \
    X(double, pinning_gbps, "allocating pinned host memory")                                       \
    X(double, managed_fault_gbps, "managed memory moved by page faults")                           \
    X(double, managed_prefetch_gbps, "managed memory moved by a prefetch")

#define DEVICE_FIELDS(X) DEVICE_LIMITS(X) DEVICE_CAPACITIES(X) DEVICE_BEHAVIOUR(X)

typedef struct Device {
    const char *name;      // as --device takes it: "h100"
    const char *full_name; // as cudaDeviceProp gives it: "NVIDIA H100 80GB HBM3"
    bool has_model;        // it has the capacities, so times can be estimated
    bool checked;          // its estimates have been compared with the hardware
#define X(type, name, meaning) type name;
    DEVICE_FIELDS(X)
#undef X
} Device;
