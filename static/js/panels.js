// On a narrow screen, a [data-panel] covers the page. The focus then stays in it, and goes back afterwards.
const panels = [...document.querySelectorAll("[data-panel]")];
let shut = [];
let covering = null;
const openers = new Map();

const isCovering = (panel) => panel.checkVisibility() && getComputedStyle(panel).position === "fixed";
const heightOf = (panel) => Number(getComputedStyle(panel).zIndex);

function everythingBeside(element) {
  if (element === document.body) return [];
  const siblings = [...element.parentElement.children].filter((other) => other !== element);
  return [...siblings, ...everythingBeside(element.parentElement)];
}

function update() {
  const top = panels.filter(isCovering).toSorted((a, b) => heightOf(b) - heightOf(a))[0] ?? null;
  if (top === covering) return;
  const closed = covering && !isCovering(covering) ? covering : null;
  if (top && !openers.has(top)) openers.set(top, document.activeElement);
  for (const element of shut) element.inert = false;
  shut = top ? everythingBeside(top).filter((other) => !other.matches("#toast, .click-shield, dialog")) : [];
  for (const element of shut) element.inert = true;
  covering = top;
  openers.get(closed)?.focus();
  openers.delete(closed);
  if (top && !top.contains(document.activeElement)) top.querySelector("a, button")?.focus();
}

const observer = new MutationObserver(update);
for (const panel of panels) observer.observe(panel, { attributeFilter: ["hidden", "class"] });
addEventListener("resize", update);
