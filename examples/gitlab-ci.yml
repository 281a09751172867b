# For .gitlab-ci.yml. Set the variable LEOFUZZ_REPOSITORY to the address of your copy of LeoFuzz.
fuzz:
  image: debian:12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0 # the base's history
    LEOFUZZ_HOME: /opt/leofuzz
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.leofuzz/cache
  cache:
    key: leofuzz
    paths: [.leofuzz]
    when: always
  before_script:
    - apt-get update && apt-get install --yes git make zip
    - git clone --depth 1 "$LEOFUZZ_REPOSITORY" "$LEOFUZZ_HOME"
    - make -C "$LEOFUZZ_HOME" setup
  script:
    - mkdir -p .leofuzz && echo '*' > .leofuzz/.gitignore
    - >
      "$LEOFUZZ_HOME/.venv/bin/leofuzz" ci --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --build .clusterfuzzlite/build.sh --time 5m --jobs "$(nproc)" --corpus .leofuzz/corpus
  artifacts:
    when: always
    paths:
      - leofuzz-out/summary.md
      - leofuzz-out/verdicts.sarif
      - leofuzz-out/*.log
      - leofuzz-out/programs/*/findings
      - leofuzz-out/programs/*/program
      - leofuzz-out/programs/*/reached
      - leofuzz-out/programs/*/regressions
