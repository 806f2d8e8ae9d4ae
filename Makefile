TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/bin:$(PATH)
export KUBEBUILDER_ASSETS ?= $(TOOLS)/bin
# The cache holds paths. Shared between checkouts, it reports files of the other one.
export GOLANGCI_LINT_CACHE := $(TOOLS)/lint-cache

# lint runs all of go vet. The part that go test runs would analyse every dependency again.
GO_TEST := go test -vet=off -timeout 40m

.DEFAULT_GOAL := help
.PHONY: help build unit test test-race test-model test-real test-real-short test-plan test-upgrade test-image lint docs bench demo playground dist image deckhouse deckhouse-push helm servers kubectl prometheus clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-15s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/node-manager
	go build -o bin/node-manager ./cmd/node-manager

# GOGC spares the hooks' tests a quarter of their time.
unit: ## Run the tests that need no other program
	GOGC=400 $(GO_TEST) $$(go list ./... | grep -v /test/)

test: servers prometheus helm ## Run the tests, fetching the programs that they need
	$(GO_TEST) ./...

test-race: servers prometheus helm ## The same under the race detector
	$(GO_TEST) -timeout 90m -race ./...

SEED ?= 1
test-model: servers ## Play a long run of random accidents on MCM and on pools; SEED picks another
	$(GO_TEST) ./test/e2e -count 1 -v -run 'TestMCMIsNeverRemoved|TestNoPoolIsDeleted' -model.seed $(SEED) -model.runs 12 -model.steps 100

test-real: servers kubectl helm build ## Test against the real controllers of Cluster API and MCM
	cd test/rig && NODE_MANAGER_BINARY=$(CURDIR)/bin/node-manager $(GO_TEST) -timeout 2h -count 1 -p 1 -parallel 4 ./...

test-real-short: servers kubectl build ## The part of test-real that CI runs: slips in a NodeGroup, and a sample of test-plan
	cd test/rig && NODE_MANAGER_BINARY=$(CURDIR)/bin/node-manager $(GO_TEST) -count 1 -parallel 4 -run TestNoSlip ./provisioning
	cd test/rig && NODE_MANAGER_BINARY=$(CURDIR)/bin/node-manager $(GO_TEST) -count 1 ./schemas -seed $(SEED)

# The small program starts faster, and plan runs thousands of times.
test-plan: servers kubectl ## Hold plan to the real controllers, for every change to every field of their schemas
	go build -o bin/kubectl-node_fleet ./cmd/kubectl-node_fleet
	cd test/rig && NODE_MANAGER_BINARY=$(CURDIR)/bin/kubectl-node_fleet $(GO_TEST) -timeout 3h -count 1 -v ./schemas -sample 0

test-upgrade: servers kubectl helm build ## Upgrade from each release and roll back, and test their examples on today's code
	hack/upgrade.sh

test-image: servers helm image deckhouse ## Run the image as a pod would, and the Deckhouse module as it is shipped; needs Linux
	hack/tools.sh bwrap
	NODE_MANAGER_DIST=$(CURDIR)/dist $(GO_TEST) ./test/e2e -count 1 -v -run 'TestHelmInstalls|TestAStockAddonOperatorLoads'

# From cold, go vet compiles every dependency. GOGC saves about a fifth of that CPU time.
lint: ## Run golangci-lint, go vet and helm lint
	hack/tools.sh golangci-lint helm
	GOGC=300 go vet ./...
	golangci-lint run
	cd test/rig && GOGC=300 go vet ./... && golangci-lint run
	go run ./cmd/node-manager values -f examples/fleet --settings examples/settings.yaml --set monitoring.enabled=Always > $(TOOLS)/values.yaml
	helm lint --strict --quiet .
	helm lint --strict --quiet . --values $(TOOLS)/values.yaml
	helm lint --strict --quiet deploy/chart --set image=example.com/node-manager,settings.provisioning.enabled=true,nodeGroupCRD=true

docs: ## Write the reference pages from the code and the schemas
	$(GO_TEST) ./deploy ./internal/cli -count 1 -run 'TestTheChartChecksSettings|TestTheReferenceIsCurrent' -update

bench: servers ## Measure the operator beside a baseline, on a large fleet
	go run ./test/bench

demo: servers kubectl build ## Show machines that come, fail and go, under the real controllers
	go build -C test/rig -o $(CURDIR)/bin/demo ./demo
	cd test/rig && $(CURDIR)/bin/demo $(CURDIR)/bin/node-manager

playground: servers kubectl helm build ## Run a small fleet under the real controllers until Ctrl-C, for the tutorial
	go build -C test/rig -o $(CURDIR)/bin/demo ./demo
	cd test/rig && $(CURDIR)/bin/demo $(CURDIR)/bin/node-manager $(CURDIR)/bin/kubeconfig

dist: ## Build the binaries, the charts and the module into dist/, with checksums
	hack/dist.sh release

image: ## Build the operator's image as dist/image.tar; ARCH is amd64 or arm64, and IMAGE its name
	hack/dist.sh image

deckhouse: ## Build the Deckhouse module as dist/node-fleet, and its images
	hack/dist.sh deckhouse

CHANNEL ?= stable
deckhouse-push: deckhouse ## Push those images below REPO, on the release channel CHANNEL
	go run ./hack/pack push dist "$(REPO)" "$(CHANNEL)"

helm:
	hack/tools.sh helm

servers:
ifeq ($(KUBEBUILDER_ASSETS),$(TOOLS)/bin)
	hack/tools.sh kube-apiserver
endif

kubectl:
ifeq ($(KUBEBUILDER_ASSETS),$(TOOLS)/bin)
	hack/tools.sh kubectl
endif

prometheus:
	hack/tools.sh promtool

clean: ## Remove what make built and fetched
	rm -rf bin dist .tools
