// The dialog that adds a camera or changes its settings.

import { call, getAll } from "../shared/api.js";
import { $, fill, onSubmit } from "../shared/dom.js";
import { ModelPicker } from "../shared/models.js";
import { Notice } from "../shared/notice.js";
import { markRow } from "./corrections.js";
import { loadRules, offerLabels, readRules } from "./rules.js";

const NEW = { model: "watch", sensitivity: 0.5, top_k: 5, armed: true, notify: true, verify_tls: true };

const dialog = $("#camera-dialog");
const form = $("form", dialog);
const fields = form.elements;
const [saveButton, marks] = [$(".primary", form), $("#camera-marks")];
const picker = new ModelPicker(form, { first: NEW.model });
const notice = new Notice($(".notice", form));
let camera, onSaved;
/** What the fields said before the user touched them. */
let before;

/** `settings` is null for a new camera. */
export function editCamera(settings, saved) {
  [camera, onSaved, before] = [settings ?? NEW, saved, null];
  $("#camera-title").textContent = camera.name ? `Settings of ${camera.name}` : "Add a camera";
  fields.name.closest("label").hidden = fields.name.disabled = Boolean(camera.name);
  for (const name of ["url", "webhook_url", "top_k"]) fields[name].value = camera[name] ?? "";
  for (const name of ["armed", "notify"]) fields[name].checked = camera[name];
  fields.self_signed.checked = !camera.verify_tls;
  fields.username.placeholder = fields.password.placeholder = camera.has_login ? "unchanged" : "optional";
  marks.hidden = true;
  loadRules(camera);
  dialog.showModal();
  notice.attempt(load, $("fieldset", form));
}

onSubmit(form, () => notice.attempt(save, saveButton));
$(".picker", form).addEventListener("change", showLabels);
fields.labels.addEventListener("input", showLabels);
dialog.addEventListener("close", () => form.reset()); // the password must not linger

async function load() {
  const { model, sensitivity, labels } = camera;
  await picker.restore(new URLSearchParams({ model, sensitivity, labels: labels?.join(", ") ?? "" }));
  showLabels();
  before = read();
  const scenes = camera.name ? await getAll(`/cameras/${camera.name}/wrong`) : [];
  fill($("ul", marks), scenes.map((mark) => markRow(mark, notice)));
  marks.hidden = !scenes.length;
}

/** The API allows labels with commas, which the field would split. */
function ownLabels() {
  const { labels } = picker.options;
  return labels && fields.labels.value === camera.labels?.join(", ") ? camera.labels : labels;
}

function showLabels() {
  offerLabels(ownLabels() ?? picker.model?.labels ?? []);
}

function read() {
  return {
    ...picker.options,
    ...readRules(),
    labels: ownLabels(),
    url: fields.url.value.trim(),
    username: fields.username.value || null,
    password: fields.password.value || null,
    verify_tls: !fields.self_signed.checked,
    armed: fields.armed.checked,
    notify: fields.notify.checked,
    webhook_url: fields.webhook_url.value.trim() || null,
    top_k: fields.top_k.valueAsNumber,
  };
}

async function save() {
  if (!before) throw new Error("The settings could not be loaded. Close this, and open it again.");
  await picker.checkedOptions();
  await (camera.name ? change() : add(fields.name.value.trim()));
  dialog.close();
  onSaved();
}

async function add(name) {
  if (!/^[A-Za-z0-9][\w-]*$/.test(name)) throw new Error("A camera's name has only letters, digits, - and _.");
  if ((await getAll("/cameras")).some((other) => other.name === name)) {
    throw new Error(`There is a camera called ${name} already. Choose another name, or remove that one.`);
  }
  await call("PUT", `/cameras/${name}`, { body: read() });
}

/** Only what the user changed is sent, since secrets are not shown and the slider rounds. */
function change() {
  const isChanged = ([key, value]) => JSON.stringify(value) !== JSON.stringify(before[key]);
  const changes = Object.entries(read()).filter(isChanged);
  const body = Object.fromEntries(changes);
  if ("model" in body || "labels" in body) Object.assign(body, { labels: ownLabels() }, readRules());
  return call("PATCH", `/cameras/${camera.name}`, { body });
}
