#!/usr/bin/env bash
# Puts etcd and the Kubernetes binaries in the cache, and prints their directory.
. "$(dirname "$0")/lib.sh"

kubernetes=1.34.3
etcd_release=v3.5.21

from_conda() {
  say "Installing Kubernetes $kubernetes and etcd from conda-forge"
  quietly micromamba create -y -p "$1" -c conda-forge \
    "kubernetes-server=$kubernetes" "kubernetes-node=$kubernetes" "kubernetes-client=$kubernetes" etcd
}

# download URL FILE SHA256
download() {
  curl -fsSL --retry 3 -o "$2" "$1" || die "cannot download $1. With micromamba installed, conda-forge is used instead"
  sha256sum --check --status <<<"$3  $2" || die "$1 does not match its published checksum"
}

from_releases() {
  need curl:curl
  local arch name base archive
  arch=$(go env GOHOSTARCH)
  mkdir -p "$1/bin"
  base=https://dl.k8s.io/release/v$kubernetes/bin/linux/$arch
  for name in kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl; do
    say "Downloading $name $kubernetes"
    download "$base/$name" "$1/bin/$name" "$(curl -fsSL "$base/$name.sha256")"
    chmod +x "$1/bin/$name"
  done
  say "Downloading etcd $etcd_release"
  base=https://github.com/etcd-io/etcd/releases/download/$etcd_release
  archive=etcd-$etcd_release-linux-$arch
  download "$base/$archive.tar.gz" "$1/etcd.tar.gz" \
    "$(curl -fsSL "$base/SHA256SUMS" | awk -v file="$archive.tar.gz" '$2 == file { print $1 }')"
  tar -xzf "$1/etcd.tar.gz" -C "$1/bin" --strip-components=1 "$archive/etcd"
  rm "$1/etcd.tar.gz"
}

if have micromamba; then fetch=from_conda; else fetch=from_releases; fi
cached control-plane "$kubernetes" "$fetch"
echo "$cache/control-plane/bin"
