// Gather examples for a model of the user's own, and fit it.

import { addressOf, go, readAddress, remember } from "../shared/address.js";
import { call, get, getAll } from "../shared/api.js";
import { $, fill, onSubmit, reveal, setOptions } from "../shared/dom.js";
import { onFiles } from "../shared/files.js";
import { counted, labelKey, listed } from "../shared/format.js";
import { BACKGROUND, DEFAULT_MODEL } from "../shared/models.js";
import { Notice } from "../shared/notice.js";
import { Uploads } from "../shared/uploads.js";
import { exampleList } from "./examples.js";
import { record } from "./recorder.js";
import { finishRemovals } from "./removals.js";
import { reportParts, tryParts } from "./report.js";

const form = $("#teach-form");
const fields = form.elements;
const [newModel, sources, actions] = [$("#teach-new"), $("#teach-sources"), $("#teach-actions")];
const [list, reportCard] = [$("#example-list"), $("#teach-report")];
const notice = new Notice($("#teach-notice"));
const [newNotice, fitNotice] = [new Notice($(".notice", newModel)), new Notice($("#fit-notice"))];
const uploads = new Uploads($("#teach-uploads"));
const showExamples = exampleList(list, { rename, onDue: removeNow });
/** The name of the model that is shown, or "" for a new one. */
let shown = "";
let loads = 0;
let visit;

export async function show(parameters, signal) {
  visit = signal;
  signal.addEventListener("abort", () => removeNow());
  shown = parameters.get("model") ?? "";
  fields.label.value = parameters.get("label") ?? "";
  for (const each of [notice, newNotice, fitNotice]) each.clear();
  if (!uploads.busy) uploads.notice.clear();
  await finishRemovals(); // those of the last visit may still be under way
  await load();
}

onSubmit(form, () => (shown ? fields.files.click() : newNotice.attempt(create, newModel)));
onFiles(fields.files, (files) => canAdd() && addExamples(files, fields.label.value));
$("#teach-record").addEventListener("click", () => canAdd() && notice.attempt(addRecording, sources));
$("#teach-fit").addEventListener("click", () => fitNotice.attempt(fit, actions));
$("#teach-delete").addEventListener("click", () => fitNotice.attempt(deleteModel, actions));
fields.model.addEventListener("change", () => go(addressOf("teach", { model: fields.model.value })));
fields.label.addEventListener("change", () => remember("teach", { label: fields.label.value }));

async function load() {
  const number = ++loads;
  const models = await getAll("/models");
  const model = models.find(({ name, taught }) => taught && name === shown);
  const examples = model ? await getAll(`/models/${model.name}/examples`) : [];
  const report = model?.has_report && (await get(`/models/${model.name}/fit`));
  if (number !== loads) return;
  if (shown && !model) notice.fail(`You have no model called ${shown}. It may have been deleted.`);
  shown = model?.name ?? "";
  showChoices(models);
  showExamples(shown, examples);
  list.dataset.empty = model ? "No examples yet. Type a label, then add short clips of it." : "Create a model first.";
  const labels = new Set([...examples.map(({ label }) => label), BACKGROUND]);
  fill($("#teach-labels"), [...labels].map((label) => new Option(label)));
  $("#teach-outdated").hidden = !model?.outdated;
  fill(reportCard, report && reportParts(report, examples), tryParts(shown)).hidden = !model?.version;
}

function showChoices(models) {
  const taught = models.filter((model) => model.taught).map(({ name }) => [name, name]);
  const bases = models.filter((model) => model.teachable);
  const looksAt = ({ name, family }) => `${family === "skeleton" ? "Body poses alone" : "The whole scene"} (${name})`;
  setOptions(fields.model, [["", "A new model…"], ...taught], shown);
  setOptions(fields.base, bases.map((base) => [base.name, looksAt(base)]), fields.base.value || DEFAULT_MODEL);
  newModel.hidden = newModel.disabled = Boolean(shown);
  sources.hidden = sources.disabled = actions.hidden = !shown;
}

async function create() {
  const { name } = await call("POST", "/models", { body: { name: fields.name.value.trim(), base: fields.base.value } });
  fields.name.value = "";
  go(addressOf("teach", { model: name }));
}

function canAdd() {
  if (!shown) notice.fail("Create or choose a model first, then add its examples.");
  return shown && form.reportValidity();
}

async function addRecording() {
  const [model, label] = [shown, fields.label.value];
  reveal($("#teach-output"));
  addExamples([await record(visit)], label, model);
}

function addExamples(files, label, model = shown) {
  reveal($("#teach-output"));
  if (model === shown) remember("teach", { label }); // a drop does not take the focus, so no change was heard
  removeNow(); // or one that is added again would go after all
  uploads.add(files, {
    path: `/models/${model}/examples`,
    bodyOf: () => ({ label, create: false }),
    onSent: () => notice.attempt(load),
    summary: describeAdded,
  });
}

/** A clip that the model has already only gets the new label. */
function describeAdded(examples) {
  const [{ label }] = examples;
  const byPrevious = Map.groupBy(examples, ({ previous_label }) => previous_label);
  const sentences = [...byPrevious].map(([previous, { length }]) => {
    const some = counted(length, "example");
    if (previous === null) return `Added ${some} of “${label}”.`;
    if (labelKey(previous) === labelKey(label)) return `“${label}” had ${some} of these already.`;
    return `Moved ${some} from “${previous}” to “${label}”.`;
  });
  return sentences.join(" ");
}

function removeNow(paths) {
  return finishRemovals(paths).then(
    (removed) => removed && readAddress().view === "teach" && notice.attempt(load),
    (error) => notice.fail(`An example was not removed. ${error.message}`),
  );
}

async function fit() {
  const name = shown;
  fitNotice.wait("Waiting for the uploads to finish…");
  await uploads.finished();
  fitNotice.wait("Fitting…");
  await finishRemovals();
  await call("POST", `/models/${name}/fit`);
  await load();
  fitNotice.clear();
  reveal(reportCard);
}

async function rename(label, to) {
  await finishRemovals();
  try {
    await call("POST", `/models/${shown}/rename-label`, { body: { label, to } });
  } finally {
    await load(); // the examples are renamed even if fitting again fails
  }
  notice.done(`Renamed “${label}” to “${to}”.`);
}

async function deleteModel() {
  const { name, cameras } = await get(`/models/${shown}`);
  const stopping = cameras.length ? ` These cameras use it, and will stop: ${listed(cameras)}.` : "";
  if (!confirm(`Delete ${name} and all its examples?${stopping}`)) return;
  uploads.cancel(`/models/${name}/examples`);
  await call("DELETE", `/models/${name}`);
  shown = "";
  remember("teach", { model: null, label: null });
  await load();
  notice.done(`Deleted ${name}.`, cameras.length > 0 && ` Choose another model for ${listed(cameras)} under Cameras.`);
}
