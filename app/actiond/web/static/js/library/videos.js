// The library's videos, and those that are on their way into it.

import { addressOf } from "../shared/address.js";
import { call } from "../shared/api.js";
import { $, buttonFor, h, keyedList, refill } from "../shared/dom.js";
import { duration, facts } from "../shared/format.js";
import { jobState, recentJobs } from "../shared/jobs.js";
import { Notice, warningBox } from "../shared/notice.js";
import { Pager } from "../shared/pager.js";
import { playButton, stillParts } from "../shared/stills.js";
import { inPlainWords } from "../shared/wording.js";

const [videoList, jobList] = [$("#video-list"), $("#library-jobs")];
const showVideos = keyedList(videoList, (video) => video.id, videoTile);
const showJobs = keyedList(jobList, (job) => job.id, jobRow);
const pager = new Pager($("#video-pages"), "/videos", ["Newer", "Older"], refreshVideos);
const notice = new Notice($("#library-notice"));

export async function refreshVideos() {
  try {
    const jobs = (await recentJobs("library")).filter(({ status }) => status !== "done" && status !== "cancelled");
    showVideos(await pager.load());
    videoList.dataset.empty = "No videos yet. Add some, and any moment in them can be found.";
    showJobs(jobs);
    jobList.hidden = !jobs.length;
    notice.clear();
  } catch (error) {
    notice.report(error);
  }
}

function deleting(path, problem) {
  return problem.attempt(() => call("DELETE", path).then(refreshVideos));
}

/** A failure stays until it is dismissed, so that it is seen even after a reload. */
function jobRow({ id, source }) {
  const [state, problem] = [h("span", { className: "row" }), new Notice()];
  const button = (text) => buttonFor(source, text, () => deleting(`/jobs/${id}`, problem), "danger");
  const [cancel, dismiss] = [button("Cancel"), button("Dismiss")];
  function update(job) {
    const bar = job.status === "running" && h("progress", { value: job.progress, ariaLabel: `Indexing ${source}` });
    refill(state, bar, h("span", { className: "hint" }, jobState(job)));
    if (job.error && !problem.element.hasChildNodes()) problem.fail(inPlainWords(job.error));
    [cancel.hidden, dismiss.hidden] = [Boolean(job.finished_at), !job.finished_at];
  }
  const line = h("div", { className: "row" }, h("span", { className: "grow" }, source), state, cancel, dismiss);
  return { element: h("li", {}, line, problem.element), update };
}

function videoTile({ id, source }) {
  const [stage, details, problem] = [h("div", { className: "stage" }), h("div", { className: "grow" }), new Notice()];
  const question = `Remove ${source} from the library? If it was uploaded, the server's copy is deleted.`;
  const remove = buttonFor(source, "Remove", () => confirm(question) && deleting(`/videos/${id}`, problem), "danger");

  function update({ folder, status, progress, duration_s, tags, warnings, thumbnail_url }) {
    if (thumbnail_url && !stage.hasChildNodes()) {
      refill(stage, stillParts(thumbnail_url, ""), playButton(source, `/videos/${id}/clip`));
    }
    const tag = ({ label }) => h("a", { href: addressOf("library", { q: label }) }, label);
    refill(
      details,
      h("h3", {}, source),
      h("p", { className: "hint" }, facts(folder, duration_s && duration(duration_s))),
      status === "indexing" && h("progress", { value: progress, ariaLabel: "Indexed so far" }),
      h("p", { className: "tags hint" }, tags.map(tag)),
      warningBox(warnings),
    );
  }

  const body = h("div", { className: "body" }, details, problem.element, remove);
  return { element: h("li", { className: "card flush" }, stage, body), update };
}
