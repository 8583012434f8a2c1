// The dialog in which a camera's region or zones are drawn, or typed.

import { colour } from "../shared/answer.js";
import { call } from "../shared/api.js";
import { isPolygon } from "../shared/areas.js";
import { $, fill, h, onSubmit, styled } from "../shared/dom.js";
import { Notice } from "../shared/notice.js";
import { WHOLE, drawRegions, hasPicture, isWhole, regionsOf, snapshotUrl } from "./regions.js";

const EDGES = ["Left", "Top", "Right", "Bottom"];
const SMALLEST = 0.02;
/** How near a press must be to a polygon's corner to take hold of it. */
const REACH = 0.04;

const dialog = $("#region-dialog");
const [canvas, rows] = [$("#region-canvas"), $("#region-rows")];
const picture = $("img", canvas);
const notice = new Notice($(".notice", dialog));
let editing, regions, selected;
/** The corner that stays put in a rectangle, or that is dragged in a polygon. */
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

picture.addEventListener("load", () => select(selected));
$("#region-add").addEventListener("click", () => add([0.25, 0.25, 0.75, 0.75]));
$("#region-add-polygon").addEventListener("click", () => add([]));
onSubmit($("form", dialog), () => notice.attempt(save, $(".primary", dialog)));

canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  corner = pointAt(event);
  if (!isPolygon(selected.area)) return;
  const held = selected.area.find(([x, y]) => Math.hypot(x - corner[0], y - corner[1]) < REACH);
  if (held) corner = held;
  else selected.area.push(corner);
  showRows(selected);
});
canvas.addEventListener("lostpointercapture", () => (corner = null));
canvas.addEventListener("pointermove", (event) => {
  if (!corner) return;
  if (isPolygon(selected.area)) Object.assign(corner, pointAt(event));
  else selected.area = rectangle(corner, pointAt(event)) ?? selected.area;
  showRows(selected);
});

/** In whole percent, as fractions of the picture. */
function pointAt({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const fractions = [(clientX - left) / width, (clientY - top) / height];
  return fractions.map((fraction) => Math.round(100 * Math.min(Math.max(fraction, 0), 1)) / 100);
}

function rectangle(first, second) {
  const [[x0, x1], [y0, y1]] = first.map((value, axis) => [value, second[axis]].sort((a, b) => a - b));
  return x1 - x0 < SMALLEST || y1 - y0 < SMALLEST ? null : [x0, y0, x1, y1];
}

function add(area) {
  regions = [...regions.filter((region) => !isWhole(region)), { name: "", area }];
  showRows(regions.at(-1));
  $("input", rows.lastChild).focus();
}

function remove(region) {
  regions = regions.length > 1 ? regions.filter((each) => each !== region) : [{ name: "", area: [...WHOLE] }];
  showRows(regions[0]);
  $("input", rows).focus();
}

function showRows(toSelect) {
  fill(rows, regions.map(row));
  select(toSelect);
}

/** Dragging changes the selected region. */
function select(region) {
  selected = region;
  regions.forEach((each, n) => rows.children[n].classList.toggle("selected", each === region));
  drawRegions($("svg", canvas), picture, regions);
}

const inPercent = (fraction) => Number((100 * fraction).toFixed(2));

function row(region, n) {
  const field = (text, properties, take) => {
    const input = h("input", properties);
    input.oninput = () => {
      take(input.value);
      select(region);
    };
    return h("label", {}, text, input);
  };
  const edge = (text, side) => {
    const value = inPercent(region.area[side]);
    const properties = { type: "number", min: 0, max: 100, step: "any", required: true, value };
    return field(text, properties, (typed) => (region.area[side] = typed / 100));
  };
  const corners = () => {
    const value = region.area.map((point) => point.map(inPercent).join(",")).join(" ");
    const properties = { className: "corners", required: true, placeholder: "Click the picture at each corner", value };
    return field("Corners", properties, (typed) => (region.area = parseCorners(typed)));
  };
  const required = regions.length > 1 || isPolygon(region.area);
  const nameProperties = { value: region.name, required, maxLength: 64, placeholder: required ? "" : "optional" };
  const name = field("Zone name", nameProperties, (text) => (region.name = text.trim()));
  const drop = h("button", { type: "button", onclick: () => remove(region) }, regions.length > 1 ? "Remove" : "Reset");
  const element = h("div", { className: "zone" }, name, isPolygon(region.area) ? corners() : EDGES.map(edge), drop);
  element.addEventListener("focusin", () => select(region));
  return styled(element, colour(n));
}

/** Such as "10,80 50,20 90,80". */
function parseCorners(text) {
  return [...text.matchAll(/(\d+(?:\.\d+)?)\s*,\s*(\d+(?:\.\d+)?)/g)].map(([, x, y]) => [x / 100, y / 100]);
}

async function save() {
  const zones = Object.fromEntries(regions.map(({ name, area }) => [name, area]));
  if (Object.keys(zones).length < regions.length) throw new Error("Two zones have the same name. Rename one.");
  if (regions.some(({ area }) => area.length < 3)) throw new Error("A polygon needs three corners or more.");
  const body = regions.some(({ name }) => name) ? { region: WHOLE, zones } : { region: regions[0].area, zones: {} };
  await call("PATCH", `/cameras/${editing.camera.name}`, { body });
  dialog.close();
  editing.onSaved();
}
