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

// Returns what went wrong, or "".
async function refresh() {
  // Not location.href, which may hold a password that fetch() would refuse.
  const response = await fetch(location.origin + location.pathname + location.search);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) {
    const said = page.querySelector("main [role=alert]")?.textContent;
    return `This page is out of date. ${said ?? `The server answered ${response.status} ${response.statusText}.`}`;
  }
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part) && !isInUse(part)) replace(part, fresh);
  }
  return "";
}

async function keepRefreshing() {
  if (!document.hidden) {
    const banner = document.getElementById("stale");
    const problem = await refresh().catch(() => "The server does not answer, so this page is out of date.");
    if (banner.textContent !== problem) banner.textContent = problem;
    banner.hidden = !problem;
  }
  setTimeout(keepRefreshing, 1000 * seconds);
}

for (const kind of ["input", "submit"]) {
  document.addEventListener(kind, (event) => {
    event.target.closest("form")?.setAttribute("data-edited", kind);
  });
}
// Sending one form reloads the page, which would drop what was typed into another.
document.addEventListener("submit", (event) => {
  const others = [...document.querySelectorAll("form[data-edited=input]")].filter((it) => it !== event.target);
  if (others.length && !confirm("Another form on this page has unsaved changes. Drop them?")) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });
// Connecting, splitting, auditing and disconnecting can take a while, so their button counts along.
document.addEventListener("submit", ({ submitter }) => {
  if (!submitter) return;
  const title = submitter.textContent;
  let waited = 0;
  const clock = setInterval(() => (submitter.textContent = `${title}: working for ${++waited} s`), 1000);
  addEventListener("pagehide", () => {
    clearInterval(clock);
    submitter.textContent = title;
  });
});

// A confirmation belongs to one visit, and not to the address.
if (new URLSearchParams(location.search).has("saved")) history.replaceState(null, "", location.pathname);
if (seconds) setTimeout(keepRefreshing, 1000 * seconds);
