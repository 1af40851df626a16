// Building blocks. Strings enter the page only as text nodes and attribute values, never as markup.

const report = JSON.parse(document.getElementById("report").textContent);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(child => child));
  return element;
}

// An attribute whose value is a function is an event handler. Empty children are left out.
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const picture = (width, height, description, ...children) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description }, children);
const label = (x, y, text, anchor = "middle", kind = null) =>
  svg("text", { x, y, "text-anchor": anchor, class: kind }, String(text));
const tip = text => svg("title", {}, text);

// A <details> whose body is built when it is first opened, so that a large report opens at once.
function disclosure(attributes, summary, build, open = false) {
  const details = html("details", attributes, html("summary", {}, summary));
  const ensure = () => details.open && details.children.length === 1 && details.append(build());
  details.addEventListener("toggle", ensure);
  details.open = open;
  ensure();
  return details;
}

function bar(share, hot = false) {
  const filled = html("i");
  filled.style.width = `${Math.min(100, 100 * share) || 0}%`;
  return html("span", { class: hot ? "bar hot" : "bar" }, filled);
}

// Figures

function inUnits(value, step, units) {
  let unit = 0;
  for (; value >= step - 0.5 && unit < units.length - 1; unit++) value /= step;
  return `${Number(value).toFixed(value >= 9.95 || Number.isInteger(value) ? 0 : 1)} ${units[unit]}`;
}

const time = us => inUnits(us, 1000, ["µs", "ms", "s"]);
const bytes = size => inUnits(size, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const count = number => Number(number).toLocaleString("en-US");
// A counter that is estimated, or scaled up from a sample, is good for three digits.
const counterOrigin = (name, sampled) => (report.estimated_counters.includes(name) ? "estimated" : sampled ? "sampled" : "counted");
const counterValue = (name, value, sampled) =>
  count(counterOrigin(name, sampled) === "counted" ? value : Number(value).toPrecision(3));
const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
const percent = value => (value > 0 && value < 0.5 ? "<1%" : `${Math.round(value)}%`);
const times = factor => `${Number(factor).toFixed(factor < 1.1 ? 2 : factor < 10 ? 1 : 0)}×`;
const shape = size => (size ? [size.x, size.y, size.z].slice(0, size.z > 1 ? 3 : size.y > 1 ? 2 : 1).join("×") : "");
const place = at => (at.file ? `${at.file}${at.line ? `:${at.line}` : ""}` : "");
const sum = (items, figure) => items.reduce((total, item) => total + figure(item), 0);
const largest = (items, figure) => items.reduce((most, item) => Math.max(most, figure(item)), 0);
const range = length => Array.from({ length }, (_, index) => index);
const kernelTime = kernel => kernel.measured_us || kernel.estimated_us;
const asSentence = text => `${text[0].toUpperCase()}${text.slice(1)}${text.endsWith(":") ? "" : "."}`;
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

// Prose

// `code` and **emphasis**, which is all that findings and rules' pages use within a line.
function prose(text) {
  return text.replace(/\[([^\]`]+)\]\([\w./#-]+\.\w+\)/g, "$1").split(/(`[^`]+`|\*\*[^*]+\*\*)/).map((part, index) =>
    index % 2 === 0 ? part
      : part[0] === "`" ? html("code", {}, part.slice(1, -1)) : html("b", {}, part.slice(2, -2)));
}

function markdownBlock(block) {
  if (block.startsWith("# ")) return null;
  if (block.startsWith("#")) {
    const [heading, ...rest] = block.split("\n");
    return [html("h3", {}, heading.replace(/^#+ /, "")), rest.length && markdownBlock(rest.join("\n"))];
  }
  if (block.startsWith("|") || block.startsWith("    ")) return html("pre", {}, block);
  if (block.startsWith("- ")) return html("ul", {}, block.split(/^- /m).slice(1).map(item => html("li", {}, prose(item))));
  return html("p", {}, prose(block));
}

function markdown(text) {
  return text.split(/^```.*\n?/m).map((part, index) =>
    index % 2 ? html("pre", {}, part) : part.split(/\n\n+/).filter(block => block.trim()).map(markdownBlock));
}
