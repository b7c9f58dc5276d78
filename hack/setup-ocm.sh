#!/usr/bin/env bash
# Puts the CRDs of Open Cluster Management in the cache, and prints their directory.
. "$(dirname "$0")/lib.sh"

module=open-cluster-management.io/api@v1.4.0

fetch() {
  mkdir -p "$1"
  cd "$1" # away from go.mod, which must not learn of it
  quietly go mod download "$module"
  install -m 644 "$(go env GOMODCACHE)/$module"/{work/v1/*_manifestworks,cluster/v1/*_managedclusters,cluster/v1alpha1/*_clusterclaims}.crd.yaml .
}

cached ocm "$module" fetch
echo "$cache/ocm"
