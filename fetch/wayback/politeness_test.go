package wayback_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"sitewarc/fixtures/standin"
)

// dumpAll dumps site, and checks that all n captures arrived.
func (w *world) dumpAll(n int, flags ...string) outcome {
	w.Helper()
	o := w.dump(0, append(flags, "--seed", siteURL, "--no-tree")...)
	report := w.report()
	w.expect("downloaded", report.Downloaded, n)
	w.expect("complete", report.Complete, true)
	return o
}

func (w *world) expectNoOffence() {
	w.Helper()
	tally := w.archive.Tally()
	w.expect("429s, refusals and bans", tally.Throttled+tally.Refused+tally.Bans, 0)
}

// busiest returns the most requests that arrived in any span of time.
func busiest(requests []standin.Request, span time.Duration) (most int) {
	first := 0
	for i, r := range requests {
		for r.Time.Sub(requests[first].Time) >= span {
			first++
		}
		most = max(most, i-first+1)
	}
	return most
}

func rate(requests []standin.Request) float64 {
	return float64(len(requests)-1) / requests[len(requests)-1].Time.Sub(requests[0].Time).Seconds()
}

// pauses returns the silences of half a minute or more between requests, in seconds.
func pauses(requests []standin.Request) string {
	var seconds []int
	for i := 1; i < len(requests); i++ {
		if gap := requests[i].Time.Sub(requests[i-1].Time); gap >= 30*time.Second {
			seconds = append(seconds, int(gap.Seconds()))
		}
	}
	return fmt.Sprint(seconds)
}

func TestDefaultsKeepToThePublishedLimits(t *testing.T) {
	t.Parallel()
	const n = 700
	inWorld(t, pages(n), func(w *world) {
		w.archive.Enforce(standin.Published())
		w.archive.Inject(standin.All(), standin.Delay(400*time.Millisecond))
		w.dumpAll(n, "--cdx-page-size", "50") // so that listing goes on for over a minute

		tally, replays := w.archive.Tally(), w.archive.Requests(standin.Replay)
		w.expectNoOffence()
		w.expect("replay requests", len(replays), n)
		w.expect("most replays in a second", busiest(replays, time.Second), 8)
		w.expect("most listings in a minute", busiest(w.archive.Requests(standin.CDX), time.Minute), 24)
		if got := rate(replays); got < 7 || tally.Connections > 10 {
			w.Errorf("%.2f requests a second on %d connections, want 7 or more on 10 at most", got, tally.Connections)
		}
	})
}

func TestClosedConnectionsAreReplacedSlowly(t *testing.T) {
	t.Parallel()
	inWorld(t, pages(40), func(w *world) {
		w.archive.Enforce(standin.Published())
		w.archive.Inject(standin.All(), standin.EditHeader(func(h http.Header) { h.Set("Connection", "close") }))
		w.dumpAll(40)
		w.expectNoOffence()
		w.expect("most connections in a minute", busiest(w.archive.Requests(), time.Minute), 10)
	})
}

func TestRunAdaptsToALowerLimit(t *testing.T) {
	t.Parallel()
	const n = 900
	inWorld(t, pages(n), func(w *world) {
		limits := standin.Published()
		w.archive.Enforce(limits)
		limits.Replay = 2 * 60
		time.AfterFunc(20*time.Second, func() { w.archive.Enforce(limits) })
		w.archive.Inject(standin.All(), standin.Delay(400*time.Millisecond))

		o := w.dumpAll(n, "--retries", "0") // a 429 costs no attempt
		w.expectText(o.stderr, "paused")
		tally, got := w.archive.Tally(), rate(w.archive.Requests(standin.Answered(http.StatusOK)))
		w.expect("refusals and bans", tally.Refused+tally.Bans, 0)
		if tally.Throttled == 0 || tally.Throttled > 10 || got < 1.2 {
			w.Errorf("%d requests were throttled and %.2f a second served, want a few and most of the 2 allowed", tally.Throttled, got)
		}
	})
}

func TestPausesDoubleOrFollowRetryAfter(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault standin.Fault
		times int
		want  string
	}{
		"429":         {standin.Status(429), 8, "[60 120 240 480 960 1920 3600 3600]"},
		"503":         {standin.Status(503), 4, "[60 120 240]"}, // the first only prompts a probe,
		"Retry-After": {standin.RetryAfter(429, 90*time.Second), 2, "[90 90]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inWorld(t, pages(30), func(w *world) {
				w.archive.Inject(standin.First(c.times, standin.After(10, standin.Replay)), c.fault)
				w.dumpAll(30)
				w.expect("pauses", pauses(w.archive.Requests()), c.want)
			})
		})
	}
}

