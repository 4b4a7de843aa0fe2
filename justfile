# Where the interop suite keeps the programs that it installs.
export SITEWARC_TOOLS := env("SITEWARC_TOOLS", justfile_directory() / ".tools")

jwarc_version := "0.37.0"
replaywebpage_version := "2.4.6"

# List the recipes
default:
    @just --list --unsorted

# Build ./sitewarc
build:
    CGO_ENABLED=0 go build -trimpath ./cmd/sitewarc

# Run the tests that need only Go
test *flags:
    go test {{ flags }} ./...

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

# Measure time and memory at 100,000 and 1,000,000 captures, and with one 2 GB body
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
