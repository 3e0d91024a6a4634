// The races of one warm app, which `get` and `load` share.
import type { ReadOpts } from "hotshelf";
import { times } from "../data/random.ts";
import { Floor } from "../rivals/floor.ts";
import { fillLayeredLoaders } from "../rivals/layered-loader.ts";
import { type Context, type Entrant, faster, type Replica, share } from "./context.ts";
import { randomIds, workingSetNotes } from "./workloads.ts";

interface OneApp<Value> {
  /** Of the awaited call, and of its synchronous form. */
  names: [string, string];
  read(id: string, opts?: ReadOpts): Promise<Value | undefined>;
  peek(id: string, opts?: ReadOpts): Value | undefined;
  values: [string, Value][];
  /** The target for the awaited call without a caller. */
  floorShare: number;
  /** Further rivals of the awaited call without a caller. */
  others?: (Entrant<string, Value | undefined> | string)[];
  answer?(value: Value | undefined): unknown;
}

export async function raceOneApp<Value extends object>(
  context: Context,
  { counters }: Replica,
  spec: OneApp<Value>,
) {
  const { names, read, peek, values, others = [], answer } = spec;
  const floor = new Floor(values);
  const loaders = await fillLayeredLoaders(context, values);
  const shared = { inputs: randomIds(context), answer, notes: workingSetNotes(context) };
  type Rivals = Entrant<string, Value | undefined>[];
  const awaited = (floorShare?: number): Rivals => [
    { name: "floor", call: (id) => floor.get(id), versus: share(floorShare) },
    ...loaders.map(({ name, loader }) => ({
      name,
      call: (id: string) => loader.get(id) as Promise<Value>,
      versus: faster(1.25),
    })),
  ];
  const synchronous = (floorShare?: number): Rivals => [
    { name: "a clock and a Map", call: (id) => floor.getInTime(id), isSync: true, versus: share(floorShare) },
    ...loaders.map(({ name, loader }) => ({
      name,
      call: (id: string) => loader.getInMemoryOnly(id) as Value,
      isSync: true,
      versus: faster(floorShare && 1.25),
    })),
  ];
  // Callers vary and options are built for each call, as in a server.
  const tenants = times(1024, (index) => `tenant-${index}`);
  let calls = 0;

  const race = (contenders: typeof others) => (name: string) =>
    context.compare(name, { ...shared, contenders });
  const hotshelf = { name: "hotshelf", counters };
  await context.case(
    `${names[0]}, warm`,
    race([{ ...hotshelf, call: (id) => read(id) }, ...awaited(spec.floorShare), ...others]),
  );
  await context.case(
    `${names[0]}, warm, with a caller`,
    race([
      {
        ...hotshelf,
        call: (id) => read(id, { caller: { tenant: tenants[calls++ & 1023], subject: "user-1" } }),
      },
      ...awaited(),
    ]),
  );
  await context.case(
    `${names[1]}, warm`,
    race([{ ...hotshelf, isSync: true, call: (id) => peek(id) }, ...synchronous(0.8)]),
  );
  await context.case(
    `${names[1]}, warm, with a caller`,
    race([
      {
        ...hotshelf,
        isSync: true,
        call: (id) => peek(id, { caller: { tenant: tenants[calls++ & 1023], subject: "user-1" } }),
      },
      ...synchronous(),
    ]),
  );
}
