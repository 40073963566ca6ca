E2E_ON_OPENSTACK += e2e-infra
.PHONY: e2e-infra

# The tests mostly wait for the labs, so they run side by side. Google's needs the Firestore emulator: see docs/gcp.md.
e2e-infra: dist/bellows-linux-amd64 dist/bellows-lambda-amd64.zip dist/bellows-gcp-source.zip provider
	command -v systemd-analyze mkfs.ext4 | wc -l | grep -qx 2 || { apt-get update && apt-get install -y --no-install-recommends systemd e2fsprogs; }
	test/labs/aws-lab install
	export LAB_AWS_PORT=$${LAB_AWS_PORT:-4571}; \
	tools=$$(test/labs/tofu-offline terraform bellows aws archive external google openstack time); eval "$$tools"; \
	trap 'test/labs/aws-lab down' EXIT; test/labs/aws-lab down; test/labs/aws-lab up; eval "$$(test/labs/aws-lab env)"; \
	test/openstack/with-lab go test -count=1 -tags e2e -parallel 6 -timeout 30m ./test/infra
