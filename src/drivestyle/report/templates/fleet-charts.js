// A trip's speed trace and route, coloured by style.
const WINDOW_S = 6;

// Plotly reads tags and links in text.
const asText = name => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), character => character.charCodeAt(0));
  return Array.from(new Int16Array(bytes.buffer), value => value === -32768 ? null : value);
}

// One line for each style. Each takes the point after its own too, so that the lines join.
function linesByStyle(trip, stepS, x, y, more) {
  const codes = unpack(trip.sketch.styles);
  const codeAt = at => codes[Math.floor(at * stepS / WINDOW_S)] ?? -1;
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
    const events = trip.events.filter(event => event[0] === kind && fromTracker(event) === reported);
    const places = events.map(event => place(event[1])), label = reported ? `${name} (tracker)` : name;
    return {
      name: label, mode: "markers", x: places.map(at => at[0]), y: places.map(at => at[1]),
      text: events.map(event => `${label}, peak ${peakOf(event)}`), hoverinfo: "text",
      marker: {symbol, size: 10, color: reported ? "#fff" : "#1c2530", line: {color: reported ? "#1c2530" : "#fff", width: 1.2}},
    };
  })).filter(marks => marks.x.length);
}

function plot(id, traces, layout) {
  const touch = matchMedia("(pointer: coarse)").matches;
  Plotly.react(id, traces,
    {font: {family: "system-ui, sans-serif", color: "#5a6675"}, dragmode: touch ? false : "zoom", ...layout},
    {responsive: true, displayModeBar: false});
}

function limitLine({limits}) {
  return limits?.length ? [{
    name: "Speed limit", mode: "lines", line: {color: "#1c2530", width: 1.2, dash: "dot"}, hoverinfo: "y+name",
    x: limits.flatMap(([from, to]) => [from / 60, to / 60, null]), y: limits.flatMap(([, , kmh]) => [kmh, kmh, null]),
  }] : [];
}

function drawTrace(trip) {
  const {step_s} = trip.sketch, speed = unpack(trip.sketch.speed_kmh);
  const minutes = speed.map((_, at) => at * step_s / 60);
  plot("trace", [
    ...limitLine(trip.sketch),
    ...linesByStyle(trip, step_s, minutes, speed, {hovertemplate: "%{y} km/h at %{x:.1f} min"}),
    ...eventMarks(trip, time => [time / 60, speed[Math.floor(time / step_s)]]),
  ], {
    margin: {l: 44, r: 8, t: 8, b: 40}, showlegend: true,
    legend: {orientation: "h", y: 1, yanchor: "bottom"},
    xaxis: {title: {text: "Minutes"}, showgrid: false, zeroline: false, ...DATA.tags.length && {range: [0, trip.duration_s / 60]}},
    yaxis: {title: {text: "km/h"}, rangemode: "tozero", fixedrange: true},
  });
}

function drawRoute(trip) {
  const {step_s, unit_m, east, north, corner} = trip.sketch.route;
  const [x, y] = [east, north].map(axis => unpack(axis).map(v => v === null ? null : v * unit_m / 1000));
  const where = at => {
    const latitude = corner[0] + y[at] / corner[2], longitude = corner[1] + x[at] / corner[3];
    return `${latitude.toFixed(5)}, ${longitude.toFixed(5)}`;
  };
  const text = x.map((_, at) => corner ? where(at) : `${clock(at * step_s)} min`);
  plot("route", [
    ...linesByStyle(trip, step_s, x, y, {text, hoverinfo: "text"}),
    ...eventMarks(trip, time => [x[Math.round(time / step_s)], y[Math.round(time / step_s)]]),
  ], {
    margin: {l: 8, r: 8, t: 8, b: 24}, showlegend: false,
    xaxis: {ticksuffix: " km", zeroline: false},
    yaxis: {scaleanchor: "x", showticklabels: false, zeroline: false},
  });
}

// The tables are shown before Plotly has loaded; the page calls this again once it has.
function drawCharts(trip) {
  if (!window.Plotly) return;
  drawTrace(trip);
  if (trip.sketch.route) drawRoute(trip);
}
