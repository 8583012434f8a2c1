// The server's jobs. The page notes in each one's metadata which task started it.

import { get } from "./api.js";
import { percent } from "./format.js";

const LOOKED_AT = 40;
const STATES = { queued: "Waiting", done: "Done", failed: "Failed", cancelled: "Cancelled" };

/** Newest first. Other programs' jobs count as Classify's, unless they turn out to have indexed a video. */
export async function recentJobs(view) {
  const { items } = await get("/jobs", { limit: LOOKED_AT });
  const isLibrary = ({ metadata, result }) => metadata?.view === "library" || (result && !result.predictions);
  return items.filter((job) => (isLibrary(job) ? "library" : "classify") === view);
}

export function jobState({ status, progress }) {
  return status === "running" ? percent(progress) : STATES[status];
}
