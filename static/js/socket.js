// Keeps the thread current. Frames may be lost: on any doubt, the page asks for the saved state.
import { load } from "./app.js";
import { lastTurn, showText, showThread, showTurn, thread } from "./thread.js";

const SILENCE_MS = 3000;
const TOO_MANY_SOCKETS = 4429;
const notice = document.getElementById("connection");
const base = thread.dataset.url;
const newestEpochs = new Map();
let previous = null; // the last frame applied, while the page is in step
let turnsDrawn = 0;
let catchingUp = false;
let again = false;
let socket;
let silence;

export async function catchUp() {
  if (catchingUp) return void (again = true);
  catchingUp = true;
  const drawnBefore = turnsDrawn;
  const { turn = "", status = "" } = lastTurn()?.dataset ?? {};
  const depth = thread.querySelector(".turn")?.dataset.depth ?? "";
  try {
    const { text, headers } = await load(`${base}latest/?turn=${turn}&status=${status}&depth=${depth}`);
    if (socket.readyState === WebSocket.OPEN) notice.textContent = "";
    // A frame that came meanwhile is newer than this reply.
    if (text && drawnBefore === turnsDrawn) {
      previous = null;
      if (headers.get("X-Whole-Thread") === "yes") showThread(text);
      else showTurn(text);
    }
  } catch (error) {
    if (error.status === 404) location.assign("/");
    notice.textContent = error.status === 503 ? error.message : notice.dataset.socket;
  }
  catchingUp = false;
  expectFrame(again ? 50 : SILENCE_MS, again);
  again = false;
}

export function expectFrame(within, always = false) {
  clearTimeout(silence);
  const isLive = ["queued", "running"].includes(lastTurn()?.dataset.status);
  const isCutOff = socket.readyState !== WebSocket.OPEN;
  if (always || isLive || notice.textContent)
    silence = setTimeout(catchUp, isCutOff ? Math.min(within, 1000) : within);
}

function apply(frame) {
  // A frame that was slow to draw can come after those of the turn's next run.
  if (frame.epoch < newestEpochs.get(frame.turn)) return;
  newestEpochs.set(frame.turn, frame.epoch);
  const follows =
    ["turn", "epoch"].every((key) => frame[key] === previous?.[key]) &&
    frame.sequence === previous?.sequence + 1;
  if (!frame.turn || !(frame.whole || follows)) return catchUp();
  // The turn's HTML comes last, since it may replace the streamed answer with its final form.
  if (!frame.whole) showText(frame);
  if (frame.html && !showTurn(frame.html, frame.parent)) return catchUp();
  if (frame.html) turnsDrawn++;
  previous = frame;
  notice.textContent = "";
  expectFrame(SILENCE_MS);
}

function connect(failures = 0) {
  let received = "";
  socket = new WebSocket(`${location.origin.replace("http", "ws")}${base}socket/`);
  socket.onopen = () => {
    failures = 0;
    catchUp();
  };
  socket.onmessage = ({ data }) => {
    received += data; // a long frame comes in pieces, and ends with a newline
    if (!data.endsWith("\n")) return;
    const line = received;
    received = "";
    apply(JSON.parse(line));
  };
  socket.onclose = ({ code }) => {
    previous = null;
    if (code === TOO_MANY_SOCKETS) {
      notice.textContent = notice.dataset.tabs;
      setTimeout(connect, 15_000);
      return expectFrame(300);
    }
    if (failures) notice.textContent ||= notice.dataset.socket;
    setTimeout(connect, Math.min(200 * 2 ** failures, 3000) * (0.75 + Math.random() / 2), failures + 1);
    expectFrame(300, true);
  };
}

connect();
document.addEventListener("changed", catchUp);
document.addEventListener("visibilitychange", () => document.hidden || catchUp());
