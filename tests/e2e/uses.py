"""Generates programs that use a repaired name in random ways.

A program has many scenarios, each with a repair to ask for and a line of output. An address reaches
its last use by a random route, of aliases, callees, macros and other files. That use may or may not
survive the repair, and it happens only for some inputs.
"""

import random
from dataclasses import dataclass, field

PRELUDE = """#pragma once
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>
#include <cuda_runtime.h>
#define CHECK(call) do { if ((call) != cudaSuccess) { puts("failed"); exit(1); } } while (0)
#define COUNT(a) (sizeof(a) / sizeof((a)[0]))
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
const int WORDS = 4096;
void show(int scenario, void *device);
"""

SHOW = """#include "shared.h"
void show(int scenario, void *device)
{
    std::vector<unsigned> words(WORDS);
    cudaError_t status = cudaGetLastError();
    CHECK(cudaMemcpy(words.data(), device, WORDS * 4, cudaMemcpyDeviceToHost));
    CHECK(cudaMemset(device, 0, WORDS * 4));
    unsigned long long hash = 0;
    for (unsigned word : words) hash = hash * 1000003 + word;
    printf("%d: %llx %s\\n", scenario, hash, cudaGetErrorName(status));
}
"""


@dataclass
class Program:
    dice: random.Random
    header: list = field(default_factory=list)
    other: list = field(default_factory=list)
    main: list = field(default_factory=list)
    scenarios: int = 0
    names: int = 0

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def pick(self, *choices):
        return self.dice.choice(choices)

    def add(self, body):
        """`body` has `mode`, which is 0, 1 or 2, and `out`, the device's WORDS zeros."""
        self.main.append(f"void scenario{self.scenarios}(int mode, float *out)\n{{\n{body}\n}}")
        self.scenarios += 1

    def write(self, folder):
        calls = "".join(f"    scenario{i}(mode, out); show({i}, out);\n" for i in range(self.scenarios))
        start = "int mode = atoi(argv[1]); float *out; cudaMalloc(&out, WORDS * 4); cudaMemset(out, 0, WORDS * 4);"
        main = f"int main(int, char **argv)\n{{\n    {start}\n{calls}}}"
        (folder / "shared.h").write_text("\n".join([PRELUDE, *self.header, ""]))
        (folder / "other.cpp").write_text("\n".join([SHOW, *self.other, ""]))
        (folder / "main.cu").write_text("\n".join(['#include "shared.h"', *self.main, main, ""]))


def route(program, pointer, use, hops, on_device):
    """A statement that takes a `float *` through some hops, and then does `use` to it."""
    if not hops:
        return use(pointer)
    name, function = program.name("p"), program.name("pass")
    prefix = "static __device__" if on_device else "static"

    def then(expression):
        return route(program, expression, use, hops - 1, on_device)

    def define(text):
        program.main.append(text)

    ways = "alias auto void choice callee template lambda macro result field list slot".split()
    way = program.pick(*ways, *([] if on_device else ["file", "global", "reference", "address"]))
    if way in ("callee", "template"):
        head = f"template <class T> {prefix} void {function}(T {name}" if way == "template" else None
        body = then(f"((float *){name})" if head and program.pick(0, 1) else name)
        define(f"{head or f'{prefix} void {function}(float *{name}'}, int mode, float *out) {{ {body} }}")
        return f"{function}({pointer}, mode, out);"
    if way == "file":
        program.header.append(f"void {function}(float *, int, float *);")
        program.other.append(f"void {function}(float *{name}, int mode, float *out) {{ {use(name)} }}")
        return f"{function}({pointer}, mode, out);"
    if way == "global":
        program.header.append(f"extern float *{name};\nvoid {function}(int, float *);")
        program.other.append(f"float *{name};\nvoid {function}(int mode, float *out) {{ {use(name)} }}")
        return f"{name} = {pointer}; {function}(mode, out);"
    if way == "macro":
        define(f"#define {function.upper()}({name}) do {{ {use(f'({name})')} }} while (0)")
        return f"{function.upper()}({pointer});"
    if way == "result":
        define(f"{prefix} float *{function}(float *{name}) {{ return {name}; }}")
        return f"{{ float *{name} = {function}({pointer}); {then(name)} }}"
    if way in ("field", "list"):
        program.header.append(f"struct Holder{name} {{ int size; float *{name}; }};")
        start = f"= {{1, {pointer}}};" if way == "list" else f"; holder{name}.{name} = {pointer};"
        return f"{{ Holder{name} holder{name} {start} {then(f'holder{name}.{name}')} }}"
    declaration, expression = {
        "alias": (f"float *{name} = {pointer};", name),
        "auto": (f"auto {name} = {pointer} + 0;", name),
        "void": (f"void *{name} = {pointer};", f"((float *){name})"),
        "choice": (f"float *{name} = mode < 9 ? {pointer} : nullptr;", name),
        "slot": (f"float *{name}[2]; {name}[1] = {pointer};", f"{name}[1]"),
        "reference": (f"float *own{name} = {pointer}, *&{name} = own{name};", name),
        "address": (f"float *own{name} = {pointer}, **{name} = &own{name};", f"(*{name})"),
        "lambda": (None, name),
    }[way]
    if way == "lambda":
        return f"{{ auto {function} = [&](float *{name}) {{ {then(name)} }}; {function}({pointer}); }}"
    return f"{{ {declaration} {then(expression)} }}"


