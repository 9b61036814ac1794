// The chat page: scroll to the newest message, complete @names, and send messages in order.
import { nonce } from "./submitting.js";

const log = document.getElementById("messages"), draft = document.getElementById("draft");
const list = document.getElementById("mentions"), errors = document.getElementById("say-errors");
const place = `draft ${location.pathname} ${draft.form.thread.value}`;

let follows = true, top = 0, width = log.clientWidth;
const scroll = () => log.scrollTo(0, follows ? log.scrollHeight : top);
log.addEventListener("scroll", () => {
  // Ignore a scroll that was caused by a resize, and not by the reader.
  if (width === log.clientWidth) follows = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
});
log.addEventListener("htmx:beforeSwap", () => (top = log.scrollTop));
log.addEventListener("htmx:afterSwap", scroll);
new ResizeObserver(() => ((width = log.clientWidth), follows && scroll())).observe(log);

const typed = () => draft.value.slice(0, draft.selectionStart).match(/(?<![\w@])@([\p{L}\d_-]*)$/u);
let offered = [], chosen = 0;

function offer(names) {
  offered = names;
  list.hidden = !names.length;
  list.replaceChildren(...names.map((name, n) => {
    const item = Object.assign(document.createElement("li"), { textContent: name, role: "option", id: `mention-${n}` });
    item.ariaSelected = n === chosen;
    item.onmousedown = (event) => (event.preventDefault(), complete(name));
    return item;
  }));
  if (names.length) draft.setAttribute("aria-activedescendant", `mention-${chosen}`);
  else draft.removeAttribute("aria-activedescendant");
}

function complete(name) {
  draft.setRangeText(`@${name} `, typed().index, draft.selectionStart, "end");
  offer([]);
}

draft.value ||= sessionStorage.getItem(place) ?? "";
draft.addEventListener("blur", () => offer([]));
draft.addEventListener("input", () => {
  const start = typed()?.[1].toLowerCase(), names = log.firstElementChild.dataset.names.split(" ");
  chosen = 0;
  offer(names.filter((name) => name && start !== undefined && name.startsWith(start)).slice(0, 8));
  sessionStorage.setItem(place, draft.value);
});
draft.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: offered.length - 1 }[event.key];
  if (offered.length && step !== undefined) {
    chosen = (chosen + step) % offered.length;
    offer(offered);
  } else if (offered.length && ["Enter", "Tab"].includes(event.key)) complete(offered[chosen]);
  else if (offered.length && event.key === "Escape") offer([]);
  else if (event.key === "Enter" && !event.shiftKey && !event.isComposing) draft.form.requestSubmit();
  else return;
  event.preventDefault();
});

// A message keeps its nonce until it is confirmed, so a retry never posts it twice.
const waiting = [], nonces = new Map();
const setDraft = (text) => sessionStorage.setItem(place, (draft.value = text));

async function send(text) {
  let isSent = false;
  const note = () => (isSent = true);
  if (!nonces.has(text)) nonces.set(text, nonce());
  draft.form.addEventListener("sent", note);
  const request = { source: draft.form, target: errors, values: { text }, headers: { "X-Once": nonces.get(text) } };
  await htmx.ajax("POST", draft.form.action, request).catch(() => {});
  draft.form.removeEventListener("sent", note);
  if (isSent) nonces.delete(text);
  return isSent;
}

draft.form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!draft.value.trim()) return;
  const isFirst = waiting.push(draft.value) === 1;
  setDraft("");
  if (!isFirst) return;
  while (waiting.length && (await send(waiting[0]))) waiting.shift();
  if (waiting.length) return setDraft([...waiting.splice(0), draft.value].filter(Boolean).join("\n"));
  follows = true;
  scroll();
  document.getElementById("latest")?.click();
});
