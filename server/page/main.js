// Takes files from the user, and turns each change into a call.
import { send } from "./api.js";
import { Card } from "./card.js";
import * as stage from "./stage.js";
import * as tables from "./tables.js";

// Where a score has no fixed range, no threshold suits every picture.
const THRESHOLDS = { zncc: 0.9, ncc: 0.995, ssd_normed: 0.01 };

const byId = (id) => document.getElementById(id);
const chosen = (name) => document.querySelector(`[name=${name}]:checked`).value;
const options = byId("options");
const measuring = new Card("measure");
const finding = new Card("find");
let image, template, measured, hasPicture;

function showChannel() {
  if (!measured) return;
  const { histogram, minmax } = measured;
  const styles = tables.channelStyles(measured.image, histogram.length);
  const channel = Number(chosen("channel"));
  tables.drawHistogram(histogram, styles, channel, byId("logarithmic").checked);
  stage.markExtremes(minmax[channel], tables.format);
}

// The daemon's own drawing of the image: an overlay with no hits.
async function fetchPicture(signal) {
  const parameters = { method: "ssd", threshold: -1, output: "overlay" };
  const call = { path: "v1/match", parameters, files: { image, template: image } };
  return stage.decode((await send(call, signal)).body);
}

function showPicture(bitmap) {
  hasPicture = byId("welcome").hidden = Boolean(bitmap);
  stage.showPicture(bitmap);
  find();
}

async function showMeasures({ results: [result] }, signal) {
  const { format, width, height, channels, dtype, orientation } = result.image;
  // Browsers show deep samples too dark, and agree on the orientation of JPEGs only.
  if (!measured && (!hasPicture || dtype !== "u8" || (orientation && format !== "jpeg"))) {
    const bitmap = await fetchPicture(signal).catch(() => null);
    signal.throwIfAborted();
    showPicture(bitmap);
  }
  measured = result;
  byId("image-name").textContent = `${image.name} · ${format}, ${width}×${height}×${channels}, ${dtype}`;
  stage.allowSelection(dtype === "u8");
  byId("hint").textContent = !hasPicture
    ? "This image is measured, but cannot be shown."
    : dtype === "u8"
      ? "Drag a box around something to find it everywhere."
      : `A browser can cut out only 8-bit samples. To search this image, drop a ${dtype} template.`;
  tables.fillStatistics(result.stats, tables.channelStyles(result.image, result.stats.length));
  showChannel();
}

function measure() {
  if (!image) return;
  stage.markExtremes(null);
  const parameters = { percentiles: 50, color: chosen("color") === "gray" ? "gray" : "" };
  measuring.run({ path: "v1/analyze", parameters, files: { image } }, showMeasures);
}

// A heat map is of one pose: that of the best hit.
async function fetchHeat({ path, files, parameters: { method, scales, angles } }, best, signal) {
  const pose = { scales: scales && best.scale, angles: angles && best.angle };
  const parameters = { method, ...pose, output: "heatmap" };
  return stage.decode((await send({ path, files, parameters }, signal)).body);
}

async function showHits(call, { best, hits = [best], truncated }, signal) {
  const heat = chosen("view") === "heat" ? await fetchHeat(call, best, signal) : null;
  signal.throwIfAborted();
  const isMiss = !hits.length;
  const shown = isMiss ? [best] : hits;
  byId("verdict").textContent = isMiss
    ? "No hits. The nearest:"
    : `${truncated ? "The best " : ""}${hits.length} ${hits.length > 1 ? "hits" : "hit"}`;
  tables.fillHits(shown);
  stage.markHits(shown, isMiss);
  stage.showHeat(heat);
}

function find() {
  stage.markHits([]);
  stage.showHeat(null);
  byId("view").disabled = !image || !template;
  if (!image || !template) return finding.clear();
  const parameters = Object.fromEntries(new FormData(options));
  const call = { path: "v1/match", parameters, files: { image, template } };
  finding.run(call, (body, signal) => showHits(call, body.results[0].match[0], signal));
}

async function setImage(file) {
  image = file;
  measuring.clear();
  finding.clear();
  const bitmap = await stage.decode(file).catch(() => null);
  if (image !== file) return;
  measured = null;
  byId("image-name").textContent = file.name;
  byId("hint").textContent = "";
  stage.allowSelection(false);
  showPicture(bitmap);
  measure();
}

function setTemplate(file) {
  const preview = byId("template-preview");
  const link = byId("save-template");
  template = file;
  URL.revokeObjectURL(link.href);
  // Under this type, the address of an SVG or HTML file cannot be opened as a page of this server.
  link.href = preview.src = URL.createObjectURL(file.slice(0, file.size, "application/octet-stream"));
  link.download = preview.nextElementSibling.textContent = file.name;
  preview.onload = preview.onerror = ({ type }) => (preview.hidden = type === "error");
  find();
}

async function useSample() {
  const fetchFile = async (name) => new File([(await send({ path: `samples/${name}` })).body], name);
  const [screen, icon] = await Promise.all(["screen.png", "icon.png"].map(fetchFile));
  image = null;
  setTemplate(icon);
  await setImage(screen);
}

function acceptFiles(role, zone, receive) {
  const input = byId(`${role}-file`);
  byId(`open-${role}`).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    if (input.files[0]) receive(input.files[0]);
    input.value = "";
  });
  const highlighted = role === "image" ? byId("well") : zone;
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      event.stopPropagation();
      highlighted.classList.toggle("dropping", type === "dragover");
      if (type === "drop" && event.dataTransfer.files[0]) receive(event.dataTransfer.files[0]);
    });
  }
}

function showHint(error) {
  byId("hint").textContent = error.message;
}

acceptFiles("image", document.documentElement, setImage);
acceptFiles("template", byId("find"), setTemplate);
stage.onSelection(setTemplate);
document.addEventListener("paste", ({ clipboardData: { files } }) => files[0] && setImage(files[0]));
byId("sample").addEventListener("click", () => useSample().catch(showHint));
byId("color").addEventListener("change", measure);
byId("view").addEventListener("change", find);
byId("statistics").addEventListener("change", showChannel);
byId("logarithmic").addEventListener("change", showChannel);
options.addEventListener("change", ({ target }) => {
  if (target.name === "method") options.threshold.value = THRESHOLDS[target.value] ?? "";
  find();
});

send({ path: "v1/info" }).then(({ body: { version, backend, devices } }) => {
  byId("backend").textContent = `${version} · ${backend} · ${devices.join(", ")}`;
  byId("backend").hidden = false;
}, showHint);
