// One App: what it runs and is about to, and the chain to the root cause.
import { h } from "./dom.js";
import { badge, fixes, limit, message, needsHelp, stepHeading, visible } from "./parts.js";

const shownOthers = 8;

export function whyPage({ why }, ui, now) {
  const root = why.chain.at(-1);
  return [
    h("div", { class: "title", id: "title" }, h("h1", null, why.chain[0].name), h("span", { class: "muted" }, `in layer ${why.layer}`)),
    release(why.release ?? {}),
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
    ...[why.warning, ...(why.warnings ?? [])].map((warning) => warning && warning !== why.release?.drift?.message && h("p", { class: "note" }, "Warning: ", visible(warning))),
    limit(why.limit),
  ];
}

function release({ running, deploying, pending, change, newValues, health, drift }) {
  const fact = (name, ...value) => [h("dt", null, name), h("dd", { id: name.toLowerCase() }, value)];
  const revision = ({ chart, version, id }, remark) => [
    h("b", null, visible([chart, version].filter(Boolean).join(" "))), remark && `, ${remark}`, id && h("code", { class: "muted" }, ` revision ${visible(id)}`),
  ];
  const check = ({ state, tone, message }) => [badge(tone, state), " ", visible(message)];
  const remark = [newValues ? "with new values" : change === "SameVersion" && "the same version", change === "Unresolved" && "as asked for; not resolved"].filter(Boolean).join(", ");
  return h("dl", { class: "card release", id: "release" },
    fact("Running", running ? revision(running) : "Nothing"),
    deploying && fact("Deploying", revision(deploying)),
    fact("Pending", pending ? revision(pending, remark) : change === "Uninstall" ? "Its uninstall" : "Nothing"),
    health && fact("Health", check(health)),
    drift && fact("Drift", check(drift)));
}

const others = (all) => visible(all.slice(0, shownOthers).join(", ")) + (all.length > shownOthers ? ` and ${all.length - shownOthers} more` : "");
