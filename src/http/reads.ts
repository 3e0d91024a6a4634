// The GET routes about one app.
import { isDeepStrictEqual } from "node:util";
import type { HonoRequest } from "hono";
import { LRUCache } from "lru-cache";
import { refused } from "../apps/model/errors.ts";
import { quote } from "../core/errors.ts";
import { Gate } from "../core/gate.ts";
import { BODIES_UNDER_WAY, ownCopy, REPLY_CACHE_BYTES } from "../core/memory.ts";
import { paced } from "../core/pacer.ts";
import type { AppVersion, ReadOpts, RegisteredApp, Registry, VersionSummary } from "../index.ts";
import { type Encoded, encode, encodeIcon, MAX_WHOLE_BYTES, remembering } from "./encoded.ts";
import { HttpError } from "./errors.ts";
import { iconOf } from "./icons.ts";
import {
  APP_PARAMETERS,
  flagOf,
  ICON_PARAMETERS,
  parseQueryString,
  type QueryString,
  readOptsOf,
} from "./query-string.ts";
import { readReply } from "./replies.ts";
import { appDetail, hidesPath, versionInFull, withoutPath } from "./shapes.ts";
import type { Route } from "./types.ts";

/** More would only queue up on the way to Redis. */
const MAX_LANES = 64;
const MAX_ATTEMPTS = 20;
const PATH_ENTRY_BYTES = 100;

/** Gives the encoder for a reader from whom a path on the disk is hidden, or for one who sees it. */
function encodersOf<T extends object>(shapeOf: (result: T) => { sourceRef: string }) {
  const whole = remembering(shapeOf);
  const censored = remembering((result: T) => withoutPath(shapeOf(result)));
  return (opts: ReadOpts, app: RegisteredApp) => (hidesPath(opts, app) ? censored : whole);
}

const detailEncoder = encodersOf(appDetail);
const versionEncoder = encodersOf(versionInFull);
const encodeAuths = remembering(({ auth }: AppVersion) => ({ auths: auth }));
const encodeTriggers = remembering(({ triggers = [] }: AppVersion) => ({ triggers }));
const knownIcons = { light: new WeakMap<AppVersion, Encoded>(), dark: new WeakMap<AppVersion, Encoded>() };

/** Reads what else the route needs, and leaves the encoding for later. */
type Answer = (
  app: RegisteredApp,
  opts: ReadOpts,
  req: HonoRequest,
  parameters: QueryString,
) => Encoding | Promise<Encoding>;
type Encoding = () => Encoded;

export function readRoutes(registry: Registry): Record<string, Route> {
  const gate = new Gate(Math.min(BODIES_UNDER_WAY, MAX_LANES));
  /** The paths whose last reply was small. They skip the gate, so that a warm read waits for nobody. */
  const lightPaths = new LRUCache<string, true>({
    maxSize: Math.ceil(REPLY_CACHE_BYTES / 8),
    sizeCalculation: (_, path) => PATH_ENTRY_BYTES + path.length,
  });

  async function requireApp(id: string, opts: ReadOpts): Promise<RegisteredApp> {
    const app = await registry.get(id, opts);
    if (!app) throw refused("unknown_app", id);
    return app;
  }

  async function requireVersion({ id }: RegisteredApp, wanted: string, opts: ReadOpts): Promise<AppVersion> {
    const version = await registry.resolve(id, wanted, opts);
    if (!version) throw refused("unknown_version", id, wanted);
    return version;
  }

  /** Both of one moment: the versions count only if the app is the same after they were read. */
  async function withVersions(
    before: RegisteredApp,
    opts: ReadOpts,
    attempt = 1,
  ): Promise<{ app: RegisteredApp; all: VersionSummary[] }> {
    const all = await registry.listVersionSummaries(before.id, opts);
    const app = await requireApp(before.id, opts);
    if (isDeepStrictEqual(stateOf(app), stateOf(before))) return { app, all };
    if (attempt < MAX_ATTEMPTS) return withVersions(app, opts, attempt + 1);
    throw new HttpError("unavailable", `${quote(app.id)} kept changing while its versions were read.`);
  }

  function aboutApp(answer: Answer, known = APP_PARAMETERS): Route {
    return async ({ req }, scope) => {
      const parameters = parseQueryString(known, req.url);
      const opts = readOptsOf(scope, parameters);
      const read = async () =>
        answer(await requireApp(req.param("id") as string, opts), opts, req, parameters);
      const readInTurn = () => gate.pass(async () => paced(await read()), req.raw);
      const isLight = lightPaths.get(req.path);
      const encoded = isLight ? (await read())() : await readInTurn();
      if (encoded.length > MAX_WHOLE_BYTES) lightPaths.delete(req.path);
      else if (!isLight) lightPaths.set(ownCopy(req.path), true);
      return readReply(req.raw, encoded, readInTurn);
    };
  }

  return {
    "/apps/:id": aboutApp((app, opts) => () => detailEncoder(opts, app)(app)),
    "/apps/:id/auths": aboutApp((app) => () => encodeAuths(app.latest)),
    "/apps/:id/triggers": aboutApp((app) => () => encodeTriggers(app.latest)),
    "/apps/:id/versions": aboutApp(async (found, opts) => {
      const { app, all } = await withVersions(found, opts);
      const versions = hidesPath(opts, app) ? all.map(withoutPath) : all;
      return () => encode({ latest: app.latest.version, versions, retired: app.retired });
    }),
    "/apps/:id/versions/:version": aboutApp(async (app, opts, req) => {
      const version = await requireVersion(app, req.param("version") as string, opts);
      const encodeVersion = versionEncoder(opts, app);
      return () => encodeVersion(version);
    }),
    "/apps/:id/icon": aboutApp(async (app, opts, _req, parameters) => {
      const wantsDark = flagOf(parameters, "dark");
      const version = parameters.version ? await requireVersion(app, parameters.version, opts) : app.latest;
      const shade = wantsDark && version.iconDigests?.dark ? "dark" : "light";
      const known = knownIcons[shade].get(version);
      if (known?.body) return () => known;
      const icon = await iconOf(registry, version, shade, opts);
      if (!icon)
        throw new HttpError("unknown_icon", `No icon is stored with ${quote(app.id)} ${version.version}.`);
      return () => {
        const encoded = encodeIcon(icon);
        if (Object.isFrozen(version)) knownIcons[shade].set(version, encoded);
        return encoded;
      };
    }, ICON_PARAMETERS),
  };
}

/** Two changes may fall in the one millisecond that `updatedAt` names. */
function stateOf({ latest, ...state }: RegisteredApp) {
  return { ...state, version: latest.version };
}
