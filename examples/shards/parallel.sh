#!/bin/sh
# Checks a capture in N shares with GNU Parallel, and merges their reports: parallel.sh CAPTURE N
# For several machines with a common file system, set PARALLEL='--sshlogin one,two --workdir .'.
set -eu
reports=$(mktemp -d reports.XXXXXX)

# Findings do not fail a shard. The merged report decides the status, and notices a shard that was lost.
seq "$2" | parallel --quote ptxemu replay "$1" --shard "{}/$2" --error-exitcode 0 --report "$reports/{}.json" \
  2>"$reports/log" || cat "$reports/log" >&2
ptxemu merge "$reports"/*.json --report merged.json
