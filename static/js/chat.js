// The composer, and the parts of the page that follow the conversation's state.
import { inspect, inspected, randomKey } from "./app.js";
import { parse } from "./morph.js";
import { expectFrame } from "./socket.js";
import { follow, lastTurn, thread } from "./thread.js";

const main = document.getElementById("main");
const composer = document.getElementById("composer");
const message = document.getElementById("message");
const draftName = () => `draft ${location.pathname}`;
let acted = null;
let shown = { ...lastTurn()?.dataset };

function reflectState() {
  const now = { ...lastTurn()?.dataset };
  main.dataset.state = { undefined: "empty", queued: "busy", running: "busy", waiting: "waiting" }[now.status] ?? "idle";
  if (now.turn && (now.turn !== shown.turn || now.status !== shown.status) && main.dataset.state !== "busy") announce();
  const open = inspected();
  if (open && now.turn && [now.turn, shown.turn].includes(open.of)) {
    inspect(open.url.replace(/\d+/, now.turn)).catch(() => {});
  }
  shown = now;
}

// An action's own button often goes away with the redraw, and would take the keyboard's place with it.
function keepFocus() {
  if (!acted || (acted.button.isConnected && acted.button.checkVisibility({ visibilityProperty: true }))) return;
  const arrows = acted.label ? [...thread.querySelectorAll(`[data-depth="${acted.depth}"] .versions button:enabled`)] : [];
  const next = arrows.find((arrow) => arrow.ariaLabel === acted.label) ?? arrows[0];
  const isLost = [document.body, acted.button].includes(document.activeElement);
  if (isLost && (next || matchMedia("(hover: hover)").matches)) (next ?? message)?.focus({ preventScroll: true });
  acted = null;
}

function announce() {
  const parts = lastTurn().querySelectorAll(".approval > p, .answer, .failure p, .state");
  document.getElementById("announcer").textContent = [...parts].map((part) => part.textContent.slice(0, 600)).join(" ");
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
  document.title = `${title} · Tracechat`;
}

// The key names this text, so sending it again after a lost reply cannot ask twice.
function setDraft(text, key = randomKey()) {
  if (message.value !== text) message.value = text;
  composer.elements.key.value = key;
  sessionStorage.setItem(draftName(), JSON.stringify([text, key]));
}

function onSent({ detail: { successful, xhr, requestConfig } }) {
  if (!successful) return;
  const sent = requestConfig.parameters.text;
  sessionStorage.removeItem(draftName());
  history.replaceState(null, "", thread.dataset.url);
  setDraft(message.value.startsWith(sent) ? message.value.slice(sent.length) : message.value);
  showLink(xhr.responseText, true);
  follow();
  if (lastTurn()?.dataset.turn !== xhr.getResponseHeader("X-Turn")) expectFrame(300, true);
}

function reflectTools() {
  const ticked = [...composer.querySelectorAll("[name=tools]:checked")].map((box) => box.value);
  const choice = composer.elements.tool_choice;
  document.getElementById("tool-count").textContent = ticked.length;
  for (const option of [...choice.options].slice(2)) {
    option.disabled = option.index === 2 ? !ticked.length : !ticked.includes(option.value);
  }
  if (choice.selectedOptions[0].disabled) choice.value = "auto";
}

function wireComposer() {
  setDraft(...(JSON.parse(sessionStorage.getItem(draftName())) ?? [message.value]));
  message.addEventListener("input", () => setDraft(message.value));
  composer.addEventListener("change", reflectTools);
  composer.addEventListener("htmx:confirm", (event) => {
    if (event.target === composer && (!message.value.trim() || main.dataset.state === "busy")) event.preventDefault();
  });
  composer.addEventListener("htmx:afterRequest", (event) => event.target === composer && onSent(event));
  main.addEventListener("click", ({ target }) => {
    if (target.matches("[data-starter]")) {
      setDraft(target.textContent);
      composer.requestSubmit();
    }
    if (target.id === "stop") htmx.ajax("POST", `/turns/${lastTurn().dataset.turn}/stop/`, { source: target, swap: "none" });
    if (target.matches("#stop, #send, [data-starter]") && matchMedia("(hover: hover)").matches) message.focus();
  });
}

main.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || !event.target.matches("textarea")) return;
  // Safari ends the composition before the Enter that confirms it, and marks that key with 229.
  if (event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});
document.getElementById("rename").addEventListener("htmx:afterRequest", ({ detail, currentTarget }) => {
  if (detail.successful) showLink(detail.xhr.responseText, false);
  currentTarget.close();
});
thread.addEventListener("htmx:beforeRequest", ({ target, detail }) => {
  const label = target.matches(".versions button") && target.ariaLabel;
  if (detail.requestConfig.verb === "post") acted = { button: document.activeElement, label, depth: target.closest(".turn").dataset.depth };
});
thread.addEventListener("drawn", reflectState);
thread.addEventListener("drawn", keepFocus);
if (composer) wireComposer();
reflectState();
