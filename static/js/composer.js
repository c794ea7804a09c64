// The message box, with its draft and its switches.
import { randomKey } from "./app.js";
import { dropDraft, readDraft, saveDraft } from "./drafts.js";
import { expectFrame } from "./socket.js";
import { follow, lastTurn, thread } from "./thread.js";

const main = document.getElementById("main");
const composer = document.getElementById("composer");
const message = document.getElementById("message");

// The key names this text, so sending it again after a lost reply cannot ask twice.
function setDraft(text, key = randomKey()) {
  if (message.value !== text) message.value = text;
  composer.elements.key.value = key;
  if (text) saveDraft(location.pathname, [text, key]);
  else dropDraft(location.pathname);
}

function onSent({ xhr, requestConfig: { parameters } }, showLink) {
  const isUnsent = parameters.starter || !message.value.startsWith(parameters.text);
  const rest = isUnsent ? message.value : message.value.slice(parameters.text.length);
  // Another conversation has this message if it was first sent before a reload, and its reply was lost.
  const address = xhr.getResponseHeader("X-Conversation");
  dropDraft(location.pathname);
  history.replaceState(null, "", address);
  setDraft(rest);
  if (address !== thread.dataset.url) return location.reload();
  showLink(xhr.responseText);
  follow();
  if (lastTurn()?.dataset.turn !== xhr.getResponseHeader("X-Turn")) expectFrame(300, true);
}

function sendStarter(text) {
  if (message.value.trim()) {
    const values = { text, key: randomKey(), starter: true };
    htmx.ajax("POST", composer.getAttribute("hx-post"), { source: composer, values, swap: "none" });
  } else {
    setDraft(text);
    composer.requestSubmit();
  }
}

function reflectTools() {
  const ticked = [...composer.querySelectorAll("[name=tools]:checked")].map((box) => box.value);
  const choice = composer.elements.tool_choice;
  document.getElementById("tool-count").textContent = ticked.length;
  for (const option of choice.querySelectorAll("[data-forces]")) {
    option.disabled = option.value === "required" ? !ticked.length : !ticked.includes(option.value);
  }
  if (choice.selectedOptions[0]?.disabled ?? true) choice.value = "auto";
}

// A forced choice is for one message, whether Send, Edit, Regenerate or Retry carried it.
function endForcedChoice({ successful, requestConfig }) {
  const choice = composer.elements.tool_choice;
  const wasCarried = successful && requestConfig.parameters.tool_choice === choice.value;
  if (wasCarried && choice.selectedOptions[0].matches("[data-forces]")) {
    choice.value = choice.dataset.usual;
    reflectTools();
  }
}

function onClick({ target }) {
  if (target.matches("[data-starter]")) sendStarter(target.textContent);
  if (target.id === "stop") htmx.ajax("POST", `/turns/${lastTurn().dataset.turn}/stop/`, { source: target, swap: "none" });
  if (target.matches("#stop, #send, [data-starter]") && matchMedia("(hover: hover)").matches) message.focus();
}

export function wireComposer(showLink) {
  setDraft(...(readDraft(location.pathname) ?? [message.value]));
  message.addEventListener("input", () => setDraft(message.value));
  composer.addEventListener("change", reflectTools);
  composer.addEventListener("htmx:afterSettle", reflectTools);
  composer.addEventListener("htmx:confirm", (event) => {
    const cannotSend = !message.value.trim() || main.dataset.state === "busy";
    if (event.target === composer && cannotSend) event.preventDefault();
  });
  composer.addEventListener("htmx:afterRequest", ({ target, detail }) => {
    if (target === composer && detail.successful) onSent(detail, showLink);
  });
  main.addEventListener("htmx:afterRequest", ({ detail }) => endForcedChoice(detail));
  main.addEventListener("click", onClick);
}
