import { createHash } from "node:crypto";
import type { AppDescription, AppVersion, RegisteredApp, StoredCode } from "hotshelf";
import { Packr } from "msgpackr";
import { Random, times } from "./random.ts";
import { CATALOG_FILE, loadTemplates } from "./templates.ts";
import { brand, capitalized, PRODUCTS } from "./words.ts";

/** Warm cases read at most this many apps of a catalog: the bodies of 100,000 would take gigabytes of heap. */
export const WORKING_SET = 10_000;

/** Whatever the catalog's size, this many apps share a rare category, and as many a rare interface. */
const APPS_PER_NICHE = 10;

const REGISTERED_AT = "2026-01-01T00:00:00.000Z";
export const packr = new Packr({ useRecords: false });
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

export interface Card {
  id: string;
  name: string;
  displayName: string;
  categories: string[];
  interfaces: string[];
  template: AppDescription;
}

/** The same apps in every process. `cards` is in the order of registration. */
export class Catalog {
  readonly cards: Card[];
  /** Spread over the whole catalog. These apps are stored with code. */
  readonly workingSet: Card[];
  readonly #templates = loadTemplates();
  readonly #random = new Random(2);
  readonly #ids = new Set<string>();
  readonly #niches: number;

  constructor(size: number) {
    this.#niches = Math.ceil(size / APPS_PER_NICHE) || 1;
    this.cards = times(size, () => this.nextCard());
    this.workingSet = new Random(3).sample(this.cards, WORKING_SET);
  }

  /** An app that this catalog has not given before. */
  nextCard(): Card {
    const index = this.#ids.size;
    const template = this.#templates[index % this.#templates.length] as AppDescription;
    let names = CATALOG_FILE && index < this.#templates.length ? template.manifest : this.#names();
    while (this.#ids.has(names.id)) names = this.#names();
    const { id, name, displayName } = names;
    this.#ids.add(id);
    return {
      id,
      name,
      displayName,
      categories: [...(template.manifest.categories ?? []), `niche-${index % this.#niches}`],
      interfaces: [`protocol-${Math.floor(index / APPS_PER_NICHE)}@1`],
      template,
    };
  }

  #names() {
    const maker = brand(this.#random);
    const product = this.#random.below(3) === 0 ? "" : this.#random.pick(PRODUCTS);
    const name = fold(`${maker} ${product}`).trim().replace(" ", "-");
    const domain = this.#random.pick(["com", "io", "dev", "org"]);
    return { id: `${domain}.${maker}.${name}`, name, displayName: `${capitalized(maker)} ${product}`.trim() };
  }
}

export function fold(text: string): string {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}

/** Sorts as the registry's name order does. */
export function namePosition({ id, displayName }: Card): string {
  return `${fold(displayName)}\0${id}`;
}

export function versionOf(card: Card, version = "1.0.0"): AppVersion {
  const { id, name, displayName, categories, interfaces, template } = card;
  // Every app is listed, whatever its template claims.
  const { classification: _claimed, ...manifest } = template.manifest;
  return {
    id,
    version,
    // A store takes the digest as given, and the real one would double the time that seeding takes.
    digest: sha256(`${id}@${version}`),
    sourceRef: `github:example/apps#${name}`,
    origin: { kind: "local" },
    manifest: { ...manifest, id, name, displayName, version, categories },
    actions: template.actions,
    auth: template.auth,
    interfaces: interfaces.map((interfaceId) => ({ interfaceId })),
    registeredAt: REGISTERED_AT,
  };
}

export function appOf(card: Card): RegisteredApp {
  return {
    id: card.id,
    owner: {},
    versionCount: 1,
    overlay: {},
    effective: { maturity: "stable", visibility: "public" },
    registeredAt: REGISTERED_AT,
    updatedAt: REGISTERED_AT,
    latest: versionOf(card),
  };
}

/** Minified, a real app's hooks take about half as much as its description. */
const HOOKS = ((random) =>
  times(
    400,
    (index) =>
      `function f${index}(e,t){return t.fetch(\`/${brand(random)}/\${e.${brand(random)}}\`,{${brand(random)}:e.${brand(random)}})}`,
  ).join(""))(new Random(7));

export function codeOf({ id, template: { actions, auth } }: Card): StoredCode {
  const described = JSON.stringify({ actions, auth });
  const hooks = HOOKS.slice(0, HOOKS.lastIndexOf("function", described.length / 2));
  const bundle = `// ${id}\n${hooks}export default ${described};\n`;
  const digest = sha256(bundle);
  return {
    bundle,
    sha256: digest,
    sourceDigest: digest,
    authHooks: auth.map(() => ["test"]),
    triggerHooks: [],
    checkHasHook: [],
  };
}
