// Shows a replay's steps as slides, each made of copies of what the server drew.
// Exported files carry this script, so it imports nothing.

const byId = (id) => document.getElementById(id);
const dialog = byId("slide");
const body = byId("slide-body");
const copyOf = (node) => document.importNode(node, true);
// The page whose turns are on show, its slides, and the place in them.
let source = document;
let slides = [];
let at = 0;
let page = 0;
let isLoading = false;

function slidesOf(scene) {
  const question = scene.querySelector(".question p");
  const all = (selector) => [...scene.querySelectorAll(selector)];
  const opening = { step: 1, headline: byId("stage").dataset.asks, parts: [question], isPaged: true };
  const found = [opening];
  let calls = [];
  for (const arrow of inOrderOfEnding(all(".sequence li[data-caption]:not([data-caption=''])"))) {
    const { step, row, caption: headline } = arrow.dataset;
    const element = scene.querySelector(`#${row}`);
    if (step === "2") calls = callsAfter(element);
    if (step !== "1") found.push({ headline, ...contentOf(arrow, element, calls, scene) });
  }
  const ending = all(".turn > :is(.failure, .note), .turn > footer > .state");
  if (found.at(-1).step === 5) found.at(-1).parts.push(...ending);
  else if (ending.length) {
    const headline = (ending.at(-1).querySelector("b") ?? ending.at(-1)).textContent;
    if (found.at(-1).headline === headline) found.pop();
    found.push({ step: 5, headline, parts: [scene.querySelector(".answer"), ...ending], isPaged: true });
  }
  return found.map((slide) => ({ ...slide, question: slide === opening ? "" : question.textContent }));
}

// The diagram lists a round's calls as they were asked for. Slides follow the order in which they ended.
function inOrderOfEnding(arrows) {
  const timeOf = ({ dataset }) => (dataset.at ? +dataset.at : dataset.status === "cancelled" ? Infinity : -1);
  const runs = [];
  for (const arrow of arrows) {
    if (arrow.dataset.step === "3" && runs.at(-1)?.[0].dataset.step === "3") runs.at(-1).push(arrow);
    else runs.push([arrow]);
  }
  return runs.flatMap((run) => run.toSorted((a, b) => timeOf(a) - timeOf(b) || 0));
}

function callsAfter(round) {
  const next = round.nextElementSibling;
  return next?.matches("[data-tool-call]") ? [next, ...callsAfter(next)] : [];
}

function contentOf(arrow, element, calls, scene) {
  const { step, status } = arrow.dataset;
  const partOf = (call, name) => call.querySelector(`[data-part=${name}]`);
  if (step === "2") {
    const said = element.querySelector(".said");
    if (calls.length > 1) return { step: 2, parts: [said, ...calls], status: "queued", isPaged: true };
    return { step: 2, row: calls[0], status: "queued", parts: [said, partOf(calls[0], "arguments")] };
  }
  if (arrow.matches(".in-app") && status !== "failed") {
    const shown = status === "approved" ? "awaiting_approval" : status;
    return { step: 3, row: element, status: shown, parts: [partOf(element, "arguments")] };
  }
  if (step === "3") {
    const files = scene.querySelector(`#files-${element.id}`);
    const output = partOf(element, "output");
    return {
      step: 3,
      row: element,
      parts: [files, output],
      isPaged: Boolean(output?.querySelector(".bars")),
    };
  }
  if (step === "4" && calls.length === 1)
    return { step: 4, row: calls[0], parts: [partOf(calls[0], "output")] };
  if (step === "4") return { step: 4, parts: calls, isPaged: true };
  if (step === "5") return { step: 5, parts: [scene.querySelector(".answer")], isPaged: true };
  return { step: 2, parts: [scene.querySelector(".question p")] };
}

function prepared(part, status) {
  const copy = copyOf(part);
  for (const node of [copy, ...copy.querySelectorAll("[id], [tabindex]")]) {
    node.removeAttribute("id");
    node.removeAttribute("tabindex");
  }
  if (copy.matches(".step")) {
    copy.open = false;
    copy.querySelector(".body").remove();
    copy.dataset.status = status ?? copy.dataset.status;
    copy.classList.toggle("unfinished", Boolean(status));
    copy.inert = true;
  }
  if (copy.querySelector(":scope > .chart")) copy.dataset.view = "chart";
  return copy;
}

function wideTables() {
  // A table that runs on into the next column has a box in each.
  const widthOf = (table) => table.getClientRects()[0]?.width;
  const room = (table) => Math.min(table.parentElement.clientWidth, body.clientWidth) + 1;
  return [...body.querySelectorAll("table")].filter((table) => widthOf(table) > room(table));
}

