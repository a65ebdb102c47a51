#!/bin/sh
# Gradient descent on (x - 3)^2. Usage: train.sh LEARNING_RATE
set -eu
state=$TUNE_TRIAL_DIR/state
mkdir -p "$state"
x=0
if [ -n "${TUNE_CHECKPOINT:-}" ]; then x=$(cat "$TUNE_CHECKPOINT/x"); fi

while :; do
  x=$(awk -v x="$x" -v lr="$1" 'BEGIN { print x - lr * 2 * (x - 3) }')
  loss=$(awk -v x="$x" 'BEGIN { print (x - 3) ^ 2 }')
  echo "$x" >"$state/x"
  tunectl report loss="$loss" --checkpoint "$state" || exit 0
done
