module github.com/kernelmodules/kernel-modules/test/filters/engine

go 1.26.4

require (
	github.com/flant/shell-operator v1.20.2
	sigs.k8s.io/json v0.0.0-20250730193827-2d320260d730
)

require (
	github.com/goccy/go-json v0.10.6 // indirect
	// Deckhouse pins this version. shell-operator alone asks for v0.12.17, which hides the faults.
	github.com/itchyny/gojq v0.12.18 // indirect
	github.com/itchyny/timefmt-go v0.1.7 // indirect
)
