#!/usr/bin/env bash
# Puts helm and promtool in the cache, and prints their directory.
. "$(dirname "$0")/lib.sh"

helm=3.19.0

fetch() {
  say "Installing helm $helm and promtool"
  if have micromamba; then
    quietly micromamba create -y -p "$1" -c conda-forge "kubernetes-helm=$helm"
  else
    GOBIN=$1/bin quietly go install "helm.sh/helm/v3/cmd/helm@v$helm"
  fi
  # Installing the package would start a Prometheus.
  need mmdebstrap:mmdebstrap gpg:gpg /usr/share/keyrings/debian-archive-keyring.gpg:debian-archive-keyring
  local mode=chrootless
  [ "$(id -u)" != 0 ] || mode=root
  quietly mmdebstrap --mode="$mode" --variant=extract --include=prometheus bookworm "$1/debian"
  mv "$1/debian/usr/bin/promtool" "$1/bin"
  rm -rf "$1/debian"
}

need openssl:openssl git:git # the tests of signatures, and of go install
cached tools "$helm promtool" fetch
echo "$cache/tools/bin"
