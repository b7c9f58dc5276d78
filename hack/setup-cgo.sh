#!/usr/bin/env bash
# Installs what cgo needs.
. "$(dirname "$0")/lib.sh"

need gcc:gcc /usr/include/stdlib.h:libc6-dev
