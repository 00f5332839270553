// A trip's speed trace and route, coloured by style.
const WINDOW_S = 6;

// Plotly reads tags and links in text.
const asText = name => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), character => character.charCodeAt(0));
  return Array.from(new Int16Array(bytes.buffer), value => value === -32768 ? null : value);
}

// One line for each style. Each takes the point after its own too, so that the lines join.
function linesByStyle(trip, seconds, x, y, more) {
  const codes = unpack(trip.sketch.styles);
  const codeAt = at => codes[Math.floor(seconds[at] / WINDOW_S)] ?? -1;
  return [-1, ...DATA.styles.keys()].map(code => {
    const style = DATA.styles[code] ?? "unknown";
    const own = (value, at) => codeAt(at) === code || (at > 0 && codeAt(at - 1) === code) ? value : null;
    const name = code < 0 ? "not scored" : asText(style);
    return {x, y: y.map(own), name, mode: "lines", line: {color: colourOf(style), width: 2}, ...more};
  }).filter(line => line.y.some(value => value !== null));
}

// A tracker's own events are hollow.
function eventMarks(trip, place) {
  return Object.entries(KINDS).flatMap(([kind, {name, symbol}]) => [false, true].map(reported => {
    const events = trip.events.filter(event => event.kind === kind && fromTracker(event) === reported);
    const places = events.map(event => place(event.start_s)), label = reported ? `${name} (tracker)` : name;
    return {
      name: label, mode: "markers", x: places.map(at => at[0]), y: places.map(at => at[1]),
      text: events.map(event => `${label}, peak ${peakOf(event)}`), hoverinfo: "text", customdata: events.map(event => event.id),
      marker: {symbol, size: 10, color: reported ? "#fff" : "#1c2530", line: {color: reported ? "#1c2530" : "#fff", width: 1.2}},
    };
  })).filter(marks => marks.x.length);
}

function plot(id, traces, layout) {
  const touch = matchMedia("(pointer: coarse)").matches, chart = byId(id), first = !chart.data;
  Plotly.react(chart, traces,
    {font: {family: "system-ui, sans-serif", color: "#5a6675"}, dragmode: touch ? false : "zoom", ...layout},
    {responsive: true, displayModeBar: false});
  if (first) chart.on("plotly_click", ({points: [point]}) => point.customdata && go({trip: view.trip.trip, event: point.customdata}));
}

function limitLine({limits}, x) {
  return limits?.length ? [{
    name: "Speed limit", mode: "lines", line: {color: "#1c2530", width: 1.2, dash: "dot"}, hoverinfo: "y+name",
    x: limits.flatMap(([from, to]) => [x(from), x(to), null]), y: limits.flatMap(([, , kmh]) => [local(kmh), local(kmh), null]),
  }] : [];
}

// Paper is narrower than the screen, and no script runs once it is laid out. So charts must scale.
function fitChartsToPaper() {
  for (const svg of document.querySelectorAll(".chart .main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
}
const fitChartsToScreen = () => document.querySelectorAll(".chart .main-svg").forEach(svg => svg.removeAttribute("viewBox"));

// The whole trip in minutes or, close up on an event, in seconds from its start.
function drawTrace(trip, event) {
  const {step_s, steps} = trip.sketch, speed = unpack(trip.sketch.speed_kmh).map(local);
  let elapsed = 0;
  const seconds = steps ? unpack(steps).map(step => elapsed += step * step_s) : speed.map((_, at) => at * step_s);
  const x = time => event ? time - event.start_s : time / 60;
  const reach = Math.max(15, 4 * (trip.logged_step_s ?? 0));
  const xaxis = event ? {title: {text: "Seconds from the event's start"}, range: [-reach, x(event.end_s) + reach]}
    : {title: {text: "Minutes"}, range: [0, trip.duration_s / 60]};
  const speedAt = time => speed[seconds.findLastIndex(second => second <= time)];
  plot("trace", [
    ...limitLine(trip.sketch, x),
    ...linesByStyle(trip, seconds, seconds.map(x), speed, {hovertemplate: `%{y:.0f} ${SPEED} at %{x:.1f} ${event ? "s" : "min"}`}),
    ...eventMarks(trip, time => [x(time), speedAt(time)]),
  ], {
    margin: {l: 44, r: 8, t: 8, b: 40}, showlegend: true,
    legend: {orientation: "h", y: 1, yanchor: "bottom"},
    xaxis: {showgrid: false, zeroline: false, ...xaxis},
    yaxis: {title: {text: SPEED}, rangemode: "tozero", fixedrange: true},
    shapes: event ? [{type: "rect", x0: 0, x1: Math.max(x(event.end_s), 0.3), yref: "paper", y0: 0, y1: 1, fillcolor: "#f8dfb0", line: {width: 0}, layer: "below"}] : [],
  });
}

function drawRoute(trip) {
  const {step_s, unit_m, east, north, corner} = trip.sketch.route;
  const [x, y] = [east, north].map(axis => unpack(axis).map(v => v === null ? null : local(v * unit_m / 1000)));
  const where = at => {
    const latitude = corner[0] + y[at] * DATA.unitKm / corner[2], longitude = corner[1] + x[at] * DATA.unitKm / corner[3];
    return `${latitude.toFixed(5)}, ${longitude.toFixed(5)}`;
  };
  const text = x.map((_, at) => corner ? where(at) : `${clock(at * step_s)} min`);
  plot("route", [
    ...linesByStyle(trip, x.map((_, at) => at * step_s), x, y, {text, hoverinfo: "text"}),
    ...eventMarks(trip, time => [x[Math.round(time / step_s)], y[Math.round(time / step_s)]]),
  ], {
    margin: {l: 8, r: 8, t: 8, b: 24}, showlegend: false,
    xaxis: {ticksuffix: ` ${DISTANCE}`, zeroline: false},
    yaxis: {scaleanchor: "x", showticklabels: false, zeroline: false},
  });
}

function drawCharts(trip, event) {
  if (trip.max_speed_kmh != null) drawTrace(trip, event);
  if (trip.sketch.route) drawRoute(trip);
}
