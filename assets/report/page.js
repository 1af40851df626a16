// The page: a summary, findings in order of gain, kernels, ranks, source, the roofline and the timeline.

const PAGE_SIZE = 25;
const kernels = report.kernels.slice().sort((a, b) => b.step_us - a.step_us || kernelTime(b) - kernelTime(a));
const kernelsTime = sum(kernels, kernelTime);
const stepKernelsTime = sum(kernels, kernel => kernel.step_us);
const prospects = report.prospects;
const isMeasured = kernels.some(kernel => kernel.measured_us);
const warnings = report.findings.filter(finding => finding.level === "warning");
const jobs = (report.jobs ?? []).filter(job => job.summary && job.device === report.device).sort((a, b) => b.total_us - a.total_us);
const warned = new Set(warnings.flatMap(finding => [finding.kernel, ...(finding.other_kernels ?? []).map(other => other.symbol)]));
const isWarned = kernel => warned.has(kernel.symbol);
report.findings.forEach((finding, index) => { finding.id = `finding-${index + 1}`; });

const section = (title, controls, ...body) => html("section", { id: title.toLowerCase(), "aria-label": title },
  html("div", { class: "heading" }, html("h2", {}, title), controls), body);
const searchBox = (words, input) => html("input", { type: "search", placeholder: words, "aria-label": words, input });
const matches = (box, ...texts) => texts.join(" ").toLowerCase().includes(box.value.trim().toLowerCase());

// Summary

function summary() {
  const device = report.devices[0], best = warnings[0];
  const tile = (figure, words) => html("div", { class: "card padded" }, html("b", {}, figure), html("span", {}, words));
  const banner = (kind, lead, text) => html("p", { class: `card banner ${kind}` }, html("b", {}, `${lead}: `), text);
  return html("header", {},
    html("h1", {}, report.subject),
    html("p", { class: "quiet" }, `${isMeasured ? "Measured" : "Estimated"} on ` +
      `${report.devices.map(one => one.full_name ?? one.name).join(", ")}${report.cold_caches ? ", with cold caches" : ""}: ${report.tally}.`),
    !report.complete && banner("bad", "Incomplete", report.problems.join("\n") || "only a part of the program was analysed"),
    report.caveats.map(caveat => banner("", "Note", prose(caveat))),
    kernelsTime > 0 && html("div", { class: "tiles" },
      tile(time(kernelsTime), `in ${plural(kernels.length, "kernel")}, ${plural(sum(kernels, kernel => kernel.launches), "launch", "launches")}`),
      device.program_us > 0 && tile(time(device.program_us), `with copies and calls${jobs.length ? ", ranks side by side" : ""}`),
      tile(count(warnings.length), warnings.length === 1 ? "warning" : "warnings"),
      best && tile(time(best.saving_us), "top repair's estimated saving")),
    [prospects.step, ...prospects.gains].map(sentence => sentence && html("p", { class: "prospect" }, asSentence(sentence))));
}

// Findings

function findingBody(finding) {
  const page = Object.hasOwn(report.pages, finding.rule) && report.pages[finding.rule];
  return html("div", {},
    quotation(finding),
    html("dl", {}, finding.details.map(([name, text]) => [html("dt", {}, name), html("dd", {}, prose(text))])),
    warpFigure(finding.picture),
    page && disclosure({ class: "about" }, `About ${finding.rule}`, () => html("div", {}, markdown(page))));
}

// What a finding saves in the step, if it is part of that; and otherwise in the whole run.
const isOfStep = finding => finding.step_share > 0 && !finding.outside_step;
const rankedSaving = finding => (isOfStep(finding) ? finding.step_saving_us : finding.saving_us);
const savedShare = finding => (isOfStep(finding) ? finding.step_share : finding.program_share);

