#!/bin/bash
# Fuzzes each target, or those named, for FUZZ_SECONDS. It needs cargo-fuzz, and works on stable Rust:
# the core has no unsafe code for a sanitizer to watch.
set -euo pipefail
cd "$(dirname "$0")"
# The versions that the product is built with.
cp ../Cargo.lock .

read -ra all <<<"$(cargo fuzz list | xargs)"
for target in "${@:-${all[@]}}"; do
    mkdir -p "corpus/$target"
    corpora=("corpus/$target")
    [ ! -d "seeds/$target" ] || corpora+=("seeds/$target")
    cargo fuzz run --sanitizer none --codegen-units 16 "$target" "${corpora[@]}" -- \
        -max_total_time="${FUZZ_SECONDS:-60}" -timeout=10 -rss_limit_mb=1024
done
