#!/usr/bin/env bash
# Builds the libFuzzer targets of tests/fuzz with clang and runs each in turn. What one finds is left in the build
# folder as crash-*, and the script fails: mend it, and add the file to tests/fuzz/seeds.
# The corpus there grows from run to run. A brief run, as for CI, instead tries a fixed number of inputs, drawn from a
# fixed seed and the repository's own files.
#
# usage: fuzz.sh SECONDS|brief [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."

length=${1:?usage: fuzz.sh SECONDS|brief [TARGET...]}
shift
targets=("$@")
[ $# -gt 0 ] || mapfile -t targets < <(basename -s .c tests/fuzz/targets/*.c)
root=$PWD
if [ "$length" = brief ]; then
    build=$root/build-fuzz-brief mode=brief limits=(-seed=1 -runs=1000)
    rm -rf "$build/corpus"
else
    build=$root/build-fuzz mode=ON limits=(-max_total_time="$length")
fi

CC=clang CFLAGS=-fsanitize=fuzzer-no-link cmake -S . -B "$build" --log-level=ERROR -DGREBE_SANITIZE=address,undefined \
    -DGREBE_TESTS=ON -DGREBE_FUZZ=$mode >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target "${targets[@]/#/fuzz_}" >/dev/null
cd "$build"

ln -sf /dev/null discarded.csv # Where the targets set bad rows aside.

# Parquet also starts from other writers' files, where those are at hand.
mkdir -p corpus/parquet
[ $mode = brief ] ||
    find "${GREBE_SHARED:-$root/../shared}/data/parquet" -name '*.parquet' -size -16k -exec cp {} corpus/parquet \; || true

for target in "${targets[@]}"; do
    mkdir -p "corpus/$target"
    cp "$root/tests/fuzz/seeds/$target"/* "corpus/$target"
    if ! "tests/fuzz/fuzz_$target" "corpus/$target" "${limits[@]}" -timeout=30 -rss_limit_mb=4096 2>"$target.log"; then
        tail -n 60 "$target.log"
        exit 1
    fi
    echo "$target: $(tail -n 1 "$target.log")"
done
