// One cluster: its root cause, and the timeline of its latest rollout.
import { h } from "./dom.js";
import {
  age, badge, brief, choice, fixes, href, idOf, layerRemark, limit, mark, message, needsHelp, progress, rowLink, stateBadge, stateName, stepHeading, tally, visible,
} from "./parts.js";

// A long layer is folded after its slowest Apps, so that every layer fits on one screen.
const shownApps = 5;

export function clusterPage({ cluster, timeline }, ui, now) {
  const scale = scaleOf(timeline, now);
  const since = cluster.since && cluster.ready === (cluster.state === "Up") && `${cluster.ready ? "for" : "not up for"} ${age(cluster.since, now)} · `;
  return [
    h("div", { class: "title", id: "title" },
      h("h1", null, cluster.name), stateBadge(cluster),
      h("span", { class: "muted" }, since, tally(cluster))),
    cause(cluster, ui, now),
    h("section", { class: "card scroll", id: "timeline", "aria-label": "Timeline" },
      h("table", { class: "timeline" },
        h("caption", null, h("div", null,
          h("h2", null, !scale ? "Layers" : timeline.end ? `Latest rollout took ${timeline.atLeast ? "at least " : ""}${took(scale.length)}` : "Rollout in progress"),
          scale && h("span", { class: "muted" }, `began ${new Date(scale.start).toLocaleString()}`),
          timeline.costliest && costliest(timeline.costliest, now),
          scale && legend())),
        h("thead", null, h("tr", null,
          h("th", { scope: "col" }, "App"), h("th", { scope: "col" }, "State"), h("th", { scope: "col" }, "Version"),
          h("th", { scope: "col", class: "axis" }, scale && h("div", { class: "track", "aria-label": "Timeline" }, ticks(scale))),
          h("th", { scope: "col", class: "number" }, "Waited"), h("th", { scope: "col", class: "number" }, "Took"))),
        cluster.layers.map((layer) => layerRows(layer, timeline.stages?.find((stage) => stage.layer === layer.name), scale, ui, now)))),
    limit(cluster.limit),
  ];
}

function cause(cluster, ui, now) {
  const step = cluster.cause;
  if (!step) return !cluster.ready && cluster.message && h("p", { class: "card empty" }, visible(cluster.message));
  const urgent = needsHelp(step) || cluster.stalled;
  return h("section", { class: `card cause ${step.tone}`, id: "cause" },
    h("h2", null, !urgent ? "Now" : cluster.state === "Up" && step.tone === "held" ? "Held back" : "Root cause"), stepHeading(step, now), message(step.message),
    step.progress && h("p", null, visible(step.progress)), urgent && fixes(cluster.fixes, ui.copied));
}

const costliest = (run, now) =>
  h("span", { id: "costliest" }, "Costliest App: ", h("a", { href: href("app", run) }, run.name), `, ${took((Date.parse(run.deployed) || now) - Date.parse(run.admitted))}`);

const legend = () =>
  h("span", { class: "legend" }, ["waiting", "deploying", "failing", "stabilising"].map((phase) => h("span", null, h("i", { class: phase }), phase)));

const took = (milliseconds) => (milliseconds < 10000 ? `${(Math.max(milliseconds, 0) / 1000).toFixed(1)}s` : brief(milliseconds));

// scaleOf also leaves room for a delay that has yet to run out.
function scaleOf(timeline, now) {
  if (!timeline.start) return undefined;
  const start = Date.parse(timeline.start);
  const ends = timeline.end ? [Date.parse(timeline.end)] : [now, ...timeline.stages.map((stage) => Date.parse(stage.stable) || 0)];
  const length = Math.max(Math.max(...ends) - start, 1);
  return { start, length, percent: (time) => (100 * Math.min(Math.max(time - start, 0), length)) / length };
}

