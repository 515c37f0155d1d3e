IMAGE ?= inferslo:0.1.0
BUILDER ?= docker
PROFILE ?= release

base := helm template inferslo charts/inferslo --namespace inferslo | sed '/managed-by: Helm/d'
target := $(or $(CARGO_TARGET_DIR),target)

.PHONY: help demo test bench fuzz lint crds base image image-root cluster-up cluster-down check-live check-gateway check-gitops check-package

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14

demo: ## Get a verdict and a latency model from simulated servers, on a throwaway cluster if one can start
	@e2e/demo

test: ## Run every test, on a throwaway cluster too if one can start
	@e2e/timed "Compile the tests" cargo test --locked --no-run
	@e2e/timed "Unit and command tests" cargo test --locked
	@e2e/test

bench: ## Measure the load generator, the models, the engine, the studies, the verdicts and the operator; PARTS picks some of: peers memory streams prompts highest accuracy training serving paced engine calibration engine-live tuning verdicts capacity causes plans noise operator scale routing
	cargo bench --locked --bench load --bench models --bench engine --bench tuning --bench verdicts --no-run
	@taskset -c 0 cargo bench --locked --quiet --bench load --bench models --bench engine --bench tuning -- $(PARTS)
	@cargo bench --locked --quiet --bench verdicts -- $(PARTS)
	@benches/calibration $(PARTS)
	@benches/operator $(PARTS)
	@benches/scale $(PARTS)
	@benches/routing $(PARTS)

fuzz: ## Fuzz each parser for ten minutes; PARSERS picks some of the folders of tests/fixtures/fuzz
	@.fuzz/run $(PARSERS)

lint: ## Check the formatting, the Rust, the scripts, the chart and the licences
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck $$(git grep -lI '^#!/usr/bin/env bash')
	ruff check --no-cache benches && ruff format --no-cache --check --line-length 120 benches
	mypy --strict --ignore-missing-imports --cache-dir /dev/null benches
	helm lint --strict charts/inferslo
	$(base) | diff config/base/operator.yaml - || { echo 'Run make base'; exit 1; }
	cargo deny check bans licenses sources

crds: ## Write the CRDs and docs/reference/fields.md from the types in src/api
	cargo build --locked
	$(target)/debug/inferslo crds >crds/inferslo.yaml
	$(target)/debug/inferslo crds --markdown >docs/reference/fields.md
	cp crds/inferslo.yaml charts/inferslo/crds/

base: ## Write the manifests for kustomize from the chart
	$(base) >config/base/operator.yaml

image: image-root ## Build IMAGE with BUILDER (docker, podman or buildah)
	$(BUILDER) build -t $(IMAGE) .

image-root:
	cargo rustc --locked --profile $(PROFILE) --bin inferslo -- -C target-feature=+crt-static -C strip=symbols
	install -D $(target)/$(PROFILE:dev=debug)/inferslo target/image/inferslo
	install -Dm 644 /etc/ssl/certs/ca-certificates.crt target/image/etc/ssl/certs/ca-certificates.crt
	chmod -R a+rX target/image

cluster-up: ## Start a local cluster with the chart installed; use it with `e2e/cluster exec kubectl ...`
	@e2e/install

cluster-down: ## Remove that cluster
	@e2e/cluster down

check-live: ## Hold a run's token totals against the vLLM, llama.cpp or Ollama at URL; FROM=pod runs it on that cluster
	@e2e/check-live "$(URL)" $(FROM)

check-gateway: ## Close the loop through real Envoy and llm-d's picker; the script says what it needs
	@e2e/check-gateway

check-gitops: ## Gate releases under real Flux and Argo; the script says what it needs
	@e2e/check-gitops

check-package: ## Install the command from the packaged crate, or with FROM=git from the last commit, and run it
	@e2e/check-package $(FROM)
