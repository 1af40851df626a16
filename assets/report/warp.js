// One real warp's access: its 32 lanes along the top, wired to the sectors or banks they touch.

const WARP = { width: 1000, left: 64, lanesTop: 4, laneHeight: 20, targetsTop: 78 };
const LANE_WIDTH = (WARP.width - WARP.left - 4) / 32;
const SECTOR_BYTES = 32, BANKS = 32, BANK_BYTES = 4;

const isActive = (access, lane) => (access.mask >>> lane) & 1;
const laneBytes = access => Math.min(Math.max(access.bytes, 1), 32);
const touchedBytes = access => range(32).filter(lane => isActive(access, lane))
  .flatMap(lane => range(laneBytes(access)).map(byte => access.addresses[lane] + byte));
const distinct = values => [...new Set(values)].sort((a, b) => a - b);

// `targetOf` gives the x at which an address is drawn.
function lanes(access, targetOf) {
  const bottom = WARP.lanesTop + WARP.laneHeight, bend = (bottom + WARP.targetsTop) / 2;
  return [label(0, bottom - 6, "lanes", "start"), range(32).map(lane => {
    const left = WARP.left + lane * LANE_WIDTH, middle = left + LANE_WIDTH / 2;
    const active = isActive(access, lane), address = access.addresses[lane];
    const target = active && targetOf(address);
    return svg("g", { "data-lane": lane },
      tip(active ? `lane ${lane}: ${plural(access.bytes, "byte")} at offset ${count(address)}` : `lane ${lane}: inactive`),
      active && svg("path", { class: "wire", d: `M${middle} ${bottom}C${middle} ${bend} ${target} ${bend} ${target} ${WARP.targetsTop}` }),
      svg("rect", { class: active ? "lane" : "cell", x: left + 1.5, y: WARP.lanesTop, width: LANE_WIDTH - 3, height: WARP.laneHeight, rx: 4 }),
      label(middle, bottom - 6, lane, "middle", active ? "strong" : null));
  })];
}

// Only touched sectors are drawn. A gap stands for any number of untouched ones.
function sectorPicture(access) {
  const GAP = 0.25, HEIGHT = 26, WIDEST = 150;
  const used = distinct(touchedBytes(access));
  const sectors = distinct(used.map(byte => Math.floor(byte / SECTOR_BYTES)));
  const slots = new Map();
  let end = 0;
  sectors.forEach((sector, index) => {
    if (index && sector > sectors[index - 1] + 1) end += GAP;
    slots.set(sector, end++);
  });
  const room = 32 * LANE_WIDTH, width = Math.min(room / end, WIDEST);
  const left = WARP.left + (room - width * end) / 2;
  const xOf = byte => left + width * (slots.get(Math.floor(byte / SECTOR_BYTES)) + (byte % SECTOR_BYTES) / SECTOR_BYTES);
  const everyLabel = Math.ceil(64 / width);
  const caption = `The lanes use ${count(used.length)} of the ${count(sectors.length * SECTOR_BYTES)} bytes in ` +
    `${plural(sectors.length, "sector")}, where ${Math.ceil(used.length / SECTOR_BYTES)} would do. ` +
    "Each box is a 32-byte sector, moved whole; the solid part is used.";
  return [caption, picture(WARP.width, WARP.targetsTop + HEIGHT + 20, caption,
    label(0, WARP.targetsTop + 17, "sectors", "start"),
    label(0, WARP.targetsTop + HEIGHT + 14, "offset", "start"),
    sectors.map((sector, index) => {
      const x = xOf(sector * SECTOR_BYTES);
      return [svg("rect", { class: "waste", x, y: WARP.targetsTop, width, height: HEIGHT }),
        index % everyLabel === 0 && x < WARP.width - 60 && label(x, WARP.targetsTop + HEIGHT + 14, count(sector * SECTOR_BYTES), "start")];
    }),
    svg("path", { class: "used", d: used.map(byte => `M${xOf(byte)} ${WARP.targetsTop}h${width / SECTOR_BYTES}v${HEIGHT}H${xOf(byte)}z`).join("") }),
    svg("path", { class: "edge", d: sectors.map(sector => `M${xOf(sector * SECTOR_BYTES)} ${WARP.targetsTop - 3}v${HEIGHT + 6}`).join("") }),
    lanes(access, address => xOf(address) + width * Math.min(laneBytes(access), SECTOR_BYTES - address % SECTOR_BYTES) / SECTOR_BYTES / 2))];
}

// Distinct words in one bank stack up, and the bank serves one of them in each pass.
function bankPicture(access) {
  const HEIGHT = 18;
  const words = distinct(touchedBytes(access).map(byte => Math.floor(byte / BANK_BYTES)));
  const stacks = range(BANKS).map(bank => words.filter(word => word % BANKS === bank));
  const deepest = largest(stacks, stack => stack.length), even = Math.ceil(words.length / BANKS);
  const step = Math.min(12, 128 / deepest), top = WARP.targetsTop + HEIGHT + 3;
  const xOf = bank => WARP.left + bank * LANE_WIDTH;
  const caption = `${plural(words.length, "distinct word")} in ${plural(stacks.filter(stack => stack.length).length, "bank")}: ` +
    `the fullest holds ${deepest}, where an even spread gives ${even}. A bank serves one word in each pass.`;
  return [caption, picture(WARP.width, top + step * deepest + 4, caption,
    label(0, WARP.targetsTop + 13, "banks", "start"),
    label(0, top + 10, "words", "start"),
    stacks.map((stack, bank) => [
      svg("rect", { class: stack.length > even ? "waste" : "cell", x: xOf(bank) + 1.5, y: WARP.targetsTop, width: LANE_WIDTH - 3, height: HEIGHT, rx: 3 }),
      label(xOf(bank) + LANE_WIDTH / 2, WARP.targetsTop + 13, bank, "middle", stack.length ? "strong" : null),
      stack.map((word, depth) => svg("rect",
        { class: depth < even ? "used" : "queued", x: xOf(bank) + 3, y: top + depth * step, width: LANE_WIDTH - 6, height: step * 0.78 },
        tip(`bank ${bank}: the word at offset ${count(word * BANK_BYTES)}`)))]),
    lanes(access, address => xOf(Math.floor(address / BANK_BYTES) % BANKS) + LANE_WIDTH / 2))];
}

function warpFigure(access) {
  if (!access?.mask || access.kind === "none") return null;
  const [caption, drawing] = (access.kind === "banks" ? bankPicture : sectorPicture)(access);
  const { x, y, z } = access.block;
  return html("figure", { class: "warp" }, drawing,
    html("figcaption", {}, `Warp ${access.warp} of block (${x}, ${y}, ${z}), as it ran. ${caption}`));
}
