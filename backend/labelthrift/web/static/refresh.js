// Keeps each [data-live] part of a page current, without disturbing somebody who is using it.
const seconds = Number(document.body.dataset.refresh);
const FOCUSABLE = "a, button, input, select, summary, [tabindex]";

function isInUse(part) {
  return (
    part.querySelector("details[open], form[data-edited]") ||
    (part.contains(document.activeElement) && document.activeElement.matches("input, select")) ||
    (!getSelection().isCollapsed && part.contains(getSelection().anchorNode))
  );
}

function replace(part, fresh) {
  const focused = [...part.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  part.replaceWith(fresh);
  fresh.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
}

async function refresh() {
  // Not location.href, which may hold a password that fetch() would refuse.
  const response = await fetch(location.origin + location.pathname + location.search);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part) && !isInUse(part)) replace(part, fresh);
  }
}

async function keepRefreshing() {
  if (!document.hidden) {
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepRefreshing, 1000 * seconds);
}

for (const kind of ["input", "submit"]) {
  document.addEventListener(kind, (event) => {
    event.target.closest("form:not([data-download])")?.setAttribute("data-edited", kind);
  });
}
if (seconds) setTimeout(keepRefreshing, 1000 * seconds);
