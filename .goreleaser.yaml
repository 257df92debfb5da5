# Release archives for Linux and macOS. scripts/release-check builds and runs them.
# Go takes the version from the git tag, so a release needs no linker flag for it.
version: 2
project_name: dsh-gateway
dist: .cache/dist

before:
  hooks:
    - mkdir -p .cache/completions
    - sh -c 'for shell in bash zsh fish; do go run ./cmd/dsh-gateway completion $shell > .cache/completions/dsh-gateway.$shell || exit; done'

builds:
  - &program
    id: dsh-gateway
    binary: dsh-gateway
    main: ./cmd/dsh-gateway
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - {<<: *program, id: dsh-fleet, binary: dsh-fleet, main: ./cmd/dsh-fleet}

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: .cache/completions/*, dst: completions, strip_parent: true}

checksum:
  name_template: checksums.txt

release:
  draft: true
