package crawl

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sitewarc/archive/weburl"
)

// A GET should change nothing, but much software logs out, deletes or votes on one.
// This file tells from a URL alone whether that is to be feared, whatever the software.

var (
	// antiForgeryName is that of a token which only a request that acts has any use for.
	antiForgeryName = regexp.MustCompile(`(?i)(^|[^n])nonce|[cx]srf|forgery|authenticity|^(sectok|sesskey|sesc|_token|_xftoken)$|` +
		`(security|verification|form|logout|post|secure)_?(token|hash|key)`)
	// tokenName may also be that of a download's signature.
	tokenName = regexp.MustCompile(`(?i)(token|hash|secret|auth_?key|^tok|^auth)$`)
	// identifierName is that of a value which names a thing, however random it looks.
	identifierName = regexp.MustCompile(`(?i)(id|^v|^ver|version|rev|commit|sha\d*|md5|file|name|slug|title|(page|next|continuation)_?token|cursor)$`)

	// actionName is that of a parameter which says what to do, and modeName of one that may.
	actionName = regexp.MustCompile(`(?i)^(action|act|do|op|cmd|command|task|sa|aktion|accion|azione|akcja)$`)
	modeName   = regexp.MustCompile(`(?i)^(mode|a|func|function|method|operation)$`)
	// viewingAction only shows something.
	viewingAction = regexp.MustCompile(`(?i)^(|\d+|(view|show|display|list|browse|find|download|dlattach).*|` +
		`read|index|home|forum|topic|thread|page|profile|gallery|calendar|recent|stats|mlist|help|credits|details?)$`)

	// verb is a word for changing something. The first few count even if run together with another.
	verb = regexp.MustCompile(`^(do|user)?(delete|remove|destroy|logout|logoff|signout|unsubscribe|markas|markall|markread)([^dsr].*|)$|` +
		`^(del|trash|untrash|purge|erase|wipe|clear|empty|reset|revoke|ban|unban|kick|spam|approve|unapprove|reject|accept|decline|` +
		`activate|deactivate|enable|disable|install|uninstall|publish|unpublish|restore|revert|rollback|undo|cancel|confirm|` +
		`lock|unlock|pin|unpin|sticky|hide|unhide|move|merge|rename|toggle|switch|set|save|add|join|leave|` +
		`subscribe|follow|unfollow|watch|unwatch|ignore|mute|like|unlike|dislike|vote|upvote|downvote|thank|flag|mark|bump|dismiss|` +
		`loeschen|löschen|entfernen|abmelden|ausloggen|supprimer|deconnexion|déconnexion|eliminar|borrar|salir|` +
		`elimina|cancella|verwijder|verwijderen|uitloggen|excluir|usun|wyloguj)$`)
	twoWordLogout = regexp.MustCompile(`(?i)(log|sign)[-_ ]?(out|off)\b`)

	adminArea = regexp.MustCompile(`(?i)^((wp|site)[-_]?)?(admin(cp|istrator|istration|panel|[-_].*)?|adm|acp|mcp|modcp|` +
		`cpanel|controlpanel|backend|dashboard|manage|moderate|moderation)(\.\w+)?$`)
)

// hasVerb reports whether a segment, a name or a value has a word for changing
// something. A long one is a title, in which only the first word counts.
func hasVerb(text string) bool {
	const longestCommand = 4 // as in BoardMarkAsRead
	words := wordsOf(twoWordLogout.ReplaceAllString(text, "${1}out"))
	if len(words) > longestCommand {
		words = words[:1]
	}
	return slices.ContainsFunc(words, verb.MatchString)
}

