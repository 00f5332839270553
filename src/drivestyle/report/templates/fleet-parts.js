// The report's data, and the pieces that its sections share. Names only ever become text nodes.
const byId = id => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const rowsOf = columns => Object.values(columns)[0].map((_, at) => {
  const row = {};
  for (const name in columns) row[name] = columns[name][at];
  return row;
});
const PAGES = new Map(DATA.pages);

// A period's tables are parsed when it is first chosen.
function tablesOf(period) {
  if (!period.ranking) {
    const {compared, ...tables} = JSON.parse(byId(`period-${DATA.periods.indexOf(period)}`).textContent);
    for (const name in tables) period[name] = rowsOf(tables[name]);
    period.compared = compared;
  }
  return period;
}
const RANKING = tablesOf(DATA.periods[0]).ranking;
const TYPED = RANKING.some(row => row.vehicle_type != null);
const typeName = type => type ?? (TYPED ? "Type not known" : "Fleet");
const COLLATOR = new Intl.Collator("en", {numeric: true});
const distinct = values => [...new Set(values)].filter(value => value != null).sort(COLLATOR.compare);
const NAMES = distinct(RANKING.map(row => row.driver)), GROUPS = distinct(DATA.groups);
const total = (rows, key) => rows.some(row => row[key] != null) ? rows.reduce((sum, row) => sum + (row[key] ?? 0), 0) : null;
const KINDS = {
  harsh_braking: {name: "Harsh braking", short: "braking", symbol: "triangle-down"},
  harsh_acceleration: {name: "Harsh acceleration", short: "acceleration", symbol: "triangle-up"},
  harsh_cornering: {name: "Harsh cornering", short: "cornering", symbol: "diamond"},
  harsh_manoeuvre: {name: "Harsh manoeuvre", short: "manoeuvres", symbol: "star", rare: true},
  speeding: {name: "Speeding", short: "speeding", symbol: "x"},
};

const PALETTE = ["#1f78b4", "#d4501e", "#7b5aa6", "#5f8f6b", "#b8860b", "#c2477f"];

