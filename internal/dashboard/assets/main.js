// Routing, state and input. The pages are pure functions of what the server sent, the viewer's choices and the time.
import { clusterPage } from "./cluster.js";
import { h, patch } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { badge, brief, href, visible } from "./parts.js";
import { hashOf, parse, rememberPlace, restorePlace, resume } from "./route.js";
import { signIn } from "./signin.js";
import { follow, silence } from "./stream.js";
import { versionsPage } from "./versions.js";
import { whyPage } from "./why.js";

const pages = { fleet: fleetPage, versions: versionsPage, cluster: clusterPage, app: whyPage };

let route;
// What the server has said: page, outage and refusal. asOf is the page's time, and skew how far the server's clock is ahead.
let known = {};
let copied;
let connection;

const namespace = () => route.choices.get("namespace") ?? sessionStorage.namespace ?? "";

function connect() {
  connection?.abort();
  // A browser has few connections to one server, and hidden tabs would use them up.
  if (document.hidden && known.page) return;
  connection = new AbortController();
  follow(`${route.api}?${new URLSearchParams({ namespace: namespace() })}`, sessionStorage.token, connection.signal, {
    frame: ({ now, page, outage, asOf }) => {
      const first = !known.page;
      learn({ page: page ?? known.page, outage, asOf: Date.parse(asOf ?? now), skew: Date.parse(now) - Date.now() });
      if (first) restorePlace(route);
    },
    lost: (outage) => learn({ ...known, outage }),
    refused: (refusal) => {
      learn({ refusal });
      document.querySelector("[autofocus]")?.focus();
    },
  });
}

function learn(next) {
  known = next;
  render();
}

const leave = () => known.page && rememberPlace(route);

function navigate() {
  leave();
  route = parse(location.hash);
  learn({});
  connect();
  document.getElementById("main").focus({ preventScroll: true });
  scrollTo(0, 0);
}

// choose sets one of the viewer's choices, or with no value drops it. Typing and filtering add nothing to the history.
function choose(name, ...values) {
  route.choices.delete(name);
  for (const value of values.filter(Boolean)) route.choices.append(name, value);
  history.replaceState(null, "", hashOf(route));
}

function render() {
  const stuck = known.page?.fleet?.clusters.filter((c) => c.state === "Stuck").length;
  document.title = [visible(route.name), route.kind === "versions" && "Versions", stuck && `${stuck} stuck`, "Strata"].filter(Boolean).join(" · ");
  document.documentElement.dataset.theme = theme();
  const now = Date.now() + known.skew;
  // A tab that was hidden, or a machine that slept, has old data and no outage yet.
  const live = !known.outage && now - known.asOf < silence;
  patch(document.getElementById("root"), h("div", null,
    header(live),
    known.outage && h("p", { class: "outage", id: "outage" },
      h("span", { role: "alert" }, "Not connected, retrying: ", visible(known.outage), ". "),
      known.page && `Out of date: this is how things were ${brief(now - known.asOf)} ago.`),
    h("main", { id: "main", tabindex: -1, class: known.page && !live ? "outdated" : null }, content(live ? now : known.asOf))));
}

function content(now) {
  const { page, refusal } = known;
  if (refusal) return signIn(refusal, route, namespace());
  if (!page) return !known.outage && h("p", { class: "muted" }, "Loading…");
  if (page.absent) return h("p", { class: "card empty" }, visible(page.absent));
  return pages[route.kind](page, { ...route, copied }, now);
}

const theme = () => localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

function header(live) {
  const { kind, name } = route;
  const why = known.page?.why;
  const up = (path, text) => h("a", { href: resume(path) }, text);
  const tab = (path, text) => h("a", { href: resume(path), id: `to-${text.toLowerCase()}`, "aria-current": route.path === path && "page" }, text);
  return h("header", { id: "header" },
    h("nav", { id: "trail", "aria-label": "Breadcrumbs" },
      h("a", { href: resume("#/"), class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Strata"),
      name && (kind === "versions" ? up("#/versions", "Versions") : h("span", { class: "muted" }, visible(why?.clusterNamespace ?? route.namespace))),
      why && up(href("cluster", { namespace: why.clusterNamespace, name: why.cluster }), why.cluster),
      name && h("span", { "aria-current": "page" }, visible(name))),
    h("nav", { id: "pages", "aria-label": "Pages" }, tab("#/", "Clusters"), tab("#/versions", "Versions")),
    h("span", { id: "link" }, known.outage ? badge("trouble", "Offline") : live && h("span", { class: "live" }, "Live")),
    h("button", { id: "theme", "data-action": "theme" }, theme() === "dark" ? "Light theme" : "Dark theme"),
    sessionStorage.token && h("button", { id: "sign-out", "data-action": "signOut" }, "Sign out"));
}

const actions = {
  pick: ({ name, value }) => choose(name, !route.choices.has(name, value) && value),
  toggle: ({ name, value }) => choose(name, ...route.choices.getAll(name).filter((other) => other !== value), !route.choices.has(name, value) && value),
  theme: () => (localStorage.theme = theme() === "dark" ? "light" : "dark"),
  copy: async ({ value }) => {
    await navigator.clipboard.writeText(value);
    copied = value;
    setTimeout(() => (copied = undefined), 2000);
  },
  signOut: () => {
    known = {};
    sessionStorage.clear();
    navigate();
  },
};

addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-action]")?.dataset;
  if (!button) return;
  await actions[button.action](button);
  render();
});

addEventListener("input", ({ target }) => {
  if (target.id === "search") choose("q", target.value);
  if (target.id === "stuck-first") choose("sort", !target.checked && "name");
  render();
});

addEventListener("submit", (event) => {
  event.preventDefault();
  const form = new FormData(event.target);
  const token = form.get("token")?.trim().replace(/^Bearer\s+/i, "");
  // A header can hold nothing else, and a token that fetch refuses would look like an outage.
  if (token) sessionStorage.token = token.replace(/[^\x21-\x7e]/g, "");
  if (form.has("namespace")) choose("namespace", (sessionStorage.namespace = form.get("namespace").trim()));
  navigate();
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("input:not([type=checkbox])");
  const onRow = event.target.matches("[data-row]");
  const rows = [...document.querySelectorAll("[data-row]")];
  const move = (by) => rows[Math.max(rows.indexOf(event.target) + by, 0)]?.focus();
  const search = document.getElementById("search");
  const { key } = event;
  if (event.target === search && (key === "ArrowDown" || key === "Enter")) rows[0]?.focus();
  else if (typing) return;
  else if (key === "j" || (key === "ArrowDown" && onRow)) move(1);
  else if (key === "k" || (key === "ArrowUp" && onRow)) move(-1);
  else if (key === "/" && search) search.focus();
  else if (key === "c") document.getElementById("to-clusters").click();
  else if (key === "v") document.getElementById("to-versions").click();
  else if (key === "Escape" && route.kind !== "fleet") [...document.querySelectorAll("#trail a")].at(-1).click();
  else return;
  event.preventDefault();
});

// The browser would scroll before the page has its data.
history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("pagehide", leave);
document.addEventListener("visibilitychange", connect);
setInterval(() => document.hidden || render(), 1000);
navigate();
