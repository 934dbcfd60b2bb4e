// One App: the chain to the root cause.
import { h } from "./dom.js";
import { fixes, limit, message, needsHelp, stepHeading, visible } from "./parts.js";

const shownOthers = 8;

export function whyPage({ why }, ui, now) {
  const root = why.chain.at(-1);
  return [
    h("div", { class: "title", id: "title" }, h("h1", null, why.chain[0].name), h("span", { class: "muted" }, `in layer ${why.layer}`)),
    h("ol", { class: "chain", id: "chain", "aria-label": "Each step waits for the next" },
      why.chain.map((step, i) =>
        h("li", { class: `card ${step === root ? `cause ${step.tone}` : ""}` },
          step === root && needsHelp(step) && h("h2", null, "Root cause"),
          stepHeading(step, now, i > 0),
          step === root ? message(step.message) : h("p", { class: "muted" }, visible(step.message)),
          step.progress && h("p", null, visible(step.progress)),
          step.others && h("p", { class: "muted" }, "Also waits for ", others(step.others)),
          step === root && !needsHelp(step) && step.tone !== "done" && h("p", null, "Nothing has failed so far."),
          step === root && fixes(why.fixes, ui.copied)))),
    ...[why.warning, ...(why.warnings ?? [])].map((warning) => warning && h("p", { class: "note" }, "Warning: ", visible(warning))),
    limit(why.limit),
  ];
}

const others = (all) => visible(all.slice(0, shownOthers).join(", ")) + (all.length > shownOthers ? ` and ${all.length - shownOthers} more` : "");
