# docs/install.md says how to make a release with this.
version: 2
project_name: airlock

env: [CGO_ENABLED=0]

before:
  hooks:
    - go build -trimpath -o completions/generator ./cmd/airlock
    - sh -ec 'cd completions; for shell in bash zsh fish; do ./generator completion $shell >airlock.$shell; done'
    - sh -ec 'cd completions; ./generator completion powershell >airlock.ps1'

builds:
  - main: ./cmd/airlock
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Nothing of the machine, the folder or the hour gets in, so a commit always gives the same bytes.
    flags: [-trimpath, -buildvcs=true]
    ldflags: ["-s -w -X main.releaseVersion=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    builds_info: &fixed
      owner: root
      group: root
      mode: 0755
      mtime: "{{ .CommitDate }}"
    files:
      - src: LICENSE
        info: &text
          <<: *fixed
          mode: 0644
      - src: README.md
        info: *text
      - src: completions/airlock.*
        info: *text

checksum:
  name_template: checksums.txt
  algorithm: sha256

release:
  draft: true
