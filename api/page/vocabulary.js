// Names and meanings, from the service's own descriptions.

import { call, pathOf } from "./api.js";

export let catalog;
let openapi;

export async function learn() {
  if (!catalog) [catalog, openapi] = await Promise.all([call("GET", "v1/catalog"), call("GET", "openapi.json")]);
}

const SPELLINGS = { cpu: "CPU", gpu: "GPU", gpus: "GPUs", gib: "GiB", mib: "MiB", qos: "QoS", id: "ID", rtm: "RTM" };

/** waitSecondsMean is "Wait, mean", as the figure beside it carries its own unit. */
export function label(name) {
  const words = name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().split(" ");
  const text = words.map((word) => SPELLINGS[word] ?? word).join(" ")
    .replace(/(core|GPU|GiB|node|CPU) hours/, "$1-hours")
    .replace(/(wait|run|uptime|limit|backlog) seconds/, "$1").replace(" seconds", " time").replace(/ at$/, "")
    .replace(/ (mean|median|max|p95)$/, ", $1");
  return /^[a-z]/.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
}

function resolved(schema) {
  const reference = schema.$ref ?? schema.anyOf?.[0].$ref;
  return openapi.components.schemas[reference.split("/").pop()].properties;
}

/** What each field of a report's rows means. */
export function meanings(report) {
  const own = resolved(openapi.paths[`/${pathOf(report)}`].get.responses[200].content["application/json"].schema);
  const fields = own.rows ? resolved(own.rows.items) : own;
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, field.description]));
}

export const optionsOf = (report, name) => {
  const { schema } = openapi.paths[`/${pathOf(report)}`].get.parameters.find((each) => each.name === name);
  return (schema.items ?? schema).enum;
};
