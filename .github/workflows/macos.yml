# .ci/run covers Linux. This covers what only a Mac can show: FSEvents, APFS and launchd.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: brew install fish jq rclone tmux zstd
      - run: make tools
      # Tests that need Linux, such as those of systemd and D-Bus, skip and say so.
      - run: make test test-slow

  launchd:
    runs-on: macos-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/launchd
      - name: Show the service's logs
        if: always()
        run: tail -n 100 ~/Library/Logs/donewatch/*.log
