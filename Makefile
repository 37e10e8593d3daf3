# docs/development.md explains these targets. Most need only Go and one of
# micromamba, mamba and conda: they install the servers they use into your cache.

export CGO_ENABLED := 0

# Tests under these build tags need ESO, programs from the system's packages, or a node and so root.
TAGS := eso,system,node

# `make lint` runs all of go vet. The part that go test would run has a cache of its own to fill.
GO_TEST := go test -vet=off -timeout 30m

# Every end-to-end package runs its own API server, and its tests mostly wait.
E2E_TEST := cd e2e && $(GO_TEST) -count=1 -p 3 -parallel 6

# Packages start in the order given. The longest go first, so that none is left to run alone at the end. Without its tag, consumers has no files.
E2E_PACKAGES = ./conformance ./logins $(if $(findstring eso,$(E2E_TAGS)),./consumers) ./targets ./chart ./core ./formats ./...

# `make test E2E_TAGS=eso,system` adds the tests under those tags, and links and starts no package twice.
E2E_TAGS :=

# The compiler, the linter and the tests trade memory for less work.
test-% lint-% soak-%: export GOGC := 400
test-% lint-% soak-%: export GOMEMLIMIT := 4GiB

# The property tests draw the same cases each time. With 0, or under a plain `go test`, they draw new ones.
export RAPID_SEED ?= 1

.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: build demo sandbox sandbox-stop test test-unit test-e2e test-node test-oldest test-all
.PHONY: lint lint-product lint-e2e bench soak soak-simulation soak-e2e

build:
	go build -o bin/secretseed ./cmd/secretseed

demo: build
	cd e2e && SECRETSEED_BINARY=../bin/secretseed go run ./cmd/demo

sandbox: build
	@cd e2e && go build -o ../bin/e2e/sandbox ./cmd/sandbox
	@bin/e2e/sandbox start

sandbox-stop:
	@cd e2e && go run ./cmd/sandbox stop

test: test-unit test-e2e

test-all: E2E_TAGS := eso,system
test-all: test test-node test-oldest

test-unit:
	$(GO_TEST) ./...

test-e2e:
	$(E2E_TEST) -tags '$(E2E_TAGS)' $(E2E_PACKAGES)

# A build tag only adds files, so the tests in them are picked out by name.
files_with = $(shell cd e2e && grep -rlE --include='*_test.go' '$(1)' .)
tests_in = $(shell cd e2e && sed -nE 's/^func (Test[A-Za-z0-9_]*).t .*/\1/p' $(1) </dev/null | paste -sd '|' -)
run_tests_in = @$(E2E_TEST) -tags $(TAGS) -run '^($(call tests_in,$(1)))$$' $(sort $(dir $(1)))

test-node:
	$(call run_tests_in,$(call files_with,^//go:build.*node))

test-oldest: export SECRETSEED_KUBERNETES := 1.29
test-oldest:
	$(E2E_TEST) ./core
	$(E2E_TEST) -tags eso ./chart ./consumers -run 'TestTheStore(ReadsOnly|Serves)|TestEachReader'

# The linter has every tag on. This shows that the tests also compile with none.
lint: lint-product lint-e2e
	go vet ./...
	cd e2e && go list -test -export ./... >/dev/null

# A cache shared between checkouts reports findings under the other one's paths,
# where the exclusions do not match.
lint-product lint-e2e: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint-product: module := .
lint-e2e: module := e2e
lint-product lint-e2e:
	lint=$$(cd e2e && go run ./cmd/tool golangci-lint) && cd $(module) && "$$lint" run ./...

bench:
	@cd e2e && go run ./bench $(BENCH)

# The simulation only computes, so it takes the time that the servers leave over.
soak:
	nice -n 19 $(MAKE) soak-simulation & $(MAKE) soak-e2e; status=$$?; wait $$! && exit $$status

soak-simulation:
	$(GO_TEST) ./generator -run TestSimulation -seeds 2000

soak-e2e: export SECRETSEED_SOAK := 1
soak-e2e:
	$(call run_tests_in,$(call files_with,^package faults|harness\.(Amount|Soaking))) -v

include manifests/release.mk
