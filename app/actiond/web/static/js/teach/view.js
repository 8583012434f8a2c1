// Gather examples for a model of the user's own, and fit it.

import { call, getAll } from "../shared/api.js";
import { $, fill, h, keyedList, onSubmit, reveal, setOptions } from "../shared/dom.js";
import { onFiles } from "../shared/files.js";
import { counted } from "../shared/format.js";
import { BACKGROUND, BASES } from "../shared/models.js";
import { Notice } from "../shared/notice.js";
import { record } from "./recorder.js";
import { reportParts, tryParts } from "./report.js";

const form = $("#teach-form");
const fields = form.elements;
const [sources, actions, report] = [$("#teach-sources"), $("#teach-actions"), $("#teach-report")];
const notice = new Notice($("#teach-notice"));
const showGroups = keyedList($("#example-list"), ([label]) => label, exampleGroup);
let visit;

export async function show(parameters, signal) {
  visit = signal;
  await load(parameters.get("model") ?? undefined);
}

onSubmit(form, () => fields.files.click());
onFiles(fields.files, (files) => addExamples(() => files));
$("#teach-record").addEventListener("click", () => addExamples(async () => [await record(visit)]));
$("#teach-fit").addEventListener("click", () => act(fit, actions));
$("#teach-delete").addEventListener("click", () => act(deleteModel, actions));
fields.model.addEventListener("change", () => notice.attempt(load));

/** The model cannot be switched under work that is going on. */
async function act(work, control) {
  fields.model.disabled = true;
  await notice.attempt(work, control);
  fields.model.disabled = sources.disabled || actions.disabled;
}

/** Show the taught model `wanted`, or the fields for a new one if there is none of that name. */
async function load(wanted) {
  const models = await getAll("/models");
  const taught = models.filter((model) => model.taught);
  setOptions(fields.base, [...BASES].filter(([name]) => models.some((model) => model.name === name)));
  setOptions(fields.model, [["", "A new model…"], ...taught.map(({ name }) => [name, name])], wanted);
  const model = taught.find(({ name }) => name === fields.model.value);
  const groups = Map.groupBy(model ? await getAll(`/models/${model.name}/examples`) : [], ({ label }) => label);
  $("#teach-new").hidden = $("#teach-new").disabled = Boolean(model);
  actions.hidden = !model;
  showGroups([...groups].sort(([a], [b]) => a.localeCompare(b)));
  fill($("#teach-labels"), [...new Set([...groups.keys(), BACKGROUND])].map((label) => new Option(label)));
  fill(report, model?.sampling && tryParts(model.name)).hidden = !model?.sampling;
}

/** One bad file does not stop the rest. */
function addExamples(getFiles) {
  if (!form.reportValidity()) return;
  const name = fields.model.value || fields.name.value;
  const body = { label: fields.label.value, base: fields.model.value ? null : fields.base.value };
  reveal($("#teach-output"));
  act(async () => {
    const [files, failures] = [await getFiles(), []];
    for (const [done, file] of files.entries()) {
      notice.wait(`Adding ${file.name}…`, done / files.length);
      await call("POST", `/models/${name}/examples`, { file, body }).catch((error) =>
        failures.push(`${file.name}: ${error.message}`),
      );
    }
    await load(name);
    if (failures.length) throw new Error(failures.join("\n"));
    notice.done(`Added ${counted(files.length, "example")} of “${body.label}”. Fit the model when you have enough.`);
  }, sources);
}

async function fit() {
  notice.wait("Fitting…");
  const fitted = await call("POST", `/models/${fields.model.value}/fit`);
  notice.clear();
  fill(report, reportParts(fitted), tryParts(fitted.name)).hidden = false;
  reveal(report);
}

async function deleteModel() {
  const name = fields.model.value;
  if (!confirm(`Delete ${name} and all its examples? Cameras that use it will stop.`)) return;
  await call("DELETE", `/models/${name}`);
  await load();
  notice.done(`Deleted ${name}.`);
}

async function removeExample(id) {
  await call("DELETE", `/models/${fields.model.value}/examples/${id}`);
  await load();
  notice.done("Removed. The model changes at its next fit.");
}

function exampleGroup([label]) {
  const [count, list] = [h("span", { className: "hint" }), h("ul")];
  const row = ({ id, source }) => {
    const onclick = () => act(() => removeExample(id), actions);
    const button = h("button", { className: "danger", ariaLabel: `Remove ${source}`, onclick }, "Remove");
    return h("li", { className: "row" }, h("span", { className: "grow" }, source), button);
  };
  return {
    element: h("li", {}, h("details", {}, h("summary", {}, h("strong", {}, label), " ", count), list)),
    update([, examples]) {
      count.textContent = counted(examples.length, "example");
      fill(list, examples.map(row));
    },
  };
}
