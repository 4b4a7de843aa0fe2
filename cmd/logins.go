package cmd

import (
	"fmt"
	"strings"

	"sitewarc/archive/layout"
)

// loginsText says what is at stake in a site that holds replies to requests with credentials.
func loginsText(site string, hosts []string) string {
	const named = 3
	list := strings.Join(hosts[:min(len(hosts), named)], ", ")
	if len(hosts) > named {
		list += " and " + count(len(hosts)-named, "other host")
	}
	return fmt.Sprintf("%s holds pages of %s that were saved with a login or cookies. They may show private text, "+
		"and tokens that work until you log out", site, list)
}

// warnOfLogins is for a command that makes a copy, which the user may mean to publish.
func (a *app) warnOfLogins(sites []string) error {
	for _, site := range sites {
		hosts, err := layout.Dir(site).ReadLogins()
		if err != nil {
			return err
		}
		if len(hosts) > 0 {
			a.warn(loginsText(site, hosts) + ". Look before you publish this copy.")
		}
	}
	return nil
}
