// The roofline, occupancy curves and the timeline.

const linear = (low, high, from, to) => value => from + (to - from) * (value - low) / (high - low || 1);
const gridLine = (x1, y1, x2, y2) => svg("line", { class: "grid", x1, y1, x2, y2 });

// Round values from 0 to `most`, about `wanted` of them.
function ticks(most, wanted) {
  const rough = most / wanted, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(size => size >= rough);
  return step ? range(Math.floor(most / step) + 1).map(index => index * step) : [];
}

function occupancyCharts(kernel) {
  const threads = kernel.block.x * kernel.block.y * kernel.block.z;
  const axes = [["registers a thread", kernel.registers, count, 64], ["threads a block", threads, count, 256],
    ["shared memory a block", kernel.shared_bytes, bytes, 65536]];
  return axes.map(([name, now, words, usualTick], index) => {
    const corners = kernel.curves[index], most = corners.at(-1)?.[0] ?? 0, tick = Math.max(usualTick, most / 8);
    const x = linear(0, most, 38, 305), y = linear(0, 100, 118, 8);
    const path = corners.map(([amount, share], at) => (at ? `H${x(amount)}V${y(share)}` : `M${x(amount)} ${y(share)}`));
    return html("figure", {},
      picture(320, 138, `Occupancy against ${name}; now ${percent(kernel.occupancy_percent)} at ${words(now)}`,
        [0, 50, 100].map(share => [gridLine(x(0), y(share), x(most), y(share)), label(32, y(share) + 4, `${share}%`, "end")]),
        range(Math.floor(most / tick) + 1).map(at => label(x(at * tick), 133, words(at * tick))),
        svg("path", { class: "curve", d: path.join("") }),
        svg("circle", { class: "point hot", cx: x(Math.min(now, most)), cy: y(kernel.occupancy_percent), r: 5 })),
      html("figcaption", {}, `${name}: now ${words(now)}`));
  });
}

// Names the costliest points, leaving out a name that would overlap an earlier one.
function pointLabels(points) {
  const placed = [];
  for (const point of points.slice(0, 12))
    if (!placed.some(other => Math.abs(other.y - point.y) < 13 && Math.abs(other.x - point.x) < 150)) placed.push(point);
  return placed.map(({ x, y, radius, kernel }) =>
    label(x > 800 ? x - radius - 4 : x + radius + 4, y + 4, shorten(kernel.name, 26), x > 800 ? "end" : "start", "strong"));
}

// `kernels` come costliest first. Both axes are logarithmic.
function rooflineChart(kernels, isWarned) {
  const roofs = new Map(kernels.map(({ roofline }) => [roofline.precision, roofline.peak_gflops]));
  const bandwidth = kernels[0].roofline.peak_gbps, highest = Math.max(...roofs.values());
  const log = Math.log10, within = (value, low, high) => Math.min(Math.max(value, low), high);
  const intensityOf = ({ roofline }) => (roofline.gbps > 0 ? roofline.flops_per_byte : Infinity);
  const left = within(Math.floor(Math.min(-1, ...kernels.map(kernel => log(intensityOf(kernel))))), -4, -1);
  const right = within(Math.ceil(log(highest / bandwidth)) + 1, 1, 6), top = within(Math.ceil(log(highest * 1.3)), 1, 9);
  const bottom = within(Math.floor(Math.min(log(bandwidth) + left, ...kernels.map(kernel => log(kernel.roofline.gflops)))), -2, top - 1);
  const xOf = linear(left, right, 70, 975), yOf = linear(bottom, top, 320, 12);
  const x = value => xOf(within(log(value), left, right)), y = value => yOf(within(log(value), bottom, top));
  const power = exponent => (exponent < 0 ? (10 ** exponent).toFixed(-exponent) : count(10 ** exponent));
  const points = kernels.map(kernel => ({
    kernel, x: x(intensityOf(kernel)), y: y(kernel.roofline.gflops),
    radius: 4 + 5 * Math.sqrt(kernelTime(kernel) / kernelTime(kernels[0]) || 0),
  }));
  return picture(1000, 358, "Each kernel's rate of arithmetic against its arithmetic for each byte of DRAM traffic",
    range(right - left + 1).map(at => [gridLine(xOf(left + at), 12, xOf(left + at), 320), label(xOf(left + at), 335, power(left + at))]),
    range(top - bottom + 1).map(at => [gridLine(70, yOf(bottom + at), 975, yOf(bottom + at)), label(64, yOf(bottom + at) + 4, power(bottom + at), "end")]),
    label(522, 353, "flops for each byte of DRAM traffic"), label(76, 26, "GFLOP/s", "start"),
    svg("path", { class: "roof", d: `M70 ${y(bandwidth * 10 ** left)}L${x(highest / bandwidth)} ${y(highest)}` }),
    label(x(highest / bandwidth / 8) - 10, y(highest / 8) - 6, `DRAM, ${count(Math.round(bandwidth))} GB/s`, "end"),
    [...roofs].map(([precision, peak]) => [
      svg("path", { class: "roof", d: `M${x(peak / bandwidth)} ${y(peak)}H975` }),
      label(972, y(peak) - 4, `${precision}, ${count(Math.round(peak))}`, "end")]),
    points.map(({ kernel, x: cx, y: cy, radius }) => svg("circle",
      { class: isWarned(kernel) ? "point hot" : "point", cx, cy, r: radius },
      tip(`${kernel.name}: ${count(Math.round(kernel.roofline.gflops))} GFLOP/s, ${count(Math.round(kernel.roofline.gbps))} GB/s`))).reverse(),
    pointLabels(points));
}

