#!/usr/bin/env bash
# Builds the latest release from this repository's history, for the upgrade tests, and prints its bin directory.
. "$(dirname "$0")/lib.sh"

commit=39d140b

build() {
  need git:git make:make
  git -C "$root" cat-file -e "$commit^{commit}" 2>/dev/null ||
    die "the upgrade tests build commit $commit, which this checkout lacks. In a shallow clone, run: git fetch --unshallow"
  say "Building the release $commit"
  mkdir -p "$1"
  git -C "$root" archive "$commit" | tar -x -C "$1"
  quietly env -u MAKEFLAGS make -C "$1" build
}

cached previous-release "$commit" build
echo "$cache/previous-release/bin"
