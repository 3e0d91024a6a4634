import { realpath } from "node:fs/promises";
import { messageOf, quote, RegistryError, type RegistryErrorCode } from "../../core/errors.ts";
import { parse } from "../../core/parse.ts";
import { nonEmptyText } from "../../core/schema.ts";
import { unlessAborted } from "../../loader/abort.ts";
import { SourceProblem, withoutLinks } from "../../loader/files.ts";
import { asHostTrouble } from "../../loader/host-trouble.ts";
import { readIcons } from "../../loader/icons.ts";
import { loadFolder } from "../../loader/load-folder.ts";
import { describeApp, storedCodeOf } from "../../loader/loaded-app.ts";
import type { SourceOptions } from "../../loader/sources/options.ts";
import { isLocalRef } from "../../loader/sources/ref.ts";
import { checkLocalAccess, openSource, type Source } from "../../loader/sources.ts";
import { Turns } from "../../loader/turns.ts";
import type {
  AppFolder,
  AppIcons,
  AppManifest,
  LoadedApp,
  SourceFolder,
  StoredCode,
} from "../../loader/types.ts";
import { digestDescription } from "../model/digest.ts";
import { GLOBAL_KEY, ownerKey } from "../model/scope.ts";
import { checkVersion, copyAppData } from "../model/validate.ts";
import type { AppVersion, OwnerScope, RegisterOpts, RegistryHooks } from "../types.ts";

type ImportOpts = Pick<RegisterOpts, "owner" | "signal">;

/** Each may hold 512 MiB of the disk until its import ends. */
const MAX_DOWNLOADS_PER_TENANT = 4;

/** An app as its source has it now. */
export interface Imported {
  app: LoadedApp;
  /** Checked, and ready to store. */
  version: AppVersion;
  code: StoredCode | undefined;
  icons?: AppIcons;
  /** What its author should mend, though it can be stored. */
  warnings?: string[];
}

/** Takes a source reference to a version: resolve, load, describe, digest. The host's hooks replace single steps. */
export class Importer {
  readonly #hooks: RegistryHooks;
  readonly #sources: SourceOptions;
  readonly #downloads = new Turns((own) => own < MAX_DOWNLOADS_PER_TENANT);

  constructor(hooks: RegistryHooks, sources: SourceOptions) {
    this.#hooks = hooks;
    this.#sources = sources;
  }

  import(ref: string, owner: OwnerScope | undefined, signal?: AbortSignal): Promise<Imported> {
    return this.withSource(ref, { owner, signal }, (source) => this.importFolder(source, { owner, signal }));
  }

  /** Whether the folder for `ref` is a download, which is removed as soon as it has been read. */
  isTemporary(ref: string): boolean {
    return this.#hooks.resolveSource === undefined && !isLocalRef(ref);
  }

  /** What a tenant or a user names is untrusted: by default it gets neither the host's disk nor its tokens. */
  async withSource<T>(
    ref: string,
    { owner, signal }: ImportOpts,
    use: (source: Source) => Promise<T>,
  ): Promise<T> {
    parse(nonEmptyText, ref, "The source");
    signal?.throwIfAborted();
    const trusted = ownerKey(owner) === GLOBAL_KEY;
    const local = trusted || this.#sources.ownersMayUseLocal === true;
    const tokens = trusted || this.#sources.ownersMayUseTokens === true;
    const openAndUse = async () => {
      const source = this.#hooks.resolveSource
        ? await unlessAborted(signal, () => this.#resolveByHook(ref, local))
        : await openSource(ref, { local, tokens }, this.#sources, signal);
      try {
        return await use(source);
      } finally {
        await source.close();
      }
    };
    if (!this.isTemporary(ref)) return openAndUse();
    return this.#downloads.run({ tenant: owner?.tenant, signal }, openAndUse);
  }

  /** The host's hooks cannot be stopped, so an abort does not wait for them. */
  importFolder(source: SourceFolder, opts: ImportOpts): Promise<Imported> {
    return unlessAborted(opts.signal, () => this.#importFolder(source, opts));
  }

  async #importFolder(source: SourceFolder, opts: ImportOpts): Promise<Imported> {
    const { transformManifest, now = () => new Date() } = this.#hooks;
    const { app, sourceDigest } = await this.#load(source, opts);
    opts.signal?.throwIfAborted();
    const what = `The app from ${quote(source.ref)}`;
    const described = await naming("invalid_app", `${what} cannot be described`, async () => {
      const description = describeApp(app);
      if (!transformManifest) return description;
      const manifest = structuredClone(description.manifest);
      return { ...description, manifest: await transformManifest({ loadedApp: app, manifest }) };
    });
    const description = copyAppData(what, described);
    const { id, version: number, signature, attestations }: Partial<AppManifest> = description.manifest ?? {};
    const code = storedCodeOf(app, sourceDigest);
    const version: unknown = {
      id,
      version: number,
      digest: digestDescription(description),
      sourceRef: source.ref,
      origin: { kind: "local" },
      ...description,
      registeredAt: new Date(now()).toISOString(),
      codeDigest: code && `${sourceDigest ? "files" : "bundle"}:${code.sourceDigest}`,
      signature,
      attestations,
    };
    checkVersion(version);
    return { app, version, code, ...(await readIcons(version.manifest, onDisk(source))) };
  }

  async #resolveByHook(ref: string, mayUseDisk: boolean): Promise<Source> {
    checkLocalAccess(ref, mayUseDisk);
    const dir = await naming("source_error", `${quote(ref)} cannot be resolved`, async () => {
      const resolved = await this.#hooks.resolveSource?.(ref);
      if (typeof resolved !== "string")
        throw new Error(`resolveSource gave ${quote(resolved)}, not a folder`);
      return resolved;
    });
    // A custom `loadAppFn` may take any text for a folder, so it gets that text as it came.
    const root = this.#hooks.loadAppFn ? dir : await realpath(dir).catch(() => dir);
    return { ref, root, dir: root, close: async () => {} };
  }

  async #load(
    source: SourceFolder,
    { owner, signal }: ImportOpts,
  ): Promise<{ app: LoadedApp; sourceDigest?: string }> {
    const { loadAppFn } = this.#hooks;
    const failure = `${quote(source.ref)} cannot be loaded`;
    if (loadAppFn) return { app: await naming("invalid_app", failure, () => loadAppFn(source.dir)) };
    return loadFolder(source, { tenant: owner?.tenant, signal });
  }
}

/** What a host gives its own `loadAppFn` need not be a folder, nor even a possible path. */
function onDisk(source: SourceFolder): AppFolder | undefined {
  try {
    return withoutLinks(source);
  } catch (error) {
    if (error instanceof SourceProblem) return undefined;
    throw error;
  }
}

/** Turns a failure of the host's own code into a `RegistryError`. */
async function naming<T>(code: RegistryErrorCode, failure: string, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (cause) {
    if (cause instanceof RegistryError) throw cause;
    throw asHostTrouble(cause) ?? new RegistryError(code, `${failure}: ${messageOf(cause)}`, { cause });
  }
}
