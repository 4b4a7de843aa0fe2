package page

import (
	"io"
	"strings"
	"testing"
)

func decodeAll(t *testing.T, body, contentType string, o DecodeOptions) (*Decoder, string) {
	t.Helper()
	d, err := NewDecoder(strings.NewReader(body), "", contentType, o)
	if err != nil {
		t.Fatal(err)
	}
	text, err := io.ReadAll(d)
	if err != nil {
		t.Fatal(err)
	}
	return d, string(text)
}

func TestCharsetChoice(t *testing.T) {
	const chinese = "<p>今天天气很好，我们一起去公园散步。</p>"
	tests := []struct{ name, header, charset, text string }{
		{"header", "gb2312", "gb18030", "<p>朱镕基𠀀</p>"},
		{"header's alias", `"CP936"`, "gb18030", "<p>中</p>"},
		{"declaration", "", "big5", `<meta http-equiv="Content-Type" content="text/html; charset=big5">中`},
		{"late declaration", "", "koi8-r", "<!--" + strings.Repeat(" ", 2000) + "--><meta charset=koi8-r>я"},
		{"header before declaration", "koi8-r", "koi8-r", "<meta charset=windows-1251>я"},
		{"declaration before a server's default", "iso-8859-1", "windows-1251", "<meta charset=windows-1251>я"},
		{"GBK labelled UTF-8", "utf-8", "gb18030", "<meta charset=utf-8>" + chinese},
		{"short GBK labelled UTF-8", "utf-8", "gb18030", "<p>你好世界</p>"},
		{"GBK labelled Latin-1", "iso-8859-1", "gb18030", chinese},
		{"short GBK labelled Latin-1", "iso-8859-1", "gb18030", "<p>网络安全焦点</p>"},
		{"UTF-8 labelled GBK", "gbk", "utf-8", chinese},
		{"UTF-8 labelled Latin-1", "iso-8859-1", "utf-8", "<p>café</p>"},
		{"UTF-8 labelled UTF-16", "utf-16", "utf-8", "<p>café</p>"},
		{"Latin-1 labelled UTF-8", "utf-8", "windows-1252", "<p>Le garçon a mangé</p>"},
		{"German", "iso-8859-1", "windows-1252", "<p>Größe, Grüße, süß, müßig, Ärger, Öl, Übel</p>"},
		{"Portuguese", "iso-8859-1", "windows-1252", "<p>INFORMAÇÃO e ações não são opções, é só</p>"},
		{"Latin-1 symbols", "iso-8859-1", "windows-1252", "<p>»» »» »» »» »» ©\u00A0\u00A0</p>"},
		{"unlabelled Latin-1", "", "windows-1252", "<p>It’s a naïve café</p>"},
		{"unlabelled Japanese", "", "shift_jis", "<p>これは日本語のページです。</p>"},
		{"unlabelled Korean", "", "euc-kr", "<p>이것은 한국어 웹 페이지입니다.</p>"},
		{"unlabelled Russian", "", "windows-1251", "<p>это страница на русском языке</p>"},
		{"unknown label", "nonsense", "utf-8", "<p>é</p>"},
		{"UTF-16 without BOM", "utf-16le", "utf-16le", "<p>é</p>"},
		{"seven bits", "iso-2022-jp", "iso-2022-jp", "<p>日本語</p>"},
		{"past the first megabyte", "gbk", "gb18030", strings.Repeat("x", choiceSize-1) + chinese},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			d, got := decodeAll(t, in(test.charset, test.text), "text/html; charset="+test.header, DecodeOptions{})
			if places, _ := d.Damage(); d.Charset.String() != test.charset || got != test.text || places != 0 {
				t.Errorf("decoded as %s, with %d damaged places: %.200q", d.Charset, places, got)
			}
		})
	}
}

func TestDecoder(t *testing.T) {
	long := strings.Repeat("汉字", 20)
	tests := []struct {
		name, contentType, body, want string
		places                        int
		garbled                       bool
	}{
		{"BOM before header", "text/plain; charset=gbk", in("utf-16le", "\uFEFFé"), "é", 0, false},
		{"BOM is dropped", "text/plain", "\uFEFFé\uFFFD", "é\uFFFD", 0, false},
		{"stray byte in UTF-8", "text/plain; charset=utf-8", long + "\xA0\uFFFD", long + "\uFFFD\uFFFD", 1, false},
		{"stray byte in little UTF-8", "text/plain; charset=utf-8", "café \xA0", "café \uFFFD", 1, true},
		{"stray byte in unlabelled UTF-8", "text/plain", long + "\xA0", long + "\uFFFD", 1, false},
		{"stray byte in UTF-8 labelled otherwise", "text/plain; charset=koi8-r", long + "\xA0", long + "\uFFFD", 1, false},
		{"GBK cut in half", "text/plain; charset=gbk", in("gbk", long) + "\xD6...", long + "\uFFFD...", 1, false},
		{"binary", "text/html", "\x89PNG\r\n\x1a\n\x00\xD6", "\x89PNG\r\n\x1a\n\x00\xD6", 0, false},
		{"HTML", "text/html", in("gbk", `<?xml version="1.0" encoding="GBK"?><meta content="text/html;charset=gb2312" http-equiv=content-type><meta charset=gbk/>charset=gbk 中`),
			`<?xml version="1.0" encoding="utf-8"?><meta content="text/html;charset=utf-8" http-equiv=content-type><meta charset=utf-8/>charset=gbk 中`, 0, false},
		{"true declaration", "text/html", `<meta charset="UTF-8">中`, `<meta charset="UTF-8">中`, 0, false},
		{"XML", "application/rss+xml", in("big5", `<?xml version='1.0' encoding='big5'?>中`), `<?xml version='1.0' encoding='utf-8'?>中`, 0, false},
		{"CSS", "text/css", in("gbk", `@charset "gb2312";p{font:宋体}`), `@charset "utf-8";p{font:宋体}`, 0, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			d, got := decodeAll(t, test.body, test.contentType, DecodeOptions{Redeclare: true})
			if places, garbled := d.Damage(); got != test.want || places != test.places || garbled != test.garbled {
				t.Errorf("got %q with damage %d, %t\nwant %q with %d, %t", got, places, garbled, test.want, test.places, test.garbled)
			}
		})
	}
}

func TestText(t *testing.T) {
	body := in("gbk", `<meta charset=gbk><title> 标题 &amp;
		more</title><style>p{}</style><script>x()</script><!-- no --><h1>One</h1><p>T<b>w</b>o&nbsp;
		 words<br>中文<table><tr><td>a<td>b</table><pre>`+"\n  x\n  y</pre>end")
	title, text, err := Text(strings.NewReader(body), "text/html")
	if want := "One\nTwo words\n中文\na b\n  x\n  y\nend\n"; err != nil || title != "标题 & more" || text != want {
		t.Errorf("got %q, %q, %v", title, text, err)
	}
	if title, err := Title(strings.NewReader(body), "text/html"); err != nil || title != "标题 & more" {
		t.Errorf("got title %q, %v", title, err)
	}
}
