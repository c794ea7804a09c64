// The parts of the page that follow the conversation's state.
import { inspect, inspected, isComposing, tell } from "./app.js";
import { wireComposer } from "./composer.js";
import { isWaitingFor } from "./drafts.js";
import { parse } from "./morph.js";
import { lastTurn, thread } from "./thread.js";

const main = document.getElementById("main");
const message = document.getElementById("message");
let acted = null;
let shown = { ...lastTurn()?.dataset };

function reflectState() {
  const now = { ...lastTurn()?.dataset };
  main.dataset.state =
    { undefined: "empty", queued: "busy", running: "busy", waiting: "waiting" }[now.status] ?? "idle";
  if (message) document.getElementById("send").disabled = main.dataset.state === "busy";
  if (now.turn && (now.turn !== shown.turn || now.status !== shown.status) && main.dataset.state !== "busy")
    announce();
  const open = inspected();
  if (open && now.turn && [now.turn, shown.turn].includes(open.of)) {
    inspect(open.url.replace(/\d+/, now.turn)).catch(() => {});
  }
  const link = document.querySelector("#conversations [aria-current]");
  if (link) link.dataset.state = now.status ?? "";
  shown = now;
}

// An action's own button often goes away with the redraw, and would take the keyboard's place with it.
function keepFocus() {
  if (!acted || (acted.button.isConnected && acted.button.checkVisibility({ visibilityProperty: true })))
    return;
  const arrows = acted.label
    ? [...thread.querySelectorAll(`[data-depth="${acted.depth}"] .versions button:enabled`)]
    : [];
  const next = arrows.find((arrow) => arrow.ariaLabel === acted.label) ?? arrows[0];
  const isLost = [document.body, acted.button].includes(document.activeElement);
  if (isLost && (next || matchMedia("(hover: hover)").matches))
    (next ?? message)?.focus({ preventScroll: true });
  acted = null;
}

function announce() {
  const parts = lastTurn().querySelectorAll(".approval > p, .answer, .failure p, .state");
  document.getElementById("announcer").textContent = [...parts]
    .map((part) => part.textContent.slice(0, 600))
    .join(" ");
}

function showLink(html, moveToTop) {
  const link = parse(html).firstElementChild;
  const list = document.getElementById("conversations");
  document.getElementById(link.id)?.replaceWith(link);
  if (moveToTop) {
    list.querySelector("p")?.remove();
    if (list.firstElementChild?.textContent !== list.dataset.today) {
      list.prepend(Object.assign(document.createElement("h2"), { textContent: list.dataset.today }));
    }
    list.firstElementChild.after(link);
  }
  const title = link.firstElementChild.textContent;
  document.getElementById("title").textContent = document.querySelector("#rename input").value = title;
  document.title = `${title} · ${document.querySelector(".brand").textContent.trim()}`;
  link.dataset.state = lastTurn()?.dataset.status ?? "";
}

function reopenEdits() {
  for (const { dataset } of thread.querySelectorAll(".turn")) {
    if (!isWaitingFor(`/turns/${dataset.turn}/branch/`, "text")) continue;
    htmx.ajax("GET", `/turns/${dataset.turn}/edit/`, {
      target: `#question-${dataset.turn}`,
      swap: "beforeend",
    });
  }
}

main.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || !event.target.matches("textarea")) return;
  // A phone's keyboard has no Shift and Enter, so there Enter makes the new line.
  const isOnScreenKeyboard = matchMedia("(pointer: coarse)").matches && !event.ctrlKey && !event.metaKey;
  if (isComposing(event) || isOnScreenKeyboard) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});
document.getElementById("rename").addEventListener("htmx:afterRequest", ({ detail, currentTarget }) => {
  if (detail.successful) {
    showLink(detail.xhr.responseText, false);
    tell();
  }
  currentTarget.close();
});
thread.addEventListener("htmx:beforeRequest", ({ target, detail }) => {
  const label = target.matches(".versions button") && target.ariaLabel;
  if (detail.requestConfig.verb === "post")
    acted = { button: document.activeElement, label, depth: target.closest(".turn").dataset.depth };
});
thread.addEventListener("drawn", reflectState);
thread.addEventListener("drawn", keepFocus);
if (message) wireComposer((link) => showLink(link, true));
reflectState();
reopenEdits();
