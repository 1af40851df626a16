#!/usr/bin/env bash
# shellcheck disable=SC2317 # the checks are called by name
# Checks the code without running it. Takes a configured build folder, for its compile commands.
# Every check runs, so that one pass shows all there is to mend.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=${1:-build}
failed=()

tracked() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
check() { "$@" || failed+=("$1"); }

format() {
    tracked '*.c' '*.h' ':!tests/truth' ':!examples' | xargs -0 clang-format --dry-run --Werror
}

tidy() {
    tracked '*.c' ':!tests/truth' ':!tests/e2e' ':!examples' |
        xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p "$build" 2> >(grep -v 'generated\.$' >&2)
}

unused() { python3 scripts/check_unused.py; }
python_style() { python3 -m ruff check --quiet .; }
python_types() {
    local file status=0
    while IFS= read -rd '' file; do # one at a time, since scripts in two folders may share a name
        python3 -m mypy --strict --no-error-summary "$file" || status=1
    done < <(tracked '*.py' ':!tests')
    return $status
}
shell() { tracked '*.sh' .ci/run | xargs -0 shellcheck; }

check format
check unused
check python_style
check python_types
check shell
check tidy

if ((${#failed[@]})); then
    echo "lint: failed: ${failed[*]}" >&2
    exit 1
fi
echo "lint: clean"
