// Names the places of the marked value under the pointer, the finger or the focus.
// Choosing one fires "place-chosen" on the mark. Exported files carry this script, so it imports nothing.

const MARK = "[data-source]";
const GAP = 6;
const LINGER_MS = 200;
const card = document.getElementById("source-card");
const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);
const placesOf = (mark) => JSON.parse(mark.dataset.found ?? "[]");
let current = null;
let chosen = 0;
let leaving;
let isTouch = false;

function entryFor(place, index) {
  const entry = fromTemplate("source-place");
  const { also, rounded, roundedFrom } = entry.dataset;
  if (index) entry.querySelector("span").textContent = also;
  entry.querySelector("b").textContent = place.title ?? entry.dataset[place.kind];
  entry.querySelector("code").textContent = place.field ?? "";
  if (place.is_rounded)
    entry.querySelector("small").textContent = place.text ? `${roundedFrom} ${place.text}` : rounded;
  entry.onclick = () => choose(current, index);
  return entry;
}

function show(mark) {
  clearTimeout(leaving);
  if (mark === current) return;
  hide();
  current = mark;
  const entries = placesOf(mark).map(entryFor);
  const without = "echoed" in mark.dataset ? "source-echoed" : "source-none";
  card.replaceChildren(...(entries.length ? entries : [fromTemplate(without)]));
  // Outside a modal dialog, it could not be clicked.
  (mark.closest("dialog") ?? document.body).append(card);
  card.showPopover();
  mark.setAttribute("aria-describedby", card.id);
  position();
}

function position() {
  const box = current.getClientRects()[0];
  if (!box || box.bottom < 0 || box.top > innerHeight) return hide();
  const { width, height } = card.getBoundingClientRect();
  const fitsBelow = box.bottom + GAP + height < innerHeight;
  card.style.left = `${Math.max(GAP, Math.min(box.left - 12, innerWidth - width - GAP))}px`;
  card.style.top = `${fitsBelow ? box.bottom + GAP : box.top - GAP - height}px`;
}

function hide() {
  current?.removeAttribute("aria-describedby");
  current = null;
  chosen = 0;
  if (card.matches(":popover-open")) card.hidePopover();
}

function choose(mark, index) {
  const place = placesOf(mark)[index];
  if (!place) return;
  hide();
  mark.dispatchEvent(new CustomEvent("place-chosen", { bubbles: true, detail: place }));
}

// The marks of one answer, or of one call's arguments, share a Tab stop.
const groupOf = (mark) => [...mark.closest(".answer, .data").querySelectorAll(MARK)];

function focusOn(mark) {
  for (const other of groupOf(mark)) other.tabIndex = other === mark ? 0 : -1;
  mark.focus();
  show(mark);
}

function stepAmongMarks(mark, by) {
  const group = groupOf(mark);
  focusOn(group[group.indexOf(mark) + by] ?? mark);
}

function stepAmongPlaces(mark, by) {
  show(mark);
  chosen = Math.max(0, Math.min(chosen + by, card.children.length - 1));
  for (const [index, entry] of [...card.children].entries())
    entry.ariaCurrent = index === chosen ? "true" : null;
}

const KEYS = {
  ArrowLeft: (mark) => stepAmongMarks(mark, -1),
  ArrowRight: (mark) => stepAmongMarks(mark, 1),
  ArrowUp: (mark) => stepAmongPlaces(mark, -1),
  ArrowDown: (mark) => stepAmongPlaces(mark, 1),
  Enter: (mark) => choose(mark, chosen),
};

function onKey(event) {
  const { key, target, altKey, metaKey, shiftKey } = event;
  const closesCard = key === "Escape" && current;
  const isForMark = target.matches(MARK) && KEYS[key] && !(altKey || metaKey || shiftKey);
  if (closesCard) hide();
  else if (isForMark) KEYS[key](target);
  else return;
  event.preventDefault();
  event.stopPropagation();
}

function nextWithoutASource(button) {
  const marks = [...button.closest(".turn").querySelectorAll(".answer [data-source=none]")];
  const at = marks.findIndex((mark) => mark.tabIndex === 0 && mark.dataset.visited);
  const next = marks[(at + 1) % marks.length];
  if (!next) return;
  next.dataset.visited = "yes";
  focusOn(next);
}

function onClick({ target }) {
  const mark = target.closest(MARK);
  if (target.matches("[data-unsourced]")) return nextWithoutASource(target);
  if (!mark) return card.contains(target) || hide();
  // A finger cannot hover, so its first tap only names the places. Nor is selecting text a click.
  if (isTouch && mark !== current) show(mark);
  else if (getSelection().isCollapsed) choose(mark, 0);
}

function onPointerOver({ target, pointerType }) {
  if (pointerType === "touch") return;
  clearTimeout(leaving);
  if (target.matches(MARK)) show(target);
  else if (current && !card.contains(target) && !current.matches(":focus-visible"))
    leaving = setTimeout(hide, LINGER_MS);
}

function onFocusOut({ target, relatedTarget }) {
  if (target === current && !card.contains(relatedTarget) && !target.matches(":hover")) hide();
}

document.addEventListener("pointerdown", ({ pointerType }) => (isTouch = pointerType === "touch"));
document.addEventListener("pointerover", onPointerOver);
document.addEventListener("click", onClick);
document.addEventListener("keydown", onKey, true);
document.addEventListener("focusin", ({ target }) => target.matches(`${MARK}:focus-visible`) && show(target));
document.addEventListener("focusout", onFocusOut);
document.addEventListener("scroll", () => current && position(), true);
