// A search, and the moments that it finds.

import { addressOf, changedAddress } from "../shared/address.js";
import { call, urlOf } from "../shared/api.js";
import { $, fill, h } from "../shared/dom.js";
import { clock, dated, facts, percent } from "../shared/format.js";
import { Notice } from "../shared/notice.js";
import { linkOf, playButton, stillParts } from "../shared/stills.js";
import { inPlainWords } from "../shared/wording.js";

const PAGE_SIZE = 24;
const LIKELY = 0.5;
const DAY_MS = 86_400_000;
const EXPORTS = { csv: "CSV", edl: "EDL" };

const [output, list, links] = [$("#search-output"), $("#hit-list"), $("#search-links")];
const notice = new Notice($("#search-notice"));

/** `wanted` is what the address holds. `file` is the photo or clip that it calls `like`, if the page still has it. */
export async function search(wanted, file, signal) {
  output.hidden = !(wanted.q || wanted.video || wanted.event || wanted.like);
  if (output.hidden) return;
  $("#search-title").textContent = wanted.q ? `“${wanted.q}”` : `Like ${wanted.like}`;
  fill(list);
  fill(links);
  await notice.attempt(async () => {
    notice.wait("Searching…");
    const options = optionsOf(wanted);
    showHits(await ask(wanted, options, file, signal), wanted, options);
  });
}

/** Dates are the user's own days, and the last one counts whole. */
function optionsOf({ folder, camera, since, until, top_k = PAGE_SIZE, min_confidence }) {
  const instant = (day, laterMs) => day && (new Date(`${day}T00:00`).getTime() + laterMs) / 1000;
  const period = { since: instant(since, 0), until: instant(until, DAY_MS) };
  return { folder, camera, ...period, top_k: Number(top_k), min_confidence };
}

function ask({ q, video, event, start_s, end_s, like }, options, file, signal) {
  if (q) return call("GET", "/search", { query: { q, ...options }, signal });
  if (video || event) return call("POST", "/search", { body: { video, event, start_s, end_s, ...options }, signal });
  if (!file) throw new Error(`Choose ${like} again to search with it.`);
  return call("POST", "/search", { file, body: options, signal });
}

function showHits({ items, detail }, wanted, options) {
  const variant = (text, changes) => h("a", { href: changedAddress("library", changes) }, text);
  const exportLink = ([format, name]) =>
    h("a", { href: urlOf("/search", { q: wanted.q, ...options, format }), download: `search.${format}` }, name);
  const isFull = items.length === options.top_k;
  fill(list, items.map(hitTile));
  fill(
    links,
    isFull && variant("Show more", { top_k: 2 * options.top_k }),
    wanted.q && items.length > 0 && Object.entries(EXPORTS).map(exportLink),
    h("a", { href: "#library" }, "Clear"),
  );
  if (items.length) return notice.clear();
  const hasNearest = detail.startsWith("Nothing matches") && !wanted.min_confidence;
  notice.done(inPlainWords(detail), hasNearest && [" ", variant("Show the nearest anyway", { min_confidence: 0 })]);
}

function hitTile({ video, event, label, source, start_s, end_s, time, confidence, box, thumbnail_url, clip_url }) {
  const when = event ? dated(time) : `${clock(start_s)} to ${clock(end_s)}`;
  const title = `${source}, ${when}`;
  const about = h("p", { className: "hint" }, facts(label, when, percent(confidence)));
  const example = event ? { event } : { video, start_s, end_s };
  return h(
    "li",
    { className: confidence < LIKELY ? "card flush weak" : "card flush" },
    h("div", { className: "stage" }, stillParts(thumbnail_url, "", box), playButton(title, clip_url)),
    h(
      "div",
      { className: "body" },
      h("div", { className: "grow" }, h("h3", {}, source), about),
      h(
        "div",
        { className: "row spread" },
        h("a", { href: addressOf("library", { like: title, ...example }) }, "More like this"),
        h("a", { href: linkOf(clip_url), download: "" }, "Download"),
      ),
    ),
  );
}
