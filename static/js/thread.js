// Puts the server's HTML into the conversation, and follows the answer unless the reader has scrolled up.
import { morph, morphChildren, parse } from "./morph.js";
import { placeBars } from "./trace.js";

export const thread = document.getElementById("thread");
const scroller = document.getElementById("scroller");
let following = true;
let lastTop = 0;
let scrollQueued = false;

export const lastTurn = () => thread.querySelector(":scope > .turn:last-of-type");

export function follow() {
  following = true;
  scrollToEnd();
}

// False if the turn does not continue what the page shows.
export function showTurn(html, parent) {
  const fresh = parse(html).firstElementChild;
  const old = document.getElementById(fresh.id);
  if (old) morph(old, fresh);
  else if (parent === null ? !lastTurn() : isLastAndFinished(parent)) thread.append(fresh);
  else return false;
  changed(old ?? fresh);
  return true;
}

function isLastAndFinished(id) {
  const { turn, status } = lastTurn()?.dataset ?? {};
  return Number(turn) === id && ["done", "failed", "stopped"].includes(status);
}

export function showThread(html) {
  morphChildren(thread, parse(html));
  changed(thread);
}

// The format is described in conversations/live/markdown_stream.py.
export function showText({ turn, clear, reasoning, answer = [] }) {
  const root = document.getElementById(`answer-${turn}`);
  const thoughts = document.querySelector(`#reasoning-${turn} p`);
  if (clear) {
    root.replaceChildren(document.createComment("open"));
    thoughts.replaceChildren();
  }
  if (reasoning) thoughts.append(reasoning);
  for (const [place, html] of answer) {
    const marker = markerIn(root);
    const parent = marker.parentNode;
    while (marker.nextSibling) marker.nextSibling.remove();
    marker.remove();
    if (place === "instead") root.lastElementChild.remove();
    (place === "here" ? parent : root).insertAdjacentHTML("beforeend", html);
  }
  scrollToEnd();
}

function markerIn(root) {
  for (let node = root.lastChild; node; node = node.previousSibling) {
    if (node.nodeType === Node.COMMENT_NODE) return node;
    const inside = node.lastChild && markerIn(node);
    if (inside) return inside;
  }
}

function changed(root) {
  htmx.process(root);
  placeBars(root);
  thread.dispatchEvent(new Event("drawn"));
  scrollToEnd();
}

function scrollToEnd() {
  if (scrollQueued) return;
  scrollQueued = true;
  requestAnimationFrame(() => {
    scrollQueued = false;
    if (following && scroller.scrollTop >= lastTop - 1) scroller.scrollTop = scroller.scrollHeight;
  });
}

scroller.addEventListener("scroll", () => {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8;
  following = atEnd || (following && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
});
thread.addEventListener("click", ({ target }) => {
  // Someone who opens a call is reading it.
  if (target.closest(".step:not([open]) > summary, .reasoning:not([open]) > summary")) following = false;
});
thread.addEventListener("place-chosen", () => (following = false));
thread.addEventListener("htmx:beforeSwap", ({ target }) => {
  if (!target.matches(".earlier")) return;
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  const restore = () => (scroller.scrollTop = scroller.scrollHeight - fromEnd);
  thread.addEventListener("htmx:afterSwap", restore, { once: true });
});
scroller.scrollTop = scroller.scrollHeight;
