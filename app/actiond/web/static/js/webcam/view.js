// The webcam, classified live.

import { answerParts } from "../shared/answer.js";
import { withWebcam } from "../shared/capture.js";
import { $, fill, h, onSubmit, reveal } from "../shared/dom.js";
import { clock, duration } from "../shared/format.js";
import { ModelPicker } from "../shared/models.js";
import { Notice } from "../shared/notice.js";
import { showState } from "../shared/state.js";
import { drawPeople } from "./skeletons.js";
import { streamFrames } from "./stream.js";

const MOST_EVENTS = 10;

const form = $("#webcam-form");
const picker = new ModelPicker(form);
const notice = new Notice($("#webcam-notice"));
const [video, overlay, badge] = [$("#webcam-video"), $("#skeletons"), $("#webcam-state")];
const [answer, events] = [$("#webcam-answer"), $("#webcam-events")];
let running = null;

export async function show(parameters, signal) {
  signal.addEventListener("abort", stop);
  await picker.refresh(parameters.get("model"));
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
    await picker.refresh(); // also renews the session, since a socket cannot tell why it was refused
    const options = { ...picker.options, keypoints: true };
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
}

function onMessage(message) {
  if (message.type === "status") showState(badge, message.state);
  if (message.type === "error") notice.fail(message.detail);
  if (message.type === "event") showEvent(message);
  if (message.type === "prediction") {
    showState(badge, badge.dataset.state, message.lag_ms);
    fill(answer, answerParts(message)).hidden = false;
    drawPeople(overlay, message.people ?? [], video.videoWidth, video.videoHeight);
  }
}

/** One action goes on at a time, so an end belongs to the newest row. */
function showEvent({ phase, label, at_s, duration_s }) {
  if (phase === "start") {
    const when = h("span", { className: "hint" }, `at ${clock(at_s)}`);
    events.prepend(h("li", { className: "row spread" }, h("span", {}, label), when));
    events.children[MOST_EVENTS]?.remove();
    $("#webcam-history").hidden = false;
  } else if (phase === "end") {
    $(".hint", events).append(`, for ${duration(duration_s)}`);
  }
}
