#!/usr/bin/env bash
# Builds the libFuzzer targets in tests/fuzz, and runs each in turn:
#
#     scripts/fuzz.sh WARPLINT SECONDS [NAME...]
#
# What a target learns stays in build-fuzz/corpus for its next run. An input that breaks one is
# saved in build-fuzz/found; give that file to build-fuzz/fuzz_NAME to see it again.
set -euo pipefail
cd "$(dirname "$0")/.."
warplint=$1 seconds=$2
shift 2
build="build-fuzz"
if (($# == 0)); then
    for source in tests/fuzz/fuzz_*.c; do
        source=${source##*/fuzz_}
        set -- "$@" "${source%.c}"
    done
fi

cmake -S . -B $build --log-level=WARNING -DCMAKE_C_COMPILER=clang -DWARPLINT_FUZZ=ON \
    -DWARPLINT_SANITIZE=ON -DWARPLINT_TESTS=OFF
cmake --build $build --parallel "$(nproc)" --target "${@/#/fuzz_}"

# Seeds come from the compiler and from warplint itself, so they follow each format as it changes.
seeds=$build/seeds
nvcc=$(sed -n 's/^WARPLINT_NVCC:[A-Z]*=//p' $build/CMakeCache.txt) # it need not be on PATH
compile() { "$nvcc" -arch=sm_90 -lineinfo tests/fuzz/seed.cu "$@"; }
mkdir -p $seeds/{ptx,fatbin,cubin,report,profile,device,config} $build/found
compile -ptx -o $seeds/ptx/seed
compile -cubin -o $seeds/cubin/seed
for mode in none speed size; do
    compile -fatbin --compress-mode=$mode -o $seeds/fatbin/$mode
done
compile -cudart shared -o $build/seed
# shellcheck disable=SC2016 # the inner shell expands these
"$warplint" run --device h100,t4 --format json -o $seeds/report/seed -- \
    sh -c '"$0" && cp "$WARPLINT_FOLDER"/*.profile "$1"' $build/seed $seeds/profile
cp devices/{h100,g80}.json $seeds/device
cp examples/ci/warplint.json tests/fuzz/seed.cu $seeds/config

for name in "$@"; do
    mkdir -p "$build/corpus/$name"
    echo "fuzzing $name for $seconds seconds"
    "$build/fuzz_$name" -max_total_time="$seconds" -timeout=20 -rss_limit_mb=4096 -verbosity=0 \
        -print_final_stats=1 -artifact_prefix="$build/found/$name-" \
        "$build/corpus/$name" "$seeds/$name"
done
