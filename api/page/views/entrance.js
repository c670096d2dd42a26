// What stands in place of a view: before signing in, and before any data.

import { el, failure } from "../dom.js";

const command = (text) => el("pre", {}, text);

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
    refusal && failure({ message: refusal }),
    el("form", { onsubmit }, el("label", { for: "token" }, "Token"), secret, el("button", {}, "Sign in")),
    el("p", {}, "The token stays in this tab until you close it. An administrator makes one with:"),
    command("corehours token create --name NAME"));
}

export const empty = () => el("section", { class: "entrance" }, el("h2", {}, "No data yet"),
  el("p", {}, "On the machine that runs this service, import a scheduler's log. Then load this page again."),
  command("corehours import --cluster hpc1 /opt/lsf/work/hpc1/logdir/lsb.acct*"),
  el("p", {}, "Output of Slurm, Moab, Torque/PBS, Grid Engine and YARN loads the same way. To poll your schedulers, write the settings and name your clusters in them:"),
  command("corehours init"),
  el("p", {}, "To look around first, serve a made-up site:"),
  command("corehours serve --demo --port 8643"));
