version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
  settings:
    forbidigo:
      forbid:
        - pattern: ^(os\.Std(out|err)|fmt\.Print.*)$
          msg: write to stdout or stderr, which give way to a signal
        - pattern: ^filepath\.Glob$
          msg: use paths.Glob, as a directory's name may hold [ or *
  exclusions:
    rules:
      - linters: [forbidigo]
        text: stdout or stderr
        path-except: ^cli/
      - linters: [forbidigo]
        text: paths\.Glob
        path: _test\.go$|^internal/testing/
      # It does not see that inner.Of calls a method of a generic interface.
      - linters: [unused]
        source: '\binner[A-Z]\w+|\bPart\[T\b'
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
