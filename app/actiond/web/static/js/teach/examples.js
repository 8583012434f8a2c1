// A model's examples, by label.

import { urlOf } from "../shared/api.js";
import { buttonFor, h, keyedList, onSubmit, singleClick } from "../shared/dom.js";
import { counted, duration, labelKey } from "../shared/format.js";
import { Notice } from "../shared/notice.js";
import { isRemoved, remove, undo } from "./removals.js";

const MOST_SHOWN_OPEN = 24;

export function pictureOf(model, id) {
  return h("img", { src: urlOf(`/models/${model}/examples/${id}/picture`), alt: "", loading: "lazy" });
}

/** A function that makes `list` show a model's examples. `actions` has `rename(label, to)` and `onDue(paths)`. */
export function exampleList(list, actions) {
  const show = keyedList(list, ({ model, key }) => `${model}/${key}`, (group) => groupRow(group, actions));
  return (model, examples) => {
    const groups = [...Map.groupBy(examples, ({ label }) => labelKey(label))].sort(([a], [b]) => a.localeCompare(b));
    show(groups.map(([key, members]) => ({ model, key, members, open: examples.length <= MOST_SHOWN_OPEN })));
  };
}

function groupRow({ model, open, members: [first] }, { rename, onDue }) {
  const [title, count, tiles] = [h("strong"), h("span", { className: "hint" }), h("ul", { className: "examples" })];
  const showTiles = keyedList(tiles, ({ id }) => id, (example) => exampleTile(model, example, onDue));
  const renaming = renameForm(first.label, rename);
  return {
    element: h("li", {}, h("details", { open }, h("summary", {}, title, " ", count), tiles, renaming)),
    update({ members }) {
      title.textContent = members[0].label;
      count.textContent = counted(members.length, "example");
      showTiles(members.toSorted((a, b) => a.source.localeCompare(b.source, undefined, { numeric: true })));
    },
  };
}

function renameForm(label, rename) {
  const notice = new Notice();
  const name = h("input", { className: "grow", required: true, maxLength: 200, placeholder: "New name" });
  name.ariaLabel = `New name of ${label}`;
  const button = h("button", {}, "Rename");
  const form = h("form", { className: "stack" }, h("div", { className: "row" }, name, button), notice.element);
  onSubmit(form, () => notice.attempt(() => rename(label, name.value).then(() => form.reset()), button));
  return form;
}

function exampleTile(model, { id, source, duration_s, window_s }, onDue) {
  const path = `/models/${model}/examples/${id}`;
  const button = buttonFor(source, "Remove", singleClick(toggle), "danger");
  const length = h("span", { className: "hint" }, duration(duration_s ?? window_s));
  const element = h("li", {}, pictureOf(model, id), h("span", {}, source), length, button);

  function toggle() {
    if (isRemoved(path)) undo(path);
    else remove(path, onDue);
    update();
  }

  function update() {
    element.classList.toggle("removed", isRemoved(path));
    button.textContent = isRemoved(path) ? "Undo" : "Remove";
    button.ariaLabel = `${button.textContent}: ${source}`;
  }

  return { element, update };
}
