// Every page works without this. It only saves the customer a reload.
const { pollUrl, state, next } = document.body.dataset;
const FIRST_WAIT = 1500;
const LONGEST_WAIT = 30000;
let wait = FIRST_WAIT;
let timer;
let leaving = false;

async function poll() {
  clearTimeout(timer);
  if (document.hidden || leaving) return;
  const reply = await fetch(pollUrl).catch(() => null);
  const changed = reply?.ok ? (await reply.text()) !== state : reply?.status === 410;
  if (leaving) return;
  if (changed) return location.replace(next);
  wait = Math.min(wait * 1.2, LONGEST_WAIT);
  timer = setTimeout(poll, wait);
}

if (pollUrl) {
  timer = setTimeout(poll, wait);
  document.addEventListener("visibilitychange", () => {
    wait = FIRST_WAIT;
    poll();
  });
}

// A refresh must not wipe what is being typed, or cut across a form on its way to the cashier.
document.addEventListener("input", (event) => (leaving ||= event.target.type !== "checkbox"));
document.addEventListener("submit", (event) => {
  leaving = true;
  event.submitter?.classList.add("busy");
});
window.addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.addEventListener("click", () => print());
}
