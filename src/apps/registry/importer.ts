import { realpath } from "node:fs/promises";
import { messageOf, quote, RegistryError, type RegistryErrorCode } from "../../core/errors.ts";
import { parse } from "../../core/parse.ts";
import { nonEmptyText } from "../../core/schema.ts";
import { unlessAborted } from "../../loader/abort.ts";
import { SourceProblem, withoutLinks } from "../../loader/files.ts";
import { addFindings, noFindings } from "../../loader/findings.ts";
import { formatErrors } from "../../loader/format/refusals.ts";
import { formatWarnings } from "../../loader/format/warnings.ts";
import { asHostTrouble } from "../../loader/host-trouble.ts";
import { readIcons } from "../../loader/icons.ts";
import { type LoadedFolder, loadFolder, refuseIfAny } from "../../loader/load-folder.ts";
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

/** An app as far as it could be read, with all that is wrong with it. Its version is not checked. */
interface Inspected extends Imported, Pick<LoadedFolder, "findings" | "sharedDirs"> {}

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

  /** For a version that is already stored, and may be older than the rules of registration. */
  reimport(ref: string, owner: OwnerScope): Promise<Imported> {
    return this.withSource(ref, { owner }, async (source) => {
      const { app, version, code, findings } = await this.#read(source, { owner });
      refuseIfAny(source, findings.fatal);
      checkVersion(version);
      return { app, version, code };
    });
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
  async importFolder(source: SourceFolder, opts: ImportOpts): Promise<Imported> {
    const { app, version, code, icons, findings } = await unlessAborted(opts.signal, () =>
      this.inspect(source, opts),
    );
    refuseIfAny(source, [...findings.fatal, ...findings.errors]);
    checkVersion(version);
    return { app, version, code, icons, warnings: findings.warnings };
  }

  async inspect(source: SourceFolder, opts: ImportOpts): Promise<Inspected> {
    const read = await this.#read(source, opts);
    const { app, version, findings, sharedDirs } = read;
    const { icons, warnings } = await readIcons(version.manifest, onDisk({ ...source, sharedDirs }));
    // The format binds the author, and not the host's `transformManifest`.
    const declared = { ...version, manifest: app.manifest };
    addFindings(findings.errors, formatErrors(declared, app));
    addFindings(findings.warnings, warnings);
    addFindings(findings.warnings, formatWarnings(declared));
    return { ...read, icons };
  }

  async #read(source: SourceFolder, opts: ImportOpts): Promise<Inspected> {
    const { transformManifest, now = () => new Date() } = this.#hooks;
    const { app, sourceDigest, findings, sharedDirs } = await this.#load(source, opts);
    opts.signal?.throwIfAborted();
    const what = `The app from ${quote(source.ref)}`;
    const described = await naming("invalid_app", `${what} cannot be described`, async () => {
      const description = describeApp(app);
      if (!transformManifest || findings.fatal.length > 0) return description;
      const manifest = structuredClone(description.manifest);
      const loadedApp = { dir: source.dir, ...app };
      return { ...description, manifest: await transformManifest({ loadedApp, manifest }) };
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
    return { app, version: version as AppVersion, code, findings, sharedDirs };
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

  async #load(source: SourceFolder, { owner, signal }: ImportOpts): Promise<LoadedFolder> {
    const { loadAppFn } = this.#hooks;
    if (!loadAppFn) {
      // What comes before a "#" is the whole source, and so is a download.
      const mayIncludeSiblings = isLocalRef(source.ref) && !source.ref.includes("#");
      return loadFolder({ ...source, mayIncludeSiblings }, { tenant: owner?.tenant, signal });
    }
    return naming("invalid_app", `${quote(source.ref)} cannot be loaded`, async () => {
      const app = await loadAppFn(source.dir);
      return {
        app,
        findings: noFindings(),
        sharedDirs: app?.code?.kind === "dir" ? app.code.sharedDirs : [],
      };
    });
  }
}

/** What a host gives its own `loadAppFn` need not be a folder, nor even a possible path. */
function onDisk(source: AppFolder): AppFolder | undefined {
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
