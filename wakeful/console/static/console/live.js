// Live parts poll the server. A swap waits while the reader is pointing at the part or selecting text in it.
const on = (name, handle) => document.addEventListener(name, handle);
const isLive = (element) => "live" in (element?.dataset ?? {});
const offline = document.getElementById("offline");
const STILL_MS = 400;
let isPressed = false, movedAt = 0, focused = null;

on("pointerdown", () => (isPressed = true));
for (const name of ["pointerup", "pointercancel"]) on(name, () => (isPressed = false));
on("pointermove", () => (movedAt = performance.now()));

function isInUse(part) {
  const isAimedAt = part.matches(":hover") && (isPressed || performance.now() - movedAt < STILL_MS);
  return isAimedAt || (!getSelection().isCollapsed && part.contains(getSelection().anchorNode));
}

// Send the digest of the part's content, so that the server can answer 204 if nothing has changed.
on("htmx:configRequest", ({ detail, target }) => {
  if (target.dataset.live) detail.headers["X-Digest"] = target.dataset.live;
});
on("htmx:beforeRequest", (event) => isLive(event.target) && document.hidden && event.preventDefault());
on("htmx:beforeSwap", ({ detail, target }) => {
  if (!isLive(detail.target) || detail.xhr.status !== 200) return;
  if (isInUse(target)) {
    detail.shouldSwap = false;
    setTimeout(() => htmx.trigger(document.body, "changed"), STILL_MS);
    return;
  }
  target.dataset.live = detail.xhr.getResponseHeader("X-Digest");
  const element = document.activeElement, name = ["id", "formaction", "href"].find((each) => element.hasAttribute(each));
  focused = name && element !== target && target.contains(element) && `[${name}="${CSS.escape(element.getAttribute(name))}"]`;
  for (const each of target.querySelectorAll(".calendar")) target.dataset.left = each.scrollLeft;
});
on("htmx:afterSwap", ({ target }) => {
  if (!isLive(target)) return;
  if (focused) target.querySelector(focused)?.focus({ preventScroll: true });
  target.querySelector(".calendar")?.scrollTo(target.dataset.left, 0);
});

// A phone shows only part of the week, so scroll to today.
const today = document.querySelector(".calendar [aria-current]");
today?.closest(".calendar").scrollTo(today.offsetLeft - today.offsetWidth / 2, 0);

on("htmx:afterRequest", ({ detail }) => detail.xhr.status && (offline.hidden = detail.xhr.status < 500));
for (const name of ["htmx:sendError", "htmx:timeout"]) on(name, () => (offline.hidden = false));

// A filter changes the page's URL, which the live part polls.
function filter(event) {
  const form = event.target.closest("[data-filter]");
  if (!form) return;
  if (event.type === "submit") event.preventDefault();
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const day = new URLSearchParams(location.search).get("day");
  if (day) query.set("day", day);
  history.replaceState(null, "", `${location.pathname}?${query}`);
  htmx.trigger(document.body, "changed");
}
on("input", filter);
on("submit", filter);
