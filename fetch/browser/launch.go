package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"sitewarc/fetch/proxy"
)

// Find returns the program that path names, or for "" a Chromium, Chrome or Edge on this system.
func Find(path string) (string, error) {
	if path != "" {
		return exec.LookPath(path)
	}
	for _, name := range []string{
		"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge",
		"/Applications/Chromium.app/Contents/MacOS/Chromium",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
		`${ProgramFiles}\Google\Chrome\Application\chrome.exe`,
		`${LocalAppData}\Google\Chrome\Application\chrome.exe`,
		`${ProgramFiles(x86)}\Microsoft\Edge\Application\msedge.exe`,
	} {
		if path, err := exec.LookPath(os.ExpandEnv(name)); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither Chromium nor Chrome is installed")
}

// proxiedArgs make a browser send everything through a proxy, whose authority it trusts,
// and turn off the services for which it would make requests of its own.
func proxiedArgs(address string, authority *proxy.Authority) []string {
	return []string{
		"--proxy-server=" + address,
		"--proxy-bypass-list=" + noBypass + ";" + nowhere,
		"--host-resolver-rules=MAP " + nowhere + " ~NOTFOUND",
		"--ignore-certificate-errors-spki-list=" + authority.KeyHash(),
		"--disable-quic",
		"--webrtc-ip-handling-policy=disable_non_proxied_udp",
		"--force-webrtc-ip-handling-policy=disable_non_proxied_udp",

		"--no-first-run", "--no-default-browser-check", "--no-pings", "--password-store=basic", "--use-mock-keychain",
		"--disable-background-networking", "--disable-component-update", "--disable-default-apps", "--disable-sync",
		"--disable-breakpad", "--disable-crash-reporter", "--disable-client-side-phishing-detection", "--disable-domain-reliability",
		"--disable-features=HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,Translate,OptimizationHints,MediaRouter," +
			"AutofillServerCommunication,NetworkTimeServiceQuerying,PasswordLeakDetection,Reporting,NetworkErrorLogging",
		// These services have no switch, but can be sent elsewhere.
		"--component-updater=url-source=https://" + nowhere, "--gaia-url=https://" + nowhere, "--gcm-checkin-url=https://" + nowhere,
	}
}

// noBypass lifts Chromium's rule that loopback is reached without the proxy.
const noBypass = "<-loopback>"

// nowhere is a host that the browser cannot find.
const nowhere = "nowhere.invalid"

func headlessArgs(authority *proxy.Authority) []string {
	return append(proxiedArgs("http://"+nowhere, authority),
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--disable-extensions", "--disable-dev-shm-usage", "--disable-hang-monitor",
		"--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows", "--disable-renderer-backgrounding",
	)
}

// RunWindow runs the browser at path for a person, with a fresh profile that uses a proxy and
// trusts its authority. It returns when the person closes it or ctx ends, and deletes the profile.
func RunWindow(ctx context.Context, path string, args []string, proxyURL string, authority *proxy.Authority) error {
	profile, err := os.MkdirTemp("", "sitewarc-profile-")
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(args, func(arg string) bool { return arg != "" && arg[0] != '-' }) {
		args = append(slices.Clone(args), "about:blank") // the start page would load from the browser's maker
	}
	cmd := exec.CommandContext(ctx, path, slices.Concat(proxiedArgs(proxyURL, authority), []string{"--user-data-dir=" + profile}, args)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it takes its children along
	cmd.WaitDelay = 5 * time.Second
	_, err = cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ctx.Err() != nil || errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	} else if ok {
		err = fmt.Errorf("%s ended with %w: %s", path, err, gist(string(exit.Stderr)))
	}
	return errors.Join(err, os.RemoveAll(profile))
}