function colourOf(style) {
  if (["cautious", "normal", "aggressive", "unknown"].includes(style)) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${style}`).trim();
  }
  return PALETTE[DATA.styles.indexOf(style) % PALETTE.length];
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(child => child != null));
  return element;
}

const small = (...children) => make("small", {}, ...children);
const block = (...children) => make("div", {}, ...children);
const FORMATS = [0, 1, 2, 3].map(digits => new Intl.NumberFormat("en", {minimumFractionDigits: digits, maximumFractionDigits: digits}));
const fixed = (value, digits = 0) => value == null ? "–" : FORMATS[digits].format(value).replace(/^-(?=[0.]*$)/, "").replace("-", "−");
const signed = (value, digits = 1) => (value >= 0.5 / 10 ** digits ? "+" : "") + fixed(value, digits);
const amount = value => fixed(value, Math.abs(value) < 20 ? 1 : 0);
const percent = share => share == null ? "–" : `${fixed(100 * share)}%`;
const counted = (count, thing) => `${fixed(count)} ${thing}${count === 1 ? "" : "s"}`;
const [DISTANCE, SPEED] = DATA.unitKm === 1 ? ["km", "km/h"] : ["miles", "mph"];
const local = value => value == null ? null : value / DATA.unitKm;
const far = km => km == null ? "–" : `${amount(local(km))}\u00a0${DISTANCE}`;
const fast = kmh => `${fixed(local(kmh))}\u00a0${SPEED}`;
const clock = seconds => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const DAY = new Intl.DateTimeFormat("en-GB", {day: "numeric", month: "short", year: "numeric", timeZone: "UTC"});
const dayName = day => DAY.format(new Date(day)).replace(" ", "\u00a0");
const daysName = ([first, last]) => first === last ? dayName(first) : `${dayName(first)} to ${dayName(last)}`;

// The time on the log's own clock, whatever the reader's zone.
function timeIn(trip, seconds = 0, digits = 5) {
  if (!trip.start_time) return null;
  const moment = new Date(Date.parse(`${trip.start_time.slice(0, 19)}Z`) + 1000 * seconds);
  const utc = trip.start_time.endsWith("+00:00") ? " UTC" : "";
  return `${dayName(moment)}, ${moment.toISOString().slice(11, 11 + digits)}${utc}`;
}

// Text as a search compares it: without case, accents or the strokes of letters such as ø.
const PLAIN_LETTERS = {ß: "ss", ø: "o", ł: "l", đ: "d", ı: "i", æ: "ae", œ: "oe", þ: "th"};
const folded = text => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[ßøłđıæœþ]/g, letter => PLAIN_LETTERS[letter]);
function matcher(query) {
  const words = folded(query ?? "").split(/\s+/).filter(Boolean);
  return (...texts) => !words.length || words.every(word => folded(texts.join(" ")).includes(word));
}

const badge = style => make("span", {className: "style", style: `--colour:${colourOf(style)}`}, style);
const coarseness = row => row.logged_step_s > DATA.coarseS ? `a speed every ${fixed(row.logged_step_s, row.logged_step_s < 10 && row.logged_step_s % 1 ? 1 : 0)}\u00a0s` : null;
const range = row => `${fixed(row.score_low)}–${fixed(row.score_high)}`;
const changeOf = row => block(make("b", {}, signed(row.change)), row.change == null ? null : small(`${signed(row.change_low)} to ${signed(row.change_high)}`));

for (const trip of DATA.trips) {
  trip.events = trip.events.map((values, at) => ({trip, id: String(at), ...Object.fromEntries(DATA.eventColumns.map((name, n) => [name, values[n]]))}));
  trip.event_count = Object.keys(KINDS).some(kind => kind in trip) ? Object.keys(KINDS).reduce((sum, kind) => sum + (trip[kind] ?? 0), 0) : null;
  trip.hardest_stop = trip.peak_braking_mps2 && -trip.peak_braking_mps2;
}
const fromTracker = event => event.origin === "tracker";
const peakOf = ({kind, peak}) => peak == null ? "not given" : kind === "speeding" ? fast(peak) : `${fixed(Math.abs(peak), 1)}\u00a0m/s²`;
const whenOf = event => timeIn(event.trip, event.start_s, 8) ?? `${clock(event.start_s)} min into the trip`;
function speedsOf({kind, origin, limit_kmh, speed_before_kmh: before, speed_after_kmh: after}) {
  if (kind === "speeding") return limit_kmh && `limit ${fast(limit_kmh)}`;
  // The readings around a tracker's report may lie too far apart to show it.
  return origin === "tracker" || before == null || after == null ? null : `${fixed(local(before))} to ${fast(after)}`;
}

// Draws scores with their intervals, on a scale that only just holds those of some rows.
function intervals(rows) {
  const ends = rows.filter(row => row.score != null).flatMap(row => [row.score_low, row.score_high]);
  const low = ends.reduce((a, b) => Math.min(a, b), 40) - 2, high = ends.reduce((a, b) => Math.max(a, b), 60) + 2;
  const at = score => 100 * (score - low) / (high - low);
  const span = (className, from, to) => make("div", {className, style: `left:${at(from)}%;width:${at(to) - at(from)}%`});
  return row => row.score == null ? "–" : make("div", {className: "score"},
    make("span", {}, make("b", {}, fixed(row.score, 1)), " ", make("span", {className: "soft"}, `(${range(row)})`)),
    make("div", {className: "interval", style: `--colour:${row.style ? colourOf(row.style) : "var(--soft)"}`},
      DATA.cutOffs && span("ordinary", ...DATA.cutOffs), span("range", row.score_low, row.score_high),
      make("div", {className: "dot", style: `left:${at(row.score)}%`})));
}
