// The composer's assistant, tool switches and tool choice.

const composer = document.getElementById("composer");
const choice = () => composer.elements.tool_choice;
const boxes = () => [...composer.querySelectorAll("[name=tools]")];
const isForced = () => choice().selectedOptions[0].matches("[data-forces]");
// What the choice goes back to after a forced message.
let unforced;

export function readSwitches() {
  const on = boxes().filter((box) => box.checked);
  const listed = composer.elements.tools_listed.value.split(" ");
  return {
    assistant: composer.elements.assistant.value,
    off: listed.filter((name) => !on.some((box) => box.value === name)),
    choice: choice().value,
  };
}

export function restoreSwitches(saved) {
  const { assistant, tools_listed: listed } = composer.elements;
  for (const box of boxes()) box.checked = !saved.off.includes(box.value);
  listed.value = [listed.value, ...saved.off].join(" ");
  choice().value = saved.choice;
  reflect();
  const isOffered = [...assistant.options].some((option) => option.value === saved.assistant);
  if (isOffered && assistant.value !== saved.assistant && !location.search) {
    assistant.value = saved.assistant;
    htmx.process(composer);
    htmx.trigger(assistant, "change");
  }
}

function reflect() {
  const on = boxes()
    .filter((box) => box.checked)
    .map((box) => box.value);
  document.getElementById("tool-count").textContent = on.length;
  const warning = document.getElementById("too-many-tools");
  warning.hidden = on.length <= Number(warning.dataset.most);
  for (const option of choice().querySelectorAll("[data-forces]")) {
    option.disabled = option.value === "required" ? !on.length : !on.includes(option.value);
  }
  if (choice().selectedOptions[0]?.disabled ?? true) choice().value = "auto";
  if (!isForced()) unforced = choice().value;
  // The menu is shut, so its button shows any choice but the ordinary one.
  const shown = document.getElementById("tool-choice");
  shown.textContent = choice().value === "auto" ? "" : `· ${choice().selectedOptions[0].text}`;
  shown.parentElement.classList.toggle("is-on", choice().value !== "auto");
}

// A forced choice is for one message, whether Send, Edit, Regenerate or Retry carried it.
function endForcedChoice({ detail: { successful, requestConfig } }) {
  if (successful && requestConfig.parameters.tool_choice === choice().value && isForced()) {
    choice().value = unforced === "none" ? "none" : choice().dataset.usual;
    reflect();
  }
}

export function wireSwitches() {
  reflect();
  composer.addEventListener("change", reflect);
  composer.addEventListener("htmx:afterSettle", reflect);
  document.addEventListener("htmx:afterRequest", endForcedChoice);
}
