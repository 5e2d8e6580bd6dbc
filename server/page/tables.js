// The histogram, and the tables of statistics and hits.

const SVG = "http://www.w3.org/2000/svg";
const RGB = [["Red", "#e5484d"], ["Green", "#22a06b"], ["Blue", "#3b82f6"]];

export function format(value) {
  if (value === null) return "–";
  return Number.isSafeInteger(value) ? `${value}` : `${Number(value.toPrecision(5))}`;
}

// A name and a colour. The bands of an array have no known meaning, nor has a last extra channel.
export function channelStyles(image, count) {
  return Array.from({ length: count }, (_, index) => {
    if (count === 1) return [image.channels > 1 ? "Luma" : "Value", "var(--accent)"];
    const isColor = image.format !== "npy" && (count === 3 || count === 4) && index < 3;
    return isColor ? RGB[index] : [`Channel ${index}`, `hsl(${(40 + 137 * index) % 360} 60% 48%)`];
  });
}

// Channels may differ in range. The axis is the chosen one's, and the others are placed on it.
export function drawHistogram(histograms, styles, chosen, logarithmic) {
  const scale = logarithmic ? Math.log1p : (count) => count;
  const tallest = scale(Math.max(1, ...histograms.flatMap(({ counts }) => counts)));
  const [low, high] = histograms[chosen].range ?? [null, null];
  const paths = histograms.map(({ counts, range }, index) => {
    const path = document.createElementNS(SVG, "path");
    if (!range || (index !== chosen && !(high > low))) return path;
    const [left, right] = high > low ? range.map((end) => (256 * (end - low)) / (high - low)) : [0, 256];
    const step = (right - left) / counts.length;
    const steps = counts.map((count) => `V${100 - (98 * scale(count)) / tallest}h${step}`);
    path.setAttribute("d", `M${left} 100${steps.join("")}V100`);
    path.style.color = styles[index][1];
    return path;
  });
  document.getElementById("histogram").replaceChildren(...paths);
  document.getElementById("low").textContent = format(low);
  document.getElementById("high").textContent = format(high);
}

// Cells are text or nodes.
function fillTable(id, headings, rows) {
  const table = document.getElementById(id);
  table.replaceChildren();
  const head = table.createTHead().insertRow();
  for (const text of headings) head.appendChild(document.createElement("th")).textContent = text;
  const body = table.createTBody();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const cell of cells) row.insertCell().append(cell);
  }
}

function channelChoice([name, color], index) {
  const label = document.createElement("label");
  const radio = document.createElement("input");
  Object.assign(radio, { type: "radio", name: "channel", value: index, checked: index === 0 });
  label.append(radio, name);
  label.title = "Mark this channel’s extremes";
  label.style.color = label.style.accentColor = color;
  return label;
}

export function fillStatistics(stats, styles) {
  const rows = stats.map(({ min, max, mean, std, percentiles, count }, index) => [
    channelChoice(styles[index], index),
    ...[min, max, mean, std, percentiles[0], count].map(format),
  ]);
  fillTable("statistics", ["", "Min", "Max", "Mean", "Std", "Median", "Count"], rows);
}

export function fillHits(hits) {
  const rows = hits.map(({ x, y, score, difference, scale, angle }, index) =>
    [index + 1, x, y, score, difference, scale, angle].map(format),
  );
  fillTable("hits", ["", "x", "y", "Score", "Difference", "Scale", "Angle"], rows);
}
