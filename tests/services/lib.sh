# shellcheck shell=bash
# Shared by the scripts that start servers: SCRIPT start|stop FOLDER. Run them under `offline`.
set -euo pipefail
if [[ $# != 2 || ! $1 =~ ^(start|stop)$ || -z ${TUNE_TEST_OFFLINE:-} ]]; then
  echo "Usage: tests/services/offline $0 start|stop FOLDER" >&2
  exit 2
fi
mkdir -p "$2"
DIR=$(realpath "$2")

# A process's start time, which tells it from a later one with the same id.
born() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" {print $20}'; }

# spawn NAME COMMAND... starts a process group, with its output in NAME.log.
spawn() {
  setsid "${@:2}" </dev/null >"$DIR/$1.log" 2>&1 &
  echo "$! $(born $!)" >>"$DIR/pids"
}

# Their state is thrown away, so none needs a clean end.
stop_all() {
  local pid started
  [[ -f $DIR/pids ]] || return 0
  while read -r pid started; do
    if [[ $(born "$pid") == "$started" ]]; then kill -KILL -- "-$pid"; fi
  done <"$DIR/pids"
  rm "$DIR/pids"
}

# await COMMAND... repeats it until it succeeds.
await() {
  local end=$((SECONDS + 150))
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > end)); then
      echo "never succeeded: $*; the logs are in $DIR" >&2
      stop_all
      exit 1
    fi
    sleep 0.2
  done
}
