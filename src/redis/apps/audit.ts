import type { Row } from "../../apps/model/row.ts";
import { ascending } from "../../core/compare.ts";
import { quote } from "../../core/errors.ts";
import { ifSound, unavailable } from "../errors.ts";
import { decodeChange, decodeRow } from "../format/apps.ts";
import type { LogPoint } from "../format/log.ts";
import { refOfVersionMember, UPLOADS } from "../format/members.ts";
import { ChangeLog, Diverged } from "../log/change-log.ts";
import type { Finding } from "../repair.ts";
import type { Connection } from "../transport/connection.ts";
import type { WriteOnce } from "../transport/write-once.ts";
import { AppExam } from "./exam.ts";
import type { Fetcher } from "./fetcher.ts";
import { Mending } from "./mending.ts";
import { examineReleases } from "./release-exam.ts";
import { noTraces, TRACED_KEYS } from "./traces.ts";

const APPS_AT_ONCE = 16;

/** Reads every record of an app registry and finds what is wrong. It writes nothing, and runs beside writers. */
export async function auditApps(
  connection: Connection,
  fetcher: Fetcher,
  writes: WriteOnce,
): Promise<Finding[]> {
  const { tip } = await connection.read("inspect", [], []);
  const log = new ChangeLog(connection);
  const toSweep = new Set<string>();
  for await (const [prefix] of fetcher.tracer.scan("toSweep")) toSweep.add(prefix);
  const apps = [...(await fetcher.tracer.read(TRACED_KEYS))].filter(([id]) => !id.startsWith(UPLOADS));
  const hasBadRow = apps.some(([id, { rows }]) => !ifSound(() => decodeRow(rows.get(id) ?? null, id)));
  const loggedRows = hasBadRow ? await lastLoggedRows(log) : new Map<string, Row | undefined>();

  const writeIds = new Set<string>();
  const findings = new Map<string, Finding>();
  const examineNext = async () => {
    for (let app = apps.pop(); app; app = apps.pop()) {
      const [id, traces] = app;
      const finding = await new AppExam(id, traces, { fetcher, writes, toSweep, loggedRows, writeIds }).run();
      if (finding.problems.length > 0) findings.set(id, finding);
    }
  };
  await Promise.all(Array.from({ length: APPS_AT_ONCE }, examineNext));
  const others = [
    ...(await findStrays(fetcher, writes, writeIds)),
    ...(tip.format === 1 ? [] : await examineReleases(fetcher.tracer, writes)),
  ];

  // An app that changed meanwhile was seen half before and half after, so nothing can be said of it.
  const changed = await idsChangedSince(log, tip);
  const certain = [...findings].filter(([id]) => !changed.has(id)).sort(([a], [b]) => ascending(a, b));
  return [...certain.map(([, finding]) => finding), ...(changed.size === 0 ? others : [])];
}

/** Each log record repeats its app's row, or tells that the app is gone. */
async function lastLoggedRows(log: ChangeLog): Promise<Map<string, Row | undefined>> {
  const rows = new Map<string, Row | undefined>();
  for await (const record of log.all()) {
    const id = String(record.values[1]);
    const change = ifSound(() => decodeChange(record));
    if (change) rows.set(id, change.row);
    else rows.delete(id);
  }
  return rows;
}

async function findStrays(fetcher: Fetcher, writes: WriteOnce, writeIds: Set<string>): Promise<Finding[]> {
  const strays = new Map<string, string>();
  for (const key of ["bodies", "code"] as const) {
    for await (const [writeId] of fetcher.tracer.scan(key))
      if (!writeIds.has(writeId)) strays.set(writeId, key);
  }
  // An upload logs no change, so one that has begun meanwhile is looked for now.
  for await (const [member] of fetcher.tracer.scan("versionOrder", `${UPLOADS}*`))
    strays.delete(refOfVersionMember("", member).writeId);
  return Array.from(strays, ([writeId, key]) => {
    const mending = new Mending("", noTraces());
    mending.free(writeId);
    return {
      problems: [`The key ${quote(key)} holds ${quote(writeId)}, of no version.`],
      losses: [`The record ${quote(writeId)} of ${quote(key)}, which no version leads to.`],
      mend: () => mending.write(writes, { scope: "" }, ""),
    };
  });
}

async function idsChangedSince(log: ChangeLog, point: LogPoint): Promise<Set<string>> {
  const changed = new Set<string>();
  try {
    await log.replay(point, (records) => {
      for (const record of records) changed.add(decodeChange(record).id);
    });
  } catch (error) {
    throw error instanceof Diverged
      ? unavailable("the registry changed too much while it was verified")
      : error;
  }
  return changed;
}
