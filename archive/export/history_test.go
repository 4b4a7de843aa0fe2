package export

import (
	"slices"
	"testing"

	"sitewarc/archive/reader"
	"sitewarc/cdxj"
)

func TestTimelineGoesByDistance(t *testing.T) {
	const plain, secure = "http://h/", "https://h/"
	var versions timeline
	for _, v := range [][2]string{{"01", plain}, {"03", secure}, {"03", plain}, {"05", secure}, {"07", plain}, {"07", secure}, {"20", plain}} {
		versions = append(versions, &file{Capture: reader.Capture{Line: cdxj.Line{Timestamp: "200101010000" + v[0], URL: v[1]}}})
	}
	for _, url := range []string{plain, secure} {
		for _, date := range []string{"", "20010101000000", "20010101000003", "20010101000004", "20010101000006", "20020101000000"} {
			got := slices.Collect(versions.byDistance(url, date))
			distance := func(f *file) cdxj.Distance { return cdxj.DistanceOf(date, f.Timestamp, f.URL == url) }
			want := slices.MinFunc(versions, func(a, b *file) int { return distance(a).Compare(distance(b)) })
			if len(got) != len(versions) || got[0] != want {
				t.Errorf("%s at %q: %d versions from %s %s, want %s %s", url, date, len(got), got[0].URL, got[0].Timestamp, want.URL, want.Timestamp)
			}
		}
	}
}
