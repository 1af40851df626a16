// tensor-cores-unused: a matrix product is made one multiply-add at a time. Priced as a plain
// version with warp-wide matrix instructions, which is held back by its loads long before it
// reaches the tensor cores' peak.
#include "device/geometry.h"
#include "rules/kernel/shared/operands.h"
#include "rules/kernel/shared/products.h"
#include "rules/kernel/shared/tiling.h"
#include "rules/kernel/shared/traffic.h"

#include <math.h>

// The version that the help describes.
enum {
    TILE_SIDE = 64, // of a block's outputs
    TILE_DEPTH = 32,
    TILE_THREADS = 256,
    WARP_ROWS = 16,
    WARP_COLUMNS = 32,
    ROW_PADDING = 16, // bytes
    LEAST_REGISTERS = 40,
    COPIES_TOGETHER = 4,   // that a thread has in flight
    STEP_OUTPUTS = 16 * 8, // of one instruction,
    STEP_BYTES = 32,       // and how deep it goes
};

static const struct {
    const char *words, *fragment;
    TensorType type;
    int least_architecture;
} elements[PRODUCT_ELEMENT_COUNT] = {
    [PRODUCT_INT8] = {"8-bit integers", "`signed char` or `unsigned char`", TENSOR_INT8, 72},
    [PRODUCT_HALF] = {"halves", "`half`", TENSOR_MIXED, 70},
    [PRODUCT_BFLOAT] = {"bfloat16 values", "`__nv_bfloat16`", TENSOR_MIXED, 80},
    [PRODUCT_FLOAT] = {"floats", "`precision::tf32`", TENSOR_TF32, 80},
};

static Cost matrix_instructions(const FoundProduct *product)
{
    double bytes = products_element_bytes(product->element), all = product->multiplications;
    double steps = all / (WARP_ROWS * WARP_COLUMNS) / (STEP_BYTES / bytes);
    double wavefronts = steps * (WARP_ROWS + WARP_COLUMNS) * STEP_BYTES / LINE_BYTES;
    Cost cost = {0};
    cost_add_instructions(&cost, PIPE_TENSOR, steps * WARP_ROWS * WARP_COLUMNS / STEP_OUTPUTS);
    cost_add_shared(&cost, wavefronts, wavefronts);
    cost.machine.tensor_flops[elements[product->element].type] = 2 * all;
    cost.machine.waits[PIPE_SHARED] = cost.machine.waits[PIPE_TENSOR] = steps;
    return cost;
}

// A factor that was read straight from global memory is now copied to a tile, element by element.
static void stage(Cost *cost, const SketchSite *site, const FoundProduct *product)
{
    double bytes = site_lane_bytes(site), share = bytes / product->loaded_bytes;
    double staged =
        2 * product->multiplications * products_element_bytes(product->element) / TILE_SIDE;
    double kept = MIN(MAX(staged * share, cost->counters.footprint_bytes) / bytes, 1);
    double rounds = share * product->multiplications / (WARP_ROWS * WARP_COLUMNS * TILE_DEPTH);
    cost_coalesce(cost);
    cost_fetch_less(cost, kept);
    double copies = cost->counters.global_load_requests;
    cost_add_shared(cost, copies, copies);
    cost_add_instructions(cost, PIPE_INTEGER, 2 * copies);
    cost_add_instructions(cost, PIPE_BARRIER, 2 * rounds);
    cost_set_global_waits(cost, MAX(rounds, copies / COPIES_TOGETHER));
}

static void use_tensor_cores(Sketch *sketch, const FoundProduct *product)
{
    const Cost matrices = matrix_instructions(product);
    double multiplying = 0;
    ARRAY_EACH (site, &sketch->sites)
        if (product->roles[site - sketch->sites.items] == PRODUCT_MULTIPLIES)
            multiplying += (double)site->recorded->executed.warps;
    bool stages = false;
    ARRAY_EACH (site, &sketch->sites) {
        ProductRole role = product->roles[site - sketch->sites.items];
        double warps = (double)site->recorded->executed.warps;
        Cost better = {0};
        if (role == PRODUCT_OTHER)
            continue;
        if (role == PRODUCT_MULTIPLIES) {
            cost_add(&better, &matrices, warps / multiplying);
        } else if (site_is_global_load(site)) {
            better = *site->cost;
            stage(&better, site, product);
            stages = true;
        }
        site->blame = role == PRODUCT_MULTIPLIES ? warps : 1;
        sketch_replace(sketch, site, &better);
    }
    Workload *workload = &sketch->workload;
    double threads = (double)dim3_volume(workload->block);
    double outputs = threads * MAX(operands_outputs(sketch).count, 1) * sketch->items;
    double growth = MAX(TILE_SIDE * TILE_SIDE / outputs, 1);
    // Loops over single elements of global memory become loops over tiles.
    if (stages)
        ARRAY_EACH (site, &sketch->sites)
            if (!site->blame && !site->recorded->bytes && code_loop(site->step) != PTX_NO_BLOCK)
                sketch_scale(sketch, site, 1.0 / TILE_DEPTH);
    tiling_grow(sketch, (TileGrowth){growth, sqrt(growth)});
    sketch->items = MAX(sketch->items, TILE_SIDE * TILE_SIDE / TILE_THREADS);
    if (outputs <= TILE_SIDE * TILE_SIDE) {
        workload->block = (Dim3){TILE_THREADS, 1, 1};
        workload->dynamic_shared_bytes = 0;
        workload->resources.shared_bytes =
            2 * TILE_SIDE * (TILE_DEPTH * products_element_bytes(product->element) + ROW_PADDING);
        workload->resources.registers = MAX(workload->resources.registers, LEAST_REGISTERS);
    }
}

static bool find_tensor_cores_unused(Sketch *sketch)
{
    const Device *device = sketch->device;
    if (!sketch->code || device->tensor_flops <= 0)
        return false;
    FoundProduct product = products_find(sketch);
    if (!product.element ||
        (int)device->architecture < elements[product.element].least_architecture)
        return false;
    use_tensor_cores(sketch, &product);
    Finding *finding = &sketch->finding;
    finding->message = SAY("this is a matrix product of %s, made without the tensor cores",
                           elements[product.element].words);
    finding->counted = SAY("%s multiplications of loaded elements, summed into the result",
                           COUNT(product.multiplications));
    finding->help = SAY("use `nvcuda::wmma` on %s fragments, or call cuBLAS: give each block %dx%d "
                        "outputs and each warp %dx%d, from shared tiles whose rows are padded by "
                        "%d bytes",
                        elements[product.element].fragment, TILE_SIDE, TILE_SIDE, WARP_ROWS,
                        WARP_COLUMNS, ROW_PADDING);
    if (product.element != PRODUCT_FLOAT)
        return true;
    // Until each loaded float serves several multiplications, an exact repair gains most of this.
    bool is_tiled = product.loaded_bytes / sizeof(float) < product.multiplications;
    sketch->standing = is_tiled ? STANDING_TRADE_OFF : STANDING_REMARK;
    finding->caveat = is_tiled ? "TF32 keeps 10 bits of each factor's 23"
                               : "TF32 keeps 10 bits of each factor's 23, so try tiles in shared "
                                 "memory and registers first";
    return true;
}

const Rule rule_tensor_cores_unused = {
    .name = "tensor-cores-unused",
    .summary = "a matrix product made without the tensor cores",
    .group = GROUP_CONTROL,
    .in_kernel = find_tensor_cores_unused,
    .threshold = THRESHOLD_ADVICE,
};
