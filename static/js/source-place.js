// Opens the call or the message that a mark points to, and lights the value in it.
// Exported files carry this script, so it imports nothing.

const dialog = document.getElementById("source-dialog");
const holder = dialog.querySelector(".turn");
const turnAt = (root, depth) => root.querySelector(`[data-turn][data-depth="${depth}"]`);

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// This follows the markup of conversations/presenters/values.py.
function partOf(node, name) {
  if (node.matches("tr")) {
    const headings = [...(node.closest("table").tHead?.rows[0].cells ?? [])].map((cell) => cell.textContent);
    return node.cells[typeof name === "number" ? name : headings.indexOf(name)];
  }
  const inner = node.firstElementChild;
  if (inner.matches(".table")) return inner.firstElementChild.tBodies[0].rows[name];
  if (!inner.matches("dl")) return inner.children[name];
  const terms = [...inner.querySelectorAll(":scope > dt, :scope > div > dt")];
  const term = typeof name === "number" ? terms[name] : terms.find(({ textContent }) => textContent === name);
  return term?.nextElementSibling;
}

function lightField(root, place) {
  let node = root;
  let from = 0;
  for (const name of place.path) {
    // A list of plain values is one text.
    if (node && !node.firstElementChild) from = node.textContent.split(", ", name).join(", ").length;
    else node &&= partOf(node, name);
  }
  return light(place.is_name ? node?.previousElementSibling : node, place, from);
}

function light(node, { text, skip }, from = 0) {
  const words = node?.firstChild;
  if (!words?.data) return null;
  let end = from;
  for (let passed = 0; passed <= skip; passed++) {
    const start = words.data.indexOf(text, end);
    if (start < 0) return null;
    end = start + text.length;
  }
  const lit = element("mark", { className: "lit" });
  const range = new Range();
  range.setStart(words, end - text.length);
  range.setEnd(words, end);
  range.surroundContents(lit);
  return lit;
}

function lightInOutput(call, place) {
  const output = call.querySelector("[data-part=output]");
  const formatted = output?.querySelector(".formatted");
  if (!output || place.kind === "file" || place.excerpt || Boolean(formatted) !== place.path.length > 0)
    return null;
  output.dataset.view = formatted ? "formatted" : "raw";
  return formatted ? lightField(formatted, place) : light(output.querySelector("pre"), place);
}

// A page holds only the start of a large result, so the mark brings the record with it.
function lightInExcerpt(call, place) {
  const fields = place.excerpt ?? [["", place.text]];
  const rows = fields.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  const heading = element("header", {}, element("code", {}, place.field));
  const section = element("section", { className: "excerpt data" }, heading, element("dl", {}, ...rows));
  call.querySelector(".body").firstElementChild.after(section);
  return light(rows.at(-1), place.excerpt ? place : { ...place, skip: 0 });
}

function putOutLights(root) {
  for (const excerpt of root.querySelectorAll(".excerpt")) excerpt.remove();
  for (const lit of root.querySelectorAll("mark.lit")) {
    const parent = lit.parentNode;
    lit.replaceWith(lit.textContent);
    parent.normalize();
  }
  for (const row of root.querySelectorAll("summary.lit")) row.classList.remove("lit");
}

function reveal(part, place) {
  let lit;
  if (place.kind === "message") lit = light(part.querySelector("p"), place);
  else if (place.text) lit = lightInOutput(part, place) ?? lightInExcerpt(part, place);
  else (lit = part.querySelector("summary")).classList.add("lit"); // the link left the outputs out
  for (let fold = part.closest("details"); fold; fold = fold.parentElement.closest("details"))
    fold.open = true;
  (lit ?? part).scrollIntoView({ block: "center", inline: "nearest" });
}

function partIn(turn, place) {
  return turn?.querySelector(place.kind === "message" ? ".question" : `[data-number="${place.number}"]`);
}

async function fetchPage(address, query) {
  for (const [name, value] of Object.entries(query)) address.searchParams.set(name, value);
  const response = await fetch(address).catch(() => null);
  return new DOMParser().parseFromString(response?.ok ? await response.text() : "", "text/html");
}

// In the chat and in review, a turn has an address for those before it. A replay has pages.
async function fetchTurn(earlier, depth) {
  return turnAt(await fetchPage(new URL(earlier || location.href, location.href), { depth }), depth);
}

// A replay has no prompts.
async function showPrompt(earlier, { depth, number, span }) {
  if (!earlier) return;
  const address = new URL(`${earlier}../prompt/`, location.href);
  const page = await fetchPage(address, { depth, number, start: span[0], end: span[1] });
  showInDialog(page.querySelector(".prompt"));
  holder.querySelector("mark")?.scrollIntoView({ block: "center" });
}

function showInDialog(content) {
  if (!dialog.open) dialog.showModal();
  holder.replaceChildren(content ?? element("p", { role: "alert" }, holder.dataset.failed));
}

function showApart(part, place) {
  if (!part) return showInDialog(null);
  const copy = document.importNode(part, true);
  for (const node of [copy, ...copy.querySelectorAll("[id]")]) node.removeAttribute("id");
  copy.querySelector(":scope > button")?.remove();
  showInDialog(place.kind === "message" ? copy : element("div", { className: "trace lone" }, copy));
  window.htmx?.process(holder);
  reveal(copy, place);
}

async function open({ target: mark, detail: place }) {
  const own = mark.closest(".turn, #slide");
  if (!own) return;
  if (place.kind === "prompt") return showPrompt(own.dataset.earlier, place);
  putOutLights(document);
  const part = partIn(turnAt(document, place.depth), place);
  if (part && !mark.closest("dialog")) return reveal(part, place);
  holder.dataset.earlier = own.dataset.earlier ?? "";
  showApart(part ?? partIn(await fetchTurn(holder.dataset.earlier, place.depth), place), place);
}

document.addEventListener("place-chosen", open);
dialog.querySelector("header button").onclick = () => dialog.close();
// The dialog itself is reached only through its backdrop.
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("keydown", (event) => event.stopPropagation());
dialog.addEventListener("close", () => holder.replaceChildren());