function ticks({ start, length, percent }) {
  const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400].map((s) => s * 1000);
  const step = steps.find((s) => length / s <= 7) ?? Math.ceil(length / 7 / 86400000) * 86400000;
  return Array.from({ length: Math.floor((length * 0.95) / step) + 1 }, (_, i) =>
    h("span", { class: "tick", style: `left: ${percent(start + i * step).toFixed(1)}%` }, brief(i * step).replace(/00[smh]$/, "")));
}

function bar(phase, from, to, { percent }) {
  return to > from && h("i", {
    class: phase, title: `${phase} for ${took(to - from)}`,
    style: `left: ${percent(from).toFixed(2)}%; width: ${(percent(to) - percent(from)).toFixed(2)}%`,
  });
}

function layerRows(layer, stage, scale, ui, now) {
  const runs = new Map(stage?.runs.map((run, place) => [idOf(run), { ...run, place }]));
  const placeOf = (app) => runs.get(idOf(app))?.place ?? runs.size;
  const members = (layer.members ?? []).toSorted((a, b) => placeOf(a) - placeOf(b));
  const foldable = members.filter((app, i) => i >= shownApps && !needsHelp(app));
  const folded = new Set(foldable.length > 2 && !ui.choices.has("open", layer.name) ? foldable : []);
  const [from, to] = [Date.parse(stage?.stabilising), Date.parse(stage?.stable)];
  return h("tbody", { "data-key": layer.name },
    h("tr", { class: "layer-row", "data-key": "layer" },
      h("th", { scope: "rowgroup" }, layer.name, " ", h("span", { class: "muted" }, progress(layer))),
      h("td", { class: "state" }, layer.state && badge(layer.tone, layer.state)),
      h("td", { colspan: 4, class: "muted wide" }, layerRemark(layer, now))),
    layer.lacks?.map((lack) => h("tr", null, h("td", { colspan: 6, class: "lack wide" }, mark("held"), " ", visible(lack)))),
    members.map((app) => !folded.has(app) && appRow(app, runs.get(idOf(app)), scale, now)),
    foldable.length > 2 && h("tr", { "data-key": "fold" }, h("td", { colspan: 6 },
      choice("toggle", "open", layer.name, { class: "fold", "data-row": layer.name, "aria-expanded": String(folded.size === 0) },
        folded.size > 0 ? `Show ${folded.size} more` : "Show fewer"))),
    to > from && h("tr", { "data-key": "delay" },
      h("th", { scope: "row", class: "muted" }, "stabilisation delay"), h("td", { colspan: 2 }),
      h("td", { class: "wide" }, h("div", { class: "track" }, bar("stabilising", from, Math.min(to, now), scale), bar("stabilising ahead", now, to, scale))),
      h("td"), h("td", { class: "number" }, took(Math.min(to, now) - from))));
}

function appRow(app, run, scale, now) {
  const requested = Date.parse(run?.requested);
  const admitted = Date.parse(run?.admitted) || now;
  const deployed = Date.parse(run?.deployed) || now;
  const slowest = run?.slowest;
  return h("tr", { "data-key": idOf(app), class: slowest ? "slowest" : null },
    h("th", { scope: "row" }, rowLink(href("app", app), app.name), " ", slowest && h("span", { class: "tag" }, "slowest")),
    h("td", { title: visible(app.message), class: `state ${app.tone}` }, mark(app.tone), " ", stateName(app)),
    h("td", { class: "version" }, visible(app.version), app.pending && h("b", null, " → ", visible(app.pending))),
    h("td", { class: "wide" }, run && !(app.health && run.deployed)
      ? h("div", { class: "track" },
        bar("waiting", requested, admitted, scale), bar(app.tone === "trouble" ? "failing" : "deploying", admitted, deployed, scale))
      : app.tone !== "done" && h("div", { class: "muted clip" }, visible(app.message))),
    h("td", { class: "number muted", "data-label": "waited" }, admitted > requested && `${run.atLeast ? "≥ " : ""}${took(admitted - requested)}`),
    h("td", { class: "number", "data-label": "took" }, run?.admitted && took(deployed - admitted)));
}