func TestRateHalvesAndCreepsBack(t *testing.T) {
	t.Parallel()
	const n = 750
	inWorld(t, pages(n), func(w *world) {
		w.archive.Inject(standin.First(1, standin.After(10, standin.Replay)), standin.Status(429))
		w.dumpAll(n)
		replays := w.archive.Requests(standin.Replay)
		w.expect("rates after the 429 and at the end", fmt.Sprintf("%.0f %.0f", rate(replays[11:40]), rate(replays[n-50:])), "4 8")
	})
}

// outages are the ways in which an archive goes away, from now and for a time.
func outages() map[string]func(*world, time.Duration) {
	every := func(f standin.Fault) func(*world, time.Duration) {
		return func(w *world, d time.Duration) { w.archive.Inject(standin.During(d, standin.All()), f) }
	}
	return map[string]func(*world, time.Duration){
		"DNS":     func(w *world, d time.Duration) { w.network.Fail(d, standin.NoSuchHost()) },
		"refused": func(w *world, d time.Duration) { w.network.Fail(d, standin.Refused()) },
		"502":     every(standin.Status(502)),
		"503":     every(standin.Status(503)),
		"reset":   every(standin.Reset),
		"silence": every(standin.Delay(24 * time.Hour)),
		"notice":  every(standin.Status(200)),
		"replay 502": func(w *world, d time.Duration) {
			w.archive.Inject(standin.During(d, standin.Replay), standin.Status(502))
		},
	}
}

func TestAnHourOfOutageFailsNothing(t *testing.T) {
	t.Parallel()
	const n = 20
	for name, begin := range outages() {
		// The first capture is asked for at once, and the last after 2.375 s.
		for when, start := range map[string]time.Duration{
			"at the start": 10 * time.Millisecond, "midway": 1010 * time.Millisecond, "at the last capture": 2300 * time.Millisecond,
		} {
			t.Run(name+" "+when, func(t *testing.T) {
				t.Parallel()
				inWorld(t, pages(n), func(w *world) {
					w.archive.Enforce(standin.Published())
					time.AfterFunc(start, func() { begin(w, time.Hour) })
					o := w.dumpAll(n)
					w.expectNoOffence()
					if extra := len(w.archive.Requests()) - n; o.took < time.Hour || o.took > 65*time.Minute || extra > 120 {
						w.Errorf("the run took %v and %d extra requests, want it to probe gently and end soon after the hour", o.took, extra)
					}
				})
			})
		}
	}
}

// Otherwise each would pass for a capture that the archive itself has truncated.
func TestBodiesThatAllBreakOffAreAnOutage(t *testing.T) {
	t.Parallel()
	captures := pages(40)
	inWorld(t, captures, func(w *world) {
		time.AfterFunc(1010*time.Millisecond, func() { w.archive.Inject(standin.During(time.Hour, standin.Replay), standin.Cut(3)) })
		w.dump(0, "--seed", siteURL)
		for _, c := range captures {
			_, body := w.stored(c.URL, date)
			w.expect(c.URL, string(body), string(c.Body))
		}
	})
}

func TestAnOutageDuringTheListingLosesNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"DNS", "refused", "502", "reset", "silence"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inWorld(t, pages(40), func(w *world) {
				time.AfterFunc(8*time.Second, func() { outages()[name](w, time.Hour) })
				w.dumpAll(40, "--cdx-page-size", "5")
			})
		})
	}
}

func TestALongOutageEndsTheRunWithItsWorkQueued(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"refused", "502"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inWorld(t, pages(60), func(w *world) {
				time.AfterFunc(3010*time.Millisecond, func() { outages()[name](w, 7*time.Hour) })
				o := w.dump(1, "--seed", siteURL)
				w.expectText(o.stderr, "web.archive.org is not answering")
				w.expect("gave up after", o.took.Truncate(10*time.Minute), 6*time.Hour)
				report := w.report()
				w.expect("failed", report.Failed, 0)
				w.expect("downloaded or queued", report.Downloaded+report.Queued, 60)

				time.Sleep(2 * time.Hour)
				w.dumpAll(report.Queued)
			})
		})
	}
}

