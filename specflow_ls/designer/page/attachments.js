// What goes with the next message: chips, references and pasted images.

/** @import { Chip } from "./types" */
import { button, el, show } from "../../web/page/dom.js";
import { frameNamed, state, update, watch } from "./state.js";

const [LARGEST_IMAGE, MOST_IMAGES] = [10 * 1024 * 1024, 5];
export const tray = el("ul", { className: "chips", ariaLabel: "Attached" });

export const pastedImages = () =>
  state.images.map((url) => ({ mimeType: url.slice(5, url.indexOf(";")), data: url.slice(url.indexOf(",") + 1) }));

/** @param {File[]} files */
export async function addImages(files) {
  for (const file of files) {
    if (!/^image\/(png|jpeg|gif|webp)$/.test(file.type))
      throw new Error(`${file.name} is no PNG, JPEG, GIF or WebP image.`);
    if (file.size > LARGEST_IMAGE) throw new Error(`${file.name} is larger than the limit of 10 MB.`);
    if (state.images.length >= MOST_IMAGES) throw new Error(`A message takes ${MOST_IMAGES} images at most.`);
    const reader = new FileReader();
    await new Promise((onload, onerror) => Object.assign(reader, { onload, onerror }).readAsDataURL(file));
    update({ images: [...state.images, `${reader.result}`] });
  }
}

/** @param {Chip} chip */
function wordsOf(chip) {
  if (chip.kind === "reference") return [chip.name, chip.comment || "reference"];
  const changes = Object.entries(chip.changes ?? {}).map(([key, value]) => `${key} → ${value}`);
  return [
    chip.element.anchor || chip.element.tag,
    chip.comment || changes.join(", ") || `in ${frameNamed(chip.frame)?.title ?? chip.frame}`,
  ];
}

/** @param {() => void} remove @param {(Node | string)[]} content */
const item = (remove, ...content) =>
  el("li", "", ...content, button("✕", remove, { className: "plain", ariaLabel: "Remove" }));

function draw() {
  const chips = () =>
    state.chips.map((chip) => {
      const [name = "", about = ""] = wordsOf(chip);
      return item(
        () => update({ chips: state.chips.filter((other) => other !== chip) }),
        el("b", "", name),
        el("span", { title: about }, about),
      );
    });
  const pictures = () =>
    state.images.map((src, place) =>
      item(
        () => update({ images: state.images.filter((_, other) => other !== place) }),
        el("img", { src, alt: "A pasted image" }),
      ),
    );
  show(tray, [state.chips, state.images.map(({ length }) => length)], () => [...chips(), ...pictures()]);
}

watch(["chips", "images"], draw);
