# For .github/workflows/. OWNER and COMMIT stand for those of your copy of LeoFuzz.
name: Fuzz
on: pull_request
permissions:
  contents: read
jobs:
  fuzz:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the base's history
          persist-credentials: false
      - uses: OWNER/leofuzz@COMMIT
        with:
          build: .clusterfuzzlite/build.sh
          time: 5m
