// Update countdowns, and offer to switch to the browser's time zone.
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
document.addEventListener("htmx:afterSwap", countDown);

const offer = document.getElementById("other-zone");
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone, pair = `${offer.dataset.zone} ${zone}`;
if (-new Date().getTimezoneOffset() * 60 !== Number(offer.dataset.offset) && localStorage.keptZone !== pair) {
  const use = offer.querySelector("[formaction]"), keep = offer.querySelector("[type=button]");
  offer.querySelector("span").textContent = zone;
  if (use) use.formAction += `?name=${encodeURIComponent(zone)}`;
  keep.onclick = () => ((localStorage.keptZone = pair), (offer.hidden = true));
  offer.hidden = false;
}
