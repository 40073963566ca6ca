LAMBDA_ZIPS := dist/bellows-lambda-amd64.zip dist/bellows-lambda-arm64.zip
# Without the tag, net/rpc links text/template, and with it every method of every SDK.
# Aligning functions to 16 bytes, not 32, saves about 1% of the size.
LAMBDA_BUILD := go build -tags lambda.norpc -ldflags '-s -w -funcalign=16'
LAMBDA_MAX_BYTES := 20000000
# Other clouds, other stores, and what stops the linker from dropping unused methods.
LAMBDA_FORBIDDEN := google|gophercloud|functions/(gcp|openstack)|awsfake|sqlite|pgx|postgres|(text|html)/template

DIST += $(LAMBDA_ZIPS)
CHECKS += check-lambda
E2E += e2e-aws
BENCH += bench-aws
.PHONY: check-lambda e2e-aws bench-aws

bin/lambda-%/bootstrap: FORCE
	GOOS=linux GOARCH=$* $(LAMBDA_BUILD) -o $@ ./cmd/lambda

$(LAMBDA_ZIPS): dist/bellows-lambda-%.zip: bin/lambda-%/bootstrap
	mkdir -p dist
	rm -f $@
	TZ=UTC touch -t 200001010000 $<
	TZ=UTC zip -qjX $@ $<

check-lambda: bin/lambda-amd64/bootstrap
	@size=$$(wc -c <$<); echo "the Lambda is $$size bytes, of $(LAMBDA_MAX_BYTES) allowed"; test $$size -le $(LAMBDA_MAX_BYTES)
	@deps=$$(GOOS=linux go list -tags lambda.norpc -deps ./cmd/lambda); \
		if grep -E '$(LAMBDA_FORBIDDEN)' <<<"$$deps"; then echo "the Lambda must not link the packages above"; exit 1; fi

e2e-aws: build bin/lambda-amd64/bootstrap
	test/labs/aws-lab install
	trap 'test/labs/aws-lab down' EXIT; test/labs/aws-lab up; eval "$$(test/labs/aws-lab env)"; \
		go test -count=1 -tags e2e ./test/aws

bench-aws: bin/lambda-amd64/bootstrap
	$(LAMBDA_BUILD) -o bin/lambda-bare ./test/aws/bare
	go test -tags bench -run '^$$' -bench ColdStart -benchtime 200x ./test/aws
	go test -tags bench -run '^$$' -bench RoundTrips -benchtime 3x ./test/aws