const ENGINES = { upload: "to device", kernels: "kernels", download: "to host" };

function timelineChart(timeline, zoom) {
  const ROW = 30, width = 1000 * zoom, engines = Object.keys(ENGINES);
  const end = largest(timeline.spans, span => span.end_us), x = linear(0, end, 70, width - 24);
  const drawing = picture(width, 3 * ROW + 22, "Copies and kernels over time",
    ticks(end, 8 * zoom).map(us => [gridLine(x(us), 0, x(us), 3 * ROW), label(x(us), 3 * ROW + 15, time(us))]),
    engines.map((engine, row) => label(0, row * ROW + 19, ENGINES[engine], "start")),
    timeline.spans.map(span => {
      const left = x(span.start_us), size = Math.max(x(span.end_us) - left - 0.5, 1), y = engines.indexOf(span.engine) * ROW + 4;
      const isFolded = span.count > 1, title = isFolded ? `${span.name} ×${count(span.count)}` : span.name;
      const about = [title, span.bytes && bytes(span.bytes), time(span.end_us - span.start_us), `stream ${span.stream}`, place(span)];
      const name = size > 44 && label(left + 5, y + 15, shorten(title, Math.floor(size / 7)), "start");
      if (name) name.style.fill = isFolded ? "var(--ink)" : "var(--card)";
      return svg("g", {}, tip(about.filter(Boolean).join(", ")),
        svg("rect", { class: `${span.engine}-span`, x: left, y, width: size, height: ROW - 8, rx: 2, opacity: isFolded && 0.4 }), name);
    }));
  drawing.style.width = `${100 * zoom}%`;
  return drawing;
}

function timelineFigure(timeline) {
  const view = html("div", { class: "wide", tabindex: 0 }, timelineChart(timeline, 1));
  const zoom = event => view.replaceChildren(timelineChart(timeline, 2 ** event.target.value));
  const busy = Object.entries(ENGINES).map(([engine, words]) => `${words} ${time(timeline.busy_us[engine])}`);
  const folded = timeline.spans.some(span => span.count > 1) ? " A pale bar is one call, repeated." : "";
  const cut = timeline.spans_left_out ? ` The first ${count(timeline.spans.length)} are drawn; ${count(timeline.spans_left_out)} more follow.` : "";
  return html("figure", { class: "card padded" }, view,
    html("figcaption", {},
      `${timeline.program ?? "The program"}${timeline.process ? `, ${timeline.process}` : ""}: ${time(timeline.total_us)} in all (${busy.join(", ")}). ` +
      `Lengths are ${timeline.measured ? "measured" : "estimated"}; the host's own work is left out.${folded}${cut} `,
      html("label", {}, "Zoom ", html("input", { type: "range", min: 0, max: 6, value: 0, input: zoom }))));
}
