// The console's line of filters, which live in the address. It fires "filtered" once new results are shown.
import { load, warn } from "./app.js";
import { parse } from "./morph.js";

const filter = document.getElementById("filter");
const results = () => document.getElementById("results");
const needsALook = document.getElementById("needs-a-look");
const isLooking = () => filter.elements.flag.value !== "" && filter.elements.verdict.value === "none";
let filterings = 0;
let typing;

function reflect() {
  for (const select of filter.querySelectorAll(":scope > select:not([name=when])")) {
    select.classList.toggle("is-on", select.value !== "");
  }
  needsALook?.classList.toggle("is-on", isLooking());
  needsALook?.setAttribute("aria-pressed", isLooking());
  const chosen = [...filter.querySelectorAll(".menu [name]")].filter((field) => field.value);
  const inUse = chosen.length - (needsALook && isLooking() && filter.elements.flag.value === "any" ? 2 : 0);
  document.getElementById("more-count").textContent = inUse || "";
  filter.querySelector(".menu summary").classList.toggle("is-on", inUse > 0);
}

async function apply() {
  const mine = ++filterings;
  const query = new URLSearchParams([...new FormData(filter)].filter(([, value]) => value));
  results().classList.add("loading");
  const reply = await load(`?${query}`).catch(({ message }) => warn(message));
  if (mine !== filterings) return;
  history.replaceState(null, "", `?${query}`);
  if (reply) {
    const page = parse(reply.text);
    for (const id of ["results", "sections"]) {
      document.getElementById(id).replaceWith(page.getElementById(id));
      htmx.process(document.getElementById(id));
    }
  } else {
    // The old list, and its export, must not pass for the new filter's.
    results().replaceWith(document.getElementById("filter-failed").content.cloneNode(true));
    document.querySelector("#sections .menu")?.remove();
  }
  document.dispatchEvent(new Event("filtered"));
}

function onChange({ target }) {
  const { when, since, until } = filter.elements;
  if (target === when && when.value) since.value = until.value = "";
  if (target === since || target === until) {
    const hasDates = Boolean(since.value || until.value);
    if (!when.querySelector("[value='']")) when.add(new Option(filter.dataset.chosenDates, ""));
    when.value = hasDates ? "" : "all";
  }
  reflect();
  clearTimeout(typing);
  typing = setTimeout(apply, target.matches("select") ? 0 : 300);
}

// "Needs a look" stands for two filters: any flag, and no verdict.
function toggleNeedsALook() {
  const { flag, verdict } = filter.elements;
  const wasOn = isLooking();
  flag.value = wasOn ? "" : flag.value || "any";
  verdict.value = wasOn ? "" : "none";
  onChange({ target: flag });
}

if (filter) {
  needsALook?.addEventListener("click", toggleNeedsALook);
  filter.addEventListener("input", onChange);
  filter.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("click", ({ target }) => target.matches("[data-filter-again]") && apply());
  reflect();
}
