// The drawings, as SVG. Scales are the same for most stretches, so that the eye can compare them.
const LEFT = 36, TOP = 24, BOTTOM = 8, AXIS = 16;

export const clock = seconds =>
  [Math.floor(seconds / 60), String(seconds % 60).padStart(2, "0")].join(":");

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
  element.append(...children);
  return element;
}

// The runs of indices at which there is a value, so that no line crosses a gap.
function runs(values) {
  const found = [[]];
  values.forEach((value, at) => value === null ? found.push([]) : found.at(-1).push(at));
  return found.filter(run => run.length);
}

const path = (kind, pieces) =>
  shape("path", {class: kind, d: pieces.map(points => `M${points.join("L")}`).join("")});

function panelsOf({signals, ordinary}) {
  const negative = values => values.map(value => value === null ? null : -value);
  const between = (lows, highs) => highs.map((high, at) => [negative(lows[at]), high]);
  const peak = (...series) => Math.max(...series.flat().map(Math.abs));
  const either = values => {
    const top = Math.max(2, Math.ceil(peak(values ?? [])));
    return {low: -top, high: top, step: Math.ceil(top / 3)};
  };
  const top = Math.max(80, 40 * Math.ceil(peak(signals.speed ?? [], signals.speed_limit ?? []) / 40 + 0.05));
  const lock = Math.max(45, 45 * Math.ceil(peak(signals.steering_deg ?? []) / 45));
  return [
    {name: "Speed, km/h", values: signals.speed, low: 0, high: top, step: top / 4, bands: [],
     limit: signals.speed_limit, key: signals.speed_limit ? "dashed: the limit" : ""},
    {name: "Acceleration, m/s²", values: signals.acceleration, ...either(signals.acceleration), tall: 1.3,
     bands: between(ordinary.braking, ordinary.acceleration),
     key: "green: half, and nine tenths, of ordinary speeding up and braking at that speed",
     briefKey: "green: ordinary driving"},
    {name: "Acceleration in any direction, m/s²", values: signals.force, ...either(signals.force), low: 0,
     bands: [], key: ""},
    {name: "Pedal, %", values: signals.pedal, low: 0, high: 100, step: 50, tall: 0.8,
     bands: ordinary.pedal.map(high => [high.map(() => 0), high]), limit: signals.brake,
     key: `${signals.brake ? "dashed: the brake; " : ""}green: ordinary while gaining speed`,
     briefKey: `${signals.brake ? "dashed: the brake; " : ""}green: ordinary`},
    {name: "Cornering, m/s²", values: signals.lateral, ...either(signals.lateral), tall: 0.8,
     bands: between(ordinary.bends, ordinary.bends), key: "green: ordinary in bends"},
    {name: "Steering, degrees", values: !signals.lateral && signals.steering_deg, low: -lock, high: lock,
     step: lock, tall: 0.8, bands: [], key: ""},
  ].filter(panel => panel.values)
    // What is ordinary depends on the speed.
    .map(panel => signals.speed ? panel : {...panel, bands: [], key: "", briefKey: ""});
}

export function drawSignals(stretch, width, height) {
  const panels = panelsOf(stretch), {from_s, rate_hz, start_s, end_s} = stretch;
  const last = (panels[0]?.values.length ?? 2) - 1, parts = [];
  const x = at => LEFT + (width - LEFT) * Math.min(at / last, 1);
  const when = seconds => x((seconds - from_s) * rate_hz);
  const unit = Math.max(90, (height - AXIS) / panels.reduce((sum, {tall = 1}) => sum + tall, 0));
  let offset = 0;
  for (const {name, values, low, high, step, bands, limit, key, briefKey = key, tall = 1} of panels) {
    const top = offset + TOP, depth = unit * tall - TOP - BOTTOM;
    const y = value => top + depth * Math.min(Math.max((high - value) / (high - low), 0), 1);
    const points = (series, run) => run.map(at => [x(at), y(series[at])]);
    const line = (kind, series) => path(kind, runs(series).map(run => points(series, run)));
    for (let value = Math.ceil(low / step) * step; value <= high; value += step) {
      if (depth * step / (high - low) < 14 && value / step % 2) continue;
      parts.push(path("grid", [[[LEFT, y(value)], [width, y(value)]]]),
        shape("text", {class: "end", x: LEFT - 6, y: y(value) + 4}, value));
    }
    parts.push(...bands.map(([under, over]) =>
      path("band", runs(over).map(run => [...points(over, run), ...points(under, run).reverse()]))));
    parts.push(line("limit", limit ?? []), line("line", values));
    for (const [from, to] of [[LEFT, when(start_s)], [when(end_s), width]]) {
      parts.push(shape("rect", {class: "around", x: from, y: top - 2, width: to - from, height: depth + 4}));
    }
    parts.push(path("edge", [start_s, end_s].map(edge => [[when(edge), top], [when(edge), top + depth]])),
      shape("text", {class: "name", x: LEFT, y: top - 8}, name),
      shape("text", {class: "end key", x: width, y: top - 8}, width > 640 ? key : briefKey));
    offset += unit * tall;
  }
  const every = 15 * Math.ceil(last / rate_hz / 15 / (width / 80));
  for (let time = every * Math.ceil(from_s / every); when(time) < width - 16; time += every) {
    parts.push(shape("text", {class: "middle", x: when(time), y: offset + 10}, clock(time)));
  }
  const label = panels.map(panel => panel.name).join("; ");
  return shape("svg", {width, height: offset + AXIS, role: "img", "aria-label": label}, ...parts);
}

// The whole route with the stretch in bold, and whether any of the stretch is on what is shown.
export function drawRoute({route: {east_m, north_m, step_s}, start_s, end_s}) {
  const width = 250, height = 170, margin = 12;
  const [across, up] = [east_m, north_m].map(axis => Math.max(1, ...axis));
  const scale = Math.min((width - 2 * margin) / across, (height - 2 * margin) / up);
  const point = at =>
    [width / 2 + (east_m[at] - across / 2) * scale, height / 2 - (north_m[at] - up / 2) * scale];
  const inside = at => (at + 1) * step_s > start_s && (at - 1) * step_s < end_s;
  const here = runs(east_m.map((value, at) => inside(at) ? value : null));
  const drawing = shape("svg", {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Route"},
    path("road", runs(east_m).map(run => run.map(point))),
    path("here", here.map(run => [run[0], ...run].map(point))));
  return [drawing, here.length > 0];
}

export function drawMovement({movement, settled_below}) {
  const width = 250, height = 48, top = Math.max(4 * settled_below, ...movement);
  const y = share => height - 1 - (height - 1) * share / top;
  return shape("svg", {viewBox: `0 0 ${width} ${height}`, "aria-hidden": true},
    ...movement.map((share, at) => shape("rect", {
      class: share < settled_below ? "bar quiet" : "bar",
      x: at * 11, y: y(share), width: 9, height: height - y(share),
    })),
    path("edge", [[[0, y(settled_below)], [width - 26, y(settled_below)]]]),
    shape("text", {class: "end", x: width, y: y(settled_below) + 4}, `${100 * settled_below}%`));
}