// The table becomes a list of records, each value beside its heading.
function stack(table) {
  const headings = [...(table.tHead?.rows[0].cells ?? [])].map((cell) => cell.textContent);
  for (const row of table.tBodies[0]?.rows ?? []) {
    for (const cell of row.cells) cell.dataset.heading = headings[cell.cellIndex] ?? "";
  }
  table.classList.add("stacked");
}

// What does not fit flows into further columns, each as wide as the slide.
const pageWidth = () => body.clientWidth + parseFloat(getComputedStyle(body).columnGap);
const countPages = () => Math.ceil(body.scrollWidth / pageWidth() - 0.01);
const lastPage = () => (slides[at].isPaged ? countPages() - 1 : 0);

// Takes the largest layout that holds the slide whole.
function fit(isPaged) {
  body.className = "is-large";
  if (countPages() === 1 && !wideTables().length && !body.querySelector(".step, .chart, img")) return;
  body.className = "";
  if (countPages() > 1 && !isPaged && !body.querySelector(".chart, .records, img")) {
    body.className = "in-two";
    if (wideTables().length) body.className = "";
  }
  wideTables().forEach(stack);
}

function turnTo(number) {
  page = Math.max(0, Math.min(number, lastPage()));
  body.scrollLeft = page * pageWidth();
  const note = byId("slide-page");
  const place = slides[at].isPaged ? `${page + 1} / ${countPages()}` : note.dataset.more;
  note.textContent = countPages() > 1 ? place : "";
}

function show(number, pageNumber = 0) {
  at = number;
  const { step, headline, question, row, status, parts, isPaged } = slides[at];
  byId("slide-question").textContent = question;
  byId("headline").textContent = headline;
  byId("slide-row").replaceChildren(...(row ? [prepared(row, status)] : []));
  body.replaceChildren(...parts.filter(Boolean).map((part) => prepared(part, status)));
  fit(isPaged);
  for (const [index, item] of [...byId("slide-steps").children].entries()) {
    item.ariaCurrent = index + 1 === step ? "step" : null;
  }
  turnTo(pageNumber);
}

function use(next) {
  source = next;
  slides = [...source.querySelectorAll(".scene")].flatMap(slidesOf);
}

// A long conversation comes a page of turns at a time.
async function goOn(relation) {
  const link = source.querySelector(`.pages [rel=${relation}]`);
  if (!link || isLoading) return;
  isLoading = true;
  const response = await fetch(link.getAttribute("href")).catch(() => null);
  const next = response?.ok && new DOMParser().parseFromString(await response.text(), "text/html");
  isLoading = false;
  if (!next || !next.querySelector(".scene")) return;
  use(next);
  if (relation === "next") show(0);
  else show(slides.length - 1, Infinity);
}

function forward() {
  if (page < lastPage()) turnTo(page + 1);
  else if (at < slides.length - 1) show(at + 1);
  else goOn("next");
}

function back() {
  if (page > 0) turnTo(page - 1);
  else if (at > 0) show(at - 1, Infinity);
  else goOn("prev");
}

function begin() {
  document.dispatchEvent(new Event("presenting")); // the replay pauses, with everything drawn
  use(document);
  dialog.showModal();
  dialog.focus({ focusVisible: false });
  document.documentElement.requestFullscreen?.().then(raise, () => {});
  show(0);
}

// The page has joined the top layer above the dialog.
function raise() {
  dialog.close();
  dialog.showModal();
  dialog.focus({ focusVisible: false });
}

const KEYS = {
  ...Object.fromEntries(["ArrowRight", "ArrowDown", "PageDown", " "].map((key) => [key, forward])),
  ...Object.fromEntries(["ArrowLeft", "ArrowUp", "PageUp"].map((key) => [key, back])),
  Home: () => show(0),
  End: () => show(slides.length - 1, Infinity),
};

byId("present").onclick = begin;
byId("slide-exit").onclick = () => dialog.close();
byId("slide-back").onclick = back;
byId("slide-forward").onclick = forward;
dialog.addEventListener(
  "click",
  ({ target }) => target.closest("a, button, [data-source], #source-card") || forward(),
);
dialog.addEventListener(
  "close",
  () => !dialog.open && document.fullscreenElement && document.exitFullscreen(),
);
dialog.addEventListener("keydown", (event) => {
  event.stopPropagation();
  const isButtonsOwn = event.key === " " && event.target.matches("button");
  if (event.altKey || event.metaKey || isButtonsOwn || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});
document.addEventListener("fullscreenchange", () => document.fullscreenElement || dialog.close());
addEventListener("resize", () => dialog.open && slides.length && show(at, page));
