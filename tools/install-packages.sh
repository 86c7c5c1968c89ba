#!/bin/bash
# Installs the Debian or Ubuntu packages that a make target needs and the machine lacks.
# Usage: install-packages.sh compiler|sqlite|python|node|addons|headers|shellcheck|valgrind|test
set -euo pipefail

pg_config=${PG_CONFIG:-pg_config}

has() { command -v "$1" >/dev/null; }

apt_install() {
    if ! has apt-get; then
        echo "Please install the equivalent of these Debian packages: $*" >&2
        exit 1
    fi
    local sudo=()
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    echo "Installing $*"
    if [ -z "${updated:-}" ]; then
        "${sudo[@]}" apt-get update -qq
        updated=yes
    fi
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

pg_major() { "$pg_config" --version | sed 's/[^0-9]*\([0-9]*\).*/\1/'; }

need_compiler() { has cc || apt_install build-essential; }
need_sqlite() { has sqlite3 || apt_install sqlite3; }
need_shellcheck() { has shellcheck || apt_install shellcheck; }
need_valgrind() { has valgrind || apt_install valgrind; }
need_python() { /usr/bin/python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv; }

need_node() {
    has npm || apt_install nodejs npm
    if [ "$(node --print 'parseInt(process.versions.node)')" -lt 20 ]; then
        echo "Please install Node.js 20 or later. This is $(node --version)." >&2
        exit 1
    fi
}

# What better-sqlite3 is compiled with.
need_addons() {
    need_node
    has c++ || apt_install build-essential
    [ -f "$(node --print 'path.join(process.execPath, "../../include/node/node.h")')" ] || apt_install libnode-dev
}

need_headers() {
    need_compiler
    "$pg_config" --version >/dev/null 2>&1 || apt_install postgresql libpq-dev
    [ -f "$("$pg_config" --includedir-server)/postgres.h" ] ||
        apt_install "postgresql-server-dev-$(pg_major)"
    [ -n "${LIBCLANG_PATH:-}" ] || compgen -G '/usr/lib/llvm-*/lib/libclang.so' >/dev/null ||
        compgen -G '/usr/lib*/libclang.so*' >/dev/null || apt_install libclang-dev
}

need_test() {
    need_sqlite
    need_python
    need_headers
    [ -x "$("$pg_config" --bindir)/initdb" ] || apt_install "postgresql-$(pg_major)"
    # The tests run the manual's pg_cron recipe, and the benchmark compares with first-last-agg.
    local extensions
    extensions="$("$pg_config" --sharedir)/extension"
    if [[ $extensions == /usr/share/postgresql/* ]]; then
        [ -f "$extensions/pg_cron.control" ] || apt_install "postgresql-$(pg_major)-cron"
        [ -f "$extensions/first_last_agg.control" ] || apt_install "postgresql-$(pg_major)-first-last-agg"
    fi
}

"need_$1"
