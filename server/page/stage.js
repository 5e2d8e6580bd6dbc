// The picture, the marks on it, and the box that is dragged over it. Places are in image pixels.

const [stage, pixels, heat, marks, selection] = ["stage", "pixels", "heat", "marks", "selection"].map(
  (id) => document.getElementById(id),
);
const MOST_LABELS = 20;
const SMALLEST_BOX = 3;

function place(element, x, y, width, height) {
  element.style.left = `${(100 * x) / pixels.width}%`;
  element.style.top = `${(100 * y) / pixels.height}%`;
  if (!width) return;
  element.style.width = `${(100 * width) / pixels.width}%`;
  element.style.height = `${(100 * height) / pixels.height}%`;
}

function draw(canvas, bitmap) {
  canvas.width = bitmap.width;
  canvas.height = bitmap.height;
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
}

// Without colour management, as the daemon measures stored values.
export function decode(file) {
  return createImageBitmap(file, { colorSpaceConversion: "none" });
}

// Takes a bitmap, or null for no picture.
export function showPicture(bitmap) {
  marks.replaceChildren();
  stage.hidden = !bitmap;
  if (!bitmap) return;
  draw(pixels, bitmap);
  stage.style.setProperty("--aspect", bitmap.width / bitmap.height);
  stage.classList.toggle("enlarged", stage.clientWidth > 2 * bitmap.width);
}

// Each score is drawn where the template's centre was.
export function showHeat(bitmap) {
  heat.hidden = !bitmap;
  if (!bitmap) return;
  draw(heat, bitmap);
  const { width, height } = bitmap;
  place(heat, (pixels.width - width) / 2, (pixels.height - height) / 2, width, height);
}

function addMark(classes, label, x, y, width, height) {
  const mark = marks.appendChild(document.createElement("div"));
  mark.className = classes;
  mark.classList.toggle("right", x > 0.75 * pixels.width);
  if (label) mark.appendChild(document.createElement("span")).textContent = label;
  place(mark, x, y, width, height);
}

function removeMarks(selector) {
  for (const mark of marks.querySelectorAll(selector)) mark.remove();
}

// Takes one channel's entry of minmax.
export function markExtremes(extremes, format) {
  removeMarks(".point");
  for (const end of ["min", "max"]) {
    for (const [x, y] of extremes?.[`${end}_locations`] ?? []) {
      addMark(`point ${end}`, `${end} ${format(extremes[end])}`, x + 0.5, y + 0.5);
    }
  }
}

export function markHits(hits, isMiss) {
  removeMarks(".box");
  hits.forEach(({ x, y, width, height }, index) => {
    const label = isMiss ? "nearest" : index < MOST_LABELS && `${index + 1}`;
    addMark(isMiss ? "box miss" : "box", label, x, y, width, height);
  });
}

export function allowSelection(allowed) {
  stage.classList.toggle("selectable", allowed);
}

function pointAt({ clientX, clientY }) {
  const frame = stage.getBoundingClientRect();
  const within = (share, size) => Math.round(size * Math.min(Math.max(share, 0), 1));
  return [
    within((clientX - frame.left) / frame.width, pixels.width),
    within((clientY - frame.top) / frame.height, pixels.height),
  ];
}

function boxBetween([x0, y0], [x1, y1]) {
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
}

// `receive` gets the pixels in each dragged box, as a PNG file.
export function onSelection(receive) {
  let start = null;
  stage.addEventListener("pointerdown", (event) => {
    if (event.button || !stage.classList.contains("selectable")) return;
    start = pointAt(event);
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", (event) => {
    if (!start) return;
    const box = boxBetween(start, pointAt(event));
    place(selection, ...box);
    selection.hidden = !box[2];
  });
  stage.addEventListener("pointerup", async (event) => {
    const [x, y, width, height] = start ? boxBetween(start, pointAt(event)) : [0, 0, 0, 0];
    if (Math.min(width, height) < SMALLEST_BOX) return;
    const crop = new OffscreenCanvas(width, height);
    crop.getContext("2d").drawImage(pixels, -x, -y);
    receive(new File([await crop.convertToBlob()], "template.png"));
  });
  stage.addEventListener("lostpointercapture", () => {
    start = null;
    selection.hidden = true;
  });
}
