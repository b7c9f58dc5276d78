# Shared by the set-up scripts. Everything they fetch goes under $cache.
# shellcheck shell=bash
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${KMOD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kernel-modules}
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$cache"

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null || [[ $1 = /* && -e $1 ]]; }

[ "$(uname -s)" = Linux ] || die "this needs a Linux host, and this one runs $(uname -s)"

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "$1 failed:"$'\n'"$(tail -n 30 <<<"$output")"
}

# need COMMAND:PACKAGE... installs the Debian packages of the commands or files that are missing.
need() {
  local pair missing=() as_root=()
  for pair; do have "${pair%%:*}" || missing+=("${pair#*:}"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  have apt-get || die "missing, and there is no apt-get to install them: ${missing[*]}"
  if [ "$(id -u)" != 0 ]; then
    have sudo || die "missing, and there is no sudo. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  as_root=(flock "$cache/apt.lock" "${as_root[@]}") # the set-up scripts may run side by side
  # One unreachable third-party source fails the update, and is no reason to stop.
  "${as_root[@]}" apt-get update >/dev/null 2>&1 || true
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

# cached NAME RECIPE FUNCTION runs FUNCTION to fill $cache/NAME, unless it was filled from the same RECIPE.
cached() {
  local dir=$cache/$1 stamp
  stamp=$(sha256sum <<<"$2")
  (
    flock 9
    [ "$(cat "$dir/.complete" 2>/dev/null)" != "$stamp" ] || exit 0
    rm -rf "$dir"
    "$3" "$dir"
    echo "$stamp" >"$dir/.complete"
  ) 9>"$dir.lock"
}
