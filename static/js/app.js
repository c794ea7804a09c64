// What every signed-in page shares: requests, errors, menus, dialogs and the inspector.
import "./drafts.js";
import { morphChildren, parse } from "./morph.js";

export const csrfToken = document.querySelector("meta[name=csrf-token]").content;
const toast = document.getElementById("toast");
const inspector = document.getElementById("inspector");
const sidebar = document.getElementById("sidebar");
let toastTimer;
let inspections = 0;
let inspectorOpener;
// A control keeps its key until its request has succeeded, so trying again after a lost reply acts once.
const requestKeys = new WeakMap();

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("");

// Safari ends the composition before the key that confirms it, and marks that key with 229.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

function showToast(text, isGood) {
  toast.textContent = text;
  toast.classList.toggle("is-good", isGood);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), isGood ? 4000 : 8000);
}

export const warn = (text) => showToast(text, false);
export const tell = (text = toast.dataset.saved) => showToast(text, true);

// With a body, it is a POST. Rejects with a message for the reader.
export async function load(url, body) {
  const headers = { "HX-Request": "true", "X-CSRFToken": csrfToken };
  const options = { method: body ? "POST" : "GET", body, headers, signal: AbortSignal.timeout(15_000) };
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(toast.dataset.offline)));
  if (response.status === 401) location.reload();
  const text = await response.text();
  if (response.ok) return { text, headers: response.headers };
  throw Object.assign(new Error(explain(response.headers.get("Content-Type"), text)), {
    status: response.status,
  });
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
  const url =
    dataset.inspect || [...document.querySelectorAll(".turn [data-inspect]")].at(-1).dataset.inspect;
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
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key !== "Escape" || isComposing(event)) return;
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (menu.contains(target)) menu.firstElementChild.focus();
    menu.open = false;
  }
  if (inspector.contains(target)) closeInspector();
  const edited = target.closest(".edit")?.elements.text;
  if (edited && edited.value === edited.defaultValue) dismiss(edited.form);
  showSidebar(false);
});
document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken;
  if (!detail.elt.matches("[data-keyed]")) return;
  if (!requestKeys.has(detail.elt)) requestKeys.set(detail.elt, randomKey());
  detail.parameters.key = requestKeys.get(detail.elt);
});
document.addEventListener(
  "htmx:afterRequest",
  ({ detail }) => detail.successful && requestKeys.delete(detail.elt),
);
document.addEventListener("input", ({ target }) => requestKeys.delete(target.form));
document.addEventListener("htmx:afterSettle", ({ target }) => {
  target.querySelector(".errorlist")?.scrollIntoView({ block: "center" });
  const edited = target.querySelector(".edit textarea");
  edited?.setSelectionRange(edited.value.length, edited.value.length);
});
document.addEventListener("htmx:sendError", () => warn(toast.dataset.offline));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  warn(explain(xhr.getResponseHeader("Content-Type"), xhr.responseText));
});
document.addEventListener("saved", () => tell());
if (toast.dataset.news) tell(toast.dataset.news);
