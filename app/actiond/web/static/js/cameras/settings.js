// The dialog that adds a camera or changes what it looks for.

import { call, getAll } from "../shared/api.js";
import { $, onSubmit } from "../shared/dom.js";
import { parseLabels } from "../shared/format.js";
import { ModelPicker } from "../shared/models.js";
import { Notice } from "../shared/notice.js";

const dialog = $("#camera-dialog");
const form = $("form", dialog);
const fields = form.elements;
const [source, saveButton] = [$("#camera-source"), $(".primary", form)];
const picker = new ModelPicker(form);
const notice = new Notice($(".notice", form));
let editing;

/** `camera` is null for a new one. */
export function editCamera(camera, onSaved) {
  $("#camera-title").textContent = camera ? `Settings of ${camera.name}` : "Add a camera";
  source.hidden = source.disabled = Boolean(camera);
  if (camera) {
    fields.labels.value = camera.labels?.join(", ") ?? "";
    fields.alert_on.value = camera.alert_on?.join(", ") ?? "";
    fields.sensitivity.value = camera.sensitivity;
  }
  const before = camera && { ...options(), model: camera.model, labels: parseLabels(fields.labels.value) };
  editing = { camera, before, onSaved };
  dialog.showModal();
  notice.attempt(() => picker.refresh(camera?.model), saveButton);
}

onSubmit(form, () => notice.attempt(save, saveButton));
dialog.addEventListener("close", () => form.reset()); // the password must not linger

function options() {
  return { ...picker.options, alert_on: parseLabels(fields.alert_on.value) };
}

async function save() {
  const { camera, before, onSaved } = editing;
  await picker.refresh();
  await (camera ? change(camera.name, before) : add(fields.name.value));
  dialog.close();
  onSaved();
}

async function add(name) {
  if ((await getAll("/cameras")).some((camera) => camera.name === name)) {
    throw new Error(`There is a camera called ${name} already. Choose another name, or remove that one.`);
  }
  const link = {
    url: fields.url.value.trim(),
    username: fields.username.value || null,
    password: fields.password.value || null,
    verify_tls: !fields.self_signed.checked,
  };
  await call("PUT", `/cameras/${name}`, { body: { ...link, ...options() } });
}

/** Only what the user changed is sent, since the API allows values that these fields would round or split. */
function change(name, before) {
  const changes = Object.entries(options()).filter(([key, value]) => String(value) !== String(before[key]));
  return call("PATCH", `/cameras/${name}`, { body: Object.fromEntries(changes) });
}
