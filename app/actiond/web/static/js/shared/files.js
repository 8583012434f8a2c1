// Files that the user chooses or drops.

/** Call `take(files)` for files chosen with `input`, or dropped anywhere on the page while it is shown. */
export function onFiles(input, take) {
  const zone = input.closest(".drop");
  const isOurs = (event) => event.dataTransfer.types.includes("Files") && !input.closest("section").hidden;

  onChosen(input, take);
  addEventListener("dragover", (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", async (event) => {
    if (!isOurs(event)) return;
    event.preventDefault();
    zone.classList.remove("over");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    take((await Promise.all(items.map(filesOf))).flat());
  });
}

export function onChosen(input, take) {
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that choosing the same file again is a change
    if (files.length) take(files);
  });
}

function filesOf(item) {
  const entry = item.webkitGetAsEntry();
  return entry?.isDirectory ? videosUnder(entry) : item.getAsFile();
}

/** Each has the `folder` that it was in. Browsers know no type for many video formats, so those are taken too. */
async function videosUnder(folder) {
  const videos = [];
  for (const entry of await entriesOf(folder)) {
    if (entry.isDirectory) {
      videos.push(...(await videosUnder(entry)));
    } else {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      const isOtherKind = /^(image|audio|text)\/|pdf|json|zip/.test(file.type) && !/\.m?ts$/i.test(file.name);
      if (!isOtherKind) videos.push(Object.assign(file, { folder: folder.fullPath }));
    }
  }
  return videos;
}

async function entriesOf(folder) {
  const [reader, entries] = [folder.createReader(), []];
  const readSome = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let some = await readSome(); some.length; some = await readSome()) entries.push(...some);
  return entries.filter(({ name }) => !name.startsWith(".")).sort((a, b) => a.name.localeCompare(b.name));
}
