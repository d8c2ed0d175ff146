// Hands each chart's marks (see chart.py) to Plotly.
"use strict";

const plots = [...document.querySelectorAll(".plot")];
const root = document.documentElement;
const EXACT = ",.7~r";

const chartOf = (plot) => JSON.parse(plot.nextElementSibling.textContent);

// Plotly reads tags, %{templates} and $TeX$ in its strings, but not in their character codes.
const plain = (text) =>
  typeof text === "string" ? text.replace(/[&<>%$]/g, (c) => `&#${c.charCodeAt(0)};`) : text;

const STROKES = {
  line: { width: 2 },
  dashed: { width: 1.5, dash: "5px,5px" },
  thin: { width: 0.8 },
};

// Each style of mark as Plotly's traces. `at` holds x, y and what the pointer shows.
const stroke = (mark, color, at) => [{ ...at, mode: "lines", line: { color, ...STROKES[mark.style] } }];
const dots = (size) => (mark, color, at) => [{ ...at, mode: "markers", marker: { color, size } }];
const whiskers = (mark, color, at, low, high, width) => ({
  ...dots(width ? 7 : 5)(mark, color, at)[0],
  error_y: {
    array: mark.y.map((y, i) => (high[i] ?? y) - y),
    arrayminus: mark.y.map((y, i) => y - (low[i] ?? y)),
    color,
    thickness: 1.3,
    width,
  },
});
const TRACES = {
  line: stroke,
  dashed: stroke,
  thin: stroke,
  dots: dots(5),
  "big-dots": dots(11),
  filled: (mark, color, at) => [{ ...at, mode: "none", fill: "toself", fillcolor: color, hoverinfo: "skip" }],
  stems: (mark, color, at) => {
    const ends = [Math.min, Math.max].map((end) => mark.y.map((y) => end(y, 0)));
    return [whiskers(mark, color, at, ...ends, 0)];
  },
  "error-bars": (mark, color, at) => [whiskers(mark, color, at, mark.low, mark.high, 4)],
  band: (mark, color, at) => {
    const edge = { ...at, mode: "lines", line: { color, width: 0 } };
    return [
      { ...edge, y: mark.low, showlegend: false },
      { ...edge, y: mark.high, fill: "tonexty", fillcolor: `${color}2e` },
    ];
  },
  bars: (mark, color, at) => [{
    ...at,
    type: "bar",
    x: mark.low,
    offset: 0,
    width: mark.high.map((high, i) => high - mark.low[i]),
    marker: { color: `${color}55`, line: { color, width: 1 } },
  }],
  text: (mark, color, at) => [{
    ...at,
    mode: "text",
    text: at.name,
    textposition: "top center",
    textfont: { color },
    cliponaxis: false,
    showlegend: false,
  }],
};

// And those that span the whole chart, as its shapes.
const across = { xref: "paper", x0: 0, x1: 1 };
const dashes = (color) => ({ type: "line", line: { color, ...STROKES.dashed } });
const SHAPES = {
  level: ({ y: [y] }, color) => [{ ...across, ...dashes(color), y0: y, y1: y }],
  zone: ({ low: [y0], high: [y1] }, color) => [
    { ...across, type: "rect", y0, y1, fillcolor: `${color}24`, line: { width: 0 }, layer: "below" },
  ],
  upright: ({ x }, color) =>
    x.map(plain).map((x0) => ({ ...dashes(color), x0, x1: x0, yref: "paper", y0: 0, y1: 1 })),
};

function pointer(chart, mark) {
  const [x, y] = [chart.x, chart.y].map((axis) => (axis.label ? `${plain(axis.label)}: ` : ""));
  const ends = `%{customdata[0]:${EXACT}} to %{customdata[1]:${EXACT}}`;
  const lines = [
    mark.label && `<b>${plain(mark.label)}</b>`,
    x + (mark.x ? "%{x}" : ends),
    y + (mark.y ? `%{y:${EXACT}}` : ends),
    mark.x && mark.y && mark.low && `Interval: ${ends}`,
  ];
  return {
    hovertemplate: `${lines.filter(Boolean).join("<br>")}<extra></extra>`,
    customdata: mark.low?.map((low, i) => [low, mark.high[i]]),
  };
}

// Plotly's own choice for a decade or two is a label at every digit, and they collide.
function logStep(values) {
  const logs = values.filter((value) => value > 0).map(Math.log10).sort((a, b) => a - b);
  const decades = logs.at(-1) - logs[0];
  return decades > 2.5 ? Math.ceil(decades / 8) : decades > 0.7 ? "D2" : undefined;
}