function findingCard(finding, most) {
  const isPriced = finding.estimate != null, share = savedShare(finding);
  return disclosure({ class: "card finding", id: finding.id }, [
    html("span", { class: "gain" }, isPriced && [times(finding.kernel_speedup), html("small", {}, "estimated")]),
    html("span", {},
      html("span", {}, html("span", { class: `chip ${finding.level}` }, finding.rule), " ", prose(finding.message)),
      html("small", {}, [finding.level, place(finding), finding.launch].filter(Boolean).join(" · "))),
    html("span", { class: "saving" }, isPriced && [
      html("small", {}, `saves ${time(finding.saving_us)}`, share > 0 && `, ${percent(Math.min(100 * share, 99))}`),
      bar(rankedSaving(finding) / most, finding.level === "warning")]),
  ], () => findingBody(finding), finding === warnings[0]);
}

function findingsSection() {
  const most = outside => largest(report.findings.filter(finding => finding.outside_step === outside), rankedSaving);
  const mostInside = most(false), mostOutside = most(true);
  const notes = report.findings.length - warnings.length;
  const cards = report.findings.map(finding => findingCard(finding, finding.outside_step ? mostOutside : mostInside));
  const inside = report.findings.filter(finding => !finding.outside_step).length;
  const outside = html("p", { class: "quiet outside" }, asSentence(prospects.outside));
  const search = searchBox("Filter findings", show);
  const withNotes = html("input", { type: "checkbox", id: "notes", checked: !warnings.length && "", change: show });
  const nothing = html("p", { class: "card padded quiet" });
  let limit = PAGE_SIZE;
  const more = html("button", { class: "more", click: () => { limit = Infinity; show(); } });

  function show() {
    let found = 0;
    report.findings.forEach((finding, index) => {
      const isWanted = (finding.level === "warning" || withNotes.checked) &&
        matches(search, finding.rule, finding.kernel_name, place(finding), finding.message);
      cards[index].hidden = !isWanted || ++found > limit;
    });
    outside.hidden = cards.slice(inside).every(card => card.hidden);
    more.hidden = found <= limit;
    more.textContent = `Show all ${count(found)}`;
    nothing.hidden = found > 0;
    nothing.textContent = cards.length ? "No finding matches." : `Nothing to show: ${report.tally}.`;
  }

  // A link to a finding opens it, whatever the filters had hidden.
  function follow(hash) {
    const card = cards.find(one => `#${one.id}` === hash);
    if (!card) return;
    card.hidden = false;
    card.open = true;
    card.firstChild.focus();
  }
  document.addEventListener("click", event => follow(event.target.hash));
  window.addEventListener("hashchange", () => follow(location.hash));
  window.addEventListener("load", () => follow(location.hash));

  show();
  const controls = [notes > 0 && html("label", {}, withNotes, ` Show ${plural(notes, "note")}`), cards.length > 1 && search];
  return section("Findings", controls, cards.slice(0, inside), outside, cards.slice(inside), nothing, more);
}

// Kernels

const figureTable = rows => html("table", { class: "figures" }, rows.map(([name, figure, extra]) =>
  html("tr", {}, html("td", {}, name), html("td", { class: "number" }, figure), html("td", {}, extra))));

const concerns = (finding, kernel) =>
  finding.kernel === kernel.symbol || finding.other_kernels?.some(other => other.symbol === kernel.symbol);

