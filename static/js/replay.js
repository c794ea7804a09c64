// Replays turns that the server has drawn, by hiding whatever had not yet happened at a given moment.
// Exported files carry this script, so it imports nothing.

const PAUSE = 700; // between turns, and for steps that have no recorded time
const [SHORTEST, LONGEST_WAIT, LONGEST_ANSWER] = [150, 2000, 6000];
const byId = (id) => document.getElementById(id);
const stage = byId("stage");
const cues = []; // what Next and Previous move between
const scenes = [];
let total = 0;
let now = 0;
let frame = null;

// Recorded moments to playing time: the same order, with long waits shortened and blinks made visible.
function clockFor(steps, origin) {
  const moments = new Set([0]);
  const answering = new Set();
  for (const { dataset } of steps.filter((step) => step.dataset.decided)) moments.add(+dataset.decided);
  for (const { dataset } of steps.filter((step) => step.dataset.start)) {
    for (const offset of [0, dataset.firstToken, dataset.span]) moments.add(+dataset.start + (+offset || 0));
    if (dataset.firstToken) answering.add(+dataset.start + +dataset.firstToken);
  }
  const clock = new Map();
  let [previous, time] = [0, origin];
  for (const moment of [...moments].sort((a, b) => a - b)) {
    time += Math.min(
      Math.max(moment - previous, SHORTEST),
      answering.has(previous) ? LONGEST_ANSWER : LONGEST_WAIT,
    );
    clock.set((previous = moment), time);
  }
  return clock;
}

function timeRows(element, origin) {
  const steps = [...element.querySelectorAll(".step")];
  const clock = clockFor(steps, origin);
  const rows = new Map();
  let asked = origin;
  let latest = origin;
  for (const step of steps) {
    const { start, span, firstToken, status, toolCall, decided } = step.dataset;
    const row = toolCall === undefined ? step.parentElement : step;
    const isRound = row !== step;
    const untimed = isRound ? latest + SHORTEST : asked;
    const begin = start ? clock.get(+start) : untimed;
    const decision = decided ? clock.get(+decided) : null;
    const untimedEnd = steps[0].dataset.start ? begin : latest + PAUSE;
    const end = start ? clock.get(+start + (+span || 0)) : (decision ?? untimedEnd);
    const speaks = firstToken ? clock.get(+start + +firstToken) : begin;
    rows.set(row.id, { row, step, status, shown: isRound ? begin : asked, speaks, begin, decision, end });
    if (isRound) asked = end;
    latest = Math.max(latest, end);
  }
  // A call is cancelled only as its turn ends. Where a denial has no time, it follows what had ended.
  for (const each of rows.values()) {
    if (each.status === "cancelled") each.end = latest;
    else if (each.status === "denied" && each.decision === null) each.end = endOfRound(each, rows);
  }
  return { rows, latest };
}

function endOfRound({ shown }, rows) {
  const calls = [...rows.values()].filter((other) => other.row === other.step && other.shown === shown);
  return Math.max(...calls.map(({ end }) => end));
}

function addScene(element) {
  const begin = total;
  const { rows, latest } = timeRows(element, begin + PAUSE);
  const answer = element.querySelector(".answer");
  const last = [...rows.values()].findLast(({ row, step }) => row !== step);
  // A turn without calls has no rows, and carries its one request's times itself.
  const own = element.dataset;
  const speaks = last?.speaks ?? latest + Math.min(+own.firstToken || SHORTEST, LONGEST_WAIT);
  const end = last
    ? latest
    : speaks + Math.min(Math.max(+own.span - +own.firstToken || PAUSE, SHORTEST), LONGEST_ANSWER);
  const mine = [{ from: begin, at: begin, caption: stage.dataset.asks }];
  const arrows = [...element.querySelectorAll(".sequence li")].map((arrow) => {
    const row = rows.get(arrow.dataset.row) ?? { shown: latest, speaks, end };
    const isReply = arrow.matches(".from-model");
    const isApproval = arrow.dataset.status === "approved";
    const at = arrow.matches(".to-model") ? row.shown : isApproval ? (row.decision ?? row.begin) : row.end;
    const cue = {
      from: isReply ? row.speaks : at,
      at,
      arrow,
      caption: arrow.dataset.caption,
      status: arrow.dataset.status,
    };
    if (cue.caption) mine.push(cue);
    return cue;
  });
  mine.sort((a, b) => a.at - b.at);
  for (const cue of mine) {
    // Steps that happened together are still shown one by one.
    cue.at = Math.max(cue.at, (cues.at(-1)?.at ?? -1) + 1);
    cue.from = Math.max(cue.from, (cues.at(-1)?.at ?? -1) + 1);
    cues.push(cue);
  }
  timeArrows(arrows);
  const finish = Math.max(end, cues.at(-1).at);
  scenes.push({ element, begin, speaks, end: finish, rows, arrows, reveal: revealer(answer), drawnAt: null });
  total = finish + PAUSE;
}

