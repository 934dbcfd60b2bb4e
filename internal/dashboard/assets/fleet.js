// The grid of clusters by layers.
import { h } from "./dom.js";
import {
  age, badge, choice, count, countdown, href, idOf, limit, mark, namespaceBox, progress, rowLink, searchBox, searchWords, shownOf, stateBadge, stateTones, subject, tally, visible,
} from "./parts.js";

const shownFaults = 5;

export function fleetPage({ fleet, faults = [] }, ui, now) {
  const all = fleet.clusters;
  const words = searchWords(ui);
  const { state, cause, sort } = Object.fromEntries(ui.choices);
  const fault = faults.find(({ id }) => id === cause);
  const shown = all.filter((c) =>
    (!state || c.state === state) && (!cause || fault?.clusters.includes(idOf(c))) && words.every((word) => haystack(c).includes(word)));
  if (sort === "name") shown.sort((a, b) => a.name.localeCompare(b.name) || a.namespace.localeCompare(b.namespace));
  const nothing = cause && !fault ? "No cluster has this cause now." : all.length > 0 ? "No cluster matches." : "No clusters yet.";
  const sum = (field) => all.reduce((total, c) => total + (c[field] ?? 0), 0);

  return [
    h("div", { class: "title", id: "title" },
      h("h1", null, count(all.length, "cluster"), fleet.namespace && ` in ${fleet.namespace}`),
      stateFilters(all, state),
      h("span", { class: "muted" }, tally({ deployed: sum("deployed"), apps: sum("apps"), deleting: sum("deleting") }))),
    faults.length > 0 && faultList(faults, fault, ui.choices.has("causes")),
    h("div", { class: "tools", id: "tools" },
      searchBox(ui, "Search clusters and errors"),
      h("label", null, h("input", { id: "stuck-first", type: "checkbox", checked: sort !== "name" }), "Stuck first"),
      cause && choice("pick", "cause", cause, { id: "chosen", title: "Drop this filter" },
        h("span", { class: "clip" }, "Cause: ", fault ? faultGist(fault) : "ended"), h("span", { "aria-hidden": "true" }, "✕")),
      shownOf(shown, all),
      namespaceBox(fleet.namespace)),
    shown.length > 0 ? grid(all, shown, now) : h("p", { class: "card empty" }, nothing),
    limit(all.every((c) => c.limit) && all[0]?.limit),
  ];
}

const haystack = (c) => [idOf(c), c.state, c.cause?.name, c.cause?.state, c.cause?.message].join(" ").toLowerCase();

function stateFilters(all, chosen) {
  return h("div", { class: "filters", role: "group", "aria-label": "Show only" },
    Object.entries(stateTones).map(([state, tone]) => {
      const n = all.filter((c) => c.state === state).length;
      return (n > 0 || chosen === state) &&
        choice("pick", "state", state, { "data-key": state, "aria-pressed": String(chosen === state) }, badge(tone, `${n} ${state.toLowerCase()}`));
    }));
}

function faultList(faults, chosen, unfolded) {
  const shown = faults.filter((fault, i) => unfolded || i < shownFaults || fault === chosen);
  return h("section", { class: "card faults", id: "faults", "aria-label": "What needs attention" },
    shown.map((fault) =>
      choice("pick", "cause", fault.id, { "data-key": fault.id, "aria-pressed": String(fault === chosen) },
        mark(fault.state === "Up" ? "held" : stateTones[fault.state]), h("b", null, count(fault.clusters.length, "cluster")), h("span", { class: "gist" }, faultGist(fault)))),
    (unfolded || shown.length < faults.length) &&
      choice("pick", "causes", "all", { id: "more", class: "muted" }, unfolded ? "Show fewer" : `Show ${faults.length - shown.length} more`));
}

const faultGist = ({ subject, text }) => [subject && h("b", null, visible(subject), " "), visible(text)];

const gist = (cause) => faultGist({ subject: (cause.kind !== "Lack" || cause.name) && subject(cause), text: cause.error ?? cause.message });

// Policies of one priority share a column, whatever each cluster calls them.
function columnsOf(clusters) {
  const columns = new Map();
  for (const layer of clusters.flatMap((c) => c.layers)) {
    const rank = layer.priority ?? Infinity;
    const known = columns.get(rank) ?? layer.name;
    columns.set(rank, known === layer.name ? known : rank === Infinity ? "unassigned" : `priority ${rank}`);
  }
  return [...columns].sort(([a], [b]) => a - b);
}

function grid(all, shown, now) {
  const columns = columnsOf(all);
  const header = (text) => h("th", { scope: "col" }, text);
  return h("div", { class: "card scroll", id: "grid" },
    h("table", { class: "grid" },
      h("thead", null, h("tr", null, header("Cluster"), header("State"), columns.map(([, name]) => header(name)), header("Waiting for"))),
      h("tbody", null, shown.map((c) =>
        h("tr", { "data-key": idOf(c) },
          h("th", { scope: "row" }, rowLink(href("cluster", c), c.name), " ", h("span", { class: "muted" }, c.namespace)),
          h("td", { class: "state" }, stateBadge(c), " ", h("span", { class: "muted" }, c.ready === (c.state === "Up") ? age(c.since, now) : "")),
          columns.map(([rank]) => cell(c.layers.find((layer) => (layer.priority ?? Infinity) === rank), now)),
          h("td", { class: "clip" }, c.cause ? gist(c.cause) : c.ready ? "" : visible(c.message ?? c.limit)))))));
}

function cell(layer, now) {
  if (!layer) return h("td", { class: "layer" });
  return h("td", { class: "layer" },
    h("span", { class: `cell ${layer.tone}`, title: `${layer.name}: ${layer.state ?? "no state yet"}, ${tally(layer)}` },
      mark(layer.tone), h("span", { class: "narrow" }, layer.name), h("span", { class: "unseen" }, layer.state, " "),
      layer.state === "Stabilising" && Date.parse(layer.stableAt) > now ? `${countdown(layer.stableAt, now)} left`
        : layer.unhealthy ? `${layer.unhealthy} unhealthy` : progress(layer)));
}
