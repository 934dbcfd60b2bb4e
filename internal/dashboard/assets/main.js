// Routing, state and input. The pages are pure functions of what the server sent, the viewer's choices and the time.
import { clusterPage } from "./cluster.js";
import { h, patch } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { badge, href, message, visible } from "./parts.js";
import { follow } from "./stream.js";
import { whyPage } from "./why.js";

const ui = { search: "", stuckFirst: true, state: "", fault: "", allFaults: false, unfolded: new Set(), copied: "" };
// What the server has said: page, outage, refusal, and skew, which is how far its clock is ahead.
let known = {};
let connection;

function route() {
  const [, kind, namespace, name] = location.hash.split("/");
  const collection = { cluster: "clusters", app: "apps" }[kind];
  if (collection && namespace && name) return { kind, namespace, name, url: `api/${collection}/${namespace}/${name}` };
  return { url: `api/fleet?${new URLSearchParams({ namespace: sessionStorage.namespace ?? "" })}` };
}

function connect() {
  connection?.abort();
  // A browser has few connections to one server, and hidden tabs would use them up.
  if (document.hidden && known.page) return;
  connection = new AbortController();
  const learn = (next) => {
    known = next;
    render();
  };
  follow(route().url, sessionStorage.token, connection.signal, {
    frame: ({ now, page, outage }) => learn({ page: page ?? known.page, outage, skew: Date.parse(now) - Date.now() }),
    lost: (outage) => learn({ ...known, outage }),
    refused: (refusal) => learn({ refusal }),
  });
}

function navigate() {
  known = {};
  render();
  connect();
  document.getElementById("main").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function render() {
  const stuck = known.page?.fleet?.clusters.filter((c) => c.state === "Stuck").length;
  document.title = [route().name, stuck && `${stuck} stuck`, "Strata"].filter(Boolean).join(" · ");
  document.documentElement.dataset.theme = theme();
  patch(document.getElementById("root"), h("div", null,
    header(),
    known.outage && h("p", { class: "outage", id: "outage", role: "alert" }, known.page ? "Out of date" : "Not connected", ", retrying: ", visible(known.outage)),
    h("main", { id: "main", tabindex: -1, class: known.outage ? "outdated" : null }, content())));
}

function content() {
  const { page, refusal, skew } = known;
  if (refusal) return signIn(refusal);
  if (!page) return !known.outage && h("p", { class: "muted" }, "Loading…");
  if (page.absent) return h("p", { class: "card empty" }, visible(page.absent));
  return (page.fleet ? fleetPage : page.cluster ? clusterPage : whyPage)(page, ui, Date.now() + skew);
}

const theme = () => localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

function header() {
  const { name, namespace } = route();
  const why = known.page?.why;
  return h("header", { id: "header" },
    h("nav", { "aria-label": "Breadcrumbs" },
      h("a", { href: "#/", class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Strata"),
      name && h("span", { class: "muted" }, why?.clusterNamespace ?? namespace),
      why && h("a", { href: href("cluster", { namespace: why.clusterNamespace, name: why.cluster }) }, why.cluster),
      name && h("span", { "aria-current": "page" }, name)),
    h("span", { id: "link" }, known.outage ? badge("trouble", "Offline") : known.page && h("span", { class: "live" }, "Live")),
    h("button", { id: "theme", "data-action": "theme" }, theme() === "dark" ? "Light theme" : "Dark theme"),
    sessionStorage.token && h("button", { id: "sign-out", "data-action": "signOut" }, "Sign out"));
}

function signIn({ status, error, takesToken }) {
  const first = status === 401 && takesToken && !sessionStorage.token;
  return h("form", { class: "card sign-in", id: "sign-in" },
    h("h1", null, first ? "Sign in" : "Nothing to show"),
    first ? h("p", null, "This dashboard has no rights of its own. It shows what your Kubernetes token may read.") : message(error),
    takesToken && !isSecureContext && h("p", { class: "note" }, "This page is not served over HTTPS. A token would cross the network in the clear."),
    takesToken && h("label", { id: "token-field" }, "Bearer token", h("input", { name: "token", type: "password", autocomplete: "off", placeholder: sessionStorage.token && "unchanged" })),
    takesToken && h("p", { class: "muted" }, "From ", h("code", null, "kubectl create token ACCOUNT"), " or ", h("code", null, "oc whoami -t"), ". It is kept in this tab only."),
    h("label", { id: "namespace-field" }, "Namespace, if you may not read all", h("input", { name: "namespace", value: sessionStorage.namespace })),
    h("button", { type: "submit" }, "Continue"));
}

const actions = {
  state: (state) => (ui.state = ui.state === state ? "" : state),
  fault: (cluster) => (ui.fault = ui.fault === cluster ? "" : cluster),
  allFaults: () => (ui.allFaults = !ui.allFaults),
  fold: (layer) => ui.unfolded.delete(layer) || ui.unfolded.add(layer),
  theme: () => (localStorage.theme = theme() === "dark" ? "light" : "dark"),
  copy: async (command) => {
    await navigator.clipboard.writeText(command);
    ui.copied = command;
    setTimeout(() => (ui.copied = ""), 2000);
  },
  signOut: () => {
    sessionStorage.clear();
    navigate();
  },
};

addEventListener("click", async ({ target }) => {
  const { action, value } = target.closest("[data-action]")?.dataset ?? {};
  if (!action) return;
  await actions[action](value);
  render();
});

addEventListener("input", ({ target }) => {
  if (target.id === "search") ui.search = target.value;
  if (target.id === "stuck-first") ui.stuckFirst = target.checked;
  render();
});

addEventListener("submit", (event) => {
  event.preventDefault();
  const form = new FormData(event.target);
  const token = form.get("token")?.trim().replace(/^Bearer\s+/i, "");
  // A header can hold nothing else, and a token that fetch refuses would look like an outage.
  if (token) sessionStorage.token = token.replace(/[^\x21-\x7e]/g, "");
  sessionStorage.namespace = form.get("namespace").trim();
  navigate();
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("input:not([type=checkbox])");
  const onRow = event.target.matches("[data-row]");
  const rows = [...document.querySelectorAll("[data-row]")];
  const move = (by) => rows[Math.max(rows.indexOf(event.target) + by, 0)]?.focus();
  const { key } = event;
  if (event.target.id === "search" && (key === "ArrowDown" || key === "Enter")) rows[0]?.focus();
  else if (typing) return;
  else if (key === "j" || (key === "ArrowDown" && onRow)) move(1);
  else if (key === "k" || (key === "ArrowUp" && onRow)) move(-1);
  else if (key === "/" && known.page?.fleet) document.getElementById("search").focus();
  else if (key === "Escape" && route().name) [...document.querySelectorAll("nav a")].at(-1).click();
  else return;
  event.preventDefault();
});

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", connect);
setInterval(() => document.hidden || render(), 1000);
navigate();
