// The webcam, classified live.

import { answerParts } from "../shared/answer.js";
import { drawAreas } from "../shared/areas.js";
import { withWebcam } from "../shared/capture.js";
import { $, fill, h, onSubmit, reveal } from "../shared/dom.js";
import { clock, duration } from "../shared/format.js";
import { ModelPicker } from "../shared/models.js";
import { Notice } from "../shared/notice.js";
import { showState } from "../shared/state.js";
import { inPlainWords } from "../shared/wording.js";
import { drawPeople } from "./skeletons.js";
import { streamFrames } from "./stream.js";

const MOST_EVENTS = 10;
const BOX_MS = 2000;

const form = $("#webcam-form");
const picker = new ModelPicker(form, { view: "webcam" });
const notice = new Notice($("#webcam-notice"));
const [video, overlay, badge] = [$("#webcam-video"), $("#skeletons"), $("#webcam-state")];
const [answer, events, boxes] = [$("#webcam-answer"), $("#webcam-events"), $("#webcam-boxes")];
/** For each label that is going on, the text that says when it began. */
const openEvents = new Map();
let boxTimer;
let running = null;

export async function show(parameters, signal) {
  signal.addEventListener("abort", stop);
  await picker.restore(parameters);
}

onSubmit(form, () => (running ? stop() : start()));
form.addEventListener("change", () => running && start());

async function start() {
  stop();
  const run = (running = new AbortController());
  showRunning(true);
  fill(events);
  $("#webcam-history").hidden = true;
  showState(badge, "connecting");
  reveal($("#webcam-output"));
  await notice.attempt(async () => {
    // Checking also renews the session, since a socket cannot tell why it was refused.
    const options = { ...(await picker.checkedOptions()), keypoints: true };
    const { fps } = picker.model.sampling.live;
    await withWebcam(video, run.signal, () => streamFrames(video, { options, fps, signal: run.signal, onMessage }));
  });
  if (running === run) stop();
}

function stop() {
  running?.abort();
  running = null;
  showRunning(false);
}

function showRunning(on) {
  $("#webcam-toggle").textContent = on ? "Stop webcam" : "Start webcam";
  $("#webcam-placeholder").hidden = on;
  video.hidden = badge.hidden = !on;
  answer.hidden = true;
  fill(overlay);
  fill(boxes);
}

function onMessage(message) {
  if (message.type === "status") showState(badge, message.state);
  if (message.type === "error") notice.fail(inPlainWords(message.detail));
  if (message.type === "event") showEvent(message);
  if (message.type === "prediction") {
    showState(badge, badge.dataset.state, message.lag_ms);
    fill(answer, answerParts(message)).hidden = false;
    drawPeople(overlay, message.people ?? [], video.videoWidth, video.videoHeight);
  }
}

function showEvent({ phase, label, box, at_s, duration_s }) {
  if (phase === "start") {
    const when = h("span", { className: "hint" }, `at ${clock(at_s)}`);
    openEvents.set(label, when);
    events.prepend(h("li", { className: "row spread" }, h("span", {}, label), when));
    events.children[MOST_EVENTS]?.remove();
    $("#webcam-history").hidden = false;
    if (box) flashBox(label, box);
  } else if (phase === "end") {
    openEvents.get(label)?.append(`, for ${duration(duration_s)}`);
  }
}

/** Only briefly, since it does not follow whoever is in it. */
function flashBox(name, area) {
  drawAreas(boxes, [{ name, area }], video.videoWidth, video.videoHeight);
  clearTimeout(boxTimer);
  boxTimer = setTimeout(() => fill(boxes), BOX_MS);
}
