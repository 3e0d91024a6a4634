import { onTestFinished } from "vitest";
import { createRegistry, MemoryDataStore } from "../../src/index.ts";
import { createSearch } from "../../src/search/index.ts";
import { appVersion } from "../../src/testing/fixtures.ts";

const PREFIX = "com.example.";

export const idOf = (name) => PREFIX + name;

/** Stores the app `com.example.<name>`. `actions` maps a key to a title. */
export function putApp(store, name, { owner, version = "1.0.0", actions = {}, ...fields } = {}) {
  const manifest = { name, displayName: name, ...fields };
  const described = { actions: Object.entries(actions).map(([key, title]) => ({ key, title })) };
  return store.putVersion({ version: appVersion(idOf(name), version, manifest, described), owner });
}

/** `names` gives each hit as "slack" or "slack#post". */
export function setUp({ store = new MemoryDataStore(), ...options } = {}) {
  const registry = options.registry ?? createRegistry({ store });
  const search = createSearch({ registry, ...options });
  onTestFinished(() => search.close());
  const nameOf = ({ id, action }) => id.slice(PREFIX.length) + (action ? `#${action}` : "");
  return {
    store,
    registry,
    search,
    put: (name, fields) => putApp(store, name, fields),
    names: async (text, opts) => (await search.find(text, opts)).items.map(nameOf),
  };
}

export const manyActions = (count, word = "thing") =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`a${index}`, `Count ${word}${index}`]));
