// A reviewer's note is never dropped: it outlasts redraws, and is saved when its call is left.
import { csrfToken, load, warn } from "./app.js";
import { parse } from "./morph.js";

const noteField = () => document.getElementById("verdict-note");
let saving = Promise.resolve();
let typedSince = null;

export const hasUnsavedNote = () => noteField() && noteField().value !== noteField().defaultValue;

// False if the note could not be saved, in which case its call must stay open.
export async function saveNote() {
  await saving;
  if (!hasUnsavedNote()) return true;
  const field = noteField();
  const note = field.value;
  try {
    const { text } = await load(field.form.getAttribute("hx-post"), new FormData(field.form));
    field.defaultValue = field.form.elements.seen_note.value = note;
    const clash = parse(text).querySelector(".notice");
    if (clash) warn(clash.textContent);
    return true;
  } catch (error) {
    warn(error.message);
    return false;
  }
}

function forgetSaved() {
  document.querySelector(".verdict [data-saved]")?.remove();
}

document.addEventListener("input", ({ target }) => target === noteField() && forgetSaved());
document.addEventListener("htmx:beforeSend", ({ target, detail }) => {
  if (target.matches(".verdict"))
    saving = new Promise((resolve) => detail.xhr.addEventListener("loadend", resolve));
});
document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
  if (!target.matches(".verdict")) return;
  const { value } = noteField();
  typedSince = detail.shouldSwap && value !== detail.requestConfig.parameters.note ? value : null;
});
document.addEventListener("htmx:afterSwap", () => {
  if (typedSince === null || !noteField()) return;
  noteField().value = typedSince;
  typedSince = null;
  forgetSaved();
});
addEventListener("pagehide", () => {
  if (!hasUnsavedNote()) return;
  const { form } = noteField();
  const data = new FormData(form);
  data.set("csrfmiddlewaretoken", csrfToken);
  navigator.sendBeacon(form.getAttribute("hx-post"), data);
});
