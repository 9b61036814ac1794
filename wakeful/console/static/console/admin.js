// An action that can't be undone asks first.
"use strict";

const FINAL = ["cancel", "done", "deny", "skip", "remove", "revoke", "dissolve", "erase", "drop", "rotate_secret"];

document.getElementById("changelist-form")?.addEventListener("submit", (event) => {
  const action = event.target.querySelector("select[name=action]")?.selectedOptions[0];
  const count = event.target.querySelector(".action-counter")?.textContent.trim();
  if (FINAL.includes(action?.value) && !confirm(`${action.text} (${count})? That can't be undone.`)) event.preventDefault();
});
