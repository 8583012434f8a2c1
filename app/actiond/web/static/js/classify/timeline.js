// A lane for each action found. A click seeks to that moment, and Enter to the segment's start.

import { colour, sureness } from "../shared/answer.js";
import { $, fill, h, styled } from "../shared/dom.js";
import { clock, duration, percent } from "../shared/format.js";
import { onTime, seek } from "./player.js";

const FIRST_LANES = 12;

const timeline = $("#timeline");

onTime((seconds) => styled(timeline, { "--now": seconds }));

export function hideTimeline() {
  styled(timeline, { "--now": 0 }).hidden = true;
}

export function showTimeline({ segments, tags, video }) {
  const lengthS = Math.max(video.duration_s, segments.at(-1)?.end_s ?? 0, 0.001);
  const lanes = tags.map(({ label, duration_s }, n) => {
    const own = segments.filter((segment) => segment.label === label);
    return styled(lane([label, " ", h("small", {}, duration(duration_s))], own, lengthS), colour(n));
  });
  const more = h("button", { className: "more" }, `Show all ${lanes.length} actions`);
  more.onclick = () => more.replaceWith(...lanes.slice(FIRST_LANES));
  const ticks = [0, lengthS / 2, lengthS].map((seconds) => h("span", {}, (lengthS < 10 ? duration : clock)(seconds)));
  fill(
    styled(timeline, { "--length": lengthS }),
    lanes.length ? lanes.slice(0, FIRST_LANES) : lane(h("small", {}, "No action found"), [], lengthS),
    lanes.length > FIRST_LANES && more,
    h("div", { className: "axis hint" }, ticks),
  ).hidden = false;
}

function lane(title, segments, lengthS) {
  const track = h("div", { className: "track", onclick: (event) => seek(timeAt(event)) });

  function timeAt({ clientX }) {
    const { left, width } = track.getBoundingClientRect();
    return ((clientX - left) / width) * lengthS;
  }

  function segmentButton(segment) {
    const { label, start_s, end_s } = segment;
    const name = `${label}, ${clock(start_s)} to ${clock(end_s)}, ${percent(sureness(segment))}`;
    const onclick = (event) => {
      event.stopPropagation();
      // A short segment is drawn wider than it is, and a key press has no position.
      seek(event.detail ? Math.min(Math.max(timeAt(event), start_s), end_s) : start_s);
    };
    return styled(h("button", { title: name, ariaLabel: name, onclick }), { "--start": start_s, "--end": end_s });
  }

  return h("div", { className: "lane" }, h("span", {}, title), fill(track, segments.map(segmentButton)));
}
