// The grid of clusters by layers.
import { h } from "./dom.js";
import { age, badge, count, countdown, href, limit, mark, progress, stateBadge, stateTones, subject, tally, visible } from "./parts.js";

const shownFaults = 5;

const idOf = (cluster) => `${cluster.namespace}/${cluster.name}`;

export function fleetPage({ fleet, faults = [] }, ui, now) {
  const all = fleet.clusters;
  const words = ui.search.toLowerCase().split(/\s+/).filter(Boolean);
  const fault = faults.find((ids) => ids.includes(ui.fault));
  const shown = all.filter((c) =>
    (!ui.state || c.state === ui.state) && (!fault || fault.includes(idOf(c))) && words.every((word) => haystack(c).includes(word)));
  if (!ui.stuckFirst) shown.sort((a, b) => a.name.localeCompare(b.name) || a.namespace.localeCompare(b.namespace));
  const sum = (field) => all.reduce((total, c) => total + (c[field] ?? 0), 0);

  return [
    h("div", { class: "title", id: "title" },
      h("h1", null, count(all.length, "cluster"), fleet.namespace && ` in ${fleet.namespace}`),
      stateFilters(all, ui),
      h("span", { class: "muted" }, tally({ deployed: sum("deployed"), apps: sum("apps"), deleting: sum("deleting") }))),
    faults.length > 0 && faultList(all, faults, fault, ui),
    h("div", { class: "tools", id: "tools" },
      h("input", { id: "search", type: "search", value: ui.search, placeholder: "Search clusters and errors  ( / )", "aria-label": "Search clusters and errors", autocomplete: "off" }),
      h("label", null, h("input", { id: "stuck-first", type: "checkbox", checked: ui.stuckFirst }), "Stuck first"),
      h("span", { class: "muted", role: "status" }, shown.length < all.length ? `${shown.length} of ${all.length} shown` : ""),
      fleet.namespace && h("form", { id: "scope" }, h("label", null, "Namespace", h("input", { name: "namespace", value: fleet.namespace })))),
    shown.length > 0 ? grid(all, shown, now) : h("p", { class: "card empty" }, all.length > 0 ? "No cluster matches." : "No clusters yet."),
    limit(all.every((c) => c.limit) && all[0]?.limit),
  ];
}

const haystack = (c) => [idOf(c), c.state, c.cause?.name, c.cause?.state, c.cause?.message].join(" ").toLowerCase();

function stateFilters(all, ui) {
  return h("div", { class: "filters", role: "group", "aria-label": "Show only" },
    Object.entries(stateTones).map(([state, tone]) => {
      const n = all.filter((c) => c.state === state).length;
      return (n > 0 || ui.state === state) &&
        h("button", { "data-key": state, "data-action": "state", "data-value": state, "aria-pressed": String(ui.state === state) },
          badge(tone, `${n} ${state.toLowerCase()}`));
    }));
}

function faultList(all, faults, chosen, ui) {
  const byID = new Map(all.map((c) => [idOf(c), c]));
  return h("section", { class: "card faults", id: "faults", "aria-label": "What needs attention" },
    (ui.allFaults ? faults : faults.slice(0, shownFaults)).map((ids) => {
      const { cause, state } = byID.get(ids[0]);
      return h("button", { "data-key": ids[0], "data-action": "fault", "data-value": ids === chosen ? ui.fault : ids[0], "aria-pressed": String(ids === chosen) },
        mark(stateTones[state]), h("b", null, count(ids.length, "cluster")), h("span", { class: "gist" }, gist(cause)));
    }),
    faults.length > shownFaults &&
      h("button", { id: "more", "data-action": "allFaults", class: "muted" }, ui.allFaults ? "Show fewer" : `Show ${faults.length - shownFaults} more`));
}

const gist = (cause) => [(cause.kind !== "Lack" || cause.name) && h("b", null, visible(subject(cause)), " "), visible(cause.error ?? cause.message)];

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
          h("th", { scope: "row" }, h("a", { href: href("cluster", c), "data-row": true }, c.name), " ", h("span", { class: "muted" }, c.namespace)),
          h("td", null, stateBadge(c), " ", h("span", { class: "muted" }, c.ready === (c.state === "Up") ? age(c.since, now) : "")),
          columns.map(([rank]) => cell(c.layers.find((layer) => (layer.priority ?? Infinity) === rank), now)),
          h("td", { class: "clip" }, c.cause ? gist(c.cause) : c.ready ? "" : visible(c.message ?? c.limit)))))));
}

function cell(layer, now) {
  if (!layer) return h("td", { class: "layer" });
  return h("td", { class: "layer" },
    h("span", { class: `cell ${layer.tone}`, title: `${layer.name}: ${layer.state ?? "no state yet"}, ${tally(layer)}` },
      mark(layer.tone), h("span", { class: "unseen" }, layer.state, " "),
      layer.state === "Stabilising" && Date.parse(layer.stableAt) > now ? `${countdown(layer.stableAt, now)} left`
        : layer.unhealthy ? `${layer.unhealthy} unhealthy` : progress(layer)));
}