function kernelBody(kernel) {
  const limits = Object.entries(kernel.limits_us ?? {}).sort((a, b) => b[1] - a[1]).slice(0, 7);
  const counters = Object.entries(kernel.counters).filter(([, value]) => value);
  const facts = [["defined at", place(kernel)], ["grid", shape(kernel.grid)], ["shared memory", bytes(kernel.shared_bytes)],
    ["local memory", bytes(kernel.local_bytes)], ["spill instructions", count(kernel.spill_instructions)],
    ["with its warnings repaired", isWarned(kernel) && kernel.repaired_us > 0 && time(kernel.repaired_us)],
    ["its floor is set by", report.bounds[kernel.floor_bound]], ["occupancy is limited by", kernel.occupancy_limiter]].filter(([, value]) => value);
  const links = report.findings.filter(finding => concerns(finding, kernel))
    .map(finding => [html("a", { class: `chip ${finding.level}`, href: `#${finding.id}` }, finding.rule), " "]);
  return [
    html("p", {}, links),
    [kernel.caveat, ...(kernel.assumptions ?? []).map(text => `assumed: ${text}`)].map(text => text && html("p", { class: "quiet" }, prose(text))),
    html("div", { class: "columns" },
      limits.length > 0 && html("div", {}, html("h3", {}, "What each limit alone would take, estimated"),
        figureTable(limits.map(([bound, us]) => [report.bounds[bound], time(us), bar(us / limits[0][1], bound === kernel.bound)]))),
      html("div", {}, html("h3", {}, "Launch and resources"), figureTable(facts))),
    kernel.blocks && [html("h3", {}, "A launch with each block"), figureTable(kernel.blocks.map(part =>
      [shape(part.block), time(kernelTime(part) / part.launches), `${percent(part.occupancy_percent)} occupancy`]))],
    kernel.curves && [html("h3", {}, "Occupancy"), html("div", { class: "columns occupancy" }, occupancyCharts(kernel))],
    counters.length > 0 && disclosure({ class: "about" }, "Counters", () => figureTable(
      counters.map(([name, value]) => [html("span", { class: "mono" }, name), counterValue(name, value, kernel.sampled),
        html("span", { class: "quiet" }, counterOrigin(name, kernel.sampled))]))),
  ];
}

// Each is a heading, a cell's content, and for a column of numbers the figure to sort by.
function kernelColumns() {
  const timeOn = (kernel, index) =>
    (index ? kernel.elsewhere?.find(({ device }) => device === report.devices[index].name)?.estimated_us ?? 0 : kernel.estimated_us);
  const timeColumn = (heading, figure) => [heading, kernel => figure(kernel) > 0 && time(figure(kernel)), figure];
  return [
    ["launches", kernel => kernel.launches > 0 && count(kernel.launches), kernel => kernel.launches],
    ["block", kernel => shape(kernel.block)],
    ["registers", kernel => kernel.registers > 0 && count(kernel.registers), kernel => kernel.registers],
    ["occupancy", kernel => kernel.block && percent(kernel.occupancy_percent), kernel => kernel.occupancy_percent],
    isMeasured && timeColumn("measured", kernel => kernel.measured_us ?? 0),
    ...report.devices.map((device, index) =>
      timeColumn(report.devices.length > 1 ? `est. ${device.name}` : "estimated", kernel => timeOn(kernel, index))),
    ["floor", kernel => kernel.floor_us > 0 && time(kernel.floor_us), kernel => kernel.floor_us ?? 0],
    ["share", kernel => (kernel.step_us > 0 || !kernelTime(kernel) ? bar(kernel.step_us / stepKernelsTime, isWarned(kernel))
      : html("span", { class: "quiet" }, kernel.phases_us?.setup ? "set-up" : "after"))],
    ["bound by", kernel => report.bounds[kernel.bound]],
    ["roofline", kernel => kernel.roof],
  ].filter(Boolean);
}

function kernelRows(kernel, columns) {
  const opened = html("tr", { class: "opened", hidden: "" });
  const toggle = html("button", { class: "mono", "aria-expanded": "false", click: () => {
    if (!opened.firstChild) opened.append(html("td", { colspan: columns.length + 1 }, kernelBody(kernel)));
    opened.hidden = !opened.hidden;
    toggle.setAttribute("aria-expanded", !opened.hidden);
  } }, kernel.name);
  return [html("tr", {}, html("td", {}, toggle),
    columns.map(([, cell, figure]) => html("td", { class: figure && "number" }, cell(kernel)))), opened];
}

