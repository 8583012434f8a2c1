// A finished job's answer, timeline and downloads.

import { answerParts } from "../shared/answer.js";
import { urlOf } from "../shared/api.js";
import { $, fill, h } from "../shared/dom.js";
import { duration, facts } from "../shared/format.js";
import { warningBox } from "../shared/notice.js";
import { follow } from "./player.js";
import { hideTimeline, showTimeline } from "./timeline.js";

const DOWNLOADS = { vtt: "WebVTT", csv: "CSV", json: "JSON" };

const card = $("#classify-result");

export function hideResult() {
  hideTimeline();
  follow(null);
  card.hidden = true;
}

export function showResult({ id, source, result }) {
  const { video, timing_ms: ms } = result;
  const speed = result.cached ? "from the cache" : `took ${duration((ms.decode + ms.model) / 1000)}`;
  const about = facts(source, result.model, duration(video.duration_s), `${video.width}×${video.height}`, speed);
  const stem = source.split("/").at(-1).replace(/\.\w+$/, "") || "video";
  const formats = Object.entries(DOWNLOADS).filter(([format]) => result.segments || format !== "vtt");
  const downloads = formats.map(([format, name]) =>
    h("a", { href: urlOf(`/jobs/${id}/result`, { format }), download: `${stem}.${format}` }, name),
  );
  if (result.segments) showTimeline(result); // another program's job may have none
  follow(result);
  fill(
    card,
    answerParts(result),
    warningBox(result.warnings),
    h(
      "div",
      { className: "row spread hint" },
      h("span", {}, about),
      h("span", { className: "row" }, "Download", downloads),
    ),
  ).hidden = false;
}
