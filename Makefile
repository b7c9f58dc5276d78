# One set of build flags for everything: each other set would compile the whole dependency tree again.
export CGO_ENABLED := 0
export GOFLAGS := -trimpath -buildvcs=false -gcflags=all=-dwarf=false

MODULE_DIR := bin/modules/kernel-modules
MODULE_FILES := Chart.yaml module.yaml .helmignore crds openapi templates monitoring
FUZZTIME ?= 1m
DIST ?= dist
ARCHES ?= amd64 arm64
CHANNEL ?= stable
GO_BUILD := go build -ldflags='-s -w'

.PHONY: build module dist push tools demo test test-unit test-sandbox test-qemu bench fuzz lint generate check-generated control-plane guest clean

build: module ## Write bin/kubectl-kmod and bin/sandbox, and all that the sandbox runs
	@$(GO_BUILD) -o bin/ ./cmd/kubectl-kmod ./cmd/publish ./hack/assemble ./images/... ./examples/... ./test/cmd/...

module:
	@command -v go >/dev/null || { echo "error: Go is not installed; go.mod names the version" >&2; exit 1; }
	@echo "==> Building (the first build takes several minutes)"
	@mkdir -p bin
	@$(GO_BUILD) -o bin/hooks ./cmd/hooks
	@$(GO_BUILD) -o bin/operator ./images/operator
	@mkdir -p $(MODULE_DIR)/hooks
	@cd $(MODULE_DIR) && rm -rf $(MODULE_FILES)
	@cp -r $(MODULE_FILES) $(MODULE_DIR)/
	@cp --remove-destination bin/hooks $(MODULE_DIR)/hooks/kernel-modules

dist: build ## Write the images, the Deckhouse bundle, the chart and the programs to dist/
	@hack/dist.sh "$(DIST)" $(ARCHES)

push: ## Push dist/ to REPO, and package the chart for it
	@[ -x "$(DIST)/publish" ] || $(MAKE) dist
	@"$(DIST)/publish" --repo "$(REPO)" --channel "$(CHANNEL)" $(if $(INSECURE),--insecure)

demo: control-plane guest build ## Load and unload a real module on a real node, in QEMU
	@hack/in-netns.sh bin/demo

test: test-unit test-sandbox test-qemu ## Run every test

test-unit:
	@echo "==> Unit tests"
	go test ./api/... ./hooks/... ./internal/...

test-sandbox: control-plane build
	@echo "==> Tests against a real control plane and operator"
	go test -count=1 -timeout=20m ./test/e2e/sandbox/...

test-qemu: control-plane guest build
	@echo "==> Tests against real kernels in QEMU"
	go test -count=1 -timeout=20m -exec=$(CURDIR)/hack/in-netns.sh ./test/e2e/qemu/...

bench: control-plane guest build ## Measure the worker's memory
	go test -run='^$$' -bench=. -benchtime=1x -p=1 -timeout=30m -exec=$(CURDIR)/hack/in-netns.sh ./test/bench/... ./test/e2e/qemu/...

fuzz: ## Fuzz the unpacker and the module reader; FUZZTIME is for each
	go test -run='^$$' -fuzz=FuzzImage -fuzztime=$(FUZZTIME) -fuzzminimizetime=10x ./internal/unpack
	go test -run='^$$' -fuzz=FuzzReadInfo -fuzztime=$(FUZZTIME) -fuzzminimizetime=10x ./internal/modfile

lint: ## Run go vet and golangci-lint
	go vet ./...
	@# A shared cache would report findings under the paths of another checkout.
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache "$$(hack/setup-lint.sh)" run ./...

generate: ## Write the CRDs and the deep-copy code from the Go types
	@hack/generate.sh

check-generated: ## Fail if make generate or go mod tidy would change anything
	@hack/check-generated.sh

control-plane:
	@hack/setup-control-plane.sh >/dev/null

guest:
	@hack/setup-guest.sh >/dev/null
	@hack/setup-image-files.sh >/dev/null

tools:
	@hack/setup-tools.sh >/dev/null
	@hack/setup-image-files.sh >/dev/null

clean:
	rm -rf bin dist
