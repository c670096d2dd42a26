// What was loaded, and the way to load more.

import { action, confirmed } from "../actions.js";
import { cursor, state } from "../address.js";
import { call, upload } from "../api.js";
import { clusterChoice, controls, typeAhead, unused } from "../controls.js";
import { button, card, el, field, fill, note } from "../dom.js";
import { shown } from "../format.js";
import { failure, warnings } from "../messages.js";
import { WARNINGS, panel, rows } from "../panel.js";
import { AT_FIRST, table } from "../table.js";
import { viewer } from "../viewer.js";

const COUNTS = ["new", "updated", "unchanged", "setAside"];
const LOAD = ["id", "cluster", "name", "loadedAt", "loadedBy", "since", "until", ...COUNTS];

export function loads(clusters) {
  const cluster = state().get("cluster");
  const question = {
    report: "loads",
    args: { cluster, first: AT_FIRST, after: cursor() },
    select: [rows(LOAD), "next", WARNINGS],
    paged: true,
  };
  const undoButton = (load) => button("Undo", () => undo(load), { "aria-label": `Undo load ${load.id}` });
  const columns = [...LOAD, viewer.isAdmin && { name: "go", title: "", cell: undoButton }];
  return [
    controls(clusterChoice(clusters, cluster ?? "", true)),
    unused({ cluster }),
    viewer.isAdmin
      ? uploading(clusters, cluster)
      : note("With an admin's token you can upload files here, and undo loads."),
    panel("Loads", question, (answer, about) => table(columns, answer.rows, about, "Nothing has been loaded.")),
  ];
}

function undo({ id }) {
  const path = `v1/loads/${id}`;
  const told = call("DELETE", path, { dryRun: true }).then((load) => el("p", {},
    `${load.name}, of ${load.cluster}. Records to remove: ${shown("count", load.new)}. `,
    `Records to restore to their earlier version: ${shown("count", load.updated)}.`));
  confirmed(`Undo load ${id}?`, told, "Undo it", () => call("DELETE", path));
}

function uploading(clusters, chosen) {
  const names = clusters.map(({ name }) => name);
  const files = el("input", { id: "files", type: "file", multiple: true, required: true });
  const into = { id: "into", name: "into", required: true, value: chosen ?? (names.length === 1 ? names[0] : null) };
  const zone = { id: "zone", name: "timezone", placeholder: "the cluster's" };
  const tick = (name, text) =>
    el("label", { class: "tick" }, el("input", { type: "checkbox", name, value: "true" }), text);
  const fields = [
    field("files", "Files", files),
    field("into", "Into the cluster", typeAhead(into, async () => names)),
    field("zone", "Time zone", typeAhead(zone, async () => ["UTC", ...Intl.supportedValuesOf("timeZone")])),
    clusters.length > 0 && tick("create", "It is a new cluster"),
    tick("allowCopies", "Load them even so"),
  ];
  return card("Upload",
    note("A scheduler's log or saved output, plain or compressed. Loading a file again changes nothing. ",
      "Runs that seem to be another cluster's are refused, unless you load them even so."),
    action(fields, "Upload", async ({ into: cluster, timezone, ...options }, outcome, form) => {
      const lines = [...files.files].map((file) => [file, el("div", { class: "upload" }, el("b", {}, file.name))]);
      fill(outcome, lines.map(([, line]) => line));
      const parameters = { create: !clusters.length || null, timezone: timezone.trim() || null, ...options };
      for (const [file, line] of lines) await send(file, cluster.trim(), parameters, line);
      // Left ticked, it would let the next file double a bill.
      form.elements.allowCopies.checked = false;
      return lines.map(([, line]) => line);
    }));
}

async function send(file, cluster, parameters, line) {
  const progress = el("progress", { value: 0, "aria-label": `Sending ${file.name}` });
  const said = el("span", {}, "Sending …");
  line.append(progress, said);
  const onprogress = (share) => {
    said.textContent = share < 1 ? `Sending, ${Math.floor(100 * share)} %` : "Storing …";
    if (share < 1) progress.value = share;
    else progress.removeAttribute("value");
  };
  try {
    const path = `v1/clusters/${encodeURIComponent(cluster)}/imports`;
    const receipt = await upload(path, { ...parameters, file: file.name }, file, onprogress);
    const counts = COUNTS.map((name) => `${shown("count", receipt[name])} ${name.replace("A", " a")}`);
    said.replaceWith(el("span", {}, counts.join(", ")), warnings(receipt.warnings));
  } catch (error) {
    said.replaceWith(failure(error));
  }
  progress.remove();
}
