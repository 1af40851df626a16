#!/usr/bin/env bash
# Builds the libFuzzer targets in tests/fuzz, and runs each in turn:
#
#     scripts/fuzz.sh SECONDS [NAME...]
#
# What a target learns stays in build-fuzz/corpus for its next run. An input that breaks one is
# saved in build-fuzz/found; give that file to build-fuzz/fuzz_NAME to see it again.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift
build="build-fuzz"
if (($# == 0)); then
    for source in tests/fuzz/fuzz_*.c; do
        source=${source##*/fuzz_}
        set -- "$@" "${source%.c}"
    done
fi

cmake -S . -B $build --log-level=WARNING -DCMAKE_C_COMPILER=clang -DWARPLINT_FUZZ=ON \
    -DWARPLINT_SANITIZE=ON -DWARPLINT_TESTS=OFF
cmake --build $build --parallel "$(nproc)" --target fuzz_seeds "${@/#/fuzz_}"

mkdir -p $build/found
for name in "$@"; do
    mkdir -p "$build/corpus/$name" "$build/seeds/$name"
    echo "fuzzing $name for $seconds seconds"
    "$build/fuzz_$name" -max_total_time="$seconds" -timeout=20 -rss_limit_mb=4096 -verbosity=0 \
        -print_final_stats=1 -artifact_prefix="$build/found/$name-" \
        "$build/corpus/$name" "$build/seeds/$name"
done
