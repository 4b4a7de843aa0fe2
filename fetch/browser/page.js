// The functions that tab.go calls in a page. They see its document, but not its scripts.

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// pause gives the page's timers and rendering a moment, and reports whether it has loaded.
async function pause() {
  await sleep(500);
  await new Promise((resolve) => requestIdleCallback(resolve, { timeout: 1000 }));
  return document.readyState === "complete";
}

// elements lists those of a document, and of the open shadow roots in it.
function elements(root) {
  return [...root.querySelectorAll("*")].flatMap((e) => (e.shadowRoot ? [e, ...elements(e.shadowRoot)] : [e]));
}

// scroll moves the page and its scrolling parts towards their ends, a screen at a time so
// that what loads on sight is seen. It reports whether anything moved.
async function scroll() {
  const scrolls = (e) => e.scrollHeight > e.clientHeight && /auto|scroll/.test(getComputedStyle(e).overflowY);
  const boxes = [document.scrollingElement, ...elements(document).filter(scrolls)].filter(Boolean);
  const step = (box) => {
    const from = box.scrollTop;
    box.scrollBy({ top: Math.min(box.clientHeight, innerHeight), behavior: "instant" });
    return box.scrollTop > from;
  };
  let steps = 0;
  for (; steps < 20 && boxes.filter(step).length > 0; steps++) {
    await Promise.race([new Promise(requestAnimationFrame), sleep(200)]);
    await sleep(30);
  }
  return steps > 0;
}

// routeOf returns a link's URL if its fragment names a page and not a place in one, or else "".
function routeOf(href) {
  const url = URL.canParse(href, document.baseURI) && new URL(href, document.baseURI);
  if (!url || url.hash === "") return "";
  const exists = (id) => document.getElementById(id) || document.getElementsByName(id).length > 0;
  if (/^#[/!]/.test(url.hash)) {
    // A router may put the place after the route, as docsify does.
    const [, route, id] = url.href.match(/^(.*#.*)\?id=([^&]*)$/) ?? [];
    return route && exists(decode(id)) ? route : url.href;
  }
  // Other routers use plain words, and a page that is a route has no such element.
  const here = url.href.split("#")[0] === location.href.split("#")[0];
  const word = decode(url.hash.slice(1));
  return here && !/^(top|0|:~:.*)$/.test(word) && !exists(word) ? url.href : "";
}

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// describe returns the page as it is rendered.
function describe() {
  const all = elements(document);
  const parts = [document.documentElement?.outerHTML, ...all.map((e) => e.shadowRoot?.innerHTML)];
  const routes = all.filter((e) => e.matches("a[href], area[href]")).map((e) => routeOf(e.getAttribute("href")));
  return { url: location.href, html: parts.join("").toWellFormed(), routes: [...new Set(routes)].filter(Boolean) };
}
