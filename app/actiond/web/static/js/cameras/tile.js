// A camera: its picture, what it sees, and its buttons.

import { NOTHING } from "../shared/answer.js";
import { call } from "../shared/api.js";
import { buttonFor, h, refill, shape } from "../shared/dom.js";
import { facts, listed } from "../shared/format.js";
import { Notice } from "../shared/notice.js";
import { showState } from "../shared/state.js";
import { inPlainWords } from "../shared/wording.js";
import { editRegions } from "./region-editor.js";
import { drawRegions, hasPicture, regionsOf, snapshotUrl } from "./regions.js";
import { editCamera } from "./settings.js";

export function cameraTile(camera, refresh) {
  const { name } = camera;
  const picture = h("img", { alt: `What ${name} sees`, hidden: true });
  const overlay = shape("svg", { class: "areas", "aria-hidden": true });
  const placeholder = h("div", { className: "placeholder" });
  const [badge, details] = [h("span", { className: "state" }), h("div", { className: "grow" })];
  const problem = new Notice();
  const send = (method, body) => problem.attempt(() => call(method, `/cameras/${name}`, { body }).then(refresh), armed);
  const armed = h("input", { type: "checkbox", ariaLabel: `Armed: ${name}` });
  armed.onchange = () => send("PATCH", { armed: armed.checked });
  const question = `Stop watching ${name}? Its events are kept until they expire.`;
  const buttons = [
    buttonFor(name, "Zones", () => editRegions(camera, refresh)),
    buttonFor(name, "Settings", () => editCamera(camera, refresh)),
    buttonFor(name, "Remove", () => confirm(question) && send("DELETE"), "danger"),
  ];
  picture.onload = () => showPicture(true);
  picture.onerror = () => showPicture(false);

  function showPicture(on) {
    [picture.hidden, placeholder.hidden] = [!on, on];
    drawRegions(overlay, picture, on ? regionsOf(camera) : []);
  }

  function update(latest) {
    camera = latest;
    showState(badge, camera.state, camera.lag_ms);
    placeholder.textContent = inPlainWords(camera.detail ?? "Waiting for a picture…");
    if (["offline", "unknown"].includes(camera.state)) picture.removeAttribute("src");
    else if (hasPicture(camera) && picture.src !== snapshotUrl(camera)) picture.src = snapshotUrl(camera);
    showPicture(!picture.hidden && picture.hasAttribute("src"));
    if (!armed.disabled) armed.checked = camera.armed;
    refill(details, describe(camera));
  }

  const stage = h("div", { className: "stage" }, picture, overlay, placeholder, badge);
  const armedSwitch = h("label", { className: "check" }, armed, "Armed");
  const heading = h("div", { className: "row spread" }, h("h3", {}, name), armedSwitch);
  const footer = h("div", { className: "row" }, buttons);
  const body = h("div", { className: "body" }, heading, details, problem.element, footer);
  return { element: h("li", { className: "card flush" }, stage, body), update };
}

/** The camera as it is shown while the server cannot say how it is. */
export function unknownCamera(camera) {
  const detail = "Nothing is known while the server is away.";
  return { ...camera, state: "unknown", detail, lag_ms: null, prediction: null, zone_predictions: {} };
}

function describe(camera) {
  const { url, model, armed, prediction, zone_predictions, active, zone_active, detail, advice } = camera;
  const zones = Object.values(zone_predictions);
  const line = ({ zone, action }) => {
    const labels = [...new Set([action, ...(zone ? (zone_active[zone] ?? []) : active)].filter(Boolean))];
    return h("p", { className: labels.length ? "happening" : "muted" }, zone && `${zone}: `, listed(labels) || NOTHING);
  };
  const notes = [!armed && "Disarmed: it raises no events for actions.", hasPicture(camera) && detail, advice];
  return [
    zones.length ? zones.map(line) : prediction && line(prediction),
    h("p", { className: "hint" }, facts(model, url)),
    notes.filter(Boolean).map((note) => h("p", { className: "hint" }, inPlainWords(note))),
  ];
}
