// The dialog in which a camera's region or zones are drawn, or typed.

import { colour } from "../shared/answer.js";
import { call } from "../shared/api.js";
import { $, fill, h, onSubmit, styled } from "../shared/dom.js";
import { Notice } from "../shared/notice.js";
import { WHOLE, drawRegions, hasPicture, regionsOf, snapshotUrl } from "./regions.js";

const EDGES = ["Left", "Top", "Right", "Bottom"];
const SMALLEST = 0.02;

const dialog = $("#region-dialog");
const [canvas, rows] = [$("#region-canvas"), $("#region-rows")];
const picture = $("img", canvas);
const notice = new Notice($(".notice", dialog));
let editing, regions, selected;
let corner = null;

export function editRegions(camera, onSaved) {
  editing = { camera, onSaved };
  regions = structuredClone(regionsOf(camera));
  $("#region-title").textContent = `Where ${camera.name} looks`;
  if (hasPicture(camera)) picture.src = snapshotUrl(camera);
  else picture.removeAttribute("src");
  notice.clear();
  showRows(regions[0]);
  dialog.showModal();
}

$("#region-add").addEventListener("click", () => {
  regions.push({ name: "", box: [0.25, 0.25, 0.75, 0.75] });
  showRows(regions.at(-1));
  $("input", rows.lastChild).focus();
});
onSubmit($("form", dialog), () => notice.attempt(save, $(".primary", dialog)));

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  corner = pointAt(event);
});
canvas.addEventListener("lostpointercapture", () => (corner = null));
canvas.addEventListener("pointermove", (event) => {
  if (!corner) return;
  const [[x0, x1], [y0, y1]] = pointAt(event).map((value, axis) => [value, corner[axis]].sort((a, b) => a - b));
  if (x1 - x0 < SMALLEST || y1 - y0 < SMALLEST) return;
  selected.box = [x0, y0, x1, y1];
  showRows(selected);
});

/** In whole percent, as fractions of the picture. */
function pointAt({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const fractions = [(clientX - left) / width, (clientY - top) / height];
  return fractions.map((fraction) => Math.round(100 * Math.min(Math.max(fraction, 0), 1)) / 100);
}

function showRows(toSelect) {
  fill(rows, regions.map(row));
  select(toSelect);
}

/** Dragging changes the selected region. */
function select(region) {
  selected = region;
  regions.forEach((each, n) => rows.children[n].classList.toggle("selected", each === region));
  drawRegions($(".regions", canvas), regions);
}

function row(region, n) {
  const several = regions.length > 1;
  const field = (text, properties, take) => {
    const input = h("input", properties);
    input.oninput = () => {
      take(input.value);
      select(region);
    };
    return h("label", {}, text, input);
  };
  const nameProperties = { value: region.name, required: several, placeholder: several ? "" : "optional" };
  const name = field("Zone name", nameProperties, (text) => (region.name = text.trim()));
  const edges = EDGES.map((edge, side) => {
    const value = Number((100 * region.box[side]).toFixed(2));
    const properties = { type: "number", min: 0, max: 100, step: "any", required: true, value };
    return field(edge, properties, (text) => (region.box[side] = text / 100));
  });
  const drop = h("button", { type: "button", onclick: () => remove(region) }, several ? "Remove" : "Reset");
  const element = h("div", { className: "zone" }, name, edges, drop);
  element.addEventListener("focusin", () => select(region));
  return styled(element, colour(n));
}

function remove(region) {
  regions = regions.length > 1 ? regions.filter((each) => each !== region) : [{ name: "", box: [...WHOLE] }];
  showRows(regions[0]);
  $("input", rows).focus();
}

async function save() {
  const zones = Object.fromEntries(regions.map(({ name, box }) => [name, box]));
  if (Object.keys(zones).length < regions.length) throw new Error("Two zones have the same name. Rename one.");
  const body = regions.some(({ name }) => name) ? { region: WHOLE, zones } : { region: regions[0].box, zones: {} };
  await call("PATCH", `/cameras/${editing.camera.name}`, { body });
  dialog.close();
  editing.onSaved();
}
