#!/usr/bin/env bash
# Fails if a generated file, go.mod or go.sum is out of date.
. "$(dirname "$0")/lib.sh"
cd "$root"

sums() { find api crds deploy docs internal -type f \( -path '*reference/*' -o -name 'zz_generated*' -o -path '*crds/*' \) -exec sha256sum {} + | sort -k2; }

say "Checking that generated files are current"
before=$(sums)
hack/generate.sh
diff <(echo "$before") <(sums) >&2 || die "generated files were out of date; commit what make generate wrote"
go mod tidy -diff >&2 || die "run go mod tidy"
go -C test/filters/engine mod tidy -diff >&2 || die "run go mod tidy in test/filters/engine"
