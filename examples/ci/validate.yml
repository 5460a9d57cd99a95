# Fails a pull request whose harness has an error. docs/guides/audit.md explains it.
name: Validate the harness

on: pull_request

permissions:
  contents: read

jobs:
  harness:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      # Set the repository variable AHE_REPOSITORY to the git URL of ahe.
      - run: git clone --depth 1 "$URL" "$RUNNER_TEMP/ahe" && cd "$RUNNER_TEMP/ahe" && npm ci && npm link
        env: { URL: "${{ vars.AHE_REPOSITORY }}" }
      # To require a manifest for each edit, add: --base "origin/$GITHUB_BASE_REF"
      - run: ahe validate --format github
