version: "2"

run:
  build-tags: [interop]
  allow-parallel-runners: true

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    errcheck:
      # Close on a file that was only read, and printing, may go unchecked. Sync,
      # Write and Rename may not.
      exclude-functions:
        - (io.Closer).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point one way. Each rule lists all of our own packages that a
    # folder may import; tests are free to import more.
    depguard:
      rules:
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          deny: [{ pkg: sitewarc/fixtures, desc: the product never imports its fixtures }]
        fetch:
          list-mode: lax
          files: ["${base-path}/fetch/**", "!$test"]
          allow: [sitewarc/fetch, sitewarc/archive, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "fetch imports only archive, resume and cdxj" }]
        archive:
          list-mode: lax
          files: ["${base-path}/archive/**", "!$test"]
          allow:
            - sitewarc/archive$
            - sitewarc/archive/disk
            - sitewarc/archive/page
            - sitewarc/archive/record
            - sitewarc/archive/tree
            - sitewarc/resume
            - sitewarc/cdxj
          deny: [{ pkg: sitewarc/, desc: "archive imports only resume and cdxj, and the packages on top of it never each other" }]
        archive-base:
          list-mode: lax
          files: ["${base-path}/archive/{disk,page,record,tree}/**", "!$test"]
          deny:
            - { pkg: sitewarc/archive$, desc: archive is built on these packages }
            - { pkg: sitewarc/resume, desc: these packages know nothing of a site's state }
        resume:
          list-mode: lax
          files: ["${base-path}/resume/**", "!$test"]
          deny: [{ pkg: sitewarc/, desc: resume imports nothing of ours }]
        cdxj:
          list-mode: lax
          files: ["${base-path}/cdxj/**", "!$test"]
          deny: [{ pkg: sitewarc/, desc: cdxj imports nothing of ours }]

  exclusions:
    presets: [common-false-positives]
    rules:
      # A deferred Close or Rollback is the clean-up for paths that already failed.
      - linters: [errcheck]
        source: '^\s*defer .*\.(Close|Rollback)\(\)'
      - linters: [errcheck]
        path: _test\.go
        text: 'Close` is not checked'
      - linters: [gocognit]
        path: _test\.go
