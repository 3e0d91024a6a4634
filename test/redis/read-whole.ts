/** All that the two registries of the format fixture can be asked, as plain JSON. */
export async function readWhole(apps, entries) {
  const everyone = { unscoped: true };
  const visibility = ["public", "unlisted", "private"];
  const whole = { orders: {}, apps: {}, history: [] };
  for (const sort of ["name", "recent"]) {
    whole.orders[sort] = (await apps.listSummaries({ sort, visibility }, everyone)).items;
  }
  for (const { id } of whole.orders.name) {
    const { latest, ...app } = await apps.get(id, everyone);
    whole.apps[id] = { ...app, latest: latest.version, versions: await apps.listVersions(id, everyone) };
  }
  for (const version of await entries.versions()) {
    const { entries: held } = (await entries.snapshotAt(version)).state();
    whole.history.push({ id: version.id, parent: version.previous()?.id, entries: held });
  }
  const head = await entries.snapshot();
  whole.head = { version: head.version().id, resolution: head.state().resolution };
  return JSON.parse(JSON.stringify(whole));
}
