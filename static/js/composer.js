// The message box and its draft.
import { load, randomKey } from "./app.js";
import { dropDraft, readDraft, saveDraft } from "./drafts.js";
import { expectFrame } from "./socket.js";
import { readSwitches, restoreSwitches, wireSwitches } from "./switches.js";
import { follow, lastTurn, thread } from "./thread.js";

const main = document.getElementById("main");
const composer = document.getElementById("composer");
const message = document.getElementById("message");
// The last message sent, until it is known to have arrived: { text, key, address }.
let unconfirmed = null;

// The key names this text, so sending it again after a lost reply cannot ask twice.
function setDraft(text, key = randomKey()) {
  if (message.value !== text) message.value = text;
  composer.elements.key.value = key;
  if (text) saveDraft(location.pathname, { text, key, unconfirmed, switches: readSwitches() });
  else dropDraft(location.pathname);
}

const saveAsItIs = () => setDraft(message.value, composer.elements.key.value);

// Only what was typed after the message stays in the box.
function confirmArrival(address) {
  const sent = unconfirmed?.text ?? "";
  unconfirmed = null;
  dropDraft(location.pathname);
  history.replaceState(null, "", address);
  setDraft(message.value.startsWith(sent) ? message.value.slice(sent.length) : message.value);
  if (address !== thread.dataset.url) location.reload();
}

function onSending({ parameters: { text, key, starter } }) {
  unconfirmed = starter ? null : { text, key, address: thread.dataset.url };
  saveAsItIs();
}

function onSent(xhr, showLink) {
  confirmArrival(xhr.getResponseHeader("X-Conversation"));
  showLink(xhr.responseText);
  follow();
  if (lastTurn()?.dataset.turn !== xhr.getResponseHeader("X-Turn")) expectFrame(300, true);
}

// A message whose reply was lost has arrived all the same if its turn shows up.
function lookForArrival() {
  const isShown = unconfirmed && thread.querySelector(`[data-key="${unconfirmed.key}"]`);
  if (!isShown || composer.matches(".htmx-request")) return;
  confirmArrival(thread.dataset.url);
  htmx.ajax("GET", "/c/", "#conversations");
}

// A new chat has another id after a reload, so the message would be in the conversation of the old one.
async function lookForArrivalElsewhere() {
  const address = unconfirmed?.address ?? thread.dataset.url;
  if (address === thread.dataset.url) return;
  const reply = await load(`${address}latest/`).catch(() => null);
  if (reply?.text && unconfirmed?.address === address) confirmArrival(address);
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

function onClick({ target }) {
  if (target.matches("[data-starter]")) sendStarter(target.textContent);
  if (target.id === "stop") {
    htmx.ajax("POST", `/turns/${lastTurn().dataset.turn}/stop/`, { source: target, swap: "none" });
  }
  if (target.matches("#stop, #send, [data-starter]") && matchMedia("(hover: hover)").matches) message.focus();
}

function restoreDraft() {
  const draft = readDraft(location.pathname);
  if (!draft) return setDraft(message.value);
  unconfirmed = draft.unconfirmed;
  restoreSwitches(draft.switches);
  setDraft(draft.text, draft.key);
  lookForArrival();
  lookForArrivalElsewhere();
}

export function wireComposer(showLink) {
  wireSwitches();
  restoreDraft();
  message.addEventListener("input", () => setDraft(message.value));
  composer.addEventListener("change", saveAsItIs);
  composer.addEventListener("htmx:confirm", (event) => {
    const cannotSend = !message.value.trim() || main.dataset.state === "busy";
    if (event.target === composer && cannotSend) event.preventDefault();
  });
  composer.addEventListener("htmx:beforeRequest", ({ target, detail }) => {
    if (target === composer) onSending(detail.requestConfig);
  });
  composer.addEventListener("htmx:afterRequest", ({ target, detail }) => {
    if (target !== composer) return;
    if (detail.successful) onSent(detail.xhr, showLink);
    else lookForArrival();
  });
  thread.addEventListener("drawn", lookForArrival);
  main.addEventListener("click", onClick);
}
