// The schema, to search and to walk through.

import { dataOf } from "./api.js";
import { button, el, field, fill, note } from "./dom.js";

const MOST_FOUND = 100;
const INTROSPECTION = `{
  __schema { types {
    name kind description
    fields { name description type { ...Type } args { ...Input } }
    inputFields { ...Input }
    enumValues { name description }
  } }
}
fragment Input on __InputValue { name description defaultValue type { ...Type } }
fragment Type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name } } } }`;

const nameOf = (type) => type.name ?? nameOf(type.ofType);
const written = ({ kind, name, ofType }) => name ?? (kind === "LIST" ? `[${written(ofType)}]` : `${written(ofType)}!`);
const membersOf = (type) => type.fields ?? type.inputFields ?? type.enumValues ?? [];
const isRequired = ({ type, defaultValue }) => type.kind === "NON_NULL" && defaultValue === null;

/** `ontry` gets a query to start from. */
export async function schemaBrowser(ontry) {
  const { __schema: schema } = await dataOf(INTROSPECTION);
  const types = new Map(schema.types.filter(({ name }) => !name.startsWith("__")).map((type) => [type.name, type]));
  const shown = el("div", { class: "schema" }), search = el("input", { id: "search", type: "search", oninput: find });
  const typeLink = (name, text = name) => button(text, () => open(name), { class: "plain" });

  const entry = (member, owner, prefix = "") => el("div", { class: "member" },
    el("code", {}, prefix, el("b", {}, member.name),
      member.type && [": ", typeLink(nameOf(member.type), written(member.type))]),
    owner === "Query" && button("Try", () => ontry(example(member, types)), { "aria-label": `Try ${member.name}` }),
    el("p", {}, member.description),
    member.args?.length > 0
      && el("details", {}, el("summary", {}, "Arguments"), member.args.map((each) => entry(each))));

  function open(name) {
    const type = types.get(name);
    search.value = "";
    fill(shown, name !== "Query" && note(typeLink("Query", "‹ All reports")), el("h2", {}, name),
      note(type.description),
      membersOf(type).map((member) => entry(member, name)));
    shown.scrollTop = 0;
  }

  function find() {
    const text = search.value.trim().toLowerCase();
    if (!text) return open("Query");
    const all = [...types.values()].flatMap((type) =>
      [[null, type], ...membersOf(type).map((member) => [type.name, member])]);
    const holding = (part) => all.filter(([, member]) => member[part]?.toLowerCase().includes(text));
    const found = [...new Set([...holding("name"), ...holding("description")])];
    const count = found.length > MOST_FOUND ? `The first ${MOST_FOUND} of ${found.length}.` : `${found.length} found.`;
    fill(shown, note(count),
      found.slice(0, MOST_FOUND).map(([owner, member]) => (owner ? entry(member, owner, [typeLink(owner), "."])
        : el("div", { class: "member" }, el("code", {}, typeLink(member.name)), el("p", {}, member.description)))));
  }

  open("Query");
  return [field("search", "Search the schema", search), shown];
}

/** With its required arguments, and the first few fields of its rows. */
function example({ name, args, type }, types) {
  const typeOf = (member) => types.get(nameOf(member.type));
  const valueOf = (argument) => {
    const { enumValues, inputFields } = typeOf(argument);
    return enumValues?.[0].name ?? (inputFields ? '{ period: "last-month" }' : '""');
  };
  const plainFields = ({ fields }) =>
    fields.filter((each) => !typeOf(each).fields).slice(0, 8).map((each) => each.name).join(" ");
  const given = args.filter(isRequired).map((each) => `${each.name}: ${valueOf(each)}`).join(", ");
  const own = types.get(nameOf(type)), rows = own.fields.find((each) => each.name === "rows");
  const select = rows ? `rows { ${plainFields(typeOf(rows))} }\n    warnings { code message }` : plainFields(own);
  return `{\n  ${name}${given && `(${given})`} {\n    ${select}\n  }\n}\n`;
}
