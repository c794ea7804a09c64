// What a drawn turn does by itself. Exported files carry this script too, so it imports nothing.

// The content security policy forbids style attributes, so timings reach the CSS from here.
export function placeBars(root) {
  for (const trace of root.querySelectorAll(".trace")) {
    const total = Number(trace.dataset.total) || 1;
    trace.style.setProperty("--total", total);
    for (const step of trace.querySelectorAll(".step")) {
      const { start, span, status } = step.dataset;
      step.style.setProperty("--start", start || 0);
      step.style.setProperty("--span", span || (status === "running" ? total : 0));
    }
  }
}

async function textAt(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

async function copy(button) {
  const text = button.dataset.copy
    ? textAt(button.dataset.copy)
    : Promise.resolve(button.closest("[data-copyable]").querySelector("pre, .link code").textContent);
  if (navigator.clipboard) {
    // Safari only allows a write that starts within the click, so the item holds a promise.
    const blob = text.then((value) => new Blob([value], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
  } else {
    // Plain HTTP has no clipboard API.
    const field = Object.assign(document.createElement("textarea"), {
      value: await text,
      className: "unseen",
    });
    button.after(field);
    field.select();
    document.execCommand("copy");
    field.remove();
  }
  button.dataset.copied = "";
  setTimeout(() => delete button.dataset.copied, 1500);
}

const STEPS = "with-model-steps";

// A file opened from disk, or a private window, may have no storage. The choice then lasts for the page.
function withStorage(use) {
  try {
    use(localStorage);
  } catch {}
}

function toggleModelSteps() {
  const isOn = document.documentElement.classList.toggle(STEPS);
  withStorage((storage) => storage.setItem(STEPS, isOn));
}

function showAtFullSize(image) {
  const dialog = document.getElementById("full-size");
  dialog.querySelector("img")?.remove();
  dialog.append(image.cloneNode());
  dialog.showModal();
}

withStorage((storage) => document.documentElement.classList.toggle(STEPS, storage.getItem(STEPS) === "true"));
document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-model-steps]")) toggleModelSteps();
  if (target.closest(".picture")) showAtFullSize(target.closest(".picture").firstElementChild);
  target.closest("#full-size")?.close();
  if (target.matches("[data-copy]")) copy(target);
  if (target.matches("[data-show]")) target.closest(".value").dataset.view = target.dataset.show;
});
document.addEventListener("htmx:afterSettle", () => placeBars(document));
placeBars(document);
