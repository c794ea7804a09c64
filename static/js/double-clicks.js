// The second half of a double click must do nothing, whatever has moved under the pointer since the first.
// So each click on a control covers its spot for a moment, also on the page that the click leads to.
// A control marked data-repeatable, such as "next", can still be clicked again at once.

const COVER_MS = 500;
const COVER_PX = 44;
const PENDING_FORM_MS = 20_000;
let pressedByKeyAt = -Infinity;

const controlAt = (element) => element?.closest("button, a[href]");
const isRepeatable = (control) => control?.matches("[data-repeatable]");

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function cover({ x, y, until, repeats }, parent) {
  const shield = Object.assign(document.createElement("div"), { className: "click-shield" });
  Object.assign(shield.style, {
    left: `${x - COVER_PX / 2}px`,
    top: `${y - COVER_PX / 2}px`,
    width: `${COVER_PX}px`,
    height: `${COVER_PX}px`,
  });
  shield.addEventListener("mousedown", swallow); // the focus stays where it is
  shield.addEventListener("click", (event) => {
    swallow(event);
    const under = document.elementsFromPoint(event.clientX, event.clientY).map(controlAt).find(Boolean);
    if (repeats && isRepeatable(under)) {
      under.click();
      coverClick(event, under);
    }
  });
  parent.append(shield);
  setTimeout(() => shield.remove(), until - Date.now());
}

function coverClick({ clientX, clientY }, control) {
  const spot = { x: clientX, y: clientY, until: Date.now() + COVER_MS, repeats: isRepeatable(control) };
  sessionStorage.setItem("last click", JSON.stringify(spot));
  // Nothing outside a modal dialog can lie on top of it.
  for (const parent of [document.body, ...document.querySelectorAll("dialog[open]")]) cover(spot, parent);
}

function refuseSecondClick(event) {
  const control = event.target.closest("button");
  if (event.detail > 1 && control && !isRepeatable(control)) swallow(event);
}

function afterClick(event) {
  const control = controlAt(event.target);
  if (!control || !event.isTrusted) return;
  if (event.detail > 0) coverClick(event, control);
  else if (!isRepeatable(control)) pressedByKeyAt = performance.now();
}

// The focus moves too: after Stop it is in the composer, where a second Enter would send the draft.
function refuseSecondPress(event) {
  if (event.key !== "Enter" || event.shiftKey) pressedByKeyAt = -Infinity;
  else if (isRepeatable(controlAt(event.target))) return;
  else if (event.repeat || performance.now() - pressedByKeyAt < COVER_MS) swallow(event);
}

// A form that loads a new page stays on screen, and can be sent again, until the server has answered.
function refuseSecondSubmit(event) {
  const form = event.target;
  if (event.defaultPrevented) return;
  if (form.matches("[data-pending]")) return event.preventDefault();
  form.dataset.pending = "";
  setTimeout(() => delete form.dataset.pending, PENDING_FORM_MS);
}

addEventListener("click", refuseSecondClick, { capture: true });
addEventListener("click", afterClick);
addEventListener("keydown", refuseSecondPress, { capture: true });
addEventListener("input", () => (pressedByKeyAt = -Infinity));
addEventListener("submit", refuseSecondSubmit);
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("[data-pending]")) delete form.dataset.pending;
});

const last = JSON.parse(sessionStorage.getItem("last click"));
if (last?.until > Date.now()) cover(last, document.body);
