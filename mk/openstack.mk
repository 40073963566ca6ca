E2E_ON_OPENSTACK += e2e-openstack
BENCH += bench-openstack
.PHONY: e2e-openstack bench-openstack

e2e-openstack: build
	test/openstack/with-lab go test -count=1 -tags e2e -parallel 8 -timeout 40m ./test/openstack

# Each figure is the median of this many trials.
OPENSTACK_RUNS ?= 3

bench-openstack: build
	test/openstack/with-lab go test -count=1 -tags bench -run '^$$' -bench AgainstHeat -benchtime 1x -timeout 60m ./test/openstack -runs $(OPENSTACK_RUNS)
