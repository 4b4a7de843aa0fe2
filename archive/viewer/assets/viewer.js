// Comforts only: every page works without this script.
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

// The overview fetches itself again, as often as it says, to follow a run.
async function follow() {
  for (let shown; (shown = document.querySelector("[data-refresh]")); ) {
    await new Promise(resume => setTimeout(resume, 1000 * shown.dataset.refresh));
    if (document.hidden) continue;
    const markup = await fetch(location.href).then(reply => reply.text()).catch(() => "");
    const next = new DOMParser().parseFromString(markup, "text/html").querySelector("[data-refresh]");
    if (next && !next.isEqualNode(shown)) {
      const focused = [...shown.querySelectorAll("a")].indexOf(document.activeElement);
      shown.replaceWith(next);
      next.querySelectorAll("a")[focused]?.focus({ preventScroll: true });
    }
  }
}

follow();
