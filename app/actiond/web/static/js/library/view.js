// Add videos to the library, and search it. The address holds the search.

import { addressOf, go } from "../shared/address.js";
import { getAll } from "../shared/api.js";
import { $, onSubmit, reveal, setOptions } from "../shared/dom.js";
import { onChosen, onFiles } from "../shared/files.js";
import { counted } from "../shared/format.js";
import { poll } from "../shared/time.js";
import { Uploads } from "../shared/uploads.js";
import { search } from "./hits.js";
import { refreshVideos } from "./videos.js";

const REFRESH_MS = 1500;
const FILTERS = ["folder", "camera", "since", "until"];

const form = $("#search-form");
const fields = form.elements;
const uploads = new Uploads($("#library-uploads"));
/** The photos and clips that were searched with, by name. */
const examples = new Map();

export async function show(parameters, signal) {
  const wanted = Object.fromEntries(parameters);
  for (const name of ["q", ...FILTERS]) fields[name].value = wanted[name] ?? "";
  if (FILTERS.some((name) => wanted[name])) $("#search-filters").open = true;
  const searching = search(wanted, examples.get(wanted.like), signal);
  if (parameters.size) reveal($("#library-output"));
  await Promise.all([searching, offerCameras(wanted.camera ?? ""), poll(REFRESH_MS, signal, refreshVideos)]);
}

onSubmit(form, () => searchFor({ q: fields.q.value.trim() }));
$("#search-by-file").addEventListener("click", () => fields.example.click());
onChosen(fields.example, ([file]) => {
  examples.set(file.name, file);
  searchFor({ like: file.name });
});
onFiles($("#library-files"), (files) => {
  reveal($("#library-output"));
  uploads.add(files, {
    path: "/videos",
    bodyOf: ({ folder }) => ({ folder, metadata: JSON.stringify({ view: "library" }) }),
    onSent: refreshVideos,
    summary: (jobs) => `Sent ${counted(jobs.length, "video")}. Indexing goes on even if you close this page.`,
  });
});

function searchFor(query) {
  const filters = Object.fromEntries(FILTERS.map((name) => [name, fields[name].value]));
  go(addressOf("library", { ...query, ...filters }));
}

async function offerCameras(chosen) {
  const names = new Set([...(await getAll("/cameras")).map(({ name }) => name), chosen].filter(Boolean));
  setOptions(fields.camera, [["", "Videos and all cameras"], ...[...names].map((name) => [name, name])], chosen);
}
