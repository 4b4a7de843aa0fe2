package crawl_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

const nonce = "5f2b9c81d7a04e63b8c1f09a2d4e7b36"

// The links are in the styles of real software, on a page that no rule recognises.
func TestAMembersCrawlNeverActs(t *testing.T) {
	never := []string{
		"/post.php?post=1&action=trash&_wpnonce=a1b2c3d4e5", "/index.php?action=logout;e4f1a2b9=" + nonce, "/index.php?action=UserLogout&t=" + nonce,
		"/index.php?action=BoardMarkAsRead&boardID=2", "/index.php?task=item.go&" + nonce + "=1", "/cart/x/form_key/Jx8sK2mQ9fLp0aZr/", "/x.php?k=" + nonce,
		"/index.php?sa=delete;id=4",
	}
	anonymous := []string{"/2014/delete-your-old-photos/", "/admin/users", "/topic/7/unsubscribe", "/logout", "/vote.php?id=1", "/index.php?action=frobnicate"}
	member := []string{"/topic/7", "/index.php?action=profile;u=2", "/index.php?topic=1.15", "/how-we-came-to-delete-the-old-board/"}
	marked := `<a href="/items/1" data-method="delete">x</a><a href="/items/2" onclick="return confirm('Sure?')">x</a>` +
		`<button onclick="location='/items/3'">x</button>`
	board := pages{"/": links(slices.Concat(never, anonymous, member)...) + marked}
	for _, target := range slices.Concat(never, anonymous, member) {
		board[target] = ""
	}
	for _, flags := range []string{"", "--ignore-robots --no-skip-list", "--allow ."} {
		inWorld(t, board, func(w *world) {
			w.run(0, crawl+"--header Cookie:~session=0123456789abcdef "+flags)
			for _, r := range w.requests("") {
				isMember := r.header.Get("Cookie") != ""
				if isMember != (slices.Contains(member, r.url) || slices.Contains([]string{"/", "/robots.txt", "/sitemap.xml"}, r.url)) {
					w.Errorf("with %q, %s was asked for with the cookie %q", flags, r.url, r.header.Get("Cookie"))
				}
				hasToken := strings.Contains(r.url, nonce) || strings.Contains(r.url, "nonce") || strings.Contains(r.url, "form_key")
				if hasToken || flags != "--allow ." && (slices.Contains(never, r.url) || strings.HasPrefix(r.url, "/items/")) {
					w.Errorf("with %q, %s was asked for", flags, r.url)
				}
			}
			for _, target := range slices.Concat(anonymous, member) {
				if !slices.Contains(w.captures(""), "200 "+target) {
					w.Errorf("with %q, %s is not stored", flags, target)
				}
			}
			cuts := w.read(siteDir + "/logs/cut.jsonl")
			if w.expectIn(cuts, "_wpnonce=REDACTED"); strings.Contains(cuts, nonce) || strings.Contains(cuts, "Jx8sK2") {
				w.Errorf("the log holds a token:\n%s", cuts)
			}
		})
	}
}

func TestASafeRuleSavesAMembersPageWithASuspectName(t *testing.T) {
	const post = "/blog/delete-your-old-photos"
	board := pages{"/": links(post), post: "for members"}
	inWorld(t, except(board, post, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Cookie") == "" {
			status(http.StatusForbidden)(w, r)
		} else {
			board.ServeHTTP(w, r)
		}
	}), func(w *world) {
		const line = crawl + "--header Cookie:~session=0123456789abcdef "
		w.run(0, line)
		w.expectIn(w.read(siteDir+"/logs/doubtful.jsonl"), post, "without the credentials")
		w.write("rules.txt", "safe blog/*\n")
		w.run(0, line+"--rules rules.txt --retry-failed")
		w.run(0, "cat out "+home+post, "for members")
	})
}