function figureOf(plot) {
  const chart = chartOf(plot);
  const style = getComputedStyle(plot);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const data = [];
  const shapes = [];
  const inside = chart.marks.find((mark) => mark.style in TRACES) ?? {};
  for (const mark of chart.marks) {
    const name = plain(mark.label);
    const showlegend = !!name && chart.marks.findLast((other) => other.label === mark.label) === mark;
    const legend = { name, legendgroup: name, showlegend };
    if (mark.style in SHAPES) {
      const drawn = SHAPES[mark.style](mark, colour(mark.colour));
      shapes.push(...drawn.map((shape, i) => ({ ...shape, ...legend, showlegend: showlegend && !i })));
      // An unseen dot keeps the line off the chart's edge.
      const x = (mark.x ?? inside.x ?? inside.low)?.slice(0, 1).map(plain);
      const y = mark.y ?? mark.high ?? (inside.y ?? inside.low)?.slice(0, 1);
      data.push({ x, y, mode: "markers", opacity: 0, hoverinfo: "skip", showlegend: false });
    } else {
      const at = { ...legend, ...pointer(chart, mark), x: mark.x?.map(plain), y: mark.y };
      data.push(...TRACES[mark.style](mark, colour(mark.colour), at));
    }
  }
  const size = 0.75 * parseFloat(style.fontSize);
  const axis = ({ label, type }, key) => ({
    type,
    title: { text: plain(label), standoff: 6, font: { size } },
    visible: !chart.sky,
    automargin: true,
    gridcolor: colour("rule"),
    zerolinecolor: colour("rule"),
    hoverformat: type === "date" ? "%Y-%m-%d %H:%M:%S" : EXACT,
    tickformat: type === "date" ? "" : EXACT,
    dtick: type === "log" ? logStep(data.flatMap((trace) => trace[key] ?? [])) : undefined,
    minorloglabels: "complete",
  });
  const layout = {
    shapes,
    width: plot.clientWidth,
    height: plot.clientHeight,
    margin: { l: 8, r: 12, t: 8, b: 8 },
    font: { family: style.fontFamily, size, color: colour("grey") },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    xaxis: axis(chart.x, "x"),
    yaxis: {
      ...axis(chart.y, "y"),
      rangemode: chart.fromZero ? "tozero" : "normal",
      scaleanchor: chart.sky && "x",
    },
    barmode: "overlay",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", tracegroupgap: 0, traceorder: "normal" },
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("grey"), font: { color: colour("ink") } },
    modebar: { bgcolor: colour("card"), color: colour("grey"), activecolor: colour("ink") },
    // A finger scrolls the page, until its owner picks the zoom.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    uirevision: "kept",
  };
  return { data, layout };
}

const fileName = (chart) => chart.title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 80) || "chart";

// A spreadsheet would run a text that begins like a formula.
const csvCell = (value) =>
  typeof value === "string"
    ? `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`
    : (value ?? "");

function saveCsv(plot) {
  const chart = chartOf(plot);
  const heads = { x: chart.x.label || "x", y: chart.y.label || "y", low: "from", high: "to" };
  const keys = Object.keys(heads).filter((key) => chart.marks.some((mark) => mark[key]));
  const rows = chart.marks.flatMap((mark) =>
    (mark.x ?? mark.y ?? mark.low).map((_, i) => [mark.label, ...keys.map((key) => mark[key]?.[i])]));
  const lines = [["series", ...keys.map((key) => heads[key])], ...rows].map((row) => row.map(csvCell));
  const link = document.createElement("a");
  // The byte-order mark tells a spreadsheet that this is UTF-8.
  link.href = URL.createObjectURL(new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
  link.download = `${fileName(chart)}.csv`;
  link.click();
}

function saveImage(plot) {
  const chart = chartOf(plot);
  const title = { text: plain(chart.title), x: 0.01, y: 0.98, yanchor: "top", font: { size: 15 } };
  const layout = { ...plot.layout, title, margin: { ...plot.layout.margin, t: 80 } };
  const picture = { format: "png", width: 800, height: 480, scale: 2, filename: fileName(chart) };
  Plotly.downloadImage({ data: plot.data, layout }, picture);
}

// The buttons are listed, as Plotly's own choice has one that uploads the chart.
const config = () => ({
  displaylogo: false,
  displayModeBar: true,
  showTips: false,
  modeBarButtons: [[
    "zoom2d",
    "pan2d",
    "resetScale2d",
    { name: "image", title: "Save as an image", icon: Plotly.Icons.camera, click: saveImage },
    { name: "csv", title: "Save as CSV", icon: Plotly.Icons.disk, click: saveCsv },
  ]],
});

// Plotly takes a second to start, so the page opens without it.
function draw(plot) {
  if (!window.Plotly) {
    const text = document.querySelector("script#plotly").text;
    document.head.append(Object.assign(document.createElement("script"), { text }));
  }
  return Plotly.react(plot, { ...figureOf(plot), config: config() });
}

// One chart at a time, the nearest to the screen first, so that the page answers meanwhile.
const stale = new Set();
const isUnfolded = (plot) => !plot.closest("details:not([open])");
const distance = (plot) => Math.abs(plot.getBoundingClientRect().top);
let timer;

function drawNext() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    const [plot] = [...stale].filter(isUnfolded).sort((a, b) => distance(a) - distance(b));
    if (!stale.delete(plot)) return;
    drawNext();
    draw(plot);
  });
}

function drawAgain() {
  plots.forEach((plot) => stale.add(plot));
  drawNext();
}

let width = innerWidth; // a phone changes its height as it scrolls
addEventListener("resize", () => {
  if (width !== innerWidth) drawAgain();
  width = innerWidth;
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAgain);
addEventListener("beforeprint", () => {
  root.classList.add("paper");
  plots.filter(isUnfolded).forEach(draw);
});
addEventListener("afterprint", () => {
  root.classList.remove("paper");
  drawAgain();
});
addEventListener("toggle", drawNext, true);
addEventListener("pageshow", drawAgain);