// wordsOf cuts text at anything but letters, and before a capital that follows a small letter.
func wordsOf(text string) []string {
	var spaced strings.Builder
	last := ' '
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// The least lengths of a random value that may be a token, and of one that is taken for one.
const (
	shortToken = 8
	longToken  = 32
)

var (
	hexadecimal = regexp.MustCompile(`^[[:xdigit:],-]+$`)
	base64Text  = regexp.MustCompile(`^[\w+ =-]{16,}$`)
)

// looksRandom reports whether a value of at least some length looks made by a machine.
func looksRandom(value string, length int) bool {
	has := func(class func(rune) bool) bool { return strings.ContainsFunc(value, class) }
	if len(value) < length || !has(unicode.IsDigit) || !has(unicode.IsLetter) {
		return false
	}
	const lettersInAWord = 4 // on average; random text changes its case more often
	return hexadecimal.MatchString(value) || base64Text.MatchString(value) && len(wordsOf(value))*lettersInAWord > len(value)
}

func (p param) isAntiForgery() bool { return p.value != "" && antiForgeryName.MatchString(p.name) }

// isToken is true for anti-forgery tokens under names that no list has. Joomla's is the name itself.
func (p param) isToken() bool {
	return p.isAntiForgery() || looksRandom(p.name, longToken) ||
		!identifierName.MatchString(p.name) && (p.value != "" && tokenName.MatchString(p.name) || looksRandom(p.value, longToken))
}

// antiForgeryToken returns the name of the one that t carries, or "".
func (t target) antiForgeryToken() string {
	if i := slices.IndexFunc(t.params, param.isAntiForgery); i >= 0 {
		return t.params[i].name
	}
	for i := 1; i < len(t.segments); i++ { // /form_key/Jx8…/
		if looksRandom(t.segments[i], shortToken) && antiForgeryName.MatchString(t.segments[i-1]) {
			return t.segments[i-1]
		}
	}
	return ""
}

func (t target) hasToken() bool { return slices.ContainsFunc(t.params, param.isToken) }

// action returns the parameter in which t says that it changes something, or "".
func (t target) action() string {
	for _, p := range t.params {
		if (actionName.MatchString(p.name) || modeName.MatchString(p.name)) && hasVerb(p.value) {
			return p.name + "=" + p.value
		}
	}
	return ""
}

func (t target) isInAdminArea() bool {
	return slices.ContainsFunc(t.segments, adminArea.MatchString) ||
		slices.ContainsFunc(t.params, func(p param) bool { return adminArea.MatchString(p.name) || adminArea.MatchString(p.value) })
}

// isSuspect reports whether anything in a URL hints that a member's request would act.
// The path of a plain file, such as icons/delete.png, does not.
func (t target) isSuspect(isFile bool) bool {
	words := t.segments[min(t.seedDepth, len(t.segments)):]
	if n := len(words); n > 0 && isFile && isPlainFile(words[n-1]) {
		words = nil
	}
	return slices.ContainsFunc(words, hasVerb) || slices.ContainsFunc(t.params, func(p param) bool {
		return hasVerb(p.name) || hasVerb(p.value) || actionName.MatchString(p.name) && !viewingAction.MatchString(p.value) ||
			!isFile && !identifierName.MatchString(p.name) && looksRandom(p.value, shortToken)
	})
}

var scriptExtension = regexp.MustCompile(`(?i)^(|\.(php\d?|aspx?|ashx|jsp|do|action|cfm|cgi|pl|py|html?|json))$`)

func isPlainFile(name string) bool { return !scriptExtension.MatchString(path.Ext(name)) }

var (
	queryPair      = regexp.MustCompile(`[^?&;]+`)
	tokenInThePath = regexp.MustCompile(`(?i)/[^/]*(nonce|srf|token|key|hash)/[^/]{8,}`)
)

// withoutTokens returns u with a mark in the place of whatever may be a token.
func withoutTokens(u weburl.URL) weburl.URL {
	if targetOf(weburl.URL{Path: u.Path}, "/").antiForgeryToken() != "" {
		u.Path = tokenInThePath.ReplaceAllStringFunc(u.Path, func(pair string) string { return path.Dir(pair) + "/" + weburl.Redacted })
	}
	u.Query = queryPair.ReplaceAllStringFunc(u.Query, func(pair string) string {
		name, value, _ := strings.Cut(pair, "=")
		switch p := (param{weburl.Unescape(name), weburl.Unescape(value)}); {
		case looksRandom(p.name, longToken):
			return weburl.Redacted + pair[len(name):]
		case p.isToken(), value != "" && (weburl.IsSecretName(p.name) || antiForgeryName.MatchString(p.value) && strings.Contains(p.value, "=")):
			return name + "=" + weburl.Redacted
		}
		return pair
	})
	return u
}