def sometimes(program, statement):
    """The statement runs for one input, or in a build that the repair does not see."""
    guarded = f"if (mode) {{ {statement} }}"
    return program.pick(*[guarded] * 4, f"\n#ifdef HIDDEN\n{guarded}\n#endif\n")


def pad(program):
    kernel, tile = program.name("kernel"), program.name("tile")
    is_flat = program.pick(False, False, True)

    def at(row, column):
        return f"{tile}[({row}) * 32 + {column}]" if is_flat else f"{tile}[{row}][{column}]"

    reach = program.pick("0", "0", "threadIdx.x % 8", "3", "40", "threadIdx.x * 31")
    pointer = program.pick(f"&{at('1', '0')}", f"&{at('threadIdx.y % 2', '0')}", f"&{at('0', '30')}")
    uses = [
        route(program, f"({pointer})", lambda p: f"out[threadIdx.y * 32 + threadIdx.x] += {p}[{reach}];", hops, True)
        for hops in [program.pick(0, 1, 1, 2, 3)]
    ]
    uses += program.dice.sample(
        [
            f"out[i] += {at('x', 'y')};",
            f"out[i] += {at('0', 'i')};",
            f"out[i] += {at('0', 'x')};",
            f"out[i] += {at('y / 2', 'x + 32')};" if is_flat else f"out[i] += sizeof {tile}[0];",
            f"out[i] += COUNT({tile});" if is_flat else f"out[i] += COUNT({tile}[0]);",
            f"out[i] += sizeof {at('0', '0')};",
            f"out[i] += &{at('y', '0')} - &{at('0', '0')};",
            f"out[i] += reinterpret_cast<float4 &>({at('y', 'x & 28')}).w;",
            f"out[i] += ((float2 *)&{at('y', '0')})[x % 16].y;",
            f"{{ int k = 0; out[i] += {at('y', 'k++')}; out[i] += k; }}",
            f"{{ float &cell = {at('y', '0')}; out[i] += cell + (y < 31 ? (&cell)[32] : 0); }}",
            f"atomicAdd(&{at('y', 'x')}, 1); out[i] += {at('y', 'x')};",
        ],
        2,
    )
    program.main.append(f"""__global__ void {kernel}(float *out, int mode)
{{
    __shared__ __align__(16) float {tile}{"[32 * 32]" if is_flat else "[32][32]"};
    int x = threadIdx.x, y = threadIdx.y, i = y * 32 + x;
    {at("y", "x")} = i;
    __syncthreads();
    out[i] = {at("x", "y")}; // @pad kernel={kernel} variable={tile} x=128 y=4
    __syncthreads();
    {sometimes(program, program.pick(uses[0], *uses))}
}}""")
    program.add(f"{kernel}<<<1, dim3(32, 32)>>>(out, mode);")


