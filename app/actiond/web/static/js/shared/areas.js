// Boxes and polygons over a picture. An area is the API's: `[x0, y0, x1, y1]` or a list of `[x, y]`, as fractions.

import { colour } from "./answer.js";
import { refill, shape, styled } from "./dom.js";

/** One that is being drawn may have no corners yet. */
export const isPolygon = (area) => area.every(Array.isArray);

function cornersOf(area) {
  const [x0, y0, x1, y1] = area;
  return isPolygon(area) ? area : [[x0, y0], [x1, y0], [x1, y1], [x0, y1]];
}

/** `overlay` is an SVG that covers the picture, and is letterboxed as it is. `number` picks an area's colour. */
export function drawAreas(overlay, areas, width, height) {
  const size = Math.max(width / 28, height / 16);
  const captions = [];

  /** Inside the picture, and below any earlier caption that it would cover. */
  function caption(name, corners) {
    const [left, top] = corners.reduce((best, corner) => (corner[0] + corner[1] < best[0] + best[1] ? corner : best));
    const place = { x: left + size / 3, y: Math.min(top + 1.1 * size, height - size / 3) };
    const covers = ({ x, y }) => Math.abs(x - place.x) < 6 * size && Math.abs(y - place.y) < size;
    while (captions.some(covers)) place.y += 1.1 * size;
    captions.push(place);
    return shape("text", { ...place, "font-size": size }, name);
  }

  function outline({ name, area, number }, position) {
    const corners = cornersOf(area).map(([x, y]) => [x * width, y * height]);
    const parts = [shape("polygon", { points: corners.join(" ") }), name && caption(name, corners)];
    return styled(shape("g", {}, parts), colour(number ?? position));
  }

  overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
  refill(overlay, areas.map(outline));
}
