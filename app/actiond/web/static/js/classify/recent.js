// The latest jobs, so that none runs unseen and every result can be opened again.

import { changedAddress, readAddress } from "../shared/address.js";
import { NOTHING } from "../shared/answer.js";
import { call } from "../shared/api.js";
import { $, buttonFor, h, keyedList } from "../shared/dom.js";
import { jobState, recentJobs } from "../shared/jobs.js";
import { Notice } from "../shared/notice.js";

const MOST_FINISHED = 8;

const showRows = keyedList($("#recent-jobs"), (job) => job.id, row);

/** The list stays as it is while the server is away. */
export async function refreshRecent() {
  const jobs = await recentJobs("classify").catch(() => null);
  if (!jobs) return;
  showRows(jobs.filter((job, position) => !job.finished_at || position < MOST_FINISHED));
  $("#classify-history").hidden = !jobs.length;
}

export async function cancelJob(id) {
  const job = await call("GET", `/jobs/${id}`);
  if (!job.finished_at) await call("DELETE", `/jobs/${id}`); // which would remove one that has just finished
  await refreshRecent();
}

function row({ id, source }) {
  const [link, state] = [h("a", { className: "grow" }, source), h("span", { className: "hint" })];
  const problem = new Notice();
  const cancel = buttonFor(source, "Cancel", () => problem.attempt(() => cancelJob(id), cancel), "danger");
  const point = () => (link.href = changedAddress("classify", { job: id }));
  link.onclick = point; // the address may hold labels that were typed a moment ago
  function update(job) {
    point();
    link.ariaCurrent = readAddress().parameters.get("job") === id ? "true" : null;
    state.textContent = job.result ? (job.result.action ?? NOTHING) : jobState(job);
    cancel.hidden = Boolean(job.finished_at);
  }
  return { element: h("li", {}, h("div", { className: "row" }, link, state, cancel), problem.element), update };
}
