#!/bin/bash
# Copies the staged extension into a PostgreSQL installation, with sudo where that is needed.
# Usage: install-extension.sh [--remove] PG_CONFIG STAGE [DESTDIR]
set -euo pipefail

remove=
if [ "$1" = --remove ]; then
    remove=yes
    shift
fi
pg_config=$1 stage=$2 destdir=${3:-}
libraries="$destdir$("$pg_config" --pkglibdir)"
extensions="$destdir$("$pg_config" --sharedir)/extension"

sudo=()
[ -n "$destdir" ] || [ -w "$libraries" ] || sudo=(sudo)

if [ -n "$remove" ]; then
    "${sudo[@]}" rm -f "$libraries/windrow.so" "$extensions/windrow.control" "$extensions"/windrow--*.sql
else
    "${sudo[@]}" install -D -m 755 -t "$libraries" "$stage/windrow.so"
    "${sudo[@]}" install -D -m 644 -t "$extensions" "$stage/windrow.control" "$stage"/windrow--*.sql
fi
