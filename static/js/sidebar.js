// Keeps the marks of running and waiting chats current. The open chat's own mark follows its socket.
import { load } from "./app.js";
import { parse } from "./morph.js";

const POLL_MS = 4000;
const BUSY = '#conversations a:not([aria-current]):is([data-state="running"], [data-state="queued"])';

async function refreshMarks() {
  const reply = !document.hidden && document.querySelector(BUSY) && (await load("/c/").catch(() => null));
  for (const fresh of reply ? parse(reply.text).querySelectorAll("a[data-state]") : []) {
    const link = document.getElementById(fresh.id);
    if (link && !link.ariaCurrent) link.dataset.state = fresh.dataset.state;
  }
  setTimeout(refreshMarks, POLL_MS);
}

setTimeout(refreshMarks, POLL_MS);
