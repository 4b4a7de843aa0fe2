// The part of the shim that makes links, history and new windows work within the
// sandbox, and tells the frame page (frame.js) what is shown.

// The frame that stands for the browser's window. Its page should find no parent.
const main = top[0];
if (window === main) window.parent = window;

function tellFramePage(message) {
  if (window === main) top.postMessage(message, "*");
}

const loaded = location.href;
let reported;

function report() {
  const viewport = !!document.head?.querySelector("meta[name=viewport]");
  const shown = { url: location.href, loaded, title: document.title, viewport };
  if (JSON.stringify(shown) === reported) return;
  reported = JSON.stringify(shown);
  tellFramePage({ shown });
}

report();
for (const type of ["DOMContentLoaded", "popstate", "hashchange"]) addEventListener(type, report);
if (document.head) new MutationObserver(report).observe(document.head, { subtree: true, childList: true, characterData: true });
for (const name of ["pushState", "replaceState"]) {
  mapArguments(History.prototype, name, values => {
    queueMicrotask(report);
    return nth(2, mapURL)(values);
  });
}

// `location` cannot be wrapped, but a navigation can be cancelled and made again.
self.navigation?.addEventListener("navigate", event => {
  const url = mapURL(event.destination.url);
  if (url === event.destination.url) {
    // A picture or a text file has no shim to report it.
    if (!event.destination.sameDocument) tellFramePage({ next: url });
    return;
  }
  event.preventDefault();
  // A page that sends itself to https, or to its own domain, would do so for ever.
  if (url !== location.href) location[event.navigationType === "replace" ? "replace" : "assign"](url);
});

// In a sandbox a frame may navigate only itself and the frames within it, so any
// other target is left to the main frame, and a new window to the frame page.
function openIn(target, url) {
  (target === "_parent" ? parent : main).postMessage({ sitewarcOpen: { target, url } }, "*");
}

function frameNamed(name, within) {
  for (let i = 0; i < within.length; i++) {
    try {
      if (within[i].name === name) return within[i];
    } catch {
      // It has another origin, but its frames may have ours.
    }
    const found = frameNamed(name, within[i]);
    if (found) return found;
  }
}

addEventListener("message", event => {
  if (!event.data?.sitewarcOpen) return;
  event.stopImmediatePropagation();
  const { target, url } = event.data.sitewarcOpen;
  if (!/^https?:/.test(url)) return; // another origin must not run javascript: here
  const frame = target === "_top" || target === "_parent" ? window : frameNamed(target, window);
  if (frame) frame.location.href = url;
  else tellFramePage({ open: url });
});

function targetOf(element) {
  const target = element.getAttribute("target") ?? document.querySelector("base[target]")?.target ?? "";
  return target.startsWith("_") ? target.toLowerCase() : target;
}

const isSelf = target => ["", "_self", window.name].includes(target);

addEventListener("click", event => {
  const link = event.composedPath().find(node => node instanceof HTMLAnchorElement || node instanceof HTMLAreaElement);
  if (!link?.href || event.defaultPrevented || link.hasAttribute("download") || /^(javascript|blob):/.test(link.href)) return;
  if (!/^https?:/.test(link.href)) return event.preventDefault(); // such as mailto:, for which the frame would show "blocked"
  const target = event.ctrlKey || event.metaKey ? "_blank" : targetOf(link);
  if (isSelf(target)) return;
  event.preventDefault();
  openIn(target, mapURL(link.href));
});

window.open = (url, target) => {
  if (url) {
    const absolute = new URL(mapURL(url), document.baseURI).href;
    if (target && isSelf(target)) location.assign(absolute);
    else openIn(target || "_blank", absolute);
  }
  return null;
};

// A form cannot be handed on, so it stays in its own frame unless it names one within.
function keepInReach(form) {
  const target = targetOf(form);
  if (!isSelf(target) && !frameNamed(target, window)) form.setAttribute("target", "_self");
}

addEventListener("submit", event => keepInReach(event.target), true);
mapArguments(HTMLFormElement.prototype, "submit", (values, form) => {
  keepInReach(form);
  return values;
});
