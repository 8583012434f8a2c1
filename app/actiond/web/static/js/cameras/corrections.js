// Marking an event as wrong, and teaching the camera's model what it really was.

import { addressOf } from "../shared/address.js";
import { call, get } from "../shared/api.js";
import { buttonFor, fill, h, onSubmit, singleClick } from "../shared/dom.js";
import { dated } from "../shared/format.js";
import { BACKGROUND } from "../shared/models.js";
import { Notice } from "../shared/notice.js";

/** `{element, update(event)}` for a start event's tile. */
export function correction(event, onChanged) {
  const notice = new Notice();
  const [mark, lesson] = [h("span", { className: "grow hint bad" }), h("div")];
  const button = h("button", { onclick: singleClick(() => notice.attempt(toggle, button)) });

  async function toggle() {
    const wrong = !event.wrong;
    await call(wrong ? "POST" : "DELETE", `/events/${event.id}/wrong`);
    update({ ...event, wrong });
    onChanged();
    const model = wrong && (await get(`/models/${(await get(`/cameras/${event.camera}`)).model}`));
    fill(lesson, model.taught && lessonForm(event, model, notice));
  }

  function update(latest) {
    event = latest;
    mark.textContent = event.wrong ? "Marked wrong: scenes like it raise no event." : "";
    button.textContent = event.wrong ? "Undo" : "Wrong";
    lesson.hidden = !event.wrong;
  }

  const row = h("div", { className: "row" }, mark, button);
  const element = h("div", { className: "correction" }, row, lesson, notice.element);
  return { element, update };
}

/** Only labels that the model has are offered, so that no slip becomes a new action. */
function lessonForm(event, { name, labels }, notice) {
  const others = labels.filter((label) => label !== event.label).map((label) => new Option(`It was ${label}`, label));
  const nothing = new Option("It was nothing", BACKGROUND);
  const choice = h("select", { className: "grow", ariaLabel: "What it really was" }, nothing, others);
  const button = h("button", {}, "Teach");
  const form = h("form", { className: "row" }, choice, button);

  async function teach() {
    notice.wait("Adding the example…");
    await call("POST", `/models/${name}/examples`, { body: { event: event.id, label: choice.value, create: false } });
    notice.wait("Fitting…");
    await call("POST", `/models/${name}/fit`);
    const link = h("a", { href: addressOf("teach", { model: name }) }, name);
    notice.done(`Added as “${choice.value}” to `, link, ", which is fitted again.");
  }

  onSubmit(form, () => notice.attempt(teach, button));
  return form;
}

/** A mark outlasts its event, so the camera's settings list them too. */
export function markRow({ event, label, time }, notice) {
  const text = `${label}, ${dated(time)}`;
  const undo = () => notice.attempt(() => call("DELETE", `/events/${event}/wrong`).then(() => row.remove()));
  const button = buttonFor(text, "Undo", ({ detail }) => detail < 2 && undo());
  const row = h("li", { className: "row spread" }, h("span", {}, text), button);
  return row;
}
