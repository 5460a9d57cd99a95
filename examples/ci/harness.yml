# Fails a pull request that makes the harness worse. docs/guides/compare.md explains it.
name: Harness

on:
  workflow_dispatch:
  push:
    branches: [main]
    paths: ["**/CLAUDE.md", "**/AGENTS.md", ".claude/**", ".codex/**", ".agents/**", ".mcp.json", "ahe.yaml"]
  # With no filter, since rules may import any file. A pull request that leaves the harness alone runs no trial.
  pull_request:

permissions:
  contents: read

jobs:
  baseline:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      # Fill in: install ahe.
      - run: ahe tasks mine --restore
      - run: ahe eval --runs-dir ~/ahe-runs --budget-usd 50
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: actions/cache/save@v4
        with:
          path: ~/ahe-runs
          key: ahe-runs-${{ github.run_id }}-${{ github.run_attempt }}

  compare:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      # Fill in: install ahe.
      - run: ahe tasks mine --restore
      - uses: actions/cache/restore@v4
        with:
          path: ~/ahe-runs
          key: ahe-runs-newest
          restore-keys: ahe-runs-
      - run: ahe compare "origin/$GITHUB_BASE_REF" . --runs-dir ~/ahe-runs --budget-usd 100 --format markdown >> "$GITHUB_STEP_SUMMARY"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
