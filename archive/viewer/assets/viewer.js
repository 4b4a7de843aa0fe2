// Conveniences only: every page works without this script.
"use strict";

// "/" goes to the search box, "j" and "k" step through a list, "[" and "]" turn the page.
const shortcuts = new Map([
  ["/", () => document.querySelector("[role=search] [name=q]")?.select()],
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["[", () => document.querySelector("a[rel=prev]")?.click()],
  ["]", () => document.querySelector("a[rel=next]")?.click()],
]);

function step(by) {
  const items = [...document.querySelectorAll("[data-item]")];
  const row = document.activeElement.closest("tr, li, p");
  items[Math.max(items.findIndex(item => row?.contains(item)) + by, 0)]?.focus();
}

addEventListener("keydown", event => {
  const typing = event.target.matches("input:not([type=radio], [type=checkbox])");
  if (shortcuts.has(event.key) && !typing && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    shortcuts.get(event.key)();
  }
});

// A page with parts that change fetches itself again, as often in seconds as their
// data-refresh says, and replaces them.
async function follow() {
  const received = new Map(); // each part's markup, by id, without what the user has done to it
  for (let parts; (parts = [...document.querySelectorAll("[data-refresh]")]).length; ) {
    await sleep(Math.min(...parts.map(part => part.dataset.refresh)));
    if (document.hidden) continue;
    const markup = await fetch(location.href).then(reply => reply.text()).catch(() => null);
    const page = new DOMParser().parseFromString(markup ?? "", "text/html");
    for (const part of parts) {
      const next = page.getElementById(part.id);
      if (next && next.outerHTML !== (received.get(part.id) ?? part.outerHTML)) {
        received.set(part.id, next.outerHTML);
        replace(part, next);
      }
    }
  }
}

// replace keeps the focus where it was, and open notices open.
function replace(part, next) {
  const focused = [...part.querySelectorAll("a, summary")].indexOf(document.activeElement);
  const opened = [...part.querySelectorAll("details[open]")].map(notice => notice.id);
  for (const notice of next.querySelectorAll("details")) notice.open = opened.includes(notice.id);
  part.replaceWith(next);
  next.querySelectorAll("a, summary")[focused]?.focus({ preventScroll: true });
}

// Every page says so while the server does not answer. That also covers the results of a
// pattern, which arrive one by one: a browser has no event for a page that breaks off.
async function watchServer() {
  for (;;) {
    await sleep(3);
    if (document.hidden) continue;
    const reply = await fetch("/assets/icon.svg", { method: "HEAD", cache: "no-store" }).catch(() => null);
    document.getElementById("lost")?.toggleAttribute("hidden", reply !== null);
  }
}

function sleep(seconds) {
  return new Promise(resume => setTimeout(resume, 1000 * seconds));
}

watchServer();
addEventListener("DOMContentLoaded", follow);
