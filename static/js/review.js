// The console: filters that live in the address, a list that stays current, and j and k.
import { load, warn } from "./app.js";
import { restoreFields } from "./drafts.js";
import { parse } from "./morph.js";
import { placeBars } from "./trace.js";
import { hasUnsavedNote, saveNote } from "./verdict.js";

const POLL_MS = 2000;
const filter = document.getElementById("filter");
const detail = document.getElementById("detail");
const rows = () => [...document.querySelectorAll("#calls > a")];
let filterings = 0;
let typing;
let polledAt = Date.now();
const queryInAddress = () =>
  `${new URLSearchParams([...new URL(location).searchParams].filter(([name]) => name !== "call"))}`;
let shownQuery = queryInAddress();

async function applyFilter() {
  const mine = ++filterings;
  const query = new URLSearchParams([...new FormData(filter)].filter(([, value]) => value));
  document.getElementById("results").classList.add("loading");
  const page = parse((await load(`?${query}`)).text);
  if (mine !== filterings) return;
  history.replaceState(null, "", `?${query}`);
  shownQuery = `${query}`;
  for (const id of ["results", "sections"]) {
    document.getElementById(id).replaceWith(page.getElementById(id));
    htmx.process(document.getElementById(id));
  }
  if (detail) open("");
}

function onFilterChange({ target }) {
  if (target.name === "when") filter.elements.since.value = filter.elements.until.value = "";
  if (target.type === "datetime-local")
    filter.querySelectorAll("[name=when]").forEach((chip) => (chip.checked = false));
  clearTimeout(typing);
  typing = setTimeout(
    () => applyFilter().catch(({ message }) => warn(message)),
    target.matches("[type=radio], select") ? 0 : 300,
  );
}

function markOpenRow() {
  for (const row of rows()) row.ariaCurrent = row.dataset.call === detail.dataset.call ? "true" : null;
}

async function open(call) {
  if (hasUnsavedNote() && !(await saveNote())) return;
  const address = new URL(location);
  if (call) address.searchParams.set("call", call);
  else address.searchParams.delete("call");
  // Opening the pane is a step that Back undoes; moving within it is not.
  history[call && !new URL(location).searchParams.has("call") ? "pushState" : "replaceState"](
    null,
    "",
    address,
  );
  detail.dataset.call = call;
  markOpenRow();
  const html = call && (await load(`/review/calls/${call}/`).catch(({ message }) => warn(message)))?.text;
  if (hasUnsavedNote()) await saveNote(); // typed while this call loaded
  if (detail.dataset.call !== call) return;
  detail.replaceChildren(parse(html || ""));
  restoreFields(detail);
  detail.hidden = !html;
  htmx.process(detail);
  placeBars(detail);
  detail.scrollTop = 0;
  detail.querySelector(".step[open]")?.scrollIntoView({ block: "nearest" });
  document.querySelector("#calls > [aria-current]")?.scrollIntoView({ block: "nearest" });
}

function step(by) {
  const all = rows();
  const at = all.findIndex((row) => row.dataset.call === detail.dataset.call);
  all
    .slice(Math.max(0, at), at + 5)
    .map((row) => row.nextElementSibling)
    .find(isGap)
    ?.click();
  const row = all[Math.max(0, at + by)];
  if (row) open(row.dataset.call);
}

// "Show more" ends the list, and also stands for the rest when more calls came at once than a page holds.
const isGap = (node) => node?.matches("button");
const isOlder = ({ dataset: a }, { dataset: b }) => a.at < b.at || (a.at === b.at && +a.call < +b.call);

function merge(fresh) {
  const list = document.getElementById("calls");
  const more = fresh.querySelector("button");
  const last = () => document.getElementById(`row-${more.dataset.after}`);
  const leavesGap = more && !last();
  for (const row of fresh.querySelectorAll("a")) {
    const old = document.getElementById(row.id);
    const next = old ? null : (rows().find((other) => isOlder(other, row)) ?? null);
    if (!old && !isGap(next ? next.previousElementSibling : list.lastElementChild))
      list.insertBefore(row, next);
    else if (old && old.innerHTML !== row.innerHTML) old.replaceWith(row);
  }
  if (leavesGap && last()) {
    last().after(more);
    htmx.process(more);
  }
  markOpenRow();
}

function showMore({ target, detail: { successful, xhr } }) {
  if (!successful || !target.matches("#calls > button")) return;
  target.remove();
  merge(parse(xhr.responseText));
}

async function poll() {
  const results = document.getElementById("results");
  const unfinished = rows()
    .filter((row) => ["queued", "running", "awaiting_approval"].includes(row.dataset.status))
    .slice(0, 50);
  const away = Math.ceil((Date.now() - polledAt) / 1000);
  const url = `${results.dataset.rows}&away=${away}&open=${unfinished.map((row) => row.dataset.call)}`;
  const reply = !document.hidden && (await load(url).catch(() => null));
  if (reply && results.isConnected) {
    polledAt = Date.now();
    const fresh = parse(reply.text);
    const ended = unfinished.filter(
      (row) => fresh.getElementById(row.id)?.dataset.status !== row.dataset.status,
    );
    for (const row of ended) if (!fresh.getElementById(row.id)) row.remove();
    merge(fresh);
    const isTyping = detail.contains(document.activeElement) && document.activeElement.matches("input");
    if (!isTyping && ended.some((row) => row.dataset.call === detail.dataset.call)) open(detail.dataset.call);
  }
  setTimeout(poll, POLL_MS);
}

filter?.addEventListener("input", onFilterChange);
filter?.addEventListener("submit", (event) => event.preventDefault());
if (detail) {
  document.addEventListener("click", (event) => {
    const row = event.target.closest("#calls > a");
    if (row && !event.metaKey && !event.ctrlKey) {
      event.preventDefault();
      open(row.dataset.call);
    }
    const by = event.target.dataset.step;
    if (by === "close") open("");
    else if (by) step(Number(by));
  });
  document.addEventListener("keydown", ({ key, target, metaKey, ctrlKey }) => {
    if (metaKey || ctrlKey || target.matches("input:not([type=radio]), textarea, select")) return;
    if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    if (key === "Escape" && !target.closest("#inspector")) open("");
  });
  document.addEventListener("htmx:afterRequest", showMore);
  detail.addEventListener("htmx:afterSettle", () => {
    const judged = document.getElementById("judged-row");
    if (judged && document.getElementById(judged.content.firstElementChild.id)) merge(judged.content);
    judged?.remove();
  });
  addEventListener("popstate", () => {
    if (queryInAddress() === shownQuery) open(new URL(location).searchParams.get("call") ?? "");
    else location.reload();
  });
  if (detail.dataset.call) open(detail.dataset.call);
  setTimeout(poll, POLL_MS);
}
