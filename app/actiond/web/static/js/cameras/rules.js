// The table of which labels raise events, and for how long each must go on and then stays quiet.

import { $, fill, h } from "../shared/dom.js";
import { labelKey } from "../shared/format.js";

const DURATIONS = { min_duration_s: "Shortest duration", cooldown_s: "Quiet time" };
const MOST_LISTED = 12;

const [body, finder] = [$("#rule-rows"), $("#rule-finder")];
const general = ruleRow("every label", h("span", {}, "Every label"));
/** A row for each label that has had one since the dialog was opened, by its key. */
const rows = new Map();
let known = [];

finder.addEventListener("change", () => {
  const label = known.find((each) => labelKey(each) === labelKey(finder.value));
  finder.setCustomValidity(label || !finder.value ? "" : "This model has no such label. Choose one from the list.");
  if (!label) return;
  rowOf(label).tick.checked = true;
  finder.value = "";
  offerLabels(known);
});

/** Fill the table from a camera's settings. */
export function loadRules(camera) {
  rows.clear();
  finder.setCustomValidity("");
  for (const label of camera.alert_on ?? []) rowOf(label).tick.checked = true;
  for (const rule of Object.keys(DURATIONS)) {
    const isByLabel = typeof camera[rule] === "object";
    general[rule].value = isByLabel ? "" : (camera[rule] ?? "");
    if (isByLabel) for (const [label, seconds] of Object.entries(camera[rule])) rowOf(label)[rule].value = seconds;
  }
}

/** `labels` are all that the camera can see. Of many, only those that have rules are listed. */
export function offerLabels(labels) {
  known = labels;
  fill(body, general.element, listed().map((label) => rowOf(label).element));
  fill($("#rule-labels"), labels.map((label) => new Option(label)));
  finder.hidden = finder.disabled = labels.length <= MOST_LISTED;
}

/** As the API takes them. */
export function readRules() {
  const ticked = listed().filter((label) => rowOf(label).tick.checked);
  const durations = Object.keys(DURATIONS).map((rule) => [rule, readDurations(rule)]);
  return { alert_on: ticked.length ? ticked : null, ...Object.fromEntries(durations) };
}

/** The API takes one number or a number by label, so with both the general one is spelt out for each label. */
function readDurations(rule) {
  const own = (label) => rows.get(labelKey(label))?.[rule].value;
  if (general[rule].value && !known.some(own)) return general[rule].valueAsNumber;
  const typed = known.map((label) => [label, own(label) || general[rule].value]).filter(([, text]) => text);
  return Object.fromEntries(typed.map(([label, text]) => [label, Number(text)]));
}

const listed = () => known.filter((label) => known.length <= MOST_LISTED || rows.has(labelKey(label)));

function rowOf(label) {
  if (!rows.has(labelKey(label))) {
    const tick = h("input", { type: "checkbox" });
    rows.set(labelKey(label), { tick, ...ruleRow(label, h("label", { className: "check" }, tick, label)) });
  }
  return rows.get(labelKey(label));
}

function ruleRow(label, heading) {
  const inputs = Object.entries(DURATIONS).map(([rule, name]) => [
    rule,
    h("input", { type: "number", min: 0, max: 86400, step: "any", ariaLabel: `${name} of ${label}` }),
  ]);
  const element = h("tr", {}, h("th", { scope: "row" }, heading), inputs.map(([, input]) => h("td", {}, input)));
  return { element, ...Object.fromEntries(inputs) };
}
