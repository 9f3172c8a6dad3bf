#!/usr/bin/env bash
# One rank of a job: a daemon and its trainer, which both take their place from the launcher.
#
#   torchrun --standalone --nproc-per-node 2 --no-python rank.sh FEED CHECKPOINT SRC [serve's flags]
set -euo pipefail
feed=$1 checkpoint=$2
shift 2

# Whichever ends first takes the other with it. --stay keeps the daemon from finishing.
trap 'jobs -p | xargs -r kill 2>/dev/null || true; wait' EXIT
edgefeed serve -o "$feed" --stay "$@" &
python "$(dirname "$0")/train.py" "$feed" "$checkpoint" &
trainer=$!
wait -n
if kill -0 "$trainer" 2>/dev/null; then
  echo "the daemon was stopped before its trainer had finished" >&2
  exit 1
fi
