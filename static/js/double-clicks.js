// The second half of a double click must do nothing, whatever has moved under the pointer since the first.
// So each click on a control covers its spot for a moment, also on the page that the click leads to.
// A control marked data-repeatable, such as "next", can still be clicked again at once.

const COVER_MS = 700;
// A hand drifts between the two clicks, so the cover reaches this far round the pointer.
const REACH_PX = 22;
const APPROVALS_MS = 1200;
const PENDING_FORM_MS = 20_000;
let boxAtClick;
let approvalsTimer;
let pressedByKeyAt = -Infinity;

const controlAt = (element) => element?.closest("button, a[href]");
const isRepeatable = (control) => control?.matches("[data-repeatable]");

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function cover({ left, top, right, bottom, until, repeats }, parent) {
  const shield = Object.assign(document.createElement("div"), { className: "click-shield" });
  Object.assign(shield.style, {
    left: `${left}px`,
    top: `${top}px`,
    width: `${right - left}px`,
    height: `${bottom - top}px`,
  });
  shield.addEventListener("mousedown", swallow); // the focus stays where it is
  shield.addEventListener("click", (event) => {
    swallow(event);
    const under = document.elementsFromPoint(event.clientX, event.clientY).map(controlAt).find(Boolean);
    if (repeats && isRepeatable(under)) {
      const box = under.getBoundingClientRect();
      under.click();
      coverClick(event, under, box);
    }
  });
  parent.append(shield);
  setTimeout(() => shield.remove(), until - Date.now());
}

function coverClick({ clientX, clientY }, control, box) {
  const spot = {
    left: Math.min(clientX - REACH_PX, box.left),
    top: Math.min(clientY - REACH_PX, box.top),
    right: Math.max(clientX + REACH_PX, box.right),
    bottom: Math.max(clientY + REACH_PX, box.bottom),
    until: Date.now() + COVER_MS,
    repeats: isRepeatable(control),
  };
  sessionStorage.setItem("last click", JSON.stringify(spot));
  // Nothing outside a modal dialog can lie on top of it.
  for (const parent of [document.body, ...document.querySelectorAll("dialog[open]")]) cover(spot, parent);
}

function beforeClick(event) {
  const control = controlAt(event.target);
  boxAtClick = control?.getBoundingClientRect();
  if (event.detail > 1 && control?.matches("button") && !isRepeatable(control)) swallow(event);
}

// When a card goes, the others move by any distance. None can be clicked until they have been seen again.
function pauseApprovals() {
  document.body.classList.add("approvals-paused");
  clearTimeout(approvalsTimer);
  approvalsTimer = setTimeout(() => document.body.classList.remove("approvals-paused"), APPROVALS_MS);
}

function afterClick(event) {
  const control = controlAt(event.target);
  if (!control || !event.isTrusted) return;
  if (event.detail > 0) coverClick(event, control, boxAtClick);
  else if (!isRepeatable(control)) pressedByKeyAt = performance.now();
  if (control.closest(".approval")) pauseApprovals();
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

addEventListener("click", beforeClick, { capture: true });
addEventListener("click", afterClick);
addEventListener("keydown", refuseSecondPress, { capture: true });
addEventListener("input", () => (pressedByKeyAt = -Infinity));
addEventListener("submit", refuseSecondSubmit);
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("[data-pending]")) delete form.dataset.pending;
});

const last = JSON.parse(sessionStorage.getItem("last click"));
if (last?.until > Date.now()) cover(last, document.body);
