# docs/install.md says how to make a release with this.
version: 2
project_name: airlock

before:
  hooks:
    - mkdir -p completions
    - sh -ec 'for shell in bash zsh fish; do go run ./cmd/airlock completion $shell >completions/airlock.$shell; done'
    - sh -ec 'go run ./cmd/airlock completion powershell >completions/airlock.ps1'

builds:
  - main: ./cmd/airlock
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Nothing of the machine, the folder or the hour gets in, so a commit always gives the same bytes.
    flags: [-trimpath]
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
      - src: completions/*
        info: *text

checksum:
  name_template: checksums.txt
  algorithm: sha256

release:
  draft: true
