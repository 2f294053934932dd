version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    misspell:
      # The contract spells it so.
      ignore-rules: [cancelled]
  exclusions:
    rules:
      # A function literal that goes into a map has the map's signature, which unparam overlooks.
      - linters: [unparam]
        path: _test\.go$
        text: '\$\d+ - result \d+ \(error\) is always nil'
      # Tests join a few short strings, and += reads better.
      - linters: [modernize]
        path: _test\.go$
        text: '^stringsbuilder:'
