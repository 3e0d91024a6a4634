import type { AppWriter, Author, Backend, NewVersion } from "../../apps/catalog/backend.ts";
import { lostBody } from "../../apps/catalog/cold.ts";
import { DamagedApp, type Refusal } from "../../apps/model/errors.ts";
import { classification, isAppId, type OverlayChanges } from "../../apps/model/lifecycle.ts";
import { ownerKey, writeRefusal } from "../../apps/model/scope.ts";
import { encodeContent } from "../format/apps.ts";
import { encodeAttribution } from "../format/history.ts";
import { splitVersionPrefix } from "../format/members.ts";
import type { Argument, ScriptName } from "../transport/scripts.ts";
import type { WriteOnce } from "../transport/write-once.ts";
import type { Fetcher } from "./fetcher.ts";
import { Mending } from "./mending.ts";
import { scopeIn, TRACED_KEYS } from "./traces.ts";

/** Runs the app registry's write scripts. */
export class RedisAppWriter implements AppWriter {
  readonly #writes: WriteOnce;
  readonly #backend: Backend;
  readonly #fetcher: Fetcher;

  constructor(writes: WriteOnce, backend: Backend, fetcher: Fetcher) {
    this.#fetcher = fetcher;
    this.#writes = writes;
    this.#backend = backend;
  }

  async put(input: NewVersion, author: Author) {
    const { id, version } = input.version;
    const { record, content } = await encodeContent(input);
    const flags = [input.promote, input.mustExist].map((flag) => (flag ? "1" : ""));
    const args = [id, author.scope, encodeAttribution(author), ...flags, record, ...content];
    // The version that made this a no-op may be removed before its body is read. Then the write is due after all.
    for (let gone: string | undefined; ; ) {
      const { status, values } = await this.#write("put-version", args);
      if (status === "damaged") return this.#refuseDamaged(id, author.scope, "id_taken");
      if (status === "ok") return { latestAdvanced: values[0] === "1" };
      if (status !== "exists") return status as Refusal;

      const ref = { id, version, writeId: values[0] as string };
      const [existing] = await this.#backend.bodies([ref]);
      if (existing) return { existing, latestAdvanced: false };
      if (ref.writeId === gone) throw lostBody(this.#backend, ref);
      gone = ref.writeId;
    }
  }

  async setLatest(id: string, author: Author, version: string) {
    const outcome = await this.#change("set-latest", id, author, [version]);
    return typeof outcome === "string" ? outcome : undefined;
  }

  async setWithdrawn(id: string, author: Author, version: string, withdrawn: boolean) {
    const outcome = await this.#change("set-withdrawn", id, author, [version, withdrawn ? "1" : ""]);
    return typeof outcome === "string" ? outcome : undefined;
  }

  async patchOverlay(id: string, author: Author, changes: OverlayChanges) {
    const outcome = await this.#change("patch-overlay", id, author, changes.flat());
    return typeof outcome === "string" ? outcome : classification(...outcome);
  }

  async remove(id: string, author: Author, version: string | undefined) {
    const outcome = await this.#change("remove", id, author, [version ?? ""]).catch((error) =>
      error instanceof DamagedApp && version === undefined
        ? this.#removeDamaged(id, author)
        : Promise.reject(error),
    );
    if (typeof outcome === "string") return outcome;
    const [removed, more] = outcome;
    if (more) await this.sweep();
    return Number(removed);
  }

  /** Without trusting its row. Gives what lua/remove.lua would. */
  async #removeDamaged(id: string, author: Author): Promise<Refusal | string[]> {
    const traces = (await this.#fetcher.tracer.read(TRACED_KEYS, id)).get(id);
    if (!traces) return "unknown_app";
    const scope = scopeIn(traces);
    const refusal = writeRefusal(author.scope, scope);
    if (refusal) return refusal;
    const mending = new Mending(id, traces);
    for (const member of traces.versionOrder.keys())
      mending.add("toSweep", splitVersionPrefix(member).prefix);
    const removed = [String(traces.versionOrder.size), "1"];
    return (await mending.write(this.#writes, { ...author, scope }, "removed"))
      ? removed
      : this.#change("remove", id, author, [""]);
  }

  /** Only its owner learns that an app is damaged. */
  async #refuseDamaged(id: string, writer: string, refusal?: Refusal): Promise<Refusal> {
    const [app] = await this.#fetcher.damagedRows([id]);
    const usual = writeRefusal(writer, ownerKey(app?.owner));
    if (usual) return refusal ?? usual;
    throw new DamagedApp(id);
  }

  /** Frees one upload, or else all that is due. It never fails: a later sweep takes up what this one leaves. */
  async sweep(upload = ""): Promise<void> {
    try {
      while ((await this.#write("sweep", [upload])).values[0]);
    } catch (error) {
      this.#fetcher.report(error as Error);
    }
  }

  /** A malformed id could name a key's placeholder. */
  async #change(script: ScriptName, id: string, author: Author, args: string[]): Promise<Refusal | string[]> {
    if (!isAppId(id)) return "unknown_app";
    const { status, values } = await this.#write(script, [
      id,
      author.scope,
      encodeAttribution(author),
      ...args,
    ]);
    if (status === "damaged") return this.#refuseDamaged(id, author.scope);
    return status === "ok" ? values : (status as Refusal);
  }

  async #write(script: ScriptName, args: Argument[]): Promise<{ status: string; values: string[] }> {
    const { status, values } = await this.#writes.run(script, args);
    return { status, values: values.map(String) };
  }
}
