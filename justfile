# Where the interop suite keeps the programs that it installs.
export SITEWARC_TOOLS := env("SITEWARC_TOOLS", justfile_directory() / ".tools")

govulncheck_version := "v1.10.0"
jwarc_version := "0.37.0"
replaywebpage_version := "2.4.6"

# -buildvcs puts the commit in --version, even where GOFLAGS says otherwise.
go_build := "CGO_ENABLED=0 go build -trimpath -buildvcs=auto"

# List the recipes
default:
    @just --list --unsorted

# Build ./sitewarc
build:
    {{ go_build }} ./cmd/sitewarc

# Build archives and checksums in dist/; `just dist linux/arm64` picks systems
dist *systems="{linux,darwin,windows}/{amd64,arm64}": build
    #!/usr/bin/env bash
    set -euo pipefail
    read -r _ version commit < <(./sitewarc --version)
    [[ $commit ]] || { echo "Go cannot tell the commit; run this in a git clone" >&2; exit 1; }
    rm -rf dist && mkdir dist && cd dist
    for system in {{ systems }}; do
        name=sitewarc-$version-${system/\//-}
        mkdir -p "$name/completions"
        GOOS=${system%/*} GOARCH=${system#*/} {{ go_build }} -ldflags='-s -w' -o "$name/" ../cmd/sitewarc
        ../sitewarc completion bash >"$name/completions/sitewarc.bash"
        ../sitewarc completion zsh >"$name/completions/_sitewarc"
        ../sitewarc completion fish >"$name/completions/sitewarc.fish"
        cp -R ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../docs "$name"
        case $system in
        windows/*) zip -qrX "$name.zip" "$name" ;;
        *) tar --owner=0 --group=0 -czf "$name.tar.gz" "$name" ;;
        esac
        rm -r "$name"
    done
    shasum -a 256 sitewarc-* | tee SHA256SUMS

# Look for known vulnerabilities in the code that we call; this needs the internet
vuln *flags:
    go run golang.org/x/vuln/cmd/govulncheck@{{ govulncheck_version }} {{ flags }} ./...

# Run the tests that need only Go
test *flags:
    go test {{ flags }} ./...

# Run them under the race detector, but for SQLite's translated C and kanzi, which it slows tenfold
race *flags:
    go test -race -timeout=60m -gcflags='modernc.org/...=-d=checkptr=0' -gcflags='modernc.org/sqlite/lib=-race=false' \
        -gcflags='github.com/flanglet/...=-race=false' {{ flags }} ./...

# Kill a dump this many times, and fail the disk at every one of its steps
soak kills="1000":
    SITEWARC_KILLS={{ kills }} go test -count=1 -timeout=2h ./fixtures/survival -run 'Kills|EachStep|InterruptedRepair'

# Fuzz each parser for this long
fuzz time="1m":
    #!/usr/bin/env bash
    set -euo pipefail
    git grep -E '^func Fuzz' -- '*_test.go' | sed -E 's|^(.*)/[^/]*:func (\w+).*|\1 \2|' | while read -r package name; do
        go test "./$package" -run '^$' -fuzz "^$name\$" -fuzztime {{ time }} -fuzzminimizetime 5x
    done

# Check formatting, vet for three systems, and lint
lint:
    ! gofmt -l $(go list -tags interop -f '{{{{.Dir}}' ./...) | sort -u | grep .
    GOOS=linux go vet -tags interop ./...
    GOOS=darwin go vet -tags interop ./...
    GOOS=windows go vet -tags interop ./...
    golangci-lint run

# Test against pywb, warcio, jwarc, Chromium and MediaWiki; `just interop -run Pywb` picks tests
[positional-arguments]
interop *flags: peers
    go test -tags interop -count=1 -timeout=30m ./fixtures/interop "$@"

# Install the interop suite's Python, Java and JavaScript programs, unless they are up to date
peers:
    #!/usr/bin/env bash
    set -euo pipefail
    wanted=fixtures/interop/requirements.txt venv=$SITEWARC_TOOLS/venv
    if ! cmp -s "$wanted" "$venv/requirements.txt"; then
        python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$wanted"
        cp "$wanted" "$venv/requirements.txt"
    fi
    jar=jwarc-{{ jwarc_version }}.jar
    if [[ ! -e $SITEWARC_TOOLS/$jar ]]; then
        mvn --quiet --batch-mode dependency:copy -DoutputDirectory="$SITEWARC_TOOLS" \
            -Dartifact=org.netpreserve:jwarc:{{ jwarc_version }}
        ln -sf "$jar" "$SITEWARC_TOOLS/jwarc.jar"
    fi
    # The package holds the built app, so none of its dependencies is needed.
    app=$SITEWARC_TOOLS/replaywebpage packed=replaywebpage-{{ replaywebpage_version }}.tgz
    if [[ ! -e $app/$packed ]]; then
        mkdir -p "$app"
        npm pack --silent --pack-destination "$app" replaywebpage@{{ replaywebpage_version }}
        tar -xzf "$app/$packed" -C "$app" --strip-components=1 package/ui.js package/sw.js
    fi

# Race ./sitewarc against its peers; `just bench -h` lists the flags, and -serve is for profiling
[positional-arguments]
bench *flags: build bench-peers
    @go run ./fixtures/bench "$@"

# Measure time and memory at two sizes ten times apart, and with one 2 GB body
[positional-arguments]
scale *flags: build bench-peers
    @go run ./fixtures/bench -scale "$@"

# Install the benchmark's Python programs, each in a venv of its own because their pins conflict
bench-peers:
    #!/usr/bin/env bash
    set -euo pipefail
    for pin in $(<fixtures/bench/peers.txt); do
        venv=$SITEWARC_TOOLS/bench/${pin%==*}
        [[ ! -e $venv/$pin ]] || continue
        python3 -m venv --clear "$venv"
        if "$venv/bin/pip" install --quiet --disable-pip-version-check "$pin" >&2; then
            touch "$venv/$pin"
        else
            echo "$pin cannot be installed, so its rows will not be measured" >&2
        fi
    done
