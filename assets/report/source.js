// The user's code: quoted in a finding, and listed with the cost of each line.

function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

// File, then line number, to text.
const sourceText = new Map();
for (const excerpt of report.excerpts)
  excerpt.lines.forEach((text, index) => entry(sourceText, excerpt.file, () => new Map()).set(excerpt.line + index, text));

function markedText(text, [start, end]) {
  const characters = [...text], part = (from, to) => characters.slice(from, to).join("");
  return start && end > start ? [part(0, start - 1), html("mark", {}, part(start - 1, end - 1)), part(end - 1)] : text;
}

function quotation(finding) {
  if (finding.source == null) return null;
  const rows = [-2, -1, 0, 1, 2].map(offset => {
    const line = finding.line + offset;
    const text = offset ? sourceText.get(finding.file)?.get(line) : markedText(finding.source, finding.mark);
    return text != null && html("tr", {}, html("td", { class: "number" }, String(line)), html("td", { class: "text" }, text));
  });
  return html("div", { class: "code", tabindex: 0 }, html("table", {}, rows));
}

// File, then line number, to what the kernels spend there and the findings that point there.
function costsByLine(kernels, findings) {
  const files = new Map();
  const at = ({ file, line }) => entry(entry(files, file, () => new Map()), line, () => ({ us: 0, counters: {}, findings: [] }));
  for (const kernel of kernels)
    for (const line of kernel.lines) {
      const cost = at(line);
      cost.us += line.estimated_us;
      cost.sampled ||= kernel.sampled;
      for (const [name, value] of Object.entries(line.counters)) cost.counters[name] = (cost.counters[name] ?? 0) + value;
    }
  for (const finding of findings)
    for (const site of [finding, ...finding.also]) if (site.file) at(site).findings.push(finding);
  return files;
}

function listing(file, costs, most) {
  const texts = sourceText.get(file) ?? new Map();
  const numbers = distinct([...texts.keys(), ...costs.keys()]);
  const rows = numbers.map((number, index) => {
    const cost = costs.get(number), findings = cost?.findings ?? [];
    const counters = Object.entries(cost?.counters ?? {}).filter(([, value]) => value)
      .map(([name, value]) => `${name}: ${counterValue(name, value, cost.sampled)}`);
    const byRule = new Map(findings.slice().reverse().map(finding => [finding.rule, finding]));
    return [
      index > 0 && number > numbers[index - 1] + 1 && html("tr", { class: "gap" }, html("td", { colspan: 2 }), html("td", { class: "number" }, "⋮"), html("td")),
      html("tr", { title: counters.join("\n") || null },
        html("td", { class: "number" }, cost?.us >= 0.05 && time(cost.us)),
        html("td", {}, cost?.us >= 0.05 && bar(cost.us / most, findings.some(finding => finding.level === "warning"))),
        html("td", { class: "number" }, String(number)),
        html("td", { class: "text" }, texts.get(number),
          [...byRule.values()].map(finding => html("a", { class: `chip ${finding.level}`, href: `#${finding.id}` }, finding.rule))))];
  });
  return html("div", { class: "code", tabindex: 0 }, html("table", {}, rows));
}

// The costliest file comes first, and is open unless it is very long.
function sourceFiles(kernels, findings) {
  const files = [...costsByLine(kernels, findings)]
    .map(([file, costs]) => ({ file, costs, us: sum([...costs.values()], cost => cost.us) }))
    .sort((a, b) => b.us - a.us);
  const most = largest(files, ({ costs }) => largest([...costs.values()], cost => cost.us));
  return files.map(({ file, costs, us }, index) => disclosure({ class: "card file" },
    [html("span", { class: "mono" }, file), us > 0 && html("span", { class: "quiet" }, ` ${time(us)}`)],
    () => listing(file, costs, most), index === 0 && costs.size < 300));
}
