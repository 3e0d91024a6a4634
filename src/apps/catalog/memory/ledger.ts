import { groupBy } from "../../../core/group-by.ts";
import { deepFreeze } from "../../../core/json.ts";
import { classification } from "../../model/lifecycle.ts";
import { KEPT_RELEASES } from "../../model/limits.ts";
import { makeRow } from "../../model/row.ts";
import { isUnder, ownerKey, UNSCOPED_KEY } from "../../model/scope.ts";
import { adoptionText, isSelected, type Selection, stampOf, standingOf } from "../../model/standing.ts";
import type { ReleaseDraft, ReleaseRecord, ReleaseStep, VersionContent } from "../../types.ts";
import type { Author, Ledger, LedgerRange, Numbered } from "../backend.ts";
import { highestFirst, type MemoryApp, type MemoryVersion, type Shelf } from "./shelf.ts";

/** Makes the same decisions as lua/commit-release.lua and its kin. */
export class MemoryLedger implements Ledger {
  readonly #shelf: Shelf;
  /** Oldest first. */
  #releases: Numbered<{ atUs: number; record: ReleaseRecord }>[] = [];
  #lastId = 0;

  constructor(shelf: Shelf) {
    this.#shelf = shelf;
  }

  async standings(selection: Selection) {
    return [...this.#shelf.apps.values()]
      .filter((app) => isSelected(selection, app))
      .map((app) => standingOf(makeRow(app, app.latest), highestFirst(app)));
  }

  async commit({ after, stamps, steps, contents, record }: ReleaseDraft, author: Author) {
    const uploaded: VersionContent[] = [];
    for await (const content of contents) uploaded.push(content);
    const { scope } = author;
    const earlier = this.#releases.filter((release) => release.scope === scope);
    const stands = ([id, stamp]: [string, string | undefined]) => {
      const app = this.#shelf.apps.get(id);
      return stamp === (app && stampOf(app));
    };
    if (earlier.at(-1)?.number !== after || ![...stamps].every(stands)) return undefined;

    const atUs = this.#shelf.nextMoment();
    const id = record && ++this.#lastId;
    if (id) {
      this.#releases = this.#releases.filter((release) => release !== earlier.at(-KEPT_RELEASES));
      this.#releases.push({
        number: id,
        scope,
        value: { atUs, record: deepFreeze(JSON.parse(JSON.stringify(record))) },
      });
    }
    const added = groupBy(uploaded, ({ version }) => [version.id]);
    for (const step of steps) this.#take(step, added.get(step.id) ?? [], id, author);
    return { id, atUs };
  }

  async releases(range: LedgerRange) {
    return newest(this.#releases, range);
  }

  async history(range: LedgerRange, id: string | undefined) {
    const { history } = this.#shelf;
    return newest(id === undefined ? history : history.filter(({ value }) => value.id === id), range);
  }

  async appsUnder(owner: string) {
    return [...this.#shelf.apps.values()].filter(({ scope }) => isUnder(scope, owner));
  }

  async forget(owner: string, author: Author) {
    const shelf = this.#shelf;
    const isOwners = ({ scope }: Numbered<unknown>) => isUnder(scope, owner);
    if (!shelf.history.some(isOwners) && !this.#releases.some(isOwners)) return;
    this.#releases = this.#releases.filter((release) => !isOwners(release));
    shelf.history = shelf.history.filter((item) => !isOwners(item));
    shelf.nextMoment();
    shelf.remember(
      UNSCOPED_KEY,
      { type: "owner-removed" },
      isUnder(author.scope, owner) ? { scope: owner } : author,
    );
  }

  #take(step: ReleaseStep, added: VersionContent[], release: number | undefined, author: Author): void {
    const { id, type, retired, overlay } = step;
    const from = type === "added" ? undefined : this.#shelf.apps.get(id)?.latest.version;
    for (const content of added) this.#shelf.addVersion(ownerKey(step.owner), content);
    const app = this.#shelf.apps.get(id) as MemoryApp;
    const versionOf = (version: string) => app.versions.get(version) as MemoryVersion;
    for (const [version, withdrawn] of Object.entries(step.withdrawn ?? {}))
      versionOf(version).withdrawn = withdrawn || undefined;
    app.latest = versionOf(step.latest);
    app.retired = retired || undefined;
    app.adoption = adoptionText(step.adoption);
    if (overlay) app.overlay = classification(overlay.maturity, overlay.visibility, overlay.successor);
    if (!type) {
      this.#shelf.save("adopted", app);
    } else if (type === "retired") {
      this.#shelf.save(type, app);
      this.#shelf.remember(app.scope, { type, id, from, release }, author);
    } else {
      this.#shelf.save(added.length > 0 ? "registered" : "latest", app);
      this.#shelf.remember(app.scope, { type, id, from, to: step.latest, release }, author);
    }
  }
}

function newest<Value>(
  oldestFirst: Numbered<Value>[],
  { scope, before, limit }: LedgerRange,
): Numbered<Value>[] {
  return oldestFirst
    .filter((item) => item.number < before && (scope ?? item.scope) === item.scope)
    .slice(-limit)
    .reverse();
}
