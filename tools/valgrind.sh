#!/bin/bash
# Runs tests under valgrind, and fails on a bad access or a leak with Windrow in its stack.
# Usage: valgrind.sh sqlite|postgres [pytest arguments]
set -euo pipefail

engine=$1
shift
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT
chmod 1777 "$logs" # The server may run under another account.

valgrind=(valgrind --quiet "--log-file=$logs/%p" --keep-debuginfo=yes --num-callers=30
    --leak-check=full --show-leak-kinds=definite)
pytest=(build/venv/bin/python -m pytest --engine "$engine" --timeout 3000 "$@")

if [ "$engine" = sqlite ]; then
    PYTHONMALLOC=malloc "${valgrind[@]}" --child-silent-after-fork=yes "${pytest[@]}"
else
    WINDROW_SERVER_WRAPPER="${valgrind[*]} --suppressions=$logs/postgres.supp"
    export WINDROW_SERVER_WRAPPER
    install -m 644 tools/postgres.supp "$logs/"
    "${pytest[@]}"
fi

# A report ends with a line that holds only the process id.
findings=$(cat "$logs"/[0-9]* | sed 's/^==[0-9]*== *//' | awk -v RS= -v ORS='\n\n' '/windrow(\.so|_core|_pg|_sqlite)/')
if [ -n "$findings" ]; then
    echo "$findings"
    exit 1
fi
echo "valgrind found nothing in Windrow on $engine"
