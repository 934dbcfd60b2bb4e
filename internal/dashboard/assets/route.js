// The address bar holds the page and the viewer's choices. The tab remembers where on each page the viewer was.

// parse reads #/KIND/...?CHOICES.
export function parse(hash) {
  const [path, query] = hash.split(/\?(.*)/s);
  const [, kind, ...parts] = path.split("/");
  const names = parts.map((part) => new URLSearchParams(`=${part}`).get(""));
  // The token goes with the request, so a link must not be able to lead it to another path.
  const [first, second] = names.map(encodeURIComponent);
  const choices = new URLSearchParams(query);
  if ((kind === "cluster" || kind === "app") && names[0] && names[1]) {
    return { kind, path, choices, namespace: names[0], name: names[1], api: `api/${kind}s/${first}/${second}` };
  }
  if (kind !== "versions") return { kind: "fleet", path: "#/", choices, api: "api/fleet" };
  return { kind, path, choices, name: names[0], api: names[0] ? `api/versions/${first}` : "api/versions" };
}

export const hashOf = ({ path, choices }) => (choices.size > 0 ? `${path}?${choices}` : path);

const placeAt = (path) => JSON.parse(sessionStorage[`place ${path}`] ?? "{}");

// resume returns the link to a page as the viewer left it.
export const resume = (path) => placeAt(path).hash ?? path;

export function rememberPlace(route) {
  sessionStorage[`place ${route.path}`] = JSON.stringify({ hash: hashOf(route), top: scrollY, row: document.activeElement?.dataset.row });
}

export function restorePlace(route) {
  const { hash, top, row } = placeAt(route.path);
  if (hash !== hashOf(route)) return;
  [...document.querySelectorAll("[data-row]")].find((link) => link.dataset.row === row)?.focus({ preventScroll: true });
  scrollTo(0, top);
}
