version: "2"
run:
  build-tags: [clients, lan]
linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [bodyclose, errorlint, misspell, nilerr, unconvert]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
