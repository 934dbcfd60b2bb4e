// The pieces that the pages share.
import { h } from "./dom.js";

const marks = { trouble: "✕", held: "!", active: "▸", queued: "○", done: "✓", odd: "≠" };

export const stateTones = {
  Stuck: "trouble", Degraded: "trouble", Unobserved: "held", Waiting: "held", Progressing: "active", Deleting: "active", Unknown: "queued", Up: "done",
};

// mark is a tone's own shape, so that colour is never the only signal.
export const mark = (tone) => h("span", { class: `mark ${tone}`, "aria-hidden": "true" }, marks[tone]);

export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, mark(tone), text);

export const stateBadge = (cluster) => badge(stateTones[cluster.state], cluster.state + (cluster.paused ? ", paused" : ""));

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// progress and tally take a layer or a cluster.
export const progress = ({ deployed, apps, deleting }) => (deleting && !apps ? `${deleting} left` : `${deployed}/${apps}`);

export const tally = ({ deployed, apps, deleting }) =>
  [
    (apps || !deleting) && `${deployed.toLocaleString("en")} of ${apps.toLocaleString("en")} Apps deployed`,
    deleting && `${count(deleting, "App")} left to remove`,
  ].filter(Boolean).join(", ");

export const idOf = ({ namespace, name }) => `${namespace}/${name}`;

export const href = (kind, { namespace, name }) => `#/${kind}/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;

export function brief(milliseconds) {
  const s = Math.floor(Math.max(milliseconds, 0) / 1000);
  const two = (n) => String(n).padStart(2, "0");
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m${two(s % 60)}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h${two(Math.floor(s / 60) % 60)}m`;
  return `${Math.floor(s / 86400)}d${two(Math.floor(s / 3600) % 24)}h`;
}

export const age = (time, now) => (time ? brief(now - Date.parse(time)) : "");

export const countdown = (time, now) => brief(Date.parse(time) - now + 999);

// visible spells out the characters that would hide or reorder text.
export const visible = (text = "") =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);

export function subject(step) {
  if (step.kind === "App") return step.name;
  if (step.kind === "Lack") return step.name ?? "Outstanding";
  return [step.kind, step.name].filter(Boolean).join(" ");
}

export function layerRemark(layer, now) {
  if (layer.state === "Stabilising") return Date.parse(layer.stableAt) > now ? `stable in ${countdown(layer.stableAt, now)}` : "awaiting confirmation";
  if (layer.expired) return "past maxWait";
  return layer.givesWayAt ? `gives way in ${countdown(layer.givesWayAt, now)}` : "";
}

const heldStates = { Approval: "Needs approval", Stage: "Awaits stage", Window: "Awaits window" };

// stateName says of a running App what its change waits for.
export const stateName = ({ state, cause }) => (state === "Deployed" && heldStates[cause]) || state;

export const needsHelp = (step) => step?.tone === "trouble" || step?.tone === "held";

export function stepHeading(step, now, linked = true) {
  const kind = linked && { App: "app", Cluster: "cluster" }[step.kind];
  const clocks = [step.since && `for ${age(step.since, now)}`];
  if (Date.parse(step.until) > now) {
    const left = countdown(step.until, now);
    clocks.push(step.kind === "Layer" && step.state !== "Stabilising" ? `gives way in ${left}` : `${left} left`);
  }
  return h("div", { class: "heading" },
    !step.state && mark(step.tone),
    kind ? h("a", { href: href(kind, step), class: "name" }, subject(step)) : h("span", { class: "name" }, visible(subject(step))),
    step.state && badge(step.tone, step.state),
    h("span", { class: "muted" }, clocks.filter(Boolean).join(", ")));
}

export const message = (text) => text && h("pre", { class: "message" }, visible(text));

export function fixes(list = [], copied) {
  return list.map(({ effect, command }) =>
    h("div", { class: "fix" },
      h("p", null, visible(effect[0].toUpperCase() + effect.slice(1)), ":"),
      h("div", { class: "command" },
        h("code", null, visible(command)),
        // Browsers offer the clipboard only over HTTPS and on localhost.
        navigator.clipboard && h("button", { "data-action": "copy", "data-value": visible(command) }, copied === command ? "Copied" : "Copy"))));
}

// rowLink is a link that j and k stop at.
export const rowLink = (to, ...text) => h("a", { href: to, "data-row": to }, text);

// choice is a button that puts a value into the address, or takes it out. "pick" allows one value, and "toggle" many.
export const choice = (action, name, value, attributes, ...text) =>
  h("button", { "data-action": action, "data-name": name, "data-value": value, ...attributes }, text);

export const searchBox = ({ choices }, label) =>
  h("input", { id: "search", type: "search", value: choices.get("q"), placeholder: `${label}  ( / )`, "aria-label": label, autocomplete: "off" });

export const shownOf = (shown, all) => h("span", { id: "shown", class: "muted", role: "status" }, shown.length < all.length ? `${shown.length} of ${all.length} shown` : "");

export const searchWords = ({ choices }) => (choices.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);

export const namespaceBox = (namespace) =>
  namespace && h("form", { id: "scope" }, h("label", null, "Namespace", h("input", { name: "namespace", value: namespace })));

export const limit = (why) => why && h("p", { class: "note" }, `This repeats the statuses that the controller wrote: ${why}.`);