func TestAHostThatNeverAnsweredIsAQuickError(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"DNS", "refused", "502", "reset"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inWorld(t, pages(1), func(w *world) {
				outages()[name](w, 24*time.Hour)
				o := w.dump(1, "--seed", siteURL)
				w.expectText(o.stderr, "web.archive.org")
				w.expect("whole minutes taken", o.took.Truncate(time.Minute), time.Duration(0))
			})
		})
	}
}

// Otherwise a few such URLs would hold a long run at a fraction of its rate.
func TestAURLThatAlwaysGets503CostsNoPause(t *testing.T) {
	t.Parallel()
	captures := pages(30)
	inWorld(t, captures, func(w *world) {
		w.archive.Inject(standin.URL(captures[10].URL), standin.Status(503))
		w.dump(2, "--seed", siteURL, "--no-tree")
		w.expect("pauses", pauses(w.archive.Requests()), "[]")
	})
}

func TestARefusedConnectionCostsNoAttempt(t *testing.T) {
	t.Parallel()
	inWorld(t, pages(30), func(w *world) {
		time.AfterFunc(1010*time.Millisecond, func() { w.network.Fail(20*time.Second, standin.Refused()) })
		w.expectText(w.dumpAll(30, "--retries", "0").stderr, "note: paused for 1m0s")
	})
}

func TestURLsThatAlwaysFailAreNoOutage(t *testing.T) {
	t.Parallel()
	const n = 40
	for _, status := range []int{500, 503} {
		for name, bad := range map[string][2]int{"the first": {0, 1}, "the last": {n - 1, n}, "a dozen in a row": {10, 22}} {
			t.Run(fmt.Sprint(status, " for ", name), func(t *testing.T) {
				t.Parallel()
				captures := pages(n)
				inWorld(t, captures, func(w *world) {
					broken := captures[bad[0]:bad[1]]
					for _, c := range broken {
						w.archive.Inject(standin.URL(c.URL), standin.Status(status))
					}
					o := w.dump(2, "--seed", siteURL, "--no-tree")
					if o.took > time.Hour {
						w.Errorf("the run took %v", o.took)
					}
					w.expect("failed", w.report().Failed, len(broken))
					w.expect("downloaded", w.report().Downloaded, n-len(broken))
					w.expectText(string(w.read("logs/failures.jsonl")), `"attempts":5`)
				})
			})
		}
	}
}

func TestTimeoutBoundsSilenceNotLength(t *testing.T) {
	t.Parallel()
	inWorld(t, pages(1), func(w *world) {
		w.archive.Inject(standin.CDX, standin.Delay(119*time.Second)) // listings get four times as long
		w.archive.Inject(standin.First(1, standin.Replay), standin.Delay(31*time.Second))
		w.archive.Inject(standin.Replay, standin.Trickle(1, 29*time.Second))
		w.dumpAll(1)
		w.expect("listings", w.archive.Count(standin.CDX), 1)
		w.expect("replays", w.archive.Count(standin.Replay), 2)
	})
}

func TestSeedsShareTheLimits(t *testing.T) {
	t.Parallel()
	inWorld(t, pages(400), func(w *world) {
		var flags []string
		for i := range 40 {
			flags = append(flags, "--seed", fmt.Sprintf("%s%04d", siteURL, i))
		}
		w.archive.Enforce(standin.Published())
		w.dump(0, append(flags, "--no-tree")...)
		w.expectNoOffence()
		w.expect("replays", w.archive.Count(standin.Replay), 400)
		w.expect("most replays in a second", busiest(w.archive.Requests(standin.Replay), time.Second), 8)
	})
}

// Each run has a client of its own, as separate processes would.
func TestRunsSideBySideShareTheLimitsThroughRate(t *testing.T) {
	t.Parallel()
	inWorld(t, pages(400), func(w *world) {
		w.archive.Enforce(standin.Published())
		w.archive.Inject(standin.All(), standin.Delay(400*time.Millisecond))
		var runs sync.WaitGroup
		for i := range 4 {
			runs.Go(func() {
				o := w.run("--seed", fmt.Sprintf("%s%03d", siteURL, i), "--rate", "2", "--cdx-page-size", "10", "--no-tree")
				w.expect("exit code", o.code, 0)
			})
		}
		runs.Wait()
		w.expectNoOffence()
		w.expect("replays", w.archive.Count(standin.Replay), 400)
		w.expect("most replays in a second", busiest(w.archive.Requests(standin.Replay), time.Second), 8)
		w.expect("most listings in a minute", busiest(w.archive.Requests(standin.CDX), time.Minute), 24)
	})
}