function kernelsSection() {
  const columns = kernelColumns(), rows = new Map(), body = html("tbody");
  const search = searchBox("Filter kernels", show);
  let order = kernels, limit = PAGE_SIZE;
  const more = html("button", { class: "more", click: () => { limit = Infinity; show(); } });

  function show() {
    const found = order.filter(kernel => matches(search, kernel.name, kernel.file));
    body.replaceChildren(...found.slice(0, limit).flatMap(kernel => entry(rows, kernel, () => kernelRows(kernel, columns))));
    more.hidden = found.length <= limit;
    more.textContent = `Show all ${count(found.length)}`;
  }

  function sortBy(figure, heading) {
    order = kernels.slice().sort((a, b) => figure(b) - figure(a));
    for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", "descending");
    show();
  }

  show();
  const headings = columns.map(([name, , figure]) => html("th", { class: figure && "number" },
    figure ? html("button", { click: event => sortBy(figure, event.target.parentNode) }, name) : name));
  return section("Kernels", kernels.length > 1 && search, html("div", { class: "card scrolls" },
    html("table", { class: "kernels" }, html("thead", {}, html("tr", {}, html("th", {}, "kernel"), headings)), body), more));
}

// Ranks

// Of many ranks, the slowest come first and the rest wait behind a button.
function rankTable(job) {
  const isLong = job.ranks.length > PAGE_SIZE;
  const ranks = isLong ? job.ranks.slice().sort((a, b) => b.total_us - a.total_us) : job.ranks;
  const columns = [["rank", rank => String(rank.rank)], ["launches", rank => count(rank.launches)],
    ["warp instructions", rank => count(rank.warp_instructions)], ["in kernels", rank => time(rank.kernels_us)],
    ["with copies and calls", rank => time(rank.total_us)]];
  const row = rank => html("tr", {}, columns.map(([, cell]) => html("td", { class: "number" }, cell(rank))),
    html("td", {}, bar(rank.total_us / job.total_us, rank.rank === job.slowest_rank)));
  const body = html("tbody", {}, ranks.slice(0, PAGE_SIZE).map(row));
  const more = isLong && html("button", { class: "more", click: () => {
    body.replaceChildren(...job.ranks.map(row));
    more.hidden = true;
  } }, `Show all ${count(ranks.length)}`);
  const headings = [columns.map(([name]) => html("th", { class: "number" }, name)), html("th", {}, "of the slowest")];
  return html("div", { class: "scrolls" }, html("table", { class: "kernels" }, html("thead", {}, html("tr", {}, headings)), body), more);
}

const ranksSection = () => section("Ranks", null, jobs.map((job, index) =>
  disclosure({ class: "card padded" }, job.summary, () => rankTable(job), index === 0)));

// The rest

function sourceSection() {
  const files = sourceFiles(kernels, report.findings);
  const about = html("span", { class: "quiet" }, "Each line's estimated share of its kernels' time");
  const hottest = prospects.hottest.length > 0 && html("div", { class: "card padded scrolls hottest" },
    html("h3", {}, prospects.step ? "Hottest lines of the step" : "Hottest lines"),
    figureTable(prospects.hottest.map(line => [place(line), percent(100 * line.share), line.source && html("code", {}, shorten(line.source, 100))])));
  return files.length > 0 && section("Source", about, hottest, files);
}

function rooflineSection() {
  const computing = kernels.filter(({ roofline }) => roofline?.gflops > 0 && roofline.peak_gflops > 0 && roofline.peak_gbps > 0);
  const others = kernels.length - computing.length;
  return computing.length > 0 && section("Roofline", null, html("figure", { class: "card padded wide" },
    rooflineChart(computing, isWarned),
    html("figcaption", {}, "The further a kernel is below the roof, the more there is to gain. Larger points take more time, " +
      "and orange ones have a warning. One with no DRAM traffic is at the right edge.",
    others > 0 && ` Not shown: ${plural(others, "kernel")} with no counted floating-point work.`)));
}

const sections = [
  findingsSection(),
  kernels.length > 0 && kernelsSection(),
  jobs.length > 0 && ranksSection(),
  sourceSection(),
  rooflineSection(),
  report.timelines.length > 0 && section("Timeline", null, report.timelines.map(timelineFigure)),
].filter(Boolean);

document.title = `warplint: ${report.subject}`;
document.body.append(
  html("nav", {}, html("div", {}, html("b", {}, "warplint"),
    sections.map(({ id }) => html("a", { href: `#${id}` }, id[0].toUpperCase() + id.slice(1))))),
  html("main", {}, summary(), sections, html("footer", {}, `Made by warplint ${report.version ?? ""}`)));
