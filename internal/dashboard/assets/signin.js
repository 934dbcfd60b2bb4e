// What a viewer sees who was refused, and the form that mends it.
import { h } from "./dom.js";
import { message, visible } from "./parts.js";

function explain({ reason, namespace, takesToken }) {
  switch (reason) {
    case "NoToken":
      return ["Sign in", "This dashboard has no rights of its own. It shows what your Kubernetes token may read."];
    case "BadCredentials":
      return takesToken
        ? ["Token not accepted", "The token is wrong, or has expired. Sign in with a new one."]
        : ["Credentials not accepted", "Those of your kubeconfig are wrong, or have expired. Renew them, and start strata dashboard again."];
    case "NoNamespace":
      return ["Choose a namespace", "You are signed in, but may not list the Apps of all namespaces. Name one that you may read."];
    case "BadNamespace":
      return ["Choose a namespace", `"${namespace}" is not the name of a namespace.`];
    case "Forbidden":
      return ["No access", `You may not list and watch the Apps of the namespace ${namespace}.`];
    default:
      return ["Refused", "Something between you and the dashboard's server has refused the request."];
  }
}

// signIn marks the field to mend with autofocus. A cluster's or an App's page has its namespace in its address.
export function signIn(refusal, route, namespace) {
  const { reason, error, takesToken } = refusal;
  const [title, text] = explain(refusal);
  const needsToken = reason === "NoToken" || reason === "BadCredentials";
  const choosesNamespace = !route.namespace && (takesToken || !needsToken);
  return h("form", { class: "card sign-in", id: "sign-in" },
    h("h1", null, title), h("p", null, visible(text)),
    takesToken && !isSecureContext && h("p", { class: "note" }, "This page is not served over HTTPS. A token would cross the network in the clear."),
    takesToken && h("label", { id: "token-field" }, "Bearer token",
      h("input", { name: "token", type: "password", autocomplete: "off", required: needsToken, autofocus: needsToken, placeholder: !needsToken && "unchanged" })),
    takesToken && h("p", { class: "muted" }, "From ", h("code", null, "kubectl create token ACCOUNT"), " or ", h("code", null, "oc whoami -t"), ". It is kept in this tab only."),
    choosesNamespace && h("label", { id: "namespace-field" }, needsToken ? "Namespace, if you may not read all" : "Namespace",
      h("input", { name: "namespace", value: namespace, autofocus: !needsToken })),
    h("button", { type: "submit" }, takesToken || choosesNamespace ? "Continue" : "Try again"),
    reason !== "NoToken" && reason !== "BadNamespace" && h("details", { class: "muted" }, h("summary", null, "The server's answer"), message(error)));
}
