# Terraform takes only a semantic version, so a commit that is no release gets its number in the history.
PROVIDER_VERSION ?= $(or $(patsubst v%,%,$(shell git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null)),0.0.$(shell git rev-list --count HEAD 2>/dev/null || echo 1))
PROVIDER := dist/terraform-provider-bellows_$(PROVIDER_VERSION)
PROVIDER_ZIPS := $(foreach os,linux darwin,$(foreach arch,amd64 arm64,$(PROVIDER)_$(os)_$(arch).zip))
PROVIDER_HERE := $(PROVIDER)_$(shell go env GOOS)_$(shell go env GOARCH).zip
DOCS_VERSION := v0.25.0
# The first Terraform with write-only attributes is 1.11.
PROVIDER_TOOLS := LAB_TERRAFORM=1.15.5 test/labs/tofu-offline terraform bellows openstack

DIST += $(PROVIDER_ZIPS) $(PROVIDER)_manifest.json $(PROVIDER)_SHA256SUMS
E2E_ON_OPENSTACK += e2e-provider
.PHONY: provider provider-docs e2e-provider

provider: $(PROVIDER_HERE)

$(PROVIDER_ZIPS): $(PROVIDER)_%.zip: FORCE
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) go build -ldflags '-s -w -X main.version=$(PROVIDER_VERSION)' \
		-o bin/provider-$*/terraform-provider-bellows_v$(PROVIDER_VERSION) ./cmd/terraform-provider-bellows
	mkdir -p dist
	rm -f dist/terraform-provider-bellows_*_$*.zip
	TZ=UTC touch -t 200001010000 bin/provider-$*/*
	TZ=UTC zip -qjXm $@ bin/provider-$*/terraform-provider-bellows_v$(PROVIDER_VERSION)

$(PROVIDER)_manifest.json:
	echo '{"version": 1, "metadata": {"protocol_versions": ["6.0"]}}' >$@

$(PROVIDER)_SHA256SUMS: $(PROVIDER_ZIPS) $(PROVIDER)_manifest.json
	cd dist && shasum -a 256 $(notdir $^) >$(notdir $@)

# The pages that a registry shows, from the schema that the built provider gives.
provider-docs: $(PROVIDER_HERE)
	rm -rf bin/provider-docs dist/provider-docs
	mkdir -p bin/provider-docs
	echo '{"terraform": {"required_providers": {"bellows": {"source": "bellows-autoscaler/bellows"}}}}' >bin/provider-docs/main.tf.json
	tools=$$($(PROVIDER_TOOLS)); eval "$$tools"; cd bin/provider-docs; terraform init >/dev/null; \
		terraform providers schema -json | sed 's|"[^"]*/bellows-autoscaler/bellows"|"bellows"|' >schema.json
	go run github.com/hashicorp/terraform-plugin-docs/cmd/tfplugindocs@$(DOCS_VERSION) generate --provider-name bellows \
		--provider-dir cmd/terraform-provider-bellows --providers-schema $(CURDIR)/bin/provider-docs/schema.json --rendered-website-dir ../../dist/provider-docs

# Two teams on one Lambda are tested with the modules, by e2e-infra.
e2e-provider: build $(PROVIDER_HERE)
	tools=$$($(PROVIDER_TOOLS)); eval "$$tools"; \
		test/openstack/with-lab go test -count=1 -tags e2e -parallel 6 -timeout 20m ./test/provider
