version: "2"

run:
  timeout: 20m
  build-tags: [e2e]

linters:
  default: none
  enable:
    - errcheck
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - gosec
    - govet
    - noctx
    - nolintlint
    - revive
    - staticcheck
    - unparam
    - unused
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 30
    # Every suppression names its linter and gives its reason.
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      checks: [all, -QF1008] # QF1008: naming an embedded field is often the clearer spelling.
  exclusions:
    generated: strict
    rules:
      # Tests read like sentences with gomega and the harness imported by a dot.
      - path: _test\.go
        linters: [revive, staticcheck]
        text: dot.imports
      # Tests and their rigs read files, run programs and hold made-up credentials of their own choosing.
      - path: _test\.go|^integration/
        linters: [gosec]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
