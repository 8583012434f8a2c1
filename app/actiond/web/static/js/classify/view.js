// Classify a file or a URL as a job, which gives progress and can be cancelled.

import { answerParts } from "../shared/answer.js";
import { call, urlOf } from "../shared/api.js";
import { $, fill, h, onSubmit, reveal } from "../shared/dom.js";
import { onFiles } from "../shared/files.js";
import { duration } from "../shared/format.js";
import { ModelPicker } from "../shared/models.js";
import { Notice, warningBox } from "../shared/notice.js";
import { sleep } from "../shared/time.js";
import * as player from "./player.js";
import { hideTimeline, showTimeline } from "./timeline.js";

const POLL_MS = 250;
const DOWNLOADS = { vtt: "WebVTT", csv: "CSV", json: "JSON" };

const form = $("#classify-form");
const picker = new ModelPicker(form);
const notice = new Notice($("#classify-notice"));
const [cancel, resultCard, fileName] = [$("#classify-cancel"), $("#classify-result"), $("#classify-file")];
const prompt = fileName.textContent;
let file = null;
let running = null;

export async function show(parameters, signal) {
  signal.addEventListener("abort", player.pause);
  await picker.refresh(parameters.get("model"));
}

onFiles(form.elements.file, ([chosen]) => {
  form.elements.url.value = "";
  choose(chosen);
  start();
});
form.elements.url.addEventListener("input", () => choose(null));
onSubmit(form, start);
cancel.addEventListener("click", () => {
  running.abort();
  notice.done("Cancelled.");
});

function choose(chosen) {
  file = chosen;
  fileName.textContent = file?.name ?? prompt;
}

async function start() {
  const url = form.elements.url.value.trim();
  if (!file && !url) return form.elements.file.click();
  running?.abort();
  const run = (running = new AbortController());
  if (file) player.showFile(file);
  else player.offerUrl(url);
  hideTimeline();
  resultCard.hidden = true;
  cancel.hidden = false;
  reveal($("#classify-output"));
  await notice.attempt(async () => {
    const job = await submit(file, url, run.signal);
    showResult(await finished(job, run.signal));
  });
  if (running === run) cancel.hidden = true;
}

async function submit(file, url, signal) {
  notice.wait(file ? "Uploading…" : "Sending…");
  await picker.refresh();
  const body = { ...picker.options, timeline: true, url: file ? undefined : url };
  const onProgress = file && ((sent) => notice.wait("Uploading…", sent));
  return call("POST", "/jobs", { body, file, signal, onProgress });
}

async function finished(job, signal) {
  const path = `/jobs/${job.id}`;
  try {
    while (!job.finished_at) {
      notice.wait(job.status === "queued" ? "Waiting for a worker…" : "Watching the video…", job.progress);
      await sleep(POLL_MS, signal);
      job = await call("GET", path, { signal });
    }
  } catch (error) {
    if (signal.aborted) await call("DELETE", path);
    throw error;
  }
  if (!job.result) throw new Error(job.error ?? `The job was ${job.status}.`);
  return job;
}

function showResult({ id, result }) {
  const { video, timing_ms: ms } = result;
  const speed = result.cached ? "from the cache" : `took ${duration((ms.decode + ms.model) / 1000)}`;
  const facts = [result.model, duration(video.duration_s), `${video.width}×${video.height}`, video.codec, speed];
  const stem = result.source.split("/").at(-1).replace(/\.\w+$/, "") || "video";
  const downloads = Object.entries(DOWNLOADS).map(([format, name]) =>
    h("a", { href: urlOf(`/jobs/${id}/result`, { format }), download: `${stem}.${format}` }, name),
  );
  notice.clear();
  showTimeline(result);
  fill(
    resultCard,
    answerParts(result),
    warningBox(result.warnings),
    h(
      "div",
      { className: "row spread hint" },
      h("span", {}, facts.join(" · ")),
      h("span", { className: "row" }, "Download", downloads),
    ),
  ).hidden = false;
}
