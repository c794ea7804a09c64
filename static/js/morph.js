// Makes an element match new HTML while keeping its nodes, and so open <details>, focus and scroll.
// data-keep is a stub for a node that the page has; data-settled nodes never change; data-replace
// nodes are swapped whole.

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (fresh.hasAttribute("data-replace")) {
    if (!old.isEqualNode(fresh)) old.replaceChildren(...fresh.childNodes);
  } else if (!fresh.hasAttribute("data-keep") && !old.hasAttribute("data-settled")) {
    copyAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

export function morphChildren(parent, fresh) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  const spare = [...parent.childNodes].filter((node) => !node.id);
  const byId = new Map([...parent.children].map((node) => [node.id, node]));
  const nodes = wanted.map((node) => {
    const at = node.id ? -1 : spare.findIndex((old) => isAlike(old, node));
    const old = node.id ? byId.get(node.id) : at >= 0 && spare.splice(at, 1)[0];
    if (!old || (old.nodeName !== node.nodeName && !node.hasAttribute("data-keep"))) {
      old?.remove?.();
      return node;
    }
    morph(old, node);
    return old;
  });
  for (const node of [...spare, ...byId.values()])
    if (spare.includes(node) || !ids.has(node.id)) node.remove();
  // Moving a node would drop its focus, so only those out of place are touched.
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

// htmx binds an element to its request, so a different request needs a different element.
function isAlike(old, fresh) {
  const same = (name) => old.getAttribute?.(name) === fresh.getAttribute?.(name);
  return old.nodeName === fresh.nodeName && ["class", "hx-post", "hx-get"].every(same);
}

function copyAttributes(old, fresh) {
  // A long trace folds as its turn ends, unless a call in it is being read.
  const hasJustEnded = fresh.hasAttribute("data-folds") && !old.hasAttribute("data-folds");
  if (hasJustEnded && !old.querySelector("[open], :focus")) old.open = false;
  const isReaders = (name) => ["open", "style", "data-view"].includes(name);
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !isReaders(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    const readerChose = name === "open" || (name === "data-view" && old.querySelector("[data-show]"));
    if (old.getAttribute(name) !== value && !readerChose) old.setAttribute(name, value);
  }
}
