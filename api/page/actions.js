// What an admin does on the page.

import { button, el, fill } from "./dom.js";
import { failure } from "./messages.js";
import { refreshPanels } from "./panel.js";

/** A form that does `work` once at a time. What that gives, or its failure, shows below it. */
export function action(fields, text, work) {
  const submit = el("button", { class: "primary" }, text), outcome = el("div", { "aria-live": "polite" });
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    form.setAttribute("aria-busy", "true");
    fill(outcome);
    try {
      fill(outcome, await work(Object.fromEntries(new FormData(form)), outcome, form));
      await refreshPanels();
    } catch (error) {
      fill(outcome, failure(error));
    }
    submit.disabled = false;
    form.removeAttribute("aria-busy");
  }
  const form = el("form", { onsubmit }, el("div", { class: "controls" }, fields, submit), outcome);
  return form;
}

/** Asks first. `content` may be a promise of it, and nothing can be done if that fails. */
export async function confirmed(title, content, text, work, fields = []) {
  const body = el("div", {}, el("p", { class: "loading" }, "Loading …"));
  const dialog = el("dialog", { "aria-label": title, "aria-busy": "true", onclose: () => dialog.remove() },
    el("div", { class: "heading" }, el("h2", {}, title), button("Cancel", () => dialog.close())), body);
  document.getElementById("view").append(dialog);
  dialog.showModal();
  try {
    fill(body, await content, action(fields, text, async (given) => {
      await work(given);
      dialog.close();
    }));
    body.querySelector("input")?.focus();
  } catch (error) {
    fill(body, failure(error));
  }
  dialog.removeAttribute("aria-busy");
}
