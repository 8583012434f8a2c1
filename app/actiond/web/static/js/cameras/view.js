// The cameras and their events, refreshed while they are on screen.

import { NOTHING } from "../shared/answer.js";
import { call } from "../shared/api.js";
import { $, fill, h, keyedList, setOptions } from "../shared/dom.js";
import { Notice } from "../shared/notice.js";
import { showState } from "../shared/state.js";
import { sleep } from "../shared/time.js";
import { eventTile, summarise } from "./events.js";
import { Pager } from "./pager.js";
import { editRegions } from "./region-editor.js";
import { drawRegions, hasPicture, regionsOf, snapshotUrl } from "./regions.js";
import { editCamera } from "./settings.js";

const REFRESH_MS = 1500;

const [cameraList, eventList, filter] = [$("#camera-list"), $("#event-list"), $("#event-camera")];
const showCameras = keyedList(cameraList, (camera) => camera.name, cameraTile);
const showEvents = keyedList(eventList, (event) => event.id, eventTile);
const cameraPager = new Pager($("#camera-pages"), "/cameras", ["Previous", "Next"], refresh);
const eventPager = new Pager($("#event-pages"), "/events", ["Newer", "Older"], refresh);
const notice = new Notice($("#cameras-notice"));

export async function show(_parameters, signal) {
  for (;;) {
    if (!document.hidden) await refresh();
    await sleep(REFRESH_MS, signal);
  }
}

$("#camera-add").addEventListener("click", () => editCamera(null, refresh));
filter.addEventListener("change", () => {
  eventPager.rewind();
  refresh();
});

async function refresh() {
  try {
    const cameras = await cameraPager.load();
    cameraList.dataset.empty = "No cameras yet. Add one, and it is watched even while this page is closed.";
    showCameras(cameras);
    setOptions(filter, [["", "All cameras"], ...cameras.map(({ name }) => [name, name])]);
    showEvents(summarise(await eventPager.load({ camera: filter.value || null })));
    eventList.dataset.empty = "No events yet. One appears when a camera sees an action, or goes offline.";
    notice.clear();
  } catch (error) {
    notice.report(error);
  }
}

function cameraTile(camera) {
  const picture = h("img", { alt: `What ${camera.name} sees` });
  const regions = h("div", { className: "regions" });
  const frame = h("div", { className: "picture", hidden: true }, picture, regions);
  const placeholder = h("div", { className: "placeholder" });
  const [badge, details] = [h("span", { className: "state" }), h("div", { className: "grow" })];
  const problem = new Notice();
  const button = (text, onclick, className = "") =>
    h("button", { onclick, className, ariaLabel: `${text}: ${camera.name}` }, text);
  const buttons = [
    button("Region", () => editRegions(camera, refresh)),
    button("Settings", () => editCamera(camera, refresh)),
    button("Remove", () => problem.attempt(() => remove(camera)), "danger"),
  ];
  const showPicture = (on) => ([frame.hidden, placeholder.hidden] = [!on, on]);
  picture.onload = () => showPicture(true);
  picture.onerror = () => showPicture(false);

  function update(latest) {
    camera = latest;
    showState(badge, camera.state, camera.lag_ms);
    placeholder.textContent = camera.detail ?? "Waiting for a picture…";
    if (camera.state === "offline") {
      showPicture(false);
      picture.removeAttribute("src");
    } else if (hasPicture(camera) && picture.src !== snapshotUrl(camera)) {
      picture.src = snapshotUrl(camera);
    }
    drawRegions(regions, regionsOf(camera));
    const lines = h("div", {}, describe(camera));
    if (!lines.isEqualNode(details.firstChild)) fill(details, lines);
  }

  const stage = h("div", { className: "stage" }, frame, placeholder, badge);
  const body = [details, problem.element, h("div", { className: "row" }, buttons)];
  return { element: h("li", { className: "card flush" }, stage, h("div", { className: "body" }, body)), update };
}

function describe({ name, url, model, prediction, zone_predictions, advice }) {
  const zones = Object.values(zone_predictions);
  const line = ({ zone, action }) =>
    h("p", { className: action ? "happening" : "muted" }, zone && `${zone}: `, action ?? NOTHING);
  return [
    h("h3", {}, name),
    zones.length ? zones.map(line) : prediction && line(prediction),
    h("p", { className: "hint" }, `${model} · ${url}`),
    advice && h("p", { className: "hint" }, advice),
  ];
}

async function remove({ name }) {
  if (!confirm(`Stop watching ${name}? Its events are kept until they expire.`)) return;
  await call("DELETE", `/cameras/${name}`);
  await refresh();
}
