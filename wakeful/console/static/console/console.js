// What htmx leaves to do: countdowns, calm polling, and the message box.
"use strict";

const on = (name, handle) => document.addEventListener(name, handle);
const UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

function countDown() {
  for (const time of document.querySelectorAll("[data-countdown]")) {
    const seconds = Math.round((Date.parse(time.dateTime) - Date.now()) / 1000);
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size * (size > 1 ? 1.5 : 1)) ?? [];
    const amount = `${Math.round(Math.abs(seconds) / size)} ${unit}`;
    time.textContent = !unit ? "now" : seconds > 0 ? `in ${amount}` : `${amount} ago`;
  }
}
countDown();
setInterval(countDown, 1000);
on("htmx:afterSwap", countDown);

// A live part tells the server what it has, and is left alone if that is still so.
on("htmx:configRequest", ({ detail, target }) => {
  if (target.dataset.live) detail.headers["X-Digest"] = target.dataset.live;
});
on("htmx:beforeRequest", (event) => {
  if ("live" in event.target.dataset && document.hidden) event.preventDefault();
});
on("htmx:afterRequest", ({ detail, target }) => {
  if ("live" in target.dataset && detail.successful) target.dataset.live = detail.xhr.getResponseHeader("X-Digest");
});
for (const name of ["htmx:sendError", "htmx:responseError"]) {
  on(name, () => {
    const toast = Object.assign(document.createElement("p"), { className: "toast error" });
    toast.textContent = "Wakeful did not answer. What you typed is still here.";
    document.getElementById("toasts").replaceChildren(toast);
  });
}

on("change", ({ target }) => target.matches("[data-submit-on-change] select") && target.form.submit());
on("click", (event) => {
  const { confirm: question, close } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
  if (close) document.querySelector(close).replaceChildren();
});

// Messages follow the newest, unless the reader has scrolled up.
const log = document.querySelector("[data-follow]");
if (log) {
  let top = Infinity;
  const scroll = () => log.scrollTo(0, Math.min(top, log.scrollHeight));
  log.addEventListener("htmx:beforeSwap", () => {
    top = log.scrollHeight - log.scrollTop - log.clientHeight < 40 ? Infinity : log.scrollTop;
  });
  log.addEventListener("htmx:afterSwap", scroll);
  on("sent", () => log.scrollTo(0, log.scrollHeight));
  scroll();
}

const draft = document.getElementById("draft");
if (draft) {
  const list = document.getElementById("mentions");
  const place = `draft ${location.pathname} ${draft.form.thread.value}`;
  const typed = () => draft.value.slice(0, draft.selectionStart).match(/(?<![\w@])@([\p{L}\d_-]*)$/u);
  let offered = [], chosen = 0, sending = "";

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
    const start = typed()?.[1].toLowerCase();
    chosen = 0;
    offer(draft.dataset.names.split(" ").filter((name) => name && start !== undefined && name.startsWith(start)).slice(0, 8));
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
  draft.form.addEventListener("htmx:beforeRequest", () => (sending = draft.value));
  // Whatever was typed while it was on its way stays.
  on("sent", () => sessionStorage.setItem(place, (draft.value = draft.value.replace(sending, ""))));
}
