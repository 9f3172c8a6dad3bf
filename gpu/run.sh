#!/usr/bin/env bash
# Runs what `make gpu-pack` packed, on a GPU host that has no Go.
#
#   run.sh [tests] [sanitize] [bench [NAME ...]]      all three by default
set -uo pipefail
cd "$(dirname "$0")" || exit
[ $# -gt 0 ] || set -- tests sanitize bench
[ ! -d data ] || export EDGEFEED_DATA=$PWD/data
mkdir -p logs
status=0

# start LOG FOLDER COMMAND... runs a command in the background.
start() {
  local log=$PWD/logs/$1.log folder=$2
  shift 2
  (cd "$folder" && "$@" >"$log" 2>&1) &
  jobs_started+=("$!:$log")
}

finish() {
  for job in "${jobs_started[@]}"; do
    log=${job#*:}
    if wait "${job%%:*}"; then
      echo "ok    $(basename "$log" .log)  $(grep -hE 'SUMMARY' "$log")"
    else
      echo "FAIL  $(basename "$log" .log)"
      grep -vE '^ *(=== |--- (PASS|SKIP))' "$log" | head -n 30
      status=1
    fi
  done
}

while [ $# -gt 0 ]; do
  jobs_started=()
  case $1 in
    tests)
      while read -r folder; do
        start "$(basename "$folder")" "$folder" ./gpu.test -test.v -test.timeout 5m
      done < <(find . -name gpu.test -printf '%h\n')
      ;;
    sanitize)
      # The conformance suite reaches every kernel; the loader's tests add whole batches.
      for tool in memcheck racecheck initcheck synccheck; do
        for package in internal/conformance loader; do
          start "$(basename "$package")-$tool" "$package" \
            compute-sanitizer --tool "$tool" --error-exitcode 1 ./gpu.test -test.short -test.run /gpu -test.timeout 5m
        done
      done
      ;;
    bench)
      shift
      python3 bench/compare.py cuda --edgefeed edgefeed --record "$@" || status=1
      break
      ;;
    *)
      echo "unknown step: $1" >&2
      exit 2
      ;;
  esac
  finish
  shift
done
exit $status
