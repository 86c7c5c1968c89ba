#!/bin/bash
# Runs the tests on another version of an engine, which micromamba fetches from conda-forge.
# Usage: test-engine.sh postgresql-18|sqlite-3.53|... [pytest arguments]
set -euo pipefail

engine=${1%%-*} version=${1#*-}
shift

# Not in the checkout, which the account that runs the servers may be unable to read.
engines=${WINDROW_ENGINES:-/var/tmp/windrow-engines-$(id -u)}
prefix=$engines/$engine-$version
mkdir -p "$engines"
if [ ! -O "$engines" ]; then
    echo "$engines belongs to another user: set WINDROW_ENGINES to a directory of your own" >&2
    exit 1
fi
if [ ! -d "$prefix/bin" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "Testing $engine $version needs micromamba on the PATH" >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$engine=$version"
fi

test_postgresql() {
    # These headers ask for xlocale.h, which glibc no longer has.
    mkdir -p build/include
    [ -f build/include/xlocale.h ] || echo '#include <locale.h>' >build/include/xlocale.h
    export PG_CONFIG=$prefix/bin/pg_config WINDROW_STAGE=build/pg$version WINDROW_INSTALL_IN_PLACE=1
    BINDGEN_EXTRA_CLANG_ARGS="-I$PWD/build/include" make all PROFILE=dev STAGE="$WINDROW_STAGE"
    "$PG_CONFIG" --version
    flock "$prefix" build/venv/bin/pytest --engine postgres "$@"
}

test_sqlite() {
    make all
    export PATH=$prefix/bin:$PATH LD_PRELOAD=$prefix/lib/libsqlite3.so.0
    build/venv/bin/python -c 'import sqlite3; print("SQLite", sqlite3.sqlite_version)' | grep -F "SQLite $version"
    build/venv/bin/pytest --engine sqlite "$@"
}

# An SQLite that is too old must get an error that says so, and live on.
test_refusal() {
    make all
    local said
    said=$(printf '%s\n' '.load build/windrow' "SELECT 'alive';" | "$prefix/bin/sqlite3" 2>&1) || true
    echo "$said"
    [[ $said == *3.40* && $said == *alive* ]]
}

if [ "$engine" = sqlite ] && ! printf '%s\n' 3.40 "$version" | sort -CV; then
    test_refusal
else
    "test_$engine" "$@"
fi
