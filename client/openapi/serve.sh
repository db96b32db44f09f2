#!/usr/bin/env bash
# Runs a command with GRAMIAN_URL set to a new server, the one in GRAMIAN_BINARY.
set -euo pipefail

work=$(mktemp -d)
trap 'exec 3>&-; wait; rm -rf "$work"' EXIT

# The server stops when descriptor 3 closes, however this script ends.
mkfifo "$work/stdin"
: >"$work/log"
"${GRAMIAN_BINARY:?}" serve --listen 127.0.0.1:0 --http-listen 127.0.0.1:0 --store "$work/models.db" --stop-on-stdin-close \
	<"$work/stdin" >/dev/null 2>"$work/log" &
exec 3>"$work/stdin"
until grep -q msg=ready "$work/log"; do
	kill -0 $! 2>/dev/null || { cat "$work/log" >&2; exit 1; }
	sleep 0.1
done

GRAMIAN_URL=http://$(sed -n 's/.*"serving HTTP" address=//p' "$work/log") "$@" 3>&-
