# Each file in mk/ adds its own targets to E2E, E2E_ON_OPENSTACK, BENCH, DIST and CHECKS.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
# The end-to-end suites share labs and ports.
.NOTPARALLEL:

export CGO_ENABLED := 0
export AWS_EC2_METADATA_DISABLED := true

LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)
# Suites that need a real component, and benchmarks that drive one, are behind these tags.
TAGS := e2e,bench

.PHONY: build demo test race lint e2e bench checks dist clean FORCE

build:
	go build -o bin/bellows ./cmd/bellows

include $(wildcard mk/*.mk)

demo:
	@go run ./cmd/bellows demo

test:
	go test -timeout 30m ./...

# The race detector needs a C compiler. The policy starts no goroutine, and its long tests would take minutes under it.
# Before Go 1.27 it can crash when two threads fire timers of one synctest bubble at once (go.dev/issue/78156), so the tests
# get one thread. It still finds races, because it looks for missing synchronisation between goroutines.
race:
	CGO_ENABLED=1 go test -race -short -cpu 1 $$(go list ./shared/... | grep -v /shared/policy)

lint: $(LINT)
	go vet -tags $(TAGS) ./...
	$(LINT) run --build-tags $(TAGS) ./...
	cd internal/image && $(CURDIR)/$(LINT) run ./...

$(LINT):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

# The OpenStack lab takes a minute to start, so the suites that use it share one start.
e2e: $(E2E)
	test/openstack/with-lab $(MAKE) $(E2E_ON_OPENSTACK)

bench: $(BENCH)

# Limits on the built artefacts: their size, and what they link.
checks: $(CHECKS)

dist: $(DIST)
	cd dist && shasum -a 256 $(notdir $(DIST)) >SHA256SUMS

clean:
	rm -rf bin dist
