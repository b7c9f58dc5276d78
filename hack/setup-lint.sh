#!/usr/bin/env bash
# Puts golangci-lint in the cache, and prints its path.
. "$(dirname "$0")/lib.sh"

version=2.12.2

fetch() {
  say "Installing golangci-lint $version"
  if have micromamba; then
    quietly micromamba create -y -p "$1" -c conda-forge "golangci-lint=$version"
  else
    GOBIN=$1/bin quietly go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
  fi
}

cached lint "$version" fetch
echo "$cache/lint/bin/golangci-lint"
