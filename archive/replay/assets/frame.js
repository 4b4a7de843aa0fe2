// The script of the frame page. It keeps the address, the title and the bar in step
// with the frame. Without scripts the frame has our origin, and is looked at directly.
// With scripts it has another, and the shim in it sends messages, which are untrusted.

const frame = document.querySelector("iframe");
const bar = document.getElementById("bar");
const offer = document.getElementById("offer");
const scripts = "scripts" in frame.dataset;
const marks = location.hash.startsWith("#mark=") ? new URLSearchParams(location.hash.slice(1)).getAll("mark") : [];

const withoutHash = url => url.split("#")[0];

let shownURL = new URL(frame.dataset.src, location).href;
let described = shownURL; // the URL that the bar is for, or has been asked for
let address = bar.firstElementChild.dataset.address;

// barAddress returns where the bar is for a URL of the frame.
function barAddress(url) {
  return scripts ? "/run/tb_/" + url : url.replace(/\/web\/(?:(\d*)(?:[a-z]{2}_)?\/)?/, "/web/$1tb_/");
}

// show takes what the frame now shows. `loaded` is the URL that its document came from.
async function show({ url, loaded = url, title, viewport, refresh }) {
  shownURL = url;
  document.title = (title || bar.firstElementChild.dataset.url) + " · sitewarc";
  frame.classList.toggle("desktop", viewport === false);
  if (withoutHash(url) !== described) {
    const wanted = described = withoutHash(url);
    const holder = document.createElement("template");
    holder.innerHTML = await (await fetch(barAddress(wanted))).text();
    const next = holder.content.querySelector("nav[data-address]");
    if (wanted !== described || !next) return;
    address = next.dataset.address;
    // A route that a script made up has no capture, and is still the page that was loaded.
    if (!("missing" in next.dataset) || withoutHash(loaded) === wanted) bar.firstElementChild.replaceWith(next);
    if (!title) document.title = next.dataset.url + " · sitewarc";
  }
  const hash = new URL(shownURL).hash;
  history.replaceState(null, "", address + hash);
  for (const link of document.querySelectorAll("a.step, a.scripts")) link.hash = hash;
  Object.assign(bar.querySelector(".forward"), { hidden: !refresh, href: refresh ?? "" });
  offer.querySelector("a").href = bar.querySelector(".scripts")?.href;
}

function followScriptless() {
  const page = frame.contentDocument;
  if (!page?.URL.startsWith(location.origin + "/web/")) return;
  const look = () => show({
    url: page.URL,
    title: page.querySelector("title")?.textContent,
    viewport: page.contentType !== "text/html" || !!page.querySelector("meta[name=viewport]"),
    // The sandbox stops a meta refresh, so that its page can be read.
    refresh: /[\s;,='"](\/web\/[^\s'"]+)/.exec(page.querySelector("meta[http-equiv=refresh]")?.content)?.[1],
  });
  look();
  frame.contentWindow.addEventListener("hashchange", look);
  offer.hidden = !needsScripts(page);
  mark(frame.contentWindow, marks.splice(0));
  watchLinks(page);
}

// watchLinks takes over the links to other schemes, for which a frame would show only "blocked".
function watchLinks(page) {
  page?.addEventListener("click", event => {
    const link = event.target.closest("a[href], area[href]");
    if (!link?.protocol || /^(https?|data):$/.test(link.protocol)) return;
    event.preventDefault();
    if (link.protocol === "ftp:") location.href = /^\/web\/(\d+\/)?/.exec(address)[0] + link.href;
    if (link.protocol === "mailto:" || link.protocol === "tel:") location.href = link.href;
  });
  page?.addEventListener("load", event => watchLinks(event.target.contentDocument), true);
  page?.querySelectorAll("iframe, frame").forEach(inner => watchLinks(inner.contentDocument));
}

// needsScripts reports whether a page has scripts, and shows no more than "Loading" without them.
function needsScripts(page) {
  if (!page.querySelector("script") || !page.body) return false;
  const shown = element => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  const pictures = page.querySelectorAll("img, video, iframe, frame, embed, object");
  if ([...pictures].some(element => shown(element) && element.offsetHeight > 150)) return false;
  const texts = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  for (let letters = 0; texts.nextNode();) {
    const { data, parentElement } = texts.currentNode;
    if (!parentElement.closest("noscript") && shown(parentElement)) letters += data.trim().length;
    if (letters > 40) return false;
  }
  return true;
}

// mark highlights words, and scrolls to the first. A text fragment cannot: browsers hide it from frames.
function mark(view, words) {
  const ranges = [];
  for (const word of words) {
    view.getSelection().removeAllRanges();
    for (let n = 0; n < 500 && view.find(word) && view.getSelection().rangeCount; n++) {
      ranges.push(view.getSelection().getRangeAt(0));
    }
  }
  if (ranges.length === 0) return;
  view.getSelection().removeAllRanges();
  const sheet = new view.CSSStyleSheet();
  sheet.replaceSync("::highlight(sitewarc) { background: #ffe066; color: #000 }");
  view.document.adoptedStyleSheets = [sheet];
  view.CSS.highlights.set("sitewarc", new view.Highlight(...ranges));
  const first = ranges.reduce((a, b) => a.compareBoundaryPoints(Range.START_TO_START, b) <= 0 ? a : b);
  first.startContainer.parentElement.scrollIntoView();
  view.scrollBy(0, first.getBoundingClientRect().top - view.innerHeight / 3);
}

function followScripted() {
  const webURL = text => URL.canParse(text) && /^https?:/.test(text) ? new URL(text) : undefined;
  let next; // where the frame is going, until a shim reports from there
  addEventListener("message", ({ source, origin, data }) => {
    if (source !== frame.contentWindow) return;
    if (webURL(data?.shown?.url)?.origin === origin) {
      next = undefined;
      const { url, loaded, title, viewport } = data.shown;
      show({ url: webURL(url).href, loaded, title, viewport });
    }
    next = webURL(data?.next) ?? next;
    if (webURL(data?.open) && navigator.userActivation.isActive) open("/run/" + webURL(data.open), "_blank", "noopener");
  });
  frame.addEventListener("load", () => next && show({ url: next.href }));
}

if (top !== self) {
  // Over plain HTTP a browser does not say that a request is for a frame, which then gets this page too.
  location.replace(shownURL + location.hash);
} else {
  if (scripts) followScripted();
  else frame.addEventListener("load", followScriptless);
  frame.src = shownURL + (marks.length ? "" : location.hash);
  addEventListener("hashchange", () => frame.contentWindow.location.replace(withoutHash(shownURL) + location.hash));
  frame.focus(); // so that the keys scroll the page
}

// A page that was made for a desktop is shrunk to fit a phone, as the phone's browser would do.
const fit = () => frame.style.setProperty("--shrink", Math.min(1, document.body.clientWidth / 980));
addEventListener("resize", fit);
fit();

// A frame prints only as much as it shows.
addEventListener("beforeprint", () => {
  frame.style.setProperty("--print-height", frame.contentDocument?.documentElement.scrollHeight + "px");
});

offer.querySelector("button").addEventListener("click", () => offer.hidden = true);
const hide = document.getElementById("hide");
hide.checked = localStorage.getItem("bar") === "hidden";
hide.addEventListener("change", () => localStorage.setItem("bar", hide.checked ? "hidden" : "shown"));