// A round's calls go out together, end in any order, and return together.
function timeArrows(arrows) {
  let [asked, latest] = [0, 0];
  const approvals = new Map();
  for (const cue of arrows) {
    if (cue.arrow.matches(".from-model")) asked = cue.at;
    if (cue.status === "approved") approvals.set(cue.arrow.dataset.row, cue.at);
    const sent = approvals.get(cue.arrow.dataset.row) ?? asked;
    cue.drawn = cue.arrow.matches(".to-tools") ? sent : cue.arrow.matches(".from-tools") ? latest : cue.from;
    latest = Math.max(latest, cue.at);
  }
}

// Returns a function that shows a share of an element's text.
function revealer(root) {
  const parts = [];
  let length = 0;
  for (const walker = document.createTreeWalker(root); walker.nextNode();) {
    const node = walker.currentNode;
    parts.push({ node, from: length, text: node.data });
    length += node.data?.length ?? 0;
  }
  return (share) => {
    const count = Math.round(share * length);
    for (const { node, from, text } of parts) {
      const shown = text?.slice(0, Math.max(0, count - from));
      if (text === undefined) node.toggleAttribute("hidden", from >= count && share < 1);
      else if (node.data !== shown) node.data = shown;
    }
  };
}

function drawScene(scene, time) {
  const { element, rows } = scene;
  const at = Math.min(Math.max(time, scene.begin - 1), scene.end);
  if (at === scene.drawnAt) return;
  scene.drawnAt = at;
  element.hidden = at < scene.begin;
  const isOver = at >= scene.end;
  for (const { row, step, status, shown, decision, end } of rows.values()) {
    row.hidden = at < shown;
    const isWaiting = at < decision || status === "denied";
    const meanwhile = isWaiting ? "awaiting_approval" : status === "cancelled" ? "queued" : "running";
    step.dataset.status = at < end ? meanwhile : status;
    step.classList.toggle("unfinished", at < end);
    if (step.querySelector("[data-view=chart]")) step.open = at >= end;
    for (const result of element.querySelectorAll(`#files-${row.id}, #${row.id} > .said`))
      result.hidden = at < end;
  }
  for (const trace of element.querySelectorAll(".trace")) {
    trace.hidden = [...rows.values()].every(({ row }) => row.hidden);
    trace.querySelector("summary").classList.toggle("unfinished", !isOver);
  }
  for (const part of element.querySelectorAll(".note, .failure, .turn > footer")) part.hidden = !isOver;
  for (const { arrow, drawn, from, status } of scene.arrows) {
    arrow.classList.toggle("ahead", at < drawn);
    arrow.dataset.status = at < from ? "running" : status;
  }
  scene.reveal(isOver ? 1 : Math.max(0, (at - scene.speaks) / (scene.end - scene.speaks || 1)));
}

function seek(time, follow = true) {
  now = Math.min(Math.max(time, 0), total);
  const cue = cues.findLast(({ from }) => from <= now);
  const current = scenes.findLast(({ begin }) => begin <= now);
  for (const scene of scenes) {
    drawScene(scene, now);
    scene.element.classList.toggle("current", scene === current);
  }
  for (const { arrow } of cues)
    if (arrow) arrow.ariaCurrent = arrow === cue.arrow && now < total ? "step" : null;
  if (byId("caption").textContent !== cue.caption) byId("caption").textContent = cue.caption;
  byId("position").value = now;
  if (follow) current.element.querySelector(".turn").scrollIntoView({ block: "end" });
}

function swapLabel(button) {
  [button.textContent, button.dataset.other] = [button.dataset.other, button.textContent];
}

function setPlaying(playing) {
  if (playing === (frame !== null)) return;
  swapLabel(byId("play"));
  cancelAnimationFrame(frame);
  frame = null;
  if (!playing) return;
  if (now >= total) seek(0);
  let before = performance.now();
  const tick = (time) => {
    seek(now + Math.min(Math.max(time - before, 0), 100) * byId("speed").value);
    before = time;
    if (now < total) frame = requestAnimationFrame(tick);
    else setPlaying(false);
  };
  frame = requestAnimationFrame(tick);
}

function jump(time) {
  setPlaying(false);
  seek(time);
}

const forward = () => jump(cues.slice(0, -1).find(({ at }) => at > now)?.at ?? total);
const back = () => jump(cues.slice(0, -1).findLast(({ at }) => at < now)?.at ?? 0);

function onKey(event) {
  if (event.altKey || event.metaKey || event.target.matches("select")) return;
  if (event.key === " " && event.target.matches("button, summary")) return;
  const action = { ArrowRight: forward, ArrowLeft: back, " ": () => setPlaying(frame === null) }[event.key];
  if (action) event.preventDefault();
  action?.();
}

stage.querySelectorAll(".scene").forEach(addScene);
byId("player").hidden = byId("present").hidden = !scenes.length;
if (scenes.length) {
  byId("position").max = total = Math.ceil(total - PAUSE + 1);
  byId("position").oninput = ({ target }) => jump(+target.value);
  byId("play").onclick = () => setPlaying(frame === null);
  byId("forward").onclick = forward;
  byId("back").onclick = back;
  document.addEventListener("presenting", () => jump(total));
  document.addEventListener("place-chosen", () => setPlaying(false));
  document.addEventListener("keydown", onKey);
  seek(total, false);
  byId("caption").textContent = "";
  setPlaying("autoplay" in stage.dataset);
}
