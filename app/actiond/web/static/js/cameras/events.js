// Events as tiles.

import { sureness } from "../shared/answer.js";
import { h } from "../shared/dom.js";
import { dated, duration, facts, percent } from "../shared/format.js";
import { playButton, stillParts } from "../shared/stills.js";
import { inPlainWords } from "../shared/wording.js";
import { correction } from "./corrections.js";

const TROUBLES = { offline: "Went offline", behind: "Fell behind", impaired: "Lost a label" };

/** The events that began something, each with the `end` that closed it if that is among them. */
export function summarise(events) {
  const ends = new Map(events.map((event) => [event.closes, event]));
  return events.filter((event) => !event.closes).map((event) => ({ ...event, end: ends.get(event.id) }));
}

export function eventTile(event, onChanged) {
  const isAction = event.phase === "start";
  const title = isAction ? event.label : TROUBLES[event.phase];
  const about = h("p", { className: "hint" });
  const picture = event.snapshot_url
    ? stillParts(event.snapshot_url, `What ${event.camera} saw`)
    : h("div", { className: "placeholder" }, inPlainWords(event.detail ?? "No picture was kept."));
  const play = event.clip_url && playButton(`${title} at ${event.camera}, ${dated(event.time)}`, event.clip_url);
  const correcting = isAction && event.snapshot_url ? correction(event, onChanged) : null;
  const time = h("time", { className: "hint", dateTime: event.time }, dated(event.time));
  const details = h("div", { className: "grow" }, h("h3", {}, title), about, time);
  const body = h("div", { className: "body" }, details, correcting?.element);
  const element = h("li", { className: "card flush" }, h("div", { className: "stage" }, picture, play), body);

  function update(latest) {
    about.textContent = facts(latest.camera, latest.zone, isAction && percent(sureness(latest)), lasting(latest));
    element.classList.toggle("weak", latest.wrong);
    correcting?.update(latest);
  }

  return { element, update };
}

/** An end may be on another page. Then only when it was raised is known, or for an old event nothing. */
function lasting({ time, end, ended_at }) {
  if (end) return `for ${duration(end.duration_s ?? (new Date(end.time) - new Date(time)) / 1000)}`;
  return ended_at && `ended at ${new Date(ended_at).toLocaleTimeString()}`;
}