def pin(program):
    host = program.name("host")
    is_new = program.pick(False, False, True)
    allocation = program.pick("new float[64]", "new float[64]()") if is_new else None
    allocation = allocation or program.pick("(float *)malloc(256)", "(float *)std::calloc(64, 4)")

    def release(p):
        return f"delete[] {p};" if is_new else f"free({p});"

    def read(p):
        return f"cudaMemcpy(out + 64, {p} + 1, 16, cudaMemcpyHostToDevice);"

    def mix(p):
        other = "new float[4]" if is_new else program.pick("(float *)malloc(4)", "(float *)aligned_alloc(64, 64)")
        return f"{{ float *either = mode == 1 ? {p} : {other}; {release('either')} }}"

    def own(p):
        return f"std::unique_ptr<float[]> owner({p});" if is_new else f"free(realloc({p}, 999));"

    use = program.pick(release, release, read, read, mix, own)
    ending = "" if use is read else " return;"
    statement = route(program, host, use, program.pick(0, 1, 1, 2, 3), False) + ending
    program.add(f"""float *{host} = {allocation};
for (int i = 0; i < 64; i++) {host}[i] = i;
cudaMemcpy(out, {host}, 256, cudaMemcpyHostToDevice); // @pin
{sometimes(program, statement)}
{release(host)}""")


def atomic(program):
    kernel = program.name("kernel")
    kind, word = program.pick(("int", "int"), ("unsigned", "unsigned"), ("int", "unsigned"), ("float", "int"))
    value_type = program.pick(kind, kind, kind, "unsigned char", "float")
    old = "__int_as_float(assumed)" if kind == "float" else f"({kind})assumed"
    operations = [f"{old} + v", f"v + {old}", f"{old} - v", f"v - {old}", f"{old} + v * 2", f"{old} * 2 + v"]
    if kind != "float" and value_type != "float":
        operations += [f"{old} | v", f"{old} ^ v", f"max({old}, ({kind})v)", f"{old} < v ? {old} : v"]
        operations += [f"{old} + k++", "v"]
    stored = f"{'__float_as_int' if kind == 'float' else ''}({program.pick(*operations)})"
    early = program.pick("", "", "", f"if ({old} >= v) break;", f"if ({old} > 40) break;", "k++;")
    loop = program.pick(
        f"do {{ assumed = old; {early} old = atomicCAS(word, assumed, {stored}); }} while (old != assumed);",
        f"for (;;) {{ assumed = old; {early} old = atomicCAS(word, assumed, {stored}); if (assumed == old) break; }}",
        f"while (({kind})old < v) {{ assumed = old; if ((old = atomicCAS(word, assumed, v)) == assumed) break; }}",
        f"do {{ assumed = *word; {early} }} while (atomicCAS(word, assumed, {stored}) != assumed);",
        f"for (int tries = 0; tries < mode; tries++) {{ assumed = old; old = atomicCAS(word, assumed, {stored}); }}",
    )
    value = "mode == 1 ? 1e-41f : 3 - round" if value_type == "float" else "37 - round * 29 * mode"
    program.main.append(f"""__global__ void {kernel}(float *out, int mode)
{{
    for (int round = 0; round < 4; round++) {{
        {value_type} v = {value};
        int k = 0;
        {word} *word = ({word} *)(out + THREAD), old = {program.pick("*word", "*word", "*word", "50")}, assumed = 0;
        {loop} // @atomic kernel={kernel}
        {program.pick("", "", "((int *)out)[64 + THREAD] += assumed;", "((int *)out)[64 + THREAD] += old + k;")}
    }}
}}""")
    program.add(f"{kernel}<<<1, 4>>>(out, mode);")


