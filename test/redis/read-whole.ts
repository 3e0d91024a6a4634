const VISIBILITIES = ["public", "unlisted", "private"];

/** All that the two registries of a format's fixture can be asked, as plain JSON. */
export async function readWhole(apps, entries) {
  const everyone = { unscoped: true };
  const whole = { orders: {}, apps: {}, history: [] };
  for (const sort of ["name", "recent"]) {
    whole.orders[sort] = (await apps.listSummaries({ sort, visibility: VISIBILITIES }, everyone)).items;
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

/** The versions' code and icons, which an export carries too. */
export async function readFiles(apps) {
  const everyone = { unscoped: true };
  const files = {};
  const { items } = await apps.listSummaries({ visibility: VISIBILITIES }, everyone);
  for (const { id } of items) {
    for (const { version, withdrawn } of await apps.listVersionSummaries(id, everyone)) {
      const opts = { ...everyone, version };
      const icons = await Promise.all([false, true].map((dark) => apps.getIcon(id, { ...opts, dark })));
      files[`${id}@${version}`] = {
        withdrawn,
        code: (await apps.load(id, opts)).code.code,
        icons: icons.map((icon) => icon && `${icon.type} ${Buffer.from(icon.bytes).toString("base64")}`),
      };
    }
  }
  return JSON.parse(JSON.stringify(files));
}

/** When each change was made, by whom and why. */
export async function readAudit(apps, entries) {
  const history = await entries.history();
  const audit = {
    releases: (await apps.releases({}, { unscoped: true })).items,
    writes: (await apps.history({}, { unscoped: true })).items,
    versions: (await history.versions()).map(({ id, at, by, note }) => ({ id, at, by, note })),
    rollbacks: await history.rollbacks(),
  };
  return JSON.parse(JSON.stringify(audit));
}
