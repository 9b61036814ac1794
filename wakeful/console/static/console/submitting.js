// Ask for confirmation where a button needs it, and prevent double submission.
const on = (name, handle, early = false) => document.addEventListener(name, handle, early);
const SECOND_CLICK_MS = 900;
let last = { at: -Infinity };

export const nonce = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// Ignore the second click of a double click, since another row's button may have moved under the pointer.
on("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.close) document.querySelector(button.dataset.close).replaceChildren();
  if (!button?.form || button.form.id === "say") return;
  const [x, y, action] = [event.clientX, event.clientY, button.formAction];
  const isSame = event.detail ? Math.hypot(x - last.x, y - last.y) < 8 : button.form.id === "press" && action === last.action;
  const question = button.dataset.confirm;
  if ((isSame && performance.now() - last.at < SECOND_CLICK_MS) || (question && !confirm(question))) event.preventDefault();
  last = { x, y, action, at: performance.now() };
}, true);

// A submission keeps its nonce until it is answered, so that the server recognises a retry.
const nonces = new Map();
on("htmx:configRequest", ({ detail, target }) => {
  if (target.tagName !== "FORM") return;
  if (!nonces.has(detail.path)) nonces.set(detail.path, nonce());
  detail.headers["X-Once"] ??= nonces.get(detail.path);
});
on("htmx:beforeOnLoad", ({ detail }) => detail.xhr.status < 500 && nonces.delete(detail.requestConfig.path));

on("submit", (event) => {
  const form = event.target;
  if (form.id === "press") {
    event.preventDefault();
    htmx.ajax("POST", event.submitter.formAction, { source: form, target: "#toasts" });
  } else if (!event.defaultPrevented) {
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
    setTimeout(() => (form.ariaBusy = null), 5000);
  }
});
