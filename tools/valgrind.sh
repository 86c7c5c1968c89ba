#!/bin/bash
# Runs tests under valgrind, and fails on a bad access or a leak with Windrow in its stack.
# Usage: valgrind.sh sqlite|postgres [pytest arguments]
set -euo pipefail

engine=$1
shift
logs=$(mktemp -d -t "windrow-valgrind-$engine-XXXXXX")
chmod 1777 "$logs" # The server may run under another account.

valgrind=(valgrind --quiet "--log-file=$logs/%p" --keep-debuginfo=yes --num-callers=30
    --leak-check=full --show-leak-kinds=definite)
pytest=(build/venv/bin/python -m pytest --engine "$engine" --timeout 3000 -m 'not caps_memory' "$@")

status=0
if [ "$engine" = sqlite ]; then
    # A dump is exact only with 80-bit floats, which valgrind lacks.
    "${valgrind[@]}" --trace-children=yes '--trace-children-skip-by-arg=.dump,.read *' \
        --child-silent-after-fork=yes "${pytest[@]}" || status=$?
else
    install -m 644 tools/postgres.supp "$logs/"
    WINDROW_SERVER_WRAPPER="${valgrind[*]} --suppressions=$logs/postgres.supp" "${pytest[@]}" || status=$?
fi

# A report ends with a line that holds only the process id.
findings=$(cat "$logs"/[0-9]* | sed 's/^==[0-9]*== *//' | awk -v RS= -v ORS='\n\n' '/windrow(\.so|_core|_pg|_sqlite)/')
if [ -n "$findings" ]; then
    echo "$findings"
    status=1
else
    echo "valgrind found nothing in Windrow on $engine"
fi
echo "valgrind's logs are in $logs"
exit "$status"
