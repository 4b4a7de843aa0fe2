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
        sources:
          list-mode: lax
          files: ["${base-path}/fetch/{dump,archives,wayback,memento,commoncrawl,crawl,wiki,proxy,browser}/**", "!$test"]
          allow: [sitewarc/fetch, sitewarc/archive/, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "a source imports only fetch and what lies below it" }]
        loop:
          list-mode: lax
          files: ["${base-path}/fetch/*.go", "!$test"]
          allow: [sitewarc/fetch/polite, sitewarc/archive/, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "the run loop knows no source" }]
        live:
          list-mode: lax
          files: ["${base-path}/fetch/live/**", "!$test"]
          allow: [sitewarc/fetch/polite, sitewarc/fetch/scope, sitewarc/fetch/wire, sitewarc/archive/, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "live knows no source and no run loop" }]
        polite:
          list-mode: lax
          files: ["${base-path}/fetch/polite/**", "!$test"]
          allow: [sitewarc/fetch/wire, sitewarc/archive/record, sitewarc/archive/weburl, sitewarc/archive/parallel]
          deny: [{ pkg: sitewarc/, desc: "polite imports only wire, and URL and record helpers" }]
        scope-and-wire:
          list-mode: lax
          files: ["${base-path}/fetch/{scope,wire}/**", "!$test"]
          allow: [sitewarc/archive/textfile, sitewarc/archive/record, sitewarc/archive/weburl, sitewarc/archive/parallel]
          deny: [{ pkg: sitewarc/, desc: "these import only URL, record and text helpers" }]
        archive-commands:
          list-mode: lax
          files: ["${base-path}/archive/{verify,repair,recompress,release,importer,remove,export,search,replay,viewer}/**", "!$test"]
          allow: [sitewarc/archive/disk, sitewarc/archive/parallel, sitewarc/archive/weburl, sitewarc/archive/tree, sitewarc/archive/record, sitewarc/archive/media, sitewarc/archive/page, sitewarc/archive/container, sitewarc/archive/layout, sitewarc/archive/capture, sitewarc/archive/reader, sitewarc/archive/site, sitewarc/archive/fulltext, sitewarc/archive/signature, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "none of these imports another" }]
        site:
          list-mode: lax
          files: ["${base-path}/archive/{site,fulltext}/**", "!$test"]
          allow: [sitewarc/archive/disk, sitewarc/archive/parallel, sitewarc/archive/weburl, sitewarc/archive/tree, sitewarc/archive/record, sitewarc/archive/media, sitewarc/archive/page, sitewarc/archive/container, sitewarc/archive/layout, sitewarc/archive/capture, sitewarc/archive/reader, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "the writer and the search index import only the packages below them" }]
        reader:
          list-mode: lax
          files: ["${base-path}/archive/reader/**", "!$test"]
          allow: [sitewarc/archive/disk, sitewarc/archive/parallel, sitewarc/archive/weburl, sitewarc/archive/tree, sitewarc/archive/record, sitewarc/archive/media, sitewarc/archive/page, sitewarc/archive/container, sitewarc/archive/layout, sitewarc/archive/capture, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "the reader knows nothing of the writer" }]
        capture:
          list-mode: lax
          files: ["${base-path}/archive/capture/**", "!$test"]
          allow: [sitewarc/archive/disk, sitewarc/archive/parallel, sitewarc/archive/weburl, sitewarc/archive/tree, sitewarc/archive/record, sitewarc/archive/media, sitewarc/archive/page, sitewarc/archive/container, sitewarc/archive/layout, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "records are built without a site or a reader" }]
        layout:
          list-mode: lax
          files: ["${base-path}/archive/layout/**", "!$test"]
          allow: [sitewarc/archive/disk, sitewarc/archive/parallel, sitewarc/archive/weburl, sitewarc/archive/tree, sitewarc/archive/record, sitewarc/archive/media, sitewarc/archive/page, sitewarc/archive/container, sitewarc/resume, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "layout imports only the packages below it" }]
        archive-base:
          list-mode: lax
          files: ["${base-path}/archive/{container,page,media,record,tree,weburl,parallel,disk,signature,textfile}/**", "!$test"]
          allow: [sitewarc/archive/textfile, sitewarc/archive/disk, sitewarc/archive/parallel, sitewarc/archive/weburl, sitewarc/archive/tree, sitewarc/archive/record, sitewarc/archive/media, sitewarc/archive/page, sitewarc/archive/container, sitewarc/cdxj]
          deny: [{ pkg: sitewarc/, desc: "these know nothing of a site" }]
        resume-and-cdxj:
          list-mode: lax
          files: ["${base-path}/{resume,cdxj}/**", "!$test"]
          deny: [{ pkg: sitewarc/, desc: "these import nothing of ours" }]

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
