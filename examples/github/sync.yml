# Syncs to a served ledger with an importer's key, so the log key stays on the ledger's host.
# Put it in .github/workflows/ of a repository that has your sync.toml. docs/sync.md has the steps.
name: Sync the ledger

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: sync

jobs:
  sync:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    env:
      KLEDGER_LEDGER: ${{ vars.LEDGER_URL }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - name: Install kernel-ledger
        env:
          PACKAGE: ${{ vars.KERNEL_LEDGER_PACKAGE }}
        run: python -m pip install "$PACKAGE"
      # A new runner remembers no ledger, so it would believe whichever log the host offered.
      - name: Check that this is our ledger
        env:
          VKEY: ${{ vars.LEDGER_VKEY }}
        run: kledger audit --vkey "$VKEY"
      - name: Sync
        env:
          KLEDGER_KEY: ${{ secrets.IMPORTER_KEY }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: kledger sync sync.toml
