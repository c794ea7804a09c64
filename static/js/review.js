// The log of calls: a list that stays current, the pane of one call, and j and k.
import { load, warn } from "./app.js";
import { restoreFields } from "./drafts.js";
import { parse } from "./morph.js";
import { placeBars } from "./trace.js";
import { hasUnsavedNote, saveNote } from "./verdict.js";

const POLL_MS = 2000;
const detail = document.getElementById("detail");
const rows = () => [...document.querySelectorAll("#calls > [data-call]")];
let polledAt = Date.now();
const queryInAddress = () =>
  `${new URLSearchParams([...new URL(location).searchParams].filter(([name]) => name !== "call"))}`;
let shownQuery = queryInAddress();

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
  const pressed = detail.contains(document.activeElement) && document.activeElement.dataset.step;
  detail.replaceChildren(parse(html || ""));
  restoreFields(detail);
  detail.hidden = !html;
  htmx.process(detail);
  placeBars(detail);
  detail.querySelector(".step[open]")?.scrollIntoView({ block: "nearest" });
  if (pressed) detail.querySelector(`header [data-step="${pressed}"]`)?.focus();
  document.querySelector("#calls > [aria-current]")?.scrollIntoView({ block: "nearest" });
}

function step(by) {
  const all = rows();
  const at = all.findIndex((row) => row.dataset.call === detail.dataset.call);
  all
    .slice(Math.max(0, at), at + 5)
    .map((row) => row.nextElementSibling)
    .find(isGap)
    ?.querySelector("button")
    .click();
  const row = all[Math.max(0, at + by)];
  if (row) open(row.dataset.call);
}

// "Show more" ends the list, and also stands for the rest when more calls came at once than a page holds.
const isGap = (node) => node?.matches(".gap");
const isOlder = ({ dataset: a }, { dataset: b }) => a.at < b.at || (a.at === b.at && +a.call < +b.call);

function merge(fresh) {
  const list = document.getElementById("calls");
  const more = fresh.querySelector(".gap");
  const last = () => document.getElementById(`row-${more.dataset.after}`);
  const leavesGap = more && !last();
  for (const row of fresh.querySelectorAll("[data-call]")) {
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
  if (!successful || !target.matches("#calls button")) return;
  target.closest(".gap").remove();
  merge(parse(xhr.responseText));
}

async function poll() {
  const results = document.getElementById("results");
  const unfinished = rows()
    .filter((row) => ["queued", "running", "awaiting_approval"].includes(row.dataset.status))
    .slice(0, 50);
  const away = Math.ceil((Date.now() - polledAt) / 1000);
  const url = `${results.dataset.rows}&away=${away}&open=${unfinished.map((row) => row.dataset.call)}`;
  const reply = !document.hidden && results.dataset.rows && (await load(url).catch(() => null));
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

document.addEventListener("filtered", () => {
  shownQuery = queryInAddress();
  open("");
});
document.addEventListener("click", (event) => {
  const row = event.target.closest("#calls > [data-call]");
  if (row && !event.metaKey && !event.ctrlKey) {
    event.preventDefault();
    open(row.dataset.call);
  }
  const by = event.target.closest("#detail > header") && event.target.dataset.step;
  if (by === "close") open("");
  else if (by) step(Number(by));
});
document.addEventListener("keydown", ({ key, target, metaKey, ctrlKey }) => {
  if (metaKey || ctrlKey || target.matches("input, textarea, select")) return;
  if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  if (key === "Escape" && !target.closest("#inspector, dialog, .menu")) open("");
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
