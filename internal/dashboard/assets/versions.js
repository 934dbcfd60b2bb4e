// Apps by clusters: what runs where, and what is about to change. The server has grouped and sorted it all.
import { h } from "./dom.js";
import { badge, count, countdown, href, limit, mark, namespaceBox, needsHelp, rowLink, searchBox, searchWords, shownOf, stateName, visible } from "./parts.js";

// Of an App's groups and of a group's clusters, the overview shows so many. The App's own page has all.
const shownGroups = 8;
const shownClusters = 3;

const pageOf = (name, search) => `#/versions/${encodeURIComponent(name)}${search ? `?${new URLSearchParams({ q: search })}` : ""}`;

export function versionsPage({ versions }, ui, now) {
  const { apps, clusters, more = 0 } = versions;
  const words = searchWords(ui);
  const shown = apps.map((app) => ({ app, groups: matching(app, clusters, words) })).filter(({ groups }) => groups.length > 0);
  const tally = (tone, text, test) => {
    const n = apps.filter((app) => app.groups.some(test)).length;
    return !ui.name && n > 0 && badge(tone, `${n} ${text}`);
  };
  const headers = ["Running", "Pending", "State", ui.name ? "Cluster" : "Clusters", "Waiting for"];
  return [
    h("div", { class: "title", id: "title" },
      h("h1", null, ui.name ? visible(ui.name) : count(apps.length + more, "App"), ` on ${count(clusters.length, "cluster")}`, versions.namespace && ` in ${versions.namespace}`),
      tally("trouble", "in trouble", (group) => group.tone === "trouble"),
      tally("odd", "with outliers", (group) => group.outlier),
      tally("active", "to change", (group) => group.change)),
    h("div", { class: "tools", id: "tools" },
      searchBox(ui, "Search Apps, clusters, versions"),
      shownOf(shown, apps),
      namespaceBox(versions.namespace),
      h("span", { class: "muted key" }, "A strip has a column per cluster, by name")),
    shown.length === 0 ? h("p", { class: "card empty" }, apps.length > 0 ? "No App matches." : "No Apps yet.")
      : h("div", { class: "card scroll", id: "versions" },
        h("table", { class: "versions" },
          h("thead", null, h("tr", null, headers.map((text) => h("th", { scope: "col" }, text)))),
          shown.map(({ app, groups }) => appRows(app, groups, clusters, ui, now)))),
    more > 0 && h("p", { class: "note", id: "more" }, `The last ${count(more, "App")} did not fit. `,
      words.length === 1 ? rowLink(pageOf(words[0]), `Look for ${visible(words[0])} among all`) : "Search for one by its whole name", "."),
    limit(versions.limit),
  ];
}

// matching gives each group the members that have every word: in their App's name, their state, or their cluster's name.
function matching(app, clusters, words) {
  return app.groups.map((group) => {
    const own = [app.release, app.chart, group.running, group.pending, stateName(group), group.outlier && "outlier"].filter(Boolean).join(" ").toLowerCase();
    const left = words.filter((word) => !own.includes(word));
    const members = group.clusters.map((column, i) => ({ id: clusters[column], app: group.apps[i] }));
    return { ...group, members: members.filter(({ id }) => left.every((word) => id.toLowerCase().includes(word))) };
  }).filter(({ members }) => members.length > 0);
}

function appRows(app, groups, clusters, ui, now) {
  const page = pageOf(app.release, ui.choices.get("q"));
  const rows = ui.name ? groups.flatMap((group) => group.members.map((member) => ({ ...group, members: [member] }))) : groups.slice(0, shownGroups);
  const left = ui.name ? 0 : groups.slice(shownGroups).flatMap((group) => group.members).length;
  const wide = (key, ...content) => h("tr", { "data-key": key }, h("td", { colspan: 5, class: "wide" }, content));
  return h("tbody", { "data-key": `${app.release} ${app.chart}` },
    h("tr", { class: "app-row", "data-key": "app" },
      h("th", { scope: "rowgroup", colspan: 3 }, ui.name ? visible(app.release) : rowLink(page, visible(app.release)),
        app.chart !== app.release && h("span", { class: "muted" }, ` chart ${visible(app.chart)}`)),
      h("td", { colspan: 2, class: "wide" }, strip(app, clusters.length))),
    app.promotions?.map((p) => wide(`promotion ${p.policy}`, promotion(p, now))),
    rows.map((group) => groupRow(group, app, page, now)),
    left > 0 && wide("left", h("a", { href: page }, `and ${count(left, "more cluster")}`)));
}

// strip is one element however many clusters there are. A column means the same cluster in every App's strip.
function strip({ groups }, width) {
  const colours = Array(width).fill("transparent");
  for (const group of groups.toReversed()) {
    const colour = group.tone === "trouble" ? "var(--trouble)" : group.outlier ? "var(--odd)" : `color-mix(in srgb, var(--${group.tone}) 35%, transparent)`;
    for (const column of group.clusters) colours[column] = colour;
  }
  const stops = colours.flatMap((colour, i) => (colour === colours[i + 1] ? [] : `${colour} 0 ${((100 * (i + 1)) / width).toFixed(2)}%`));
  return h("div", { class: "strip", "aria-hidden": "true", style: `background: linear-gradient(90deg, ${stops})` });
}

const timeLeft = (until, now) => Date.parse(until) > now && `, ${countdown(until, now)} left`;

function promotion({ policy, version, stages }, now) {
  return [
    h("span", { class: "muted" }, `${visible(version)} through the stages of ${policy}`),
    h("ol", { class: "stages" }, stages.map((stage) =>
      h("li", { class: stage.tone },
        h("b", null, visible(stage.match?.join(", ") ?? "the rest")), ` ${stage.upgraded}/${stage.apps}`,
        h("progress", { value: stage.upgraded, max: stage.apps, "aria-hidden": "true" }),
        mark(stage.tone), " ", stage.state, timeLeft(stage.until, now)))),
  ];
}

const pendingText = ({ change, pending, newValues }) =>
  ({ Values: "new values", SameVersion: "the same version", Unresolved: `${pending}, not resolved`, Uninstall: "uninstall" })[change] ?? (newValues ? `${pending} and values` : pending);

function groupRow(group, { release }, page, now) {
  const { members } = group;
  const [first] = members;
  // The overview has only the App of a group's first cluster. Its error is its own, and so is given under its name.
  const error = needsHelp(group) && first.app && [members.length > 1 && h("b", null, first.app.name, " "), visible(first.app.message)];
  const note = group.wait && !first.app?.health ? [visible(group.wait), timeLeft(group.until, now)] : error;
  const links = members.slice(0, first.app ? 1 : shownClusters).map(({ id, app }, i) => {
    const [namespace, name] = id.split("/");
    const link = rowLink(app ? href("app", app) : pageOf(release, id), name);
    return [i > 0 && ", ", link, members.length === 1 && h("span", { class: "muted" }, ` ${namespace}`)];
  });
  return h("tr", { "data-key": `${first.id} ${href("app", first.app ?? group.apps[0])}`, class: group.outlier ? "outlier" : null },
    h("td", { class: "version" }, visible(group.running ?? "none"), " ", group.outlier && h("span", { class: "tag" }, "outlier")),
    h("td", { class: "version" }, group.change && h("b", null, "→ ", visible(pendingText(group)))),
    h("td", { class: `state ${group.tone}` }, mark(group.tone), " ", stateName(group)),
    h("td", { class: "wide" }, links, members.length > links.length && [" and ", h("a", { href: page }, `${members.length - links.length} more`)]),
    h("td", { class: "clip" }, note));
}
