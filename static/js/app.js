// What every signed-in page shares: requests, errors, menus, dialogs and the inspector.
import { morphChildren, parse } from "./morph.js";

const toast = document.getElementById("toast");
const inspector = document.getElementById("inspector");
const sidebar = document.getElementById("sidebar");
let toastTimer;
let inspections = 0;
let inspectorOpener;

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("");

export function warn(text) {
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 8000);
}

// Rejects with a message for the reader.
export async function load(url) {
  const options = { headers: { "HX-Request": "true" }, signal: AbortSignal.timeout(15_000) };
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(toast.dataset.offline)));
  if (response.status === 401) location.reload();
  const text = await response.text();
  if (response.ok) return { text, headers: response.headers };
  throw Object.assign(new Error(explain(response.headers.get("Content-Type"), text)), { status: response.status });
}

export const inspected = () => (inspector.hidden ? null : inspector.firstElementChild?.dataset);

export async function inspect(url) {
  const mine = ++inspections;
  const { text } = await load(url);
  if (mine !== inspections) return;
  morphChildren(inspector, parse(text));
  inspector.hidden = false;
}

function closeInspector() {
  inspections++;
  inspector.hidden = true;
  inspectorOpener?.focus();
}

function dismiss(element) {
  const around = element.parentElement;
  element.remove();
  around.querySelector("button")?.focus();
}

function explain(type, text) {
  return type?.startsWith("text/plain") ? text : toast.dataset.offline;
}

function showSidebar(open) {
  sidebar.classList.toggle("open", open);
  document.querySelector("[data-toggle]").ariaExpanded = open;
}

async function onInspect(button) {
  const { dataset } = button;
  if (!inspector.contains(button)) inspectorOpener = button;
  const url = dataset.inspect || [...document.querySelectorAll(".turn [data-inspect]")].at(-1).dataset.inspect;
  const wasHidden = inspector.hidden;
  if (!dataset.inspect && !wasHidden) return closeInspector();
  await inspect(url).catch((error) => warn(error.message));
  if (wasHidden) inspector.querySelector("[aria-pressed=true]")?.focus();
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target) || target.matches("a, button")) menu.open = false;
  }
  if (!sidebar.contains(target)) showSidebar(target.matches("[data-toggle]"));
  if (target.matches("[data-open]")) {
    target.closest(".menu").firstElementChild.focus(); // a dialog gives the focus back to where it was
    document.getElementById(target.dataset.open).showModal();
  }
  if (target.matches("[data-close]")) target.closest("dialog").close();
  if (target.matches("[data-dismiss]")) dismiss(target.closest(target.dataset.dismiss || "form"));
  if (target.matches("[data-inspect]")) onInspect(target);
  if (target.matches("[data-inspect-close]")) closeInspector();
  if (target === toast) toast.textContent = "";
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape") return;
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = false;
  if (inspector.contains(target)) closeInspector();
  if (target.closest(".edit")) dismiss(target.closest(".edit"));
  showSidebar(false);
});
document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = document.querySelector("meta[name=csrf-token]").content;
  if (detail.elt.matches("[data-keyed]")) detail.parameters.key = randomKey();
});
document.addEventListener("htmx:afterSettle", ({ target }) => {
  target.querySelector(".errorlist")?.scrollIntoView({ block: "center" });
  const edited = target.querySelector(".edit textarea");
  edited?.setSelectionRange(edited.value.length, edited.value.length);
});
document.addEventListener("htmx:sendError", () => warn(toast.dataset.offline));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  warn(explain(xhr.getResponseHeader("Content-Type"), xhr.responseText));
});

document.cookie = `time_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
