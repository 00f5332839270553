// The report's data, and the pieces that its sections share. Names only ever become text nodes.
const byId = id => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const rowsOf = columns => Object.values(columns)[0].map((_, at) =>
  Object.fromEntries(Object.keys(columns).map(name => [name, columns[name][at]])));
const RANKING = rowsOf(DATA.ranking).map((row, at) => ({...row, at, page: DATA.pages[at]}));
const TYPED = RANKING.some(row => row.vehicle_type != null);
const typeName = type => type ?? (TYPED ? "Type not known" : "Fleet");
const NAMES = [...new Set(RANKING.map(row => row.driver))].sort(new Intl.Collator("en", {numeric: true}).compare);
const chosenName = () => NAMES[byId("driver").selectedIndex - 1];
const KINDS = {
  harsh_braking: {name: "Harsh braking", symbol: "triangle-down", unit: "m/s²"},
  harsh_acceleration: {name: "Harsh acceleration", symbol: "triangle-up", unit: "m/s²"},
  harsh_cornering: {name: "Harsh cornering", symbol: "diamond", unit: "m/s²"},
  speeding: {name: "Speeding", symbol: "x", unit: "km/h"},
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

const fixed = (value, digits = 0) => value == null ? "–"
  : value.toLocaleString("en", {minimumFractionDigits: digits, maximumFractionDigits: digits});
const clock = seconds => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const badge = style => make("span", {className: "style", style: `--colour:${colourOf(style)}`}, style);
const coarseness = row => row.logged_step_s > DATA.coarseS ? `a speed every ${+row.logged_step_s.toPrecision(2)}\u00a0s` : null;
const peakOf = ([kind, , , peak]) => peak == null ? "not given" : `${fixed(peak, 1)} ${KINDS[kind].unit}`;
const fromTracker = event => event[4] === "tracker";
const range = row => `${fixed(row.score_low)}–${fixed(row.score_high)}`;

function interval(row) {
  if (row.score == null) return "";
  const span = (className, from, to) => make("div", {className, style: `left:${from}%;width:${to - from}%`});
  return make("div", {className: "interval", style: `--colour:${colourOf(row.style)}`, title: range(row)},
    DATA.cutOffs && span("ordinary", ...DATA.cutOffs),
    span("range", row.score_low, row.score_high),
    make("div", {className: "dot", style: `left:${row.score}%`}));
}

// A column is {title, cell(row), className, key}; one with a key can be sorted by.
function table(columns, rows, {heading = column => column.title, decorate = () => {}} = {}) {
  const cells = (tag, content) => columns.map(c => make(tag, {className: c.className ?? ""}, content(c)));
  return make("table", {},
    make("thead", {}, make("tr", {}, ...cells("th", heading))),
    make("tbody", {}, ...rows.map(row => {
      const line = make("tr", {}, ...cells("td", column => column.cell(row)));
      decorate(line, row);
      return line;
    })));
}

// A sortable table shown a page at a time. Returns the function that gives it rows.
function pagedTable(holder, columns, {size, key, descending = false, pick, chosen = () => false, empty = "Nothing matches."}) {
  let rows = [], page = 0;
  const order = (a, b) => (a[key] == null) - (b[key] == null)
    || (descending ? -1 : 1) * ((a[key] > b[key]) - (a[key] < b[key]));
  const sortBy = column => () => {
    descending = key === column.key && !descending;
    key = column.key;
    show(rows);
  };
  const turn = (by, text, disabled) => make("button", {disabled, onclick: () => { page += by; draw(); }}, text);
  function draw() {
    const from = page * size, to = Math.min(from + size, rows.length);
    const drawn = table(columns, rows.slice(from, to), {
      heading: column => column.key ? make("button", {onclick: sortBy(column)}, column.title) : column.title,
      decorate(line, row) {
        if (!pick) return;
        line.className = chosen(row) ? "pick chosen" : "pick";
        line.onclick = event => {
          if (event.target.closest("a")) return;
          pick(row);
          draw();
        };
      },
    });
    drawn.rows[0].cells[columns.findIndex(column => column.key === key)]
      ?.setAttribute("aria-sort", descending ? "descending" : "ascending");
    holder.replaceChildren(drawn);
    if (!rows.length) holder.append(make("p", {className: "soft"}, empty));
    if (rows.length > size) {
      holder.append(make("div", {className: "pager"},
        turn(-1, "Previous", page === 0), turn(1, "Next", to === rows.length),
        make("span", {className: "soft"}, `${from + 1}–${to} of ${fixed(rows.length)}`)));
    }
  }
  function show(shown) {
    rows = [...shown].sort(order);
    page = 0;
    draw();
    return rows;
  }
  return show;
}
