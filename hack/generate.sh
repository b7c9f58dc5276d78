#!/usr/bin/env bash
# Writes the CRDs and the deep-copy code from the Go types, and the reference pages from the schemas.
. "$(dirname "$0")/lib.sh"
cd "$root"

controller_gen=$(go -C hack/tools tool -n controller-gen)
# Kubernetes' longest descriptions are cut, or a CRD would be too large for kubectl apply.
"$controller_gen" object crd:maxDescLen=400 paths=./api/... output:crd:dir=crds
"$controller_gen" object crd paths=./internal/thirdparty/deckhouse/... output:crd:dir=deploy/crds

# controller-gen has no marker for the default of a map's values. Without one, the
# API server drops a selector's key whose value is null, and so widens the selector.
sed -i -E 's/^( *)description: LabelValue is the value.*/\1default: ""\n&/' crds/*modules.yaml crds/*policies.yaml
sed -i -E '/^ *podSelector:/,/^ *timeout:/ s/^( *)additionalProperties:$/&\n\1  default: ""/' crds/*modules.yaml

# add_field SCHEMA SIBLING puts a file of hack/schemas before each field named SIBLING, at the same depth.
add_field() {
  local crd
  for crd in crds/*modules.yaml; do
    awk -v sibling="$2:" 'NR == FNR { lines[++count] = $0; next }
      $1 == sibling && NF == 1 { for (i = 1; i <= count; i++) print substr($0, 1, index($0, $1) - 1) lines[i] }
      { print }' "hack/schemas/$1.yaml" "$crd" >"$crd.new"
    mv "$crd.new" "$crd"
  done
}
# The Kubernetes types in go.mod are older than these fields.
add_field fileKeyRef secretKeyRef
add_field podCertificate serviceAccountToken

mkdir -p docs/reference
go run ./hack/reference
