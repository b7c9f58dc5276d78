version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, ginkgolinter, misspell, nilerr, revive, unconvert, unparam]
  settings:
    errcheck:
      exclude-functions:
        # Files that are written are closed with a check; these are the ones that are read.
        - (*os.File).Close
        - (*os.Root).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        # Clearing away scratch files.
        - os.Remove
        - os.RemoveAll
  exclusions:
    rules:
      - path: _test\.go
        text: dot.imports
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kernelmodules/kernel-modules]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
