// The cameras and their events, refreshed while they are on screen.

import { remember } from "../shared/address.js";
import { $, keyedList, setOptions } from "../shared/dom.js";
import { Notice } from "../shared/notice.js";
import { Pager } from "../shared/pager.js";
import { poll } from "../shared/time.js";
import { eventTile, summarise } from "./events.js";
import { editCamera } from "./settings.js";
import { cameraTile, unknownCamera } from "./tile.js";

const REFRESH_MS = 1500;

const [cameraList, eventList, filter] = [$("#camera-list"), $("#event-list"), $("#event-camera")];
const showCameras = keyedList(cameraList, (camera) => camera.name, (camera) => cameraTile(camera, refresh));
const showEvents = keyedList(eventList, (event) => event.id, (event) => eventTile(event, refresh));
const cameraPager = new Pager($("#camera-pages"), "/cameras", ["Previous", "Next"], refresh);
const eventPager = new Pager($("#event-pages"), "/events", ["Newer", "Older"], refresh);
const notice = new Notice($("#cameras-notice"));
let cameras = [];
/** The camera whose events are shown, or "" for all. */
let chosen = "";

export async function show(parameters, signal) {
  choose(parameters.get("camera") ?? "");
  await poll(REFRESH_MS, signal, refresh);
}

$("#camera-add").addEventListener("click", () => editCamera(null, refresh));
filter.addEventListener("change", () => {
  choose(filter.value);
  remember("cameras", { camera: chosen });
  refresh();
});

function choose(name) {
  if (name !== chosen) eventPager.rewind();
  chosen = name;
}

async function refresh() {
  try {
    cameras = await cameraPager.load();
    cameraList.dataset.empty = "No cameras yet. Add one, and it is watched even while this page is closed.";
    showCameras(cameras);
    const names = new Set(["", ...cameras.map(({ name }) => name), chosen]);
    setOptions(filter, [...names].map((name) => [name, name || "All cameras"]), chosen);
    showEvents(summarise(await eventPager.load({ camera: chosen || null })));
    eventList.dataset.empty = "No events yet. One appears when a camera sees an action, or goes offline.";
    notice.clear();
  } catch (error) {
    notice.report(error);
    if (error.name !== "AbortError") showCameras(cameras.map(unknownCamera));
  }
}
