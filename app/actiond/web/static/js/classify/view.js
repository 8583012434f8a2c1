// Classify files or a URL. Each is a job on the server, and the address names the one that is shown.

import { changedAddress, go } from "../shared/address.js";
import { callPatiently } from "../shared/api.js";
import { $, onSubmit, reveal } from "../shared/dom.js";
import { onFiles } from "../shared/files.js";
import { counted } from "../shared/format.js";
import { ModelPicker } from "../shared/models.js";
import { Notice } from "../shared/notice.js";
import { poll, sleep } from "../shared/time.js";
import { Uploads, onlyOnce } from "../shared/uploads.js";
import { inPlainWords } from "../shared/wording.js";
import * as player from "./player.js";
import { cancelJob, refreshRecent } from "./recent.js";
import { hideResult, showResult } from "./result.js";

const [JOB_POLL_MS, LIST_POLL_MS] = [250, 2000];

const form = $("#classify-form");
const picker = new ModelPicker(form, { view: "classify" });
const notice = new Notice($("#classify-notice"));
const uploads = new Uploads($("#classify-uploads"));
const prompt = $("#classify-file").textContent;
/** The file or URL of each job that was started since the page was loaded. */
const inputs = new Map();
let files = [];
let visit;

export async function show(parameters, signal) {
  visit = signal;
  signal.addEventListener("abort", player.pause);
  notice.attempt(() => showJob(parameters.get("job"), signal));
  await Promise.all([picker.restore(parameters), poll(LIST_POLL_MS, signal, refreshRecent)]);
}

onFiles(form.elements.file, (chosen) => {
  form.elements.url.value = "";
  choose(chosen);
  sendFiles();
});
form.elements.url.addEventListener("input", () => choose([]));
onSubmit(form, () => {
  const url = form.elements.url.value.trim();
  if (url) uploads.notice.attempt(() => sendUrl(url), $(".primary", form));
  else if (files.length) sendFiles();
  else form.elements.file.click();
});

function choose(chosen) {
  files = chosen;
  $("#classify-file").textContent = files.length > 1 ? counted(files.length, "video") : (files[0]?.name ?? prompt);
}

const jobOptions = () => ({ ...picker.options, timeline: true });

function sendFiles() {
  const [body, first] = [jobOptions(), files[0]];
  reveal($("#classify-output"));
  uploads.add(files, {
    path: "/jobs",
    bodyOf: () => body,
    onSent(job, file) {
      inputs.set(job.id, file);
      return file === first ? open(job) : refreshRecent();
    },
    summary: (jobs) => jobs.length > 1 && `Sent ${counted(jobs.length, "video")}. Each is under Recent videos.`,
  });
}

async function sendUrl(url) {
  reveal($("#classify-output"));
  const onWait = (text) => uploads.notice.wait(text);
  const request = { body: { ...jobOptions(), url }, headers: onlyOnce(), signal: visit, onWait };
  onWait("Sending…");
  const job = await callPatiently("POST", "/jobs", request).finally(() => uploads.notice.clear());
  inputs.set(job.id, url);
  open(job);
}

function open({ id }) {
  go(changedAddress("classify", { ...picker.typed, job: id }));
}

async function showJob(id, signal) {
  hideResult();
  player.showNothing();
  if (!id) return;
  const onWait = (text) => notice.wait(text);
  const load = () => callPatiently("GET", `/jobs/${encodeURIComponent(id)}`, { signal, onWait });
  const cancel = () => notice.attempt(() => cancelJob(id));
  let job = await load();
  showInput(job);
  while (!job.finished_at) {
    notice.wait(job.status === "queued" ? "Waiting for a worker…" : "Watching the video…", job.progress, cancel);
    await sleep(JOB_POLL_MS, signal);
    job = await load();
  }
  refreshRecent();
  if (job.status === "cancelled") return notice.done("Cancelled.");
  if (job.error) throw new Error(inPlainWords(job.error));
  if (!job.result.predictions) return notice.done(`${job.source} was added to the Library.`);
  notice.clear();
  showResult(job);
}

function showInput(job) {
  const input = inputs.get(job.id) ?? job.source;
  if (input instanceof File) return player.showFile(input);
  if (input.includes("://")) return player.offerUrl(input);
  player.askForFile(job.source, (file) => {
    inputs.set(job.id, file);
    player.showFile(file);
  });
}
