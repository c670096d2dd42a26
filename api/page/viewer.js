// Who is signed in, and what there is to see.

import { dataOf } from "./api.js";

export let viewer = null;

const QUERY = `{
  me { name role limited users { name } accounts { name } units { path } }
  clusters { rows { name scheduler coverage { origin since until } } }
}`;

/** Gives the clusters. */
export async function look() {
  const { me, clusters } = await dataOf(QUERY);
  const names = (nodes) => nodes.map(({ name, path }) => name ?? path);
  const limits = { user: names(me.users), account: names(me.accounts), unit: names(me.units) };
  const seesWholeClusters = Object.values(limits).every((each) => !each.length);
  if (me.limited && seesWholeClusters) limits.cluster = names(clusters.rows);
  viewer = {
    name: me.name,
    isAdmin: me.role === "admin",
    seesWholeClusters,
    limits: Object.entries(limits).filter(([, each]) => each.length),
  };
  return clusters.rows;
}

export function forgetViewer() {
  viewer = null;
}
