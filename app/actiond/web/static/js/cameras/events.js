// Events as tiles, and turning a wrong one into an example.

import { call, get, urlOf } from "../shared/api.js";
import { h, onSubmit } from "../shared/dom.js";
import { duration, percent } from "../shared/format.js";
import { BACKGROUND, BASES } from "../shared/models.js";
import { Notice } from "../shared/notice.js";

const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** The events that began something, each with the `end` that closed it if that is among them. */
export function summarise(events) {
  const ends = new Map(events.map((event) => [event.closes, event]));
  return events.filter((event) => !event.closes).map((event) => ({ ...event, end: ends.get(event.id) }));
}

export function eventTile(event) {
  const isAction = event.phase === "start";
  const facts = h("p", { className: "hint" });
  const picture = event.snapshot_url
    ? h("img", { src: urlOf(event.snapshot_url), alt: `What ${event.camera} saw`, loading: "lazy" })
    : h("div", { className: "placeholder" }, event.detail ?? "No picture was kept.");
  const body = h(
    "div",
    { className: "body" },
    h(
      "div",
      { className: "grow" },
      h("h3", {}, isAction ? event.label : "Went offline"),
      facts,
      h("time", { className: "hint", dateTime: event.time }, TIME.format(new Date(event.time))),
    ),
    isAction && correctionForm(event),
  );

  function update({ camera, zone, score, time, end }) {
    const lasted = end && `for ${duration(end.duration_s ?? (new Date(end.time) - new Date(time)) / 1000)}`;
    facts.textContent = [camera, zone, isAction && percent(score), lasted].filter(Boolean).join(" · ");
  }

  return { element: h("li", { className: "card flush" }, h("div", { className: "stage" }, picture), body), update };
}

function correctionForm(event) {
  const notice = new Notice();
  const label = h("input", { className: "grow", placeholder: "It was nothing", ariaLabel: "What it really was" });
  const button = h("button", { title: "Add this as an example of what it really was" }, "Wrong");
  const form = h("form", { className: "stack" }, h("div", { className: "row" }, label, button), notice.element);
  onSubmit(form, () => notice.attempt(() => correct(event, label.value.trim() || BACKGROUND, notice), button));
  return form;
}

/** A camera's taught model learns at once. A built-in one cannot, so examples go to one named for the camera. */
async function correct(event, label, notice) {
  notice.wait("Adding the example…");
  const watching = await get(`/models/${(await get(`/cameras/${event.camera}`)).model}`);
  const name = watching.taught ? watching.name : `camera-${event.camera}`.toLowerCase().slice(0, 64);
  const base = BASES.has(watching.name) ? watching.name : null;
  await call("POST", `/models/${name}/examples`, { body: { event: event.id, label, base } });
  if (watching.taught) {
    notice.wait("Fitting…");
    await call("POST", `/models/${name}/fit`);
  }
  const link = h("a", { href: `#teach?model=${name}` }, name);
  const next = watching.taught
    ? ", which is fitted again."
    : ". Teach that model your actions too, then choose it in the camera's settings.";
  notice.done(`Added as “${label}” to `, link, next);
}
