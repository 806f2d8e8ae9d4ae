#!/usr/bin/env bash
# Holds today's code to the releases: their installations upgrade and roll back,
# and the examples that they shipped still compile and pass. It needs the git history.
set -euo pipefail
cd "$(dirname "$0")/.."

first=4a97fb0 last=06aea5f
for release in $first $last; do
  dir=.tools/release-$release
  if [[ ! -x $dir/bin/embed ]]; then
    mkdir -p "$dir/source"
    git archive "$release" | tar -x -C "$dir/source"
    go -C "$dir/source" build -buildvcs=false -o ../bin/ ./cmd/node-manager ./examples/embed
  fi

  # Outside that source's own module, the examples import today's packages.
  git archive "$release" examples | tar -x -C "$dir"
  go build -o /dev/null "./$dir/examples/embed"
  go test -vet=off "./$dir/examples"
done

NODE_MANAGER_RELEASED=$PWD/.tools/release-$first/bin go test -vet=off -count 1 -timeout 20m -v -run TestUpgrade ./test/e2e

# Only the last release makes pools, so only its upgrade needs the real controllers.
NODE_MANAGER_RELEASED=$PWD/.tools/release-$last/bin/node-manager NODE_MANAGER_BINARY=$PWD/bin/node-manager \
  go -C test/rig test -vet=off -count 1 -timeout 20m -v -run TestAnUpgrade ./provisioning
