TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/bin:$(PATH)
export KUBEBUILDER_ASSETS ?= $(TOOLS)/bin

# lint runs all of go vet. The part that go test runs would analyse every dependency again.
GO_TEST := go test -vet=off -timeout 40m

.DEFAULT_GOAL := help
.PHONY: help build test test-race lint bench demo dist servers prometheus clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/node-manager
	go build -o bin/node-manager ./cmd/node-manager

test: servers prometheus ## Run every test, fetching the programs that they need
	$(GO_TEST) ./...

test-race: servers prometheus ## The same under the race detector
	$(GO_TEST) -race ./...

# From cold, go vet compiles every dependency. GOGC saves about a fifth of that CPU time.
lint: ## Run golangci-lint, go vet and helm lint
	hack/tools.sh golangci-lint helm
	GOGC=300 go vet ./...
	golangci-lint run
	go run ./cmd/node-manager values -f examples/fleet --settings examples/settings.yaml --set monitoring.enabled=Always > $(TOOLS)/values.yaml
	helm lint --strict --quiet .
	helm lint --strict --quiet . --values $(TOOLS)/values.yaml

bench: servers ## Measure the operator beside a baseline, on a large fleet
	go run ./test/bench

demo: servers build ## Show a fleet's life on a local API server
	go build -o bin/demo ./test/demo
	bin/demo bin/node-manager

dist: ## Build binaries, the chart and the module into dist/, with checksums
	hack/dist.sh

servers:
ifeq ($(KUBEBUILDER_ASSETS),$(TOOLS)/bin)
	hack/tools.sh kube-apiserver
endif

prometheus:
	hack/tools.sh promtool

clean: ## Remove what make built and fetched
	rm -rf bin dist .tools