def bounds(program):
    kernel, size = program.name("kernel"), program.name("size")
    program.main.append(f"""__global__ void {kernel}(float *out) // @bounds kernel={kernel} x=64 y=8
{{
    out[threadIdx.y * blockDim.x + threadIdx.x] += 1;
}}""")
    program.main.append(f"static void grow{size}(int &threads) {{ threads *= 2; }}")
    other = program.pick(
        f"{kernel}<<<1, 32>>>(out);",
        f"{kernel}<<<1, dim3(32, 4)>>>(out);",
        f"{kernel}<<<1, 64 * mode>>>(out);",
        f"launch{size}({program.pick('dim3(64, 2)', '64 * mode')}, out);",
        f"int {size} = 64; {program.pick('', f'{size} = 256;', f'grow{size}({size});')} {kernel}<<<1, {size}>>>(out);",
        f'int {size} = 64; sscanf("128", "%d", &{size}); {kernel}<<<1, {size}>>>(out);',
        f"dim3 {size}(64); {size}.y {program.pick('= 2', '+= mode')}; {kernel}<<<1, {size}>>>(out);",
        f"auto {size} = {kernel}; {size}<<<1, 128>>>(out);",
        f"void *{size}[] = {{&out}}; cudaLaunchKernel((void *){kernel}, 1, 128, {size});",
    )
    if other.startswith("launch"):
        program.main.append(f"static void launch{size}(dim3 block, float *out) {{ {kernel}<<<1, block>>>(out); }}")
    program.add(f"{kernel}<<<1, 64>>>(out);\n{sometimes(program, other)}")


def prefetch(program):
    kernel = program.name("kernel")
    work = "out[THREAD] += extra ? extra[THREAD] : 7;"
    program.main.append(f"__global__ void {kernel}(float *out, float *extra) {{ {work} }}")
    size = program.pick("count * 4", "count++ * 4", "sizeof(float) * 64", "sizes[mode]")
    otherwise = program.pick("", "else extra = out + 64;", "else cudaMallocHost(&extra, 256), memset(extra, 0, 256);")
    program.add(f"""int count = 64;
std::vector<int> sizes(3, 256);
float *extra = nullptr;
if (mode != 1) {{ cudaMallocManaged(&extra, {size}); memset(extra, 0, 256); }} {otherwise}
{program.pick("", "count *= 1000;")}
for (int round = 0; round < 2; round++)
    {kernel}<<<1, 64>>>(out, extra); // @prefetch
cudaMemcpy(out + 200, &count, 4, cudaMemcpyHostToDevice);""")


def block(program):
    """An unsafe repair, which must still do the same work at every size."""
    kernel, size = program.name("kernel"), program.name("BLOCK")
    index = program.pick("THREAD", "threadIdx.x + blockDim.x * blockIdx.x", f"blockIdx.x * {size} + threadIdx.x")
    work = program.pick(
        "out[i] += 1;",
        "if (i < n) out[i] += 1;",
        "if (i >= n) return; out[i] += 1;",
        "if (i < n) out[i] += 1; else out[i] += 2;",
        "if (i < 2 * n) out[i] += 1;",
        "if (i < n) out[i] += blockIdx.x;",
        "for (; i < n; i += gridDim.x * blockDim.x) out[i] += 1;",
        "if (i < n) out[i] += gridDim.x * blockDim.x;",
    )
    rounded_up = [f"(n + {size} - 1) / {size}", f"(n - 1) / {size} + 1", "(n + 31) / 32"]
    grid = program.pick(*rounded_up, f"n / {size}", "8", "++calls")
    program.main.append(f"#define {size} 32\n__global__ void {kernel}(float *out, int n) {{ int i = {index}; {work} }}")
    program.add(f"""int n = 512 + mode * 45, calls = 7, blocks = {grid};
{program.pick("", "", "", "n += 100;")}
{kernel}<<<{program.pick("blocks", grid)}, {size}>>>(out, n); // @block kernel={kernel} x=128 y=1
cudaMemcpy(out + 4000, &calls, 4, cudaMemcpyHostToDevice);
{program.pick("", "", f"cudaMemset(out + 3000, 1, {size});", "cudaMemset(out + 3000, 1, blocks);")}""")


def generate(folder, seed, each):
    program = Program(random.Random(seed))
    for scenario in (pad, pin, atomic, bounds, prefetch, block):
        for _ in range(each):
            scenario(program)
    program.write(folder)
