import { el } from "./dom.js";

export function signInForm(refusal, onsecret) {
  const secret = el("input", {
    id: "token", type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*",
    title: "A token is one word of letters, digits and signs.",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    onsecret(secret.value.trim());
  };
  return el("section", { class: "entrance" }, el("h1", {}, "Sign in"),
    refusal && el("p", { class: "error", role: "alert" }, refusal),
    el("form", { onsubmit }, el("label", { for: "token" }, "Token"), secret,
      el("button", { class: "primary" }, "Sign in")),
    el("p", {}, "The token stays in this tab until you close it. An administrator makes one with:"),
    el("pre", {}, "corehours token create --name NAME"));
}
